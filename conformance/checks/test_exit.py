"""The launcher's status says what happened."""

import random
from signal import SIGABRT, SIGINT, SIGKILL, SIGPIPE, SIGSEGV, SIGTERM, Signals

import pytest

from ..errors import NotRun, holds
from ..rig.launcher import Launcher, plain
from ..rig.record import Run, Script
from . import requirement
from .fault_lines import expect_no_fault_line
from .scenarios import (
    DISTANT,
    FAILURE,
    STATUS_WITH_OPTIONS,
    as_member,
    exiting,
    failing,
    with_options,
)
from .stops import (
    interrupted_when_wrapped,
    killed_at_timeout,
    signalled,
    signalled_before_timeout,
    timed_out,
)

# Those that launchers give a meaning of their own, and the ends of each range.
TELLING = (1, 2, 74, 124, 128, 130, 137, 141, 143, 255)
OWN_BAND = (125, 126, 127)


def expect_verbatim(run: Run, status: int) -> None:
    run.require_started()
    run.expect_status(status)
    expect_no_fault_line(run)


def require_success(launch: Launcher, harness: str) -> None:
    """A launcher that never exits 0 gets no credit for not doing so."""
    holds(lambda: expect_verbatim(plain(launch, harness), 0), "exit.verbatim")


@requirement("exit.verbatim")
def test_success_and_failure(launch: Launcher, harness: str) -> None:
    expect_verbatim(plain(launch, harness), 0)
    run = failing(launch, harness)
    expect_verbatim(
        run if run.testimony else launch(Script(status=FAILURE), harness=harness), FAILURE
    )


@requirement("exit.verbatim")
@pytest.mark.parametrize("status", TELLING)
def test_telling_statuses(launch: Launcher, status: int) -> None:
    require_success(launch, launch.any_harness())
    expect_verbatim(exiting(launch, status), status)


@requirement("exit.verbatim", "any")
def test_statuses_from_the_seed(launch: Launcher) -> None:
    chance = random.Random(launch.subject.seed)
    for status in (chance.randrange(4, 124), chance.randrange(129, 255)):
        expect_verbatim(exiting(launch, status), status)


@requirement("exit.verbatim")
@pytest.mark.parametrize("status", OWN_BAND)
def test_the_fault_band_is_never_success(launch: Launcher, status: int) -> None:
    require_success(launch, launch.any_harness())
    run = exiting(launch, status)
    run.expect_failure()


@requirement("exit.verbatim", "timeout", needs=("timeout",))
def test_a_timeout_that_does_not_fire(launch: Launcher) -> None:
    """The status is the one that a kill at the timeout would give."""
    expect_verbatim(launch(Script(status=137), timeout=DISTANT), 137)


@requirement("exit.verbatim", "options", needs=("options",))
def test_beside_every_option(launch: Launcher, harness: str) -> None:
    expect_verbatim(with_options(launch, harness), STATUS_WITH_OPTIONS[harness])


@requirement("exit.verbatim", "member", needs=("user",))
def test_as_member(launch: Launcher) -> None:
    expect_verbatim(as_member(launch, launch.any_harness()), 0)
    expect_verbatim(launch(Script(status=FAILURE), world=launch.world(member=True)), FAILURE)


@requirement("exit.own-band")
@pytest.mark.parametrize("status", OWN_BAND)
def test_own_band(launch: Launcher, status: int) -> None:
    expect_verbatim(exiting(launch, status), status)


@requirement("exit.signal")
@pytest.mark.parametrize("signum", [SIGTERM, SIGKILL, SIGSEGV], ids=lambda s: s.name)
def test_signal_death_is_128_plus_n(launch: Launcher, style: str, signum: Signals) -> None:
    """The harness dies of a signal; the caller must be able to tell which."""
    launch(Script(die_of=signum), harness=style).expect_status(128 + signum)


@requirement("exit.signal")
@pytest.mark.parametrize("signum", [SIGINT, SIGABRT, SIGPIPE], ids=lambda s: s.name)
def test_other_signals(launch: Launcher, signum: Signals) -> None:
    """Those that a launcher forgives, or that its table of signals lacks."""
    launch(Script(die_of=signum)).expect_status(128 + signum)


@requirement("exit.signal", "member", needs=("user",))
def test_signal_death_of_a_member(launch: Launcher) -> None:
    launch(Script(die_of=SIGKILL), world=launch.world(member=True)).expect_status(128 + SIGKILL)


@requirement("exit.signal", "timeout", needs=("timeout",))
def test_signal_death_before_a_timeout(launch: Launcher) -> None:
    launch(Script(die_of=SIGKILL), timeout=DISTANT).expect_status(128 + SIGKILL)


def expect_no_success(launch: Launcher, run: Run) -> None:
    require_success(launch, run.harness)
    run.expect_failure()


@requirement("exit.terminated", "SIGTERM")
def test_terminated(launch: Launcher, harness: str) -> None:
    expect_no_success(launch, signalled(launch, harness, SIGTERM))


@requirement("exit.terminated", "SIGINT")
def test_interrupted(launch: Launcher, style: str) -> None:
    expect_no_success(launch, signalled(launch, style, SIGINT))


@requirement("exit.terminated", "member", needs=("user",))
def test_terminated_as_member(launch: Launcher) -> None:
    expect_no_success(launch, signalled(launch, launch.any_harness(), SIGTERM, True))


@requirement("exit.terminated", "timeout", needs=("timeout",))
def test_terminated_before_a_timeout(launch: Launcher) -> None:
    expect_no_success(launch, signalled_before_timeout(launch))


@requirement("exit.terminated", "SIGINT-wrapped", needs=("wrapper",))
def test_interrupted_when_wrapped(launch: Launcher) -> None:
    expect_no_success(launch, interrupted_when_wrapped(launch))


@requirement("exit.timeout", "ignores-SIGTERM")
def test_timeout_that_has_to_kill(launch: Launcher) -> None:
    run = killed_at_timeout(launch)
    if run.returncode is None:
        raise NotRun("the launch never ended; see life.no-survivors[ignores-SIGTERM]")
    expect_no_success(launch, run)


@requirement("exit.timeout")
def test_timeout(launch: Launcher, style: str) -> None:
    """The harness answers the signal with 0."""
    expect_no_success(launch, timed_out(launch, style))


@requirement("exit.timeout", "member", needs=("user",))
def test_timeout_as_member(launch: Launcher) -> None:
    expect_no_success(launch, timed_out(launch, launch.any_harness(), True))
