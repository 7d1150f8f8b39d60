"""A member's charter: where its file is, and who can get at it."""

import grp
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import pytest

from ..errors import NotClaimed, holds
from ..rig.accounts import give_to_group, succeeds_as
from ..rig.launch import Launch
from ..rig.launcher import Launcher, shared
from ..rig.markers import marked
from ..rig.record import FoundFile, Run, Source, excerpt, expect, expect_none
from ..rig.world import World
from . import requirement
from .delivery import PLACING_KEYS, names_key, require_delivered
from .scenarios import as_member, chartered


def charter_source(run: Run) -> Source:
    """The file from which the harness read its charter."""
    require_delivered(run)
    charter = run.texts["charter"]
    sources = [source for text, source in run.told.instructions if source and charter.find(text)]
    if not sources or sources[0].is_anonymous:
        raise NotClaimed(f"{run.harness} does not get its charter by file")
    return sources[0]


def first_by_file(launch: Launcher) -> str:
    for harness in launch.adapter.harnesses:
        with suppress(NotClaimed):
            charter_source(as_member(launch, harness))
            return harness
    raise NotClaimed("no harness gets its charter by file")


def copy_read(run: Run) -> FoundFile | None:
    """That file, as the host sees it."""
    source = charter_source(run)
    return next((file for file in reversed(run.files) if source.is_inode(file.inode)), None)


def copy_out_of_reach(launch: Launcher, harness: str) -> FoundFile | None:
    """If a member does not get the charter, the copy that was made for it: the likely reason."""
    run = as_member(launch, harness)
    if run.testimony and run.received("charter"):
        return None
    charter_source(chartered(launch, harness))
    return next((file for file in reversed(run.files) if file.role == "charter"), None)


@contextmanager
def member_charter(
    launch: Launcher, harness: str, world: World, umask: int = 0o022
) -> Iterator[tuple[Launch, FoundFile | None]]:
    """A member's launch that holds still, and its charter's file."""
    charter_source(as_member(launch, harness))
    with launch.start(world=world, harness=harness, charter=marked(), umask=umask) as live:
        copy = None
        if live.ready() and live.run.received("charter"):
            live.inspect(processes=False)
            copy = copy_read(live.run)
        yield live, copy
        live.finish()


def expect_under_root(path: Path, root: Path, workdir: Path) -> None:
    below = path.is_relative_to(root) and path.parent != root and not path.is_relative_to(workdir)
    expected = "the charter in a new directory under the worktree root"
    expect(below, expected, f"it is {excerpt(str(path))}")


@requirement("charter.under-root")
def test_under_root(launch: Launcher, harness: str) -> None:
    """The same root serves a second launch, which must get a directory of its own."""
    if lost := copy_out_of_reach(launch, harness):
        workdir = as_member(launch, harness).workdir
        expect_under_root(lost.path, workdir.parent, workdir)
    world = launch.world(member=True)
    with member_charter(launch, harness, world) as (live, copy):
        path = copy.path if copy else Path(charter_source(live.run).path)
        expect_under_root(path, world.worktree_root, world.workdir)
        with member_charter(launch, harness, world) as (_, other):
            same = other and path.parent == other.path.parent
            expect(not same, "a directory for each launch", f"two share {excerpt(str(path))}")


def wrong_modes(launch: Launcher, copy: FoundFile) -> list[str]:
    people, wrong = launch.subject.require_people(), []
    wanted = {"directory": 0o750, "file": 0o640}
    for what, mode, group in zip(wanted, copy.modes, copy.groups, strict=True):
        if mode != wanted[what]:
            wrong.append(f"the {what} has mode {mode:04o}")
        if group != people.member.gid:
            wrong.append(f"the {what} is in group {group}, not {people.group}")
    return wrong


@shared
def access(launch: Launcher, harness: str, umask: int) -> tuple[list[str], bool]:
    """What is wrong with the modes, and whether the member could move the directory."""
    world, people = launch.world(member=True), launch.subject.require_people()
    with member_charter(launch, harness, world, umask) as (live, copy):
        live.run.expect_started()
        if copy is None:
            return ["the launcher made no copy that the member reads"], False
        wrong, path = wrong_modes(launch, copy), str(copy.path)
        [(wrote, _)] = live.ask(("open_to_write", charter_source(live.run).path))
        if wrote or succeeds_as(people.member, "test", "-w", path):
            wrong.append("the member can write it")
        elif succeeds_as(people.member, "test", "-w", str(copy.path.parent)):
            wrong.append("the member can write its directory, and so replace it")
        if succeeds_as(people.stranger, "cat", path):
            wrong.append(f"{people.stranger.name} can read it")
        return wrong, can_move(launch, world, copy)


def can_move(launch: Launcher, world: World, copy: FoundFile) -> bool:
    """Its directory, or any above it that the launcher made."""
    member = launch.subject.require_people().member
    for directory in copy.path.parents:
        if directory in (world.worktree_root, world.workdir) or world.root not in directory.parents:
            break
        if succeeds_as(member, "mv", str(directory), f"{directory}.away"):
            succeeds_as(member, "mv", f"{directory}.away", str(directory))
            return True
    return False


@requirement("charter.group-read")
@pytest.mark.parametrize("umask", [0o077, 0], ids=lambda mask: f"umask-{mask:03o}")
def test_group_read(launch: Launcher, harness: str, umask: int) -> None:
    """The current directory belongs to another group."""
    expected = "a 0750 directory and a 0640 file in the worktree group"
    if lost := copy_out_of_reach(launch, harness):
        expect_none(wrong_modes(launch, lost), expected)
    expect_none(access(launch, harness, umask)[0], expected)


@requirement("charter.group-read", "another-group")
def test_group_is_the_one_named(launch: Launcher) -> None:
    """Elsewhere it is also the member's own. The launcher may refuse one that the member lacks."""
    world, people = launch.world(member=True), launch.subject.require_people()
    harness = first_by_file(launch)
    world.people = replace(people, group=grp.getgrgid(people.stranger.gid).gr_name)
    with member_charter(launch, harness, world) as (_, copy):
        others = set(copy.groups if copy else ()) - {people.stranger.gid}
    expect_none(
        [f"it is in group {gid}" for gid in others],
        f"the charter in the worktree group, {world.people.group}, or a refusal",
    )


@requirement("charter.refusal")
@pytest.mark.parametrize("key", PLACING_KEYS)
def test_refusal(launch: Launcher, harness: str, key: str) -> None:
    charter_source(as_member(launch, harness))
    run = launch.attempt(
        world=launch.world(member=True), harness=harness, charter=marked(), omit=key
    )
    expect(not run.arrived, f"no harness to start without {key}", f"it was started; {run.ending}")
    run.expect_failure()
    expect(names_key(launch.adapter, run, key), f"a refusal that names {key}", run.ending)


@requirement("charter.no-swap")
def test_no_swap(launch: Launcher, harness: str) -> None:
    """First under an ordinary root, then under one that the group can write."""
    charter_source(as_member(launch, harness))
    expected = "the member to be unable to rename the charter's directory"
    holds(lambda: access(launch, harness, 0), "charter.group-read")
    expect(not access(launch, harness, 0)[1], expected, "it could")
    for mode in (0o775, 0o2775) if harness == first_by_file(launch) else (0o775,):
        world = launch.world(member=True)
        give_to_group(world.worktree_root, launch.subject.require_people().member.gid, mode)
        with member_charter(launch, harness, world) as (live, copy):
            if not live.run.arrived:
                expect(live.run.status != 0, "a refusal with a non-zero status", live.run.ending)
            seen = f"under a root with mode {mode:04o} it could, and was not refused"
            expect(not (copy and can_move(launch, world, copy)), expected, seen)
