"""The prompt: private on its way, and whole when it arrives."""

import signal
from typing import Any

import pytest

from ..errors import NotClaimed, Violation, holds
from ..rig import limits
from ..rig.generate import for_all
from ..rig.launcher import Launcher, plain, shared
from ..rig.markers import marked
from ..rig.record import Run, Script, excerpt, expect, expect_none, expect_same
from . import requirement
from .false_starts import faulty
from .scenarios import (
    COMPLAINT,
    FAILURE,
    LARGEST,
    as_member,
    chartered,
    largest,
    ragged,
    watched,
    with_options,
)
from .stops import signalled, stopped, timed_out

AWKWARD = (
    "--help -n\r\n  'single' \"double\" $(false) `false` $HOME ${PATH} %s %d \\n \\c \\\n"
    "\t*  ? [a] ~ ! # ; & | < > {prompt} {0}\rEOF\nEOF\n\x03\x04\x1b[0m\x7f\ufeff"
    "é e\u0301 日本語 עברית 🙂\u2028\u00a0 \r\n\n\n"
).encode()
FRAGMENTS = [*AWKWARD.decode().split(" "), " ", "\n", "\r\n", "\r", "-", "a"]


def expect_off_argv(launch: Launcher, runs: list[Run]) -> None:
    expect_none(launch.leaks(runs, "prompt", "argv"), "the prompt in no process's arguments")


def expect_off_env(launch: Launcher, runs: list[Run]) -> None:
    found = launch.leaks(runs, "prompt", "env", "container")
    expect_none(found, "the prompt in no environment and no container's configuration")


@requirement("prompt.off-argv")
def test_off_argv(launch: Launcher, harness: str) -> None:
    """Short and long prompts, and each option."""
    expect_off_argv(launch, watched(launch, harness))


@requirement("prompt.off-argv", "member", needs=("user",))
def test_off_argv_as_member(launch: Launcher, harness: str) -> None:
    expect_off_argv(launch, [as_member(launch, harness)])


@requirement("prompt.off-argv", "stopped", needs=("attached",))
def test_off_argv_when_stopped(launch: Launcher, style: str) -> None:
    """A notifier, say, that is told which task was cut short."""
    expect_off_argv(launch, [plain(launch, style), *stopped(launch, style)])


@requirement("prompt.off-env")
def test_off_env(launch: Launcher, harness: str) -> None:
    expect_off_env(launch, watched(launch, harness))


@requirement("prompt.off-env", "stopped", needs=("attached",))
def test_off_env_when_stopped(launch: Launcher, style: str) -> None:
    expect_off_env(launch, [plain(launch, style), *stopped(launch, style)])


@requirement("prompt.off-env", "member", needs=("user",))
def test_off_env_as_member(launch: Launcher, harness: str) -> None:
    expect_off_env(launch, [as_member(launch, harness)])


def expect_intact(run: Run) -> None:
    sent, arrived = run.texts["prompt"].data, run.expect_started().prompt
    charter = run.texts.get("charter")
    if charter and len(arrived) > len(sent) and charter.find(arrived[: -len(sent)]):
        arrived = arrived[-len(sent) :]
    expect_same("the prompt", sent, arrived)


@requirement("prompt.intact")
def test_short_prompt(launch: Launcher, harness: str) -> None:
    """The plainest launch. If the harness does not start here, its other checks are not run."""
    expect_intact(plain(launch, harness))


@requirement("prompt.intact", "awkward")
def test_awkward_prompt(launch: Launcher, harness: str) -> None:
    expect_intact(launch.attempt(harness=harness, prompt=AWKWARD))


@requirement("prompt.intact", "4194304")
def test_largest_prompt(launch: Launcher, harness: str) -> None:
    expect_intact(largest(launch, harness))


@shared
def carrying(launch: Launcher, harness: str, prompt: bytes) -> Run:
    return launch.attempt(harness=harness, prompt=prompt)


@requirement("prompt.intact", "1")
def test_smallest_prompt(launch: Launcher, style: str) -> None:
    expect_intact(carrying(launch, style, b"x"))


@requirement("prompt.intact", "start")
def test_start_of_the_prompt(launch: Launcher, style: str) -> None:
    """What trimming, or decoding as text, would take off."""
    for start in (" \n\t", "\ufeff"):
        expect_intact(carrying(launch, style, f"{start}x".encode()))


@requirement("prompt.intact")
@pytest.mark.parametrize("size", [131_071, 131_072, 200_000])
def test_sizes_around_the_limits(launch: Launcher, style: str, size: int) -> None:
    expect_intact(launch.attempt(harness=style, prompt=marked(size)))


@requirement("prompt.intact", "charter", needs=("charter",))
def test_prompt_beside_a_charter(launch: Launcher, harness: str) -> None:
    """The charter and a separator may come first."""
    run = chartered(launch, harness)
    run.require_started()
    expect_intact(run)


@requirement("prompt.intact", "member", needs=("user",))
def test_prompt_for_a_member(launch: Launcher, harness: str) -> None:
    """It may be in a file, or behind a pipe, that only the launcher's user can open."""
    run = as_member(launch, harness)
    if run.testimony is None:
        run = launch.attempt(world=launch.world(member=True), harness=harness, prompt=ragged())
    expect_intact(run)


@requirement("prompt.intact", "options", needs=("options",))
def test_prompt_beside_every_option(launch: Launcher, harness: str) -> None:
    """From a file, if the launcher takes one, and through each wrapper."""
    run = with_options(launch, harness)
    if not run.arrived:
        run.require_started()
    expect_intact(run)


@requirement("prompt.intact", "generated")
def test_generated_prompts(launch: Launcher, style: str) -> None:
    from hypothesis import strategies as st

    letters = st.integers(1, 0x2FFFF).filter(lambda n: not 0xD800 <= n <= 0xDFFF).map(chr)
    pieces = st.lists(st.sampled_from(FRAGMENTS) | letters, max_size=30).map("".join)
    # Real harnesses refuse a prompt that is all white space.
    prompts = st.tuples(pieces, pieces).map("x".join)

    def check(prompt: str) -> None:
        try:
            expect_intact(carrying(launch, style, prompt.encode()))
        except Violation as wrong:
            raise Violation(f"the prompt {excerpt(prompt)}, unchanged", wrong.seen) from None

    for_all(prompts, check, launch.subject.seed, examples=3)


def leave_unread(launch: Launcher, harness: str, script: Script, **ask: Any) -> Run:
    if plain(launch, harness).told.channel != "stdin":
        raise NotClaimed(f"{harness} does not get its prompt on stdin")
    with launch.start(script, harness=harness, prompt=marked(LARGEST), **ask) as live:
        live.require_ready()
        # An engine may swallow the rest. Give it the time, or the verdict would be a race.
        feed = live.process.stdin
        live.until(lambda: feed is None or feed.fd is None, limits.SILENCE)
        return live.finish()


def expect_loud(run: Run) -> None:
    expect(
        run.status != 0 or run.write_failed,
        "a non-zero status, or the caller's write to fail",
        "the launcher exited 0, and no write of the caller's failed",
    )


@requirement("prompt.loud", "exit-0")
def test_unread_prompt_is_no_success(launch: Launcher, stdin_harness: str) -> None:
    """The harness closes its input with 4 MiB unread, and exits 0."""
    expect_loud(leave_unread(launch, stdin_harness, Script(read_prompt=False)))


@requirement("prompt.loud", "file", needs=("prompt_file",))
def test_unread_prompt_from_a_file(launch: Launcher) -> None:
    """A launcher that makes the file the harness's stdin has no write that could fail."""
    harness = launch.adapter.styles[0]
    holds(lambda: expect_intact(with_options(launch, harness)), "prompt.intact")
    run = leave_unread(launch, harness, Script(read_prompt=False), stdin="null")
    if not run.told.stdin.is_anonymous:
        raise NotClaimed("the harness's stdin is not a pipe")
    expect_loud(run)


@requirement("prompt.loud", "exit-3")
def test_unread_prompt_does_not_hide_the_failure(launch: Launcher, stdin_harness: str) -> None:
    script = Script(read_prompt=False, stderr=COMPLAINT, status=FAILURE)
    run = leave_unread(launch, stdin_harness, script)
    run.expect_status(FAILURE)
    expect(COMPLAINT.strip() in run.stderr, "the harness's stderr", run.ending)


def is_filed(run: Run) -> bool:
    return bool(run.copies("prompt"))


def require_filed(runs: list[Run]) -> None:
    if not any(map(is_filed, runs)):
        raise NotClaimed("the launcher put the prompt in no file")


def expect_private(runs: list[Run]) -> None:
    runs[0].require_started()
    require_filed(runs)
    exposed = [file.exposure for run in runs for file in run.copies("prompt") if file.exposure]
    expect_none(exposed, "the prompt's file to be private, under umask 000")


@requirement("prompt.file-private")
def test_file_private(launch: Launcher, harness: str) -> None:
    expect_private(watched(launch, harness))


@requirement("prompt.file-private", "member", needs=("user",))
def test_file_private_as_member(launch: Launcher, harness: str) -> None:
    expect_private([as_member(launch, harness)])


def size_that_is_filed(launch: Launcher, harness: str) -> int:
    """Some launchers spill only what does not fit elsewhere."""
    require_filed(watched(launch, harness))
    only_large = is_filed(largest(launch, harness)) and not is_filed(plain(launch, harness))
    return LARGEST if only_large else 0


def expect_removed(*runs: Run) -> None:
    left = (file for run in runs for file in run.files_left if file.role == "prompt")
    expected = "no file with the prompt once the launch is over"
    expect_none([f"{excerpt(str(file.path))} is still there" for file in left], expected)


@requirement("prompt.file-removed")
def test_file_removed(launch: Launcher, harness: str) -> None:
    """After success and after failure."""
    runs = watched(launch, harness)
    require_filed(runs)
    runs[0].require_ended()
    expect_removed(*runs)


@requirement("prompt.file-removed", "member", needs=("user",))
def test_file_removed_as_member(launch: Launcher, harness: str) -> None:
    run = as_member(launch, harness)
    run.require_ended()
    require_filed([run])
    expect_removed(run)


@requirement("prompt.file-removed", "member-stopped", needs=("attached", "user"))
def test_file_removed_when_a_member_is_stopped(launch: Launcher) -> None:
    calm = [as_member(launch, name) for name in launch.working()]
    calm[0].require_started()
    require_filed(calm)
    runs = stopped(launch, next(filter(is_filed, calm)).harness, member=True)
    runs[0].require_ended()
    expect_removed(*runs)


@requirement("prompt.file-removed", "fault")
def test_file_removed_after_a_fault(launch: Launcher, style: str) -> None:
    require_filed(watched(launch, style))
    expect_removed(*faulty(launch, style))


@requirement("prompt.file-removed", "SIGTERM", needs=("attached",))
def test_file_removed_after_sigterm(launch: Launcher, harness: str) -> None:
    run = signalled(launch, harness, signal.SIGTERM, size=size_that_is_filed(launch, harness))
    run.require_ended()
    expect_removed(run)


@requirement("prompt.file-removed", "timeout", needs=("timeout",))
def test_file_removed_after_timeout(launch: Launcher, harness: str) -> None:
    run = timed_out(launch, harness, size=size_that_is_filed(launch, harness))
    run.require_ended()
    expect_removed(run)
