"""A launch that could not happen says why, by status and by line."""

from typing import Literal

import pytest

from ..rig.launcher import Launcher
from ..rig.record import Run
from ..rig.world import BREAKAGES
from . import requirement
from .false_starts import broken
from .fault_lines import expect_fault_line
from .scenarios import as_member, with_options
from .stops import interrupted_when_wrapped

ENGINE_FAULTS = ("unreachable", "rejected")


@requirement("fault.image-missing")
def test_image_missing(launch: Launcher) -> None:
    broken(launch, launch.any_harness(), "no-image").expect_status(125)


@requirement("fault.engine-failed")
@pytest.mark.parametrize("how", ENGINE_FAULTS)
def test_engine_failed(launch: Launcher, how: str) -> None:
    broken(launch, launch.any_harness(), how).expect_status(126)


@requirement("fault.engine-failed", "not-created", needs=("docker",))
def test_container_not_created(launch: Launcher) -> None:
    """The image is there, yet `docker create` fails, as it does for one that is missing."""
    broken(launch, launch.any_harness(), "not-created").expect_status(126)


@requirement("fault.not-executable")
@pytest.mark.parametrize("how", BREAKAGES)
def test_not_executable(launch: Launcher, style: str, how: str) -> None:
    broken(launch, style, how).expect_status(127)


def behind_a_wrapper(launch: Launcher, manner: Literal["timeout", "member"]) -> Run:
    """sudo says 1, and `timeout` and `setpriv` 126, each in words of its own."""
    harness = launch.any_harness()
    (as_member if manner == "member" else with_options)(launch, harness).require_started()
    return broken(launch, harness, "no-run-bit", manner)


@requirement("fault.not-executable", "timeout", needs=("timeout",))
def test_not_executable_with_a_timeout(launch: Launcher) -> None:
    behind_a_wrapper(launch, "timeout").expect_status(127)


@requirement("fault.not-executable", "member", needs=("user",))
def test_not_executable_for_a_member(launch: Launcher) -> None:
    behind_a_wrapper(launch, "member").expect_status(127)


def wrapped_without_interpreter(launch: Launcher) -> Run:
    """A look for the program beforehand finds nothing wrong with this one."""
    interrupted_when_wrapped(launch)  # the control: such a launch starts
    return broken(launch, launch.any_harness(), "no-interpreter", "wrapped")


@requirement("fault.not-executable", "wrapped", needs=("wrapper",))
def test_no_interpreter_when_wrapped(launch: Launcher) -> None:
    wrapped_without_interpreter(launch).expect_status(127)


@requirement("fault.line", "wrapped", needs=("wrapper",))
def test_line_when_wrapped(launch: Launcher) -> None:
    expect_fault_line(wrapped_without_interpreter(launch), "harness-not-executable")


@requirement("fault.line")
@pytest.mark.parametrize("how", BREAKAGES)
def test_line_for_the_harness(launch: Launcher, style: str, how: str) -> None:
    expect_fault_line(broken(launch, style, how), "harness-not-executable")


@requirement("fault.line", "timeout", needs=("timeout",))
def test_line_with_a_timeout(launch: Launcher) -> None:
    expect_fault_line(behind_a_wrapper(launch, "timeout"), "harness-not-executable")


@requirement("fault.line", "member", needs=("user",))
def test_line_for_a_member(launch: Launcher) -> None:
    expect_fault_line(behind_a_wrapper(launch, "member"), "harness-not-executable")


@requirement("fault.line", "terminal")
def test_line_on_a_terminal(launch: Launcher) -> None:
    run = broken(launch, launch.any_harness(), "no-interpreter", "terminal")
    expect_fault_line(run, "harness-not-executable")


@requirement("fault.line", needs=("container",))
@pytest.mark.parametrize("how", ["no-image", *ENGINE_FAULTS])
def test_line_for_the_engine(launch: Launcher, how: str) -> None:
    reason = "image-missing" if how == "no-image" else "engine-start-failed"
    expect_fault_line(broken(launch, launch.any_harness(), how), reason)
