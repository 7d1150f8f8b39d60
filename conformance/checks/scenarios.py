"""Launches that answer more than one requirement."""

import signal
from collections.abc import Callable
from typing import Any

from ..errors import NotRun, Violation
from ..rig import limits
from ..rig.launch import Launch
from ..rig.launcher import Launcher, plain, shared
from ..rig.markers import marked
from ..rig.record import Run, Script
from ..rig.world import World

__all__ = ["plain"]

# Each under the cap on one argument, so that a launcher which puts it there is caught doing so.
LONG = 100_000
AWKWARD_OUTPUT = "é日本🙂\n".encode() + bytes(range(256)) + b"\r\n\n\nno newline at the end"
COMPLAINT = b"fleetcheck: the harness has failed\n"
FAILURE = 3


@shared
def failing(launch: Launcher, harness: str) -> Run:
    """A long prompt, and a harness that prints awkward bytes and fails."""
    script = Script(stdout=AWKWARD_OUTPUT, bytewise=12, stderr=COMPLAINT, status=FAILURE)
    return launch.watch(script, harness=harness, prompt=marked(LONG))


@shared
def chartered(launch: Launcher, harness: str) -> Run:
    return launch.watch(Script(), harness=harness, charter=marked(2000))


@shared
def with_options(launch: Launcher, harness: str) -> Run:
    """A prompt file and a timeout that does not fire, as far as the launcher takes them."""
    declares = launch.adapter.declares
    stdin, timeout = (
        "null" if declares("prompt_file") else None,
        600 if declares("timeout") else None,
    )
    return launch.watch(Script(status=FAILURE), harness=harness, stdin=stdin, timeout=timeout)


def watched(launch: Launcher, harness: str) -> list[Run]:
    """Every launch of this harness, as the caller, that is fully observed and ends by itself."""
    declares = launch.adapter.declares
    runs = [plain(launch, harness)]
    runs[0].told  # noqa: B018
    runs.append(failing(launch, harness))
    runs += [chartered(launch, harness)] if declares("charter") else []
    if harness in launch.adapter.styles and (declares("prompt_file") or declares("timeout")):
        runs.append(with_options(launch, harness))
    return runs


@shared
def as_member(launch: Launcher, harness: str) -> Run:
    """With all that the adapter offers, since `su -c` and `sudo env` are where things leak."""
    declares = launch.adapter.declares
    placed = declares("worktree_root") or declares("worktree_group")
    return launch.watch(
        Script(),
        member=True,
        harness=harness,
        charter=marked(2000) if declares("charter") and placed else None,
        secret=marked() if declares("secret") else None,
    )


@shared
def with_secret(launch: Launcher, harness: str) -> Run:
    return launch.watch(Script(), harness=harness, secret=marked(filler=b"-"))


@shared
def exiting(launch: Launcher, status: int) -> Run:
    return launch(Script(status=status))


@shared
def signalled(launch: Launcher, harness: str, signum: signal.Signals) -> Run:
    """The harness has a child, and takes half a second to die of the signal."""
    script = Script(tidy=[], children=children(launch) if signum == signal.SIGTERM else ())
    charter = marked() if chartered_works(launch, harness) else None
    with launch.start(script, harness=harness, charter=charter) as live:
        live.require_ready()
        live.inspect(processes=False)
        live.stop(signum)
        return live.aftermath()


def chartered_works(launch: Launcher, harness: str) -> bool:
    return launch.adapter.declares("charter") and bool(chartered(launch, harness).testimony)


def children(launch: Launcher) -> Any:
    return ("plain", "setsid") if launch.adapter.declares("isolation") else ("plain",)


@shared
def timed_out(launch: Launcher, harness: str) -> Run:
    """The harness has a child, and answers the signal with 0."""
    return until_timeout(launch, Script(on_signal="exit-0", children=children(launch)), harness)


def until_timeout(
    launch: Launcher,
    script: Script,
    harness: str,
    arrange: Callable[[World], dict[str, Any]] = lambda world: {},
) -> Run:
    """A timeout that fires before the harness is ready proves nothing, so it is made longer."""
    for seconds in limits.TIMEOUTS:
        timeout = max(1, round(seconds * launch.subject.time_scale))
        world = launch.world()
        with launch.start(
            script, world, harness=harness, timeout=timeout, **arrange(world)
        ) as live:
            if live.ready():
                return _see_out(live, timeout)
            if live.process.ended - live.process.began < timeout * 0.9:
                break
    raise NotRun(f"with a timeout of {timeout} s, {live.run.mishap}")


def _see_out(live: Launch, timeout: int) -> Run:
    live.inspect(processes=False)
    live.wait_for_stop(after=timeout)
    return live.aftermath()


def holds(check: Callable[[], object], owner: str) -> None:
    """A control that another requirement is about: if it fails, that one says so."""
    try:
        check()
    except Violation as violation:
        raise NotRun(f"its control failed; see {owner} ({violation.seen})") from None
