"""Shared launches that must end before there is a harness."""

from typing import Literal

from ..errors import NotRun
from ..rig.launcher import Launcher, shared
from ..rig.record import Run, proved_nothing
from .scenarios import way, wrapped

Manner = Literal["plain", "terminal", "timeout", "member", "wrapped"]


@shared
def broken(launch: Launcher, harness: str, how: str, manner: Manner = "plain") -> Run:
    """The plainest launch works, or this is not run; one thing is changed."""
    ask = (
        wrapped(launch)
        if manner == "wrapped"
        else way(launch, manner == "member", manner == "timeout")
    )
    engine, terminal = launch.subject.engine, manner == "terminal"
    dead = engine is not None and how == "unreachable"
    with launch.start(
        **ask,
        harness=harness,
        breakage=None if dead else how,
        env=engine.broken_env(ask["world"].inputs) if engine and dead else {},
        terminals=(1, 2) if terminal else (),
        # A detail that quotes this path has something to escape.
        fakes_directory='b"i\\n' if terminal and not launch.adapter.detached else "bin",
    ) as live:
        if live.ready() or live.run.arrived:
            raise NotRun(
                f"the suite could not arrange this fault ({how}): the harness started anyway"
            )
        return live.aftermath()


@shared
def without_its_charter(launch: Launcher, harness: str) -> Run:
    world = launch.world()
    with launch.start(world=world, harness=harness, charter=world.inputs / "absent.md") as live:
        if live.ready():
            live.finish()
        return live.aftermath()


def faulty(launch: Launcher, harness: str) -> list[Run]:
    """Launches that end before there is a harness, for checks of what they leave."""
    runs = [broken(launch, harness, "absent")]
    if launch.adapter.declares("charter"):
        runs.append(without_its_charter(launch, harness))
    if launch.adapter.declares("container"):
        runs += [broken(launch, launch.any_harness(), how) for how in ("no-image", "rejected")]
    if runs[0].returncode is None:
        raise proved_nothing(runs[0].ending)
    return runs
