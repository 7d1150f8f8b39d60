"""A launch that could not happen says why, by status and by line."""

import pytest

from ..errors import NotRun
from ..rig.launcher import Launcher, shared
from ..rig.record import Run
from ..rig.world import BREAKAGES
from . import requirement
from .fault_lines import expect_fault_line

ENGINE_FAULTS = ("unreachable", "rejected")


@shared
def broken(launch: Launcher, harness: str, how: str, terminal: bool) -> Run:
    """The plainest launch works, or this is not run; one thing is changed."""
    world, engine = launch.world(), launch.subject.engine
    dead = engine is not None and how == "unreachable"
    with launch.start(
        world=world,
        harness=harness,
        breakage=None if dead else how,
        env=engine.broken_env(world.inputs) if engine and dead else {},
        terminals=(1, 2) if terminal else (),
        # A detail that quotes this path has something to escape.
        fakes_directory='b"i\\n' if terminal and not launch.adapter.detached else "bin",
    ) as live:
        if live.ready() or live.run.arrived:
            raise NotRun(
                f"the suite could not arrange this fault ({how}): the harness started anyway"
            )
        return live.aftermath()


@requirement("fault.image-missing")
def test_image_missing(launch: Launcher) -> None:
    broken(launch, launch.any_harness(), "no-image", False).expect_status(125)


@requirement("fault.engine-failed")
@pytest.mark.parametrize("how", ENGINE_FAULTS)
def test_engine_failed(launch: Launcher, how: str) -> None:
    broken(launch, launch.any_harness(), how, False).expect_status(126)


@requirement("fault.not-executable")
@pytest.mark.parametrize("how", BREAKAGES)
def test_not_executable(launch: Launcher, style: str, how: str) -> None:
    broken(launch, style, how, False).expect_status(127)


@requirement("fault.line")
@pytest.mark.parametrize("how", BREAKAGES)
def test_line_for_the_harness(launch: Launcher, style: str, how: str) -> None:
    expect_fault_line(broken(launch, style, how, False), "harness-not-executable")


@requirement("fault.line", "terminal")
def test_line_on_a_terminal(launch: Launcher) -> None:
    run = broken(launch, launch.any_harness(), "no-interpreter", True)
    expect_fault_line(run, "harness-not-executable")


@requirement("fault.line", needs=("container",))
@pytest.mark.parametrize("how", ["no-image", *ENGINE_FAULTS])
def test_line_for_the_engine(launch: Launcher, how: str) -> None:
    reason = "image-missing" if how == "no-image" else "engine-start-failed"
    expect_fault_line(broken(launch, launch.any_harness(), how, False), reason)
