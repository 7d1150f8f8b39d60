"""A launch ends when it should, and takes everything with it."""

from signal import SIGINT, SIGKILL, SIGTERM, Signals
from typing import Any, Literal

import pytest

from ..rig import limits
from ..rig.launcher import Launcher
from ..rig.record import Run, Script, expect, expect_none
from . import requirement
from .false_starts import faulty
from .scenarios import as_member, watched, wrapped
from .stops import (
    interrupted_when_wrapped,
    killed_at_timeout,
    signalled,
    signalled_before_timeout,
    stop,
    stopped,
    timed_out,
)


def expect_forwarded(run: Run, signum: Signals) -> None:
    # A launcher may turn SIGINT into SIGTERM, as `docker stop` does; either tells the harness.
    reached = {SIGTERM, signum} & set(run.signals)
    expect(
        reached,
        f"{signum.name} to reach the harness",
        f"it got no signal; {run.unheeded or run.ending}",
    )
    expect(run.tidied, "half a second for the harness to clean up", "it was killed sooner")


@requirement("life.signal-forwarded", "SIGTERM")
def test_sigterm_forwarded(launch: Launcher, harness: str) -> None:
    expect_forwarded(signalled(launch, harness, SIGTERM), SIGTERM)


@requirement("life.signal-forwarded", "SIGINT")
def test_sigint_forwarded(launch: Launcher, style: str) -> None:
    expect_forwarded(signalled(launch, style, SIGINT), SIGINT)


@requirement("life.signal-forwarded", "member", needs=("user",))
def test_forwarded_to_a_member(launch: Launcher) -> None:
    expect_forwarded(signalled(launch, launch.any_harness(), SIGTERM, True), SIGTERM)


@requirement("life.signal-forwarded", "timeout", needs=("timeout",))
def test_forwarded_before_a_timeout(launch: Launcher) -> None:
    expect_forwarded(signalled_before_timeout(launch), SIGTERM)


@requirement("life.signal-forwarded", "SIGINT-wrapped", needs=("wrapper",))
def test_sigint_forwarded_when_wrapped(launch: Launcher) -> None:
    expect_forwarded(interrupted_when_wrapped(launch), SIGINT)


def expect_no_survivors(run: Run) -> None:
    expect(
        run.returncode is not None and not run.unheeded,
        "the launch to end",
        run.unheeded or run.ending,
    )
    expect_none([f"{survivor} still runs" for survivor in run.survivors], "nothing left running")


@requirement("life.no-survivors", "SIGTERM")
def test_no_survivors_after_sigterm(launch: Launcher, harness: str) -> None:
    expect_no_survivors(signalled(launch, harness, SIGTERM))


@requirement("life.no-survivors", "timeout", needs=("timeout",))
def test_no_survivors_after_timeout(launch: Launcher, style: str) -> None:
    expect_no_survivors(timed_out(launch, style))


@requirement("life.no-survivors", "SIGTERM-before-timeout", needs=("timeout",))
def test_no_survivors_before_a_timeout(launch: Launcher) -> None:
    expect_no_survivors(signalled_before_timeout(launch))


@requirement("life.no-survivors", "ignores-SIGTERM", needs=("timeout",))
def test_no_survivors_of_a_stubborn_harness(launch: Launcher) -> None:
    expect_no_survivors(killed_at_timeout(launch))


@requirement("life.no-survivors", "no-handler", needs=("isolation",))
def test_no_survivors_without_a_handler(launch: Launcher) -> None:
    """As opencode. A sandbox's first process is spared each signal that it does not handle."""
    expect_no_survivors(stop(launch, Script(on_signal="default"), SIGTERM))


@requirement("life.no-survivors", "member", needs=("user",))
def test_no_survivors_of_a_member(launch: Launcher) -> None:
    for run in stopped(launch, launch.any_harness(), member=True):
        expect_no_survivors(run)


@requirement("life.no-strays")
@pytest.mark.parametrize("child", ["plain", "setsid"])
def test_no_strays(launch: Launcher, style: str, child: Literal["plain", "setsid"]) -> None:
    with launch.start(Script(children=[child]), harness=style) as live:
        live.require_ready()
        live.finish().require_ended()
        expect_no_survivors(live.aftermath())


@requirement("life.no-strays", "own")
def test_no_strays_of_its_own(launch: Launcher, style: str) -> None:
    """A watchdog's `sleep`, say, or a helper that nobody told to stop."""
    runs = watched(launch, style)
    runs[0].require_ended()
    expect_none(
        [f"{who} still runs" for run in runs for who in run.survivors], "nothing left running"
    )


@requirement("life.bounded")
def test_bounded(launch: Launcher, style: str) -> None:
    run = launch(Script(children=["holds-stdout", "holds-stdout-setsid"]), harness=style)
    expect(run.returncode is not None, "the launcher to return with the harness", run.ending)


def expect_killed_with_it(launch: Launcher, **ask: Any) -> None:
    with launch.start(**ask) as live:
        live.require_ready()
        live.process.signal(SIGKILL)
        ended = live.harness_ends(limits.KILLED)
        live.until(lambda: live.process.alone, limits.PLAIN.settle if ended else 0)
    expect(ended, f"the harness to stop within {limits.KILLED} seconds", "it still runs")


@requirement("life.killed")
def test_killed(launch: Launcher, style: str) -> None:
    expect_killed_with_it(launch, harness=style)


@requirement("life.killed", "wrapped", needs=("wrapper",))
def test_killed_when_wrapped(launch: Launcher) -> None:
    """A change of user, or a process in between, cuts the tie that the kernel keeps."""
    expect_killed_with_it(launch, **wrapped(launch))


def expect_no_litter(*runs: Run) -> None:
    runs[0].require_ended()
    expect_none([thing for run in runs for thing in run.litter], "nothing left")


@requirement("life.no-litter")
def test_no_litter(launch: Launcher, harness: str) -> None:
    """After success and failure, and with each option."""
    expect_no_litter(*watched(launch, harness))


@requirement("life.no-litter", "fault")
def test_no_litter_after_a_fault(launch: Launcher, style: str) -> None:
    expect_none([thing for run in faulty(launch, style) for thing in run.litter], "nothing left")


@requirement("life.no-litter", "SIGTERM", needs=("attached",))
def test_no_litter_after_sigterm(launch: Launcher, harness: str) -> None:
    expect_no_litter(signalled(launch, harness, SIGTERM))


@requirement("life.no-litter", "SIGINT", needs=("attached",))
def test_no_litter_after_sigint(launch: Launcher, style: str) -> None:
    expect_no_litter(signalled(launch, style, SIGINT))


@requirement("life.no-litter", "timeout", needs=("timeout",))
def test_no_litter_after_timeout(launch: Launcher, style: str) -> None:
    expect_no_litter(timed_out(launch, style))


@requirement("life.no-litter", "member", needs=("user",))
def test_no_litter_of_a_member(launch: Launcher, harness: str) -> None:
    expect_no_litter(as_member(launch, harness))


@requirement("life.no-litter", "member-stopped", needs=("attached", "user"))
def test_no_litter_of_a_member_who_is_stopped(launch: Launcher) -> None:
    expect_no_litter(*stopped(launch, launch.any_harness(), member=True))


@requirement("life.no-litter", "ignores-SIGTERM", needs=("attached", "timeout"))
def test_no_litter_after_a_kill(launch: Launcher) -> None:
    expect_no_litter(killed_at_timeout(launch))
