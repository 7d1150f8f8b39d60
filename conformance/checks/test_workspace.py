"""Where the harness stands, and as whom."""

import os

import pytest

from ..errors import NotRun, Violation, holds
from ..rig.launcher import Launcher
from ..rig.record import Run, excerpt, expect, expect_none
from ..rig.standing import standing
from ..rig.world import World
from . import requirement
from .scenarios import as_member, watched

NAMES = {
    "plain": "work",
    "space": "my work",
    "comma": "a,b=c",
    "colon": "a:b",
    "non-ascii": "é日本",
}


def expect_in_workdir(run: Run) -> None:
    cwd = run.told.cwd
    expected = "the harness to start in the working directory"
    expect(cwd.is_inode(run.workdir_inode), expected, f"it is in {excerpt(cwd.path)}")


def is_stand_ins_home(launch: Launcher, home: str | None) -> bool:
    """That is the machine's affair: /nonexistent, or /usr/sbin."""
    member = launch.subject.require_people().member
    return home == member.home and not launch.adapter.declares("isolation")


def expect_writable(launch: Launcher, world: World, relative_first: bool = False) -> None:
    with launch.start(world=world, relative_first=relative_first) as live:
        live.ready()
        told = live.run.expect_started()
        expect_in_workdir(live.run)
        probe = f"~/.fleetcheck-{world.root.name}"  # that may be an account's real home
        (wrote, why), (wrote_home, why_home), _ = live.ask(
            ("write", "made", b""), ("write", probe, b""), ("unlink", probe)
        )
        live.finish()
    expect(wrote, "the harness to write in the working directory", str(why))
    home, member = told.env.get("HOME"), world.people and world.people.member
    excused = member and is_stand_ins_home(launch, home)
    expect(home and (wrote_home or excused), "a writable $HOME", f"HOME is {home!r}: {why_home}")
    owner, expected = (world.workdir / "made").stat().st_uid, member.uid if member else os.getuid()
    expect(
        owner == expected, f"its files to belong to uid {expected}", f"they belong to uid {owner}"
    )


@requirement("workspace.writable")
@pytest.mark.parametrize("name", NAMES)
def test_writable(launch: Launcher, name: str) -> None:
    try:
        expect_writable(launch, launch.world(NAMES[name]))
    except Violation:
        # PATH cannot name such a directory, so the harness was found where a sandbox may not look.
        if name != "colon" or launch.adapter.isolation != "sandbox" or launch.runs[-1].arrived:
            raise
        expect_writable(launch, launch.world(NAMES[name]), relative_first=True)


def expect_at_home(runs: list[Run], excused: str | None = None) -> None:
    for run in runs:
        expect_in_workdir(run)
    found = [path for run in runs for path in run.told.read_only if path != excused]
    expected = "a writable working directory and $HOME"
    expect_none([f"{excerpt(path)} is read-only" for path in found], expected)


@requirement("workspace.writable", "options")
def test_writable_with_each_option(launch: Launcher, harness: str) -> None:
    """A charter, above all, may bring a HOME of its own."""
    expect_at_home([run for run in watched(launch, harness) if run.testimony])


@requirement("workspace.writable", "member", needs=("user",))
def test_writable_for_a_member(launch: Launcher) -> None:
    """`su -c` takes one line of shell, so this name has to be quoted."""
    expect_writable(launch, launch.world(NAMES["space"], member=True))


@requirement("workspace.writable", "member", needs=("user",))
def test_writable_for_a_member_with_each_option(launch: Launcher, harness: str) -> None:
    run = as_member(launch, harness)
    home = run.told.env.get("HOME")
    expect_at_home([run], excused=home if is_stand_ins_home(launch, home) else None)


def expect_member(launch: Launcher, run: Run) -> None:
    member, told = launch.subject.require_people().member, run.told
    for kind, (real, effective) in (("uid", told.uids), ("gid", told.gids)):
        expect(
            real == effective, f"one {kind}", f"the effective one is {effective}, the real {real}"
        )
    holds(lambda: expect_in_workdir(run), "workspace.writable")
    if run.standing is None:
        raise NotRun("the launcher took the working directory from the caller; run as root")
    uid, groups = run.standing
    expect(uid is not None, "the harness to make a file, to show its uid", "it could not")
    expect(uid == member.uid, f"uid {member.uid} ({member.name})", f"uid {uid}")
    expect_none([f"it is in group {gid}" for gid in groups], "none of the launcher's groups")


@requirement("workspace.identity")
def test_identity(launch: Launcher) -> None:
    with launch.start(world=launch.world(member=True)) as live:
        live.ready()
        live.run.expect_started()
        live.run.standing = standing(live)
        expect_member(launch, live.finish())


@requirement("workspace.identity")
def test_identity_with_each_option(launch: Launcher, harness: str) -> None:
    expect_member(launch, as_member(launch, harness))
