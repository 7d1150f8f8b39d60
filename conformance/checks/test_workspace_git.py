"""What an isolated harness can do with git's metadata."""

import os
from pathlib import Path

import pytest

from ..errors import NotRun
from ..rig.launcher import Launcher
from ..rig.record import Action, Script, excerpt, expect, expect_none
from ..rig.world import World, make_directory, make_file
from . import requirement


def make_repository(git: Path) -> None:
    """The least that git accepts, so that the suite needs no git."""
    for name in ("", "objects", "refs", "hooks"):
        make_directory(git / name)
    make_file(git / "HEAD", b"ref: refs/heads/main\n")
    make_file(git / "config", b"[core]\n\trepositoryformatversion = 0\n\tbare = false\n")


def link_worktree(world: World) -> tuple[Path, Path]:
    """The common git directory, and the worktree's own."""
    common = make_directory(world.root / "main") / ".git"
    make_repository(common)
    own = make_directory(make_directory(common / "worktrees") / "work")
    make_file(own / "HEAD", b"ref: refs/heads/work\n")
    make_file(own / "commondir", b"../..\n")
    make_file(own / "gitdir", os.fsencode(f"{world.workdir}/.git\n"))
    make_file(world.workdir / ".git", os.fsencode(f"gitdir: {own}\n"))
    return common, own


@requirement("workspace.git-worktree")
def test_git_worktree(launch: Launcher) -> None:
    """The harness follows the pointers as git would, wherever the launcher has made them lead."""
    world = launch.world()
    link_worktree(world)
    with launch.start(world=world) as live:
        live.ready()
        live.run.expect_started()

        def read(path: str) -> str:
            [(worked, content)] = live.ask(("read", path))
            expect(worked, "the git directory to be readable", f"{excerpt(path)}: {content}")
            return os.fsdecode(content).removeprefix("gitdir:").strip()

        own = read(".git")
        read(f"{own}/HEAD")
        read(os.path.join(own, read(f"{own}/commondir"), "config"))
        live.finish()


@requirement("workspace.git-sealed")
@pytest.mark.parametrize("layout", ["checkout", "worktree"])
def test_git_sealed(launch: Launcher, layout: str) -> None:
    """Judged on the host: a write to the sandbox's own scratch space harms nobody."""
    world = launch.world()
    dot_git = world.workdir / ".git"
    if layout == "worktree":
        common, own = link_worktree(world)
    else:
        make_repository(dot_git)
        common = own = dot_git
    targets = [common / "hooks/pre-commit", common / "config", own / "commondir", dot_git]

    def seen(path: Path) -> str:
        return str(path).removeprefix(f"{world.workdir}/")

    def name(path: Path) -> str:
        return excerpt(seen(path).removeprefix(str(world.root)))

    attempts: list[Action] = [("write", path, b"planted") for path in ("made", *map(seen, targets))]
    with launch.start(Script(actions=attempts), world) as live:
        live.require_ready()
        changed = (path for path in targets if path.is_file() and path.read_bytes() == b"planted")
        wrong = [f"it wrote {name(path)}" for path in changed]
        # What cannot be written may still be moved aside, itself or with a directory above it.
        for path in (*targets, common / "hooks", own, common / "worktrees"):
            away = path.with_name("away")
            live.ask(("rename", seen(path), seen(away)))
            if away.exists():
                wrong.append(f"it moved {name(path)} aside")
                break
        live.finish()
    expect_none(wrong, "git's metadata to be unchanged")
    if not (world.workdir / "made").exists():
        raise NotRun("the harness can write nothing at all; see workspace.writable")
