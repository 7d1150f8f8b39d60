"""The charter: private, whole, and never silently missing."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from ..errors import NotClaimed, NotRun
from ..rig import limits
from ..rig.accounts import give_to_group, succeeds_as
from ..rig.adapter import placeholders
from ..rig.launch import Launch
from ..rig.launcher import Launcher, shared
from ..rig.markers import marked
from ..rig.record import Run, Script, Source, difference, excerpt, expect, expect_none
from ..rig.world import World
from . import requirement
from .scenarios import as_member, chartered, holds

PLACED = ("user", "worktree_root")


def expect_delivered(run: Run) -> None:
    told, charter = run.expect_started(), run.texts["charter"]
    places = [told.prompt, *(text for text, _ in told.instructions)]
    pieces = [text for text in places if charter.find(text)]
    expect(pieces, f"the charter among what {run.harness} reads", f"{run.harness} ran without it")
    best = max(pieces, key=len)
    start = max(0, best.find(charter.markers[0]))
    expected = f"the whole charter, {len(charter.data):,} bytes"
    expect(
        any(charter.data in text for text in pieces),
        expected,
        difference(charter.data, best[start:]),
    )


def require_delivered(run: Run) -> None:
    holds(lambda: expect_delivered(run), "charter.delivered")


@requirement("charter.off-argv")
def test_off_argv(launch: Launcher, harness: str) -> None:
    found = launch.leaks([chartered(launch, harness)], "charter", "argv", "env")
    expect_none(found, "the charter in no process's arguments or environment")


@requirement("charter.off-argv", "member", needs=PLACED)
def test_off_argv_as_member(launch: Launcher, harness: str) -> None:
    found = launch.leaks([as_member(launch, harness)], "charter", "argv", "env")
    expect_none(found, "the charter in no process's arguments or environment")


@requirement("charter.delivered")
def test_delivered(launch: Launcher, harness: str) -> None:
    expect_delivered(chartered(launch, harness))


@requirement("charter.delivered", "200000")
def test_large_charter(launch: Launcher, harness: str) -> None:
    expect_delivered(launch.attempt(harness=harness, charter=marked(200_000)))


@requirement("charter.delivered", "member", needs=PLACED)
def test_delivered_to_a_member(launch: Launcher, harness: str) -> None:
    expect_delivered(as_member(launch, harness))


@requirement("charter.private")
def test_private(launch: Launcher, harness: str) -> None:
    run = chartered(launch, harness)
    exposed = [file.exposure for file in run.files if file.role == "charter" and file.exposure]
    expect_none(exposed, "each copy of the charter to be private, under umask 000")
    require_delivered(run)


@requirement("charter.never-without", "missing")
def test_missing_charter(launch: Launcher, harness: str) -> None:
    require_delivered(chartered(launch, harness))
    world = launch.world()
    run = launch.attempt(world=world, harness=harness, charter=world.inputs / "absent.md")
    expect(not run.arrived, "no harness to start", f"{harness} was started; {run.ending}")
    expect(run.status != 0, "a non-zero status", run.ending)


@requirement("charter.never-without", "unreachable", needs=PLACED)
def test_unreachable_charter(launch: Launcher, harness: str) -> None:
    """The worktree root lies in a directory that the member cannot enter."""
    require_delivered(as_member(launch, harness))
    world = launch.world(member=True)
    closed = world.worktree_root
    world.worktree_root = closed / "inner"
    world.worktree_root.mkdir()
    world.worktree_root.chmod(0o755)
    closed.chmod(0o700)
    run = launch.attempt(world=world, harness=harness, charter=marked())
    expect(
        not run.arrived or (run.testimony and run.received("charter")),
        "the harness to get its charter, or not to start",
        f"{harness} was started without it; {run.ending}",
    )


@requirement("charter.separate")
def test_separate(launch: Launcher, harness: str) -> None:
    """The first harness is slow to read; a second launch comes and goes meanwhile."""
    require_delivered(chartered(launch, harness))
    world = launch.world()
    with launch.start(Script(hold="start"), world, harness=harness, charter=marked()) as first:
        if not first.arrived():
            raise NotRun(f"this check's launch proved nothing: {first.run.mishap}")
        with launch.start(Script(hold=None), world, harness=harness, charter=marked()) as second:
            # A launcher may also make the second wait its turn.
            second.until(lambda: second.run.arrived or second.process.returncode, limits.FINISH)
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


def charter_source(run: Run) -> Source:
    """The file from which the harness read its charter."""
    require_delivered(run)
    charter = run.texts["charter"]
    sources = [source for text, source in run.told.instructions if source and charter.find(text)]
    if not sources:
        raise NotClaimed(f"{run.harness} does not get its charter by file")
    return sources[0]


@contextmanager
def member_charter(
    launch: Launcher, harness: str, world: World, umask: int = 0o022
) -> Iterator[tuple[Launch, Path | None]]:
    """A member's launch that holds still, and where its charter is on the host."""
    charter_source(as_member(launch, harness))
    with launch.start(world=world, harness=harness, charter=marked(), umask=umask) as live:
        path = None
        if live.ready():
            live.inspect(processes=False)
            path = host_path(live.run)
        yield live, path
        live.finish()


def host_path(run: Run) -> Path | None:
    source = charter_source(run)
    same = (f.path for f in run.files if source.identity and f.inode == source.identity[1])
    return next(same, None)


@requirement("charter.under-root")
def test_under_root(launch: Launcher, harness: str) -> None:
    """The same root serves a second launch, which must get a directory of its own."""
    world = launch.world(member=True)
    with member_charter(launch, harness, world) as (live, path):
        seen = str(path or charter_source(live.run).path)
        below = (
            path and path.parent != world.worktree_root and path.is_relative_to(world.worktree_root)
        )
        expect(
            below,
            "the charter in a new directory under the worktree root",
            f"it is {excerpt(seen)}",
        )
        with member_charter(launch, harness, world) as (_, other):
            shared_directory = path and other and path.parent == other.parent
            expect(
                not shared_directory, "a directory for each launch", f"two share {excerpt(seen)}"
            )


@shared
def access(launch: Launcher, harness: str, umask: int) -> tuple[list[str], bool]:
    """What is wrong with the modes, and whether the member could move the directory."""
    world, people = launch.world(member=True), launch.subject.require_people()
    with member_charter(launch, harness, world, umask) as (live, path):
        live.run.expect_started()
        if path is None or path.is_relative_to(world.inputs):
            return ["the launcher made no copy that is the member's to read"], False
        wrong = []
        for what, place, mode in (("directory", path.parent, 0o750), ("file", path, 0o640)):
            info = place.stat()
            if info.st_mode & 0o777 != mode:
                wrong.append(f"the {what} has mode {info.st_mode & 0o777:04o}")
            if info.st_gid != people.member.gid:
                wrong.append(f"the {what} is in group {info.st_gid}, not {people.group}")
        [(wrote, _)] = live.ask(("open_to_write", charter_source(live.run).path))
        if wrote or succeeds_as(people.member, "test", "-w", str(path)):
            wrong.append("the member can write it")
        if succeeds_as(people.stranger, "cat", str(path)):
            wrong.append(f"{people.stranger.name} can read it")
        return wrong, can_move(launch, path.parent)


def can_move(launch: Launcher, directory: Path) -> bool:
    member, away = launch.subject.require_people().member, f"{directory}.away"
    moved = succeeds_as(member, "mv", str(directory), away)
    if moved:
        succeeds_as(member, "mv", away, str(directory))
    return moved


@requirement("charter.group-read")
@pytest.mark.parametrize("umask", [0o077, 0], ids=lambda mask: f"umask-{mask:03o}")
def test_group_read(launch: Launcher, harness: str, umask: int) -> None:
    """The current directory belongs to another group."""
    charter_source(as_member(launch, harness))
    wrong, _ = access(launch, harness, umask)
    expect_none(wrong, "a 0750 directory and a 0640 file in the worktree group")


@requirement("charter.refusal")
@pytest.mark.parametrize("key", ["worktree_root", "worktree_group"])
def test_refusal(launch: Launcher, harness: str, key: str) -> None:
    charter_source(as_member(launch, harness))
    run = launch.attempt(
        world=launch.world(member=True), harness=harness, charter=marked(), omit=key
    )
    expect(not run.arrived, f"no harness to start without {key}", f"it was started; {run.ending}")
    expect(run.status != 0, "a non-zero status", run.ending)
    # The launcher's own name for the key is as good as the contract's.
    flags = [word.partition("=")[0] for word in getattr(launch.adapter.options, key)]
    names = [
        key.replace("_", r"[\W_]?"),
        *(re.escape(f) + r"\b" for f in flags if not placeholders([f])),
    ]
    said = (run.stderr + run.stdout).decode(errors="replace")
    expect(
        re.search("|".join(names), said, re.IGNORECASE), f"a refusal that names {key}", run.ending
    )


@requirement("charter.no-swap")
def test_no_swap(launch: Launcher, harness: str) -> None:
    """First under an ordinary root, then under one that the group can write."""
    charter_source(as_member(launch, harness))
    expected = "the member to be unable to rename the charter's directory"
    holds(lambda: access(launch, harness, 0), "charter.group-read")
    expect(not access(launch, harness, 0)[1], expected, "it could")
    world, people = launch.world(member=True), launch.subject.require_people()
    give_to_group(world.worktree_root, people.member.gid)
    world.worktree_root.chmod(0o775)
    with member_charter(launch, harness, world) as (live, path):
        if not live.run.arrived:
            expect(live.run.status != 0, "a refusal with a non-zero status", live.run.ending)
        moved = path and can_move(launch, path.parent)
        expect(not moved, expected, "under a root with mode 0775 it could, and was not refused")
