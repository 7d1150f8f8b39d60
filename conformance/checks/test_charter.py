"""The charter: private, whole, and never silently missing."""

from ..errors import NotClaimed
from ..rig import limits
from ..rig.launcher import Launcher, shared
from ..rig.markers import marked
from ..rig.record import Run, Script, expect, expect_none, proved_nothing
from ..rig.world import make_directory
from . import requirement
from .delivery import expect_delivered, require_delivered
from .false_starts import without_its_charter
from .scenarios import as_member, chartered, large_charter, watched, with_options
from .stops import stopped

PLACED = ("user", "worktree_root")


def with_charter(launch: Launcher, harness: str) -> list[Run]:
    return [run for run in watched(launch, harness) if "charter" in run.texts]


@shared
def for_a_member(launch: Launcher, harness: str) -> Run:
    """With no worktree root to offer, a launcher may well refuse this one."""
    run = as_member(launch, harness)
    if "charter" in run.texts:
        return run
    return launch.watch(Script(), member=True, harness=harness, charter=marked(2000))


def expect_off_argv(launch: Launcher, runs: list[Run]) -> None:
    found = launch.leaks(runs, "charter", "argv", "env")
    expect_none(found, "the charter in no process's arguments or environment")


@requirement("charter.off-argv")
def test_off_argv(launch: Launcher, harness: str) -> None:
    expect_off_argv(launch, with_charter(launch, harness))


@requirement("charter.off-argv", "member", needs=("user",))
def test_off_argv_as_member(launch: Launcher, harness: str) -> None:
    run = for_a_member(launch, harness)
    if run.declined and not launch.adapter.declares("worktree_root"):
        raise NotClaimed("the launcher takes no charter for a member")
    expect_off_argv(launch, [run])


@requirement("charter.off-argv", "stopped", needs=("attached",))
def test_off_argv_when_stopped(launch: Launcher, style: str) -> None:
    control = chartered(launch, style)
    control.require_started()
    expect_off_argv(launch, [control, *stopped(launch, style)])


@requirement("charter.delivered")
def test_delivered(launch: Launcher, harness: str) -> None:
    expect_delivered(chartered(launch, harness))


@requirement("charter.delivered", "200000")
def test_large_charter(launch: Launcher, harness: str) -> None:
    expect_delivered(large_charter(launch, harness))


@requirement("charter.delivered", "options")
def test_delivered_beside_every_option(launch: Launcher, harness: str) -> None:
    """Above all, with the prompt in a file."""
    chartered(launch, harness).require_started()
    run = with_options(launch, harness)
    run.require_started()
    expect_delivered(run)


@requirement("charter.delivered", "member", needs=PLACED)
def test_delivered_to_a_member(launch: Launcher, harness: str) -> None:
    expect_delivered(as_member(launch, harness))


@requirement("charter.private")
def test_private(launch: Launcher, harness: str) -> None:
    runs = with_charter(launch, harness)
    exposed = [file.exposure for run in runs for file in run.copies("charter") if file.exposure]
    expect_none(exposed, "each copy of the charter to be private, under umask 000")
    require_delivered(runs[0])


@requirement("charter.never-without", "missing")
def test_missing_charter(launch: Launcher, harness: str) -> None:
    require_delivered(chartered(launch, harness))
    run = without_its_charter(launch, harness)
    expect(not run.arrived, "no harness to start", f"{harness} was started; {run.ending}")
    run.expect_failure()


def expect_not_without(run: Run) -> None:
    expect(
        not run.arrived or (run.testimony and run.received("charter")),
        "the harness to get its charter, or not to start",
        f"{run.harness} was started without it; {run.ending}",
    )


@requirement("charter.never-without", "member", needs=("user",))
def test_charter_that_a_member_cannot_read(launch: Launcher, harness: str) -> None:
    require_delivered(chartered(launch, harness))
    expect_not_without(for_a_member(launch, harness))


@requirement("charter.never-without", "unreachable", needs=PLACED)
def test_unreachable_charter(launch: Launcher, harness: str) -> None:
    """The worktree root lies in a directory that the member cannot enter."""
    require_delivered(as_member(launch, harness))
    world = launch.world(member=True)
    world.worktree_root = make_directory(make_directory(world.root / "closed", 0o700) / "fleet")
    expect_not_without(launch.attempt(world=world, harness=harness, charter=marked()))


@requirement("charter.separate")
def test_separate(launch: Launcher, harness: str) -> None:
    """The first harness is slow to read; a second launch comes and goes meanwhile."""
    require_delivered(chartered(launch, harness))
    world = launch.world()
    with launch.start(Script(hold="start"), world, harness=harness, charter=marked()) as first:
        if not first.arrived():
            raise proved_nothing(first.run.mishap)
        with launch.start(Script(hold=None), world, harness=harness, charter=marked()) as second:
            # A launcher may also make the second wait its turn.
            second.until(
                lambda: second.run.arrived or second.process.returncode, limits.PLAIN.finish
            )
            if second.run.arrived or launch.adapter.detached:
                second.ready()
                second.finish()
            first.finish()
            second.ready()
    for own, other in ((first.run, second.run), (second.run, first.run)):
        expect_delivered(own)
        theirs = other.texts["charter"]
        mixed = any(theirs.find(text) for text, _ in own.told.instructions)
        expect(not mixed, "each harness to get only its own charter", "one got the other's too")
