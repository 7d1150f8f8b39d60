"""Secrets reach the harness, and nobody else."""

import os
from signal import SIGTERM

from ..errors import NotRun
from ..rig.invocation import SECRET_NAME
from ..rig.launcher import UNNAMED, Launcher, shared
from ..rig.markers import Text, marked
from ..rig.record import Run, Script, excerpt, expect, expect_none, expect_same
from . import requirement
from .scenarios import FAILURE, as_member, watched, with_options, with_secret
from .stops import signalled, stopped

AWKWARD = " a=b==\n'single' \"double\" $HOME `id` \\n #é\r\n\n".encode()


@shared
def with_awkward_secret(launch: Launcher, member: bool) -> Run:
    secret = marked(48 + 2 * len(AWKWARD), AWKWARD)
    secret = Text(secret.data + b"=\n", secret.markers)
    return launch.watch(Script(status=FAILURE), member=member, secret=secret)


def expect_delivered(run: Run) -> None:
    value = run.expect_started().env.get(SECRET_NAME)
    expect(value is not None, f"{SECRET_NAME} in the harness's environment", "it is not set")
    expect_same("the secret", run.texts["secret"].data, os.fsencode(value or ""))


@requirement("secret.delivered")
def test_delivered(launch: Launcher, style: str) -> None:
    expect_delivered(with_secret(launch, style))


@requirement("secret.delivered", "options")
def test_delivered_beside_every_option(launch: Launcher, harness: str) -> None:
    run = with_options(launch, harness)
    run.require_started()
    expect_delivered(run)


@requirement("secret.delivered", "awkward")
def test_awkward_value(launch: Launcher) -> None:
    expect_delivered(with_awkward_secret(launch, False))


@requirement("secret.delivered", "member", needs=("user",))
def test_delivered_to_a_member(launch: Launcher) -> None:
    as_member(launch, launch.any_harness()).require_started()
    expect_delivered(with_awkward_secret(launch, True))


def expect_unseen(launch: Launcher, *runs: Run) -> None:
    found = launch.leaks(runs, "secret", "argv")
    for run in runs:
        for name, output in (("stdout", run.stdout), ("stderr", run.stderr)):
            if printed := run.texts["secret"].find(output):
                found.append(f"the launcher printed {excerpt(printed)} on {name}")
    expect_none(found, "the secret in no process's arguments, and in no output")


@requirement("secret.off-argv")
def test_off_argv(launch: Launcher, harness: str) -> None:
    """When the launch succeeds, and when the harness fails, beside every other option."""
    alone = [with_secret(launch, harness)] if harness in launch.adapter.styles else []
    expect_unseen(launch, *alone, with_options(launch, harness), with_awkward_secret(launch, False))


@requirement("secret.off-argv", "fault")
def test_not_in_an_error_message(launch: Launcher) -> None:
    """An error that quotes the whole command or environment."""
    control = with_secret(launch, launch.any_harness())
    expect_unseen(launch, control, launch.attempt(secret=marked(filler=b"-"), breakage="absent"))


@requirement("secret.off-argv", "stopped", needs=("attached",))
def test_not_in_a_last_message(launch: Launcher, style: str) -> None:
    runs = [run for run in stopped(launch, style) if "secret" in run.texts]
    expect_unseen(launch, with_options(launch, style), *runs)


@requirement("secret.off-argv", "member", needs=("user",))
def test_off_argv_as_member(launch: Launcher, harness: str) -> None:
    run = as_member(launch, harness)
    if "secret" not in run.texts:
        raise NotRun(f"with a secret, {harness} does not start; see secret.delivered[member]")
    expect_unseen(launch, run)


@requirement("secret.off-inspect")
def test_off_inspect(launch: Launcher) -> None:
    run = with_secret(launch, launch.any_harness())
    others = [with_awkward_secret(launch, False), with_options(launch, run.harness)]
    if launch.adapter.declares("user") and launch.subject.has_people:
        others.append(with_awkward_secret(launch, True))
    found = launch.leaks([run, *others], "secret", "container")
    expect_none(found, "the secret nowhere in `inspect`")
    if not run.saw_container:
        raise NotRun("no container that mentions the working directory was found on the engine")


def expect_not_inherited(runs: list[Run]) -> None:
    runs[0].require_started()
    inherited = [
        f"{name} did"
        for run in runs
        for name, value in UNNAMED.items()
        if run.testimony and run.told.env.get(name) == value
    ]
    expect_none(inherited, "no variable that was not named to reach the harness")


@requirement("secret.not-inherited", needs=("isolation",))
def test_not_inherited(launch: Launcher) -> None:
    """For each harness, with a secret and without."""
    expect_not_inherited([run for name in launch.working() for run in watched(launch, name)])


@requirement("secret.not-inherited", "member", needs=("user",))
def test_not_inherited_by_a_member(launch: Launcher) -> None:
    """Likewise: the launch that is stopped names no secret."""
    runs = [as_member(launch, name) for name in launch.working()]
    if launch.adapter.declares("attached"):
        runs.append(signalled(launch, launch.any_harness(), SIGTERM, True))
    expect_not_inherited(runs)
