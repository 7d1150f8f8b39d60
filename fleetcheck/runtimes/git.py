"""Which git metadata an isolated harness sees. The agent may have written all that is read here."""

import os

from ..rules.faults import Refused
from .spec import Mount, within


def mounts(workdir: str, writable: bool) -> list[Mount]:
    """All of it is read-only by default: a writable `commondir` is as good as a writable hook."""
    dot_git = os.path.join(workdir, ".git")
    if os.path.islink(dot_git):
        raise Refused(f"{dot_git} is a symbolic link, which an isolated launch does not follow")
    if not os.path.exists(dot_git):
        return []
    paths = [dot_git] if os.path.isdir(dot_git) else [dot_git, _repository(workdir, dot_git)]
    return [Mount(path, path, writable) for path in paths]


def submodule_pointers(workdir: str) -> list[str]:
    """Each submodule's `.git` file. `git status` on the host runs what a forged one leads to."""
    dot_git = os.path.join(workdir, ".git")
    checkouts = []
    modules = (dot_git if os.path.isdir(dot_git) else _gitdir(workdir)) + "/modules"
    for gitdir, directories, files in os.walk(modules):
        if "HEAD" in files:
            directories[:] = {"modules"}.intersection(directories)
            checkouts.append(_checkout(gitdir))
    below = (f"{c}/.git" for c in checkouts if c and c != workdir and within(c, workdir))
    return [pointer for pointer in below if os.path.isfile(pointer) and not os.path.islink(pointer)]


def _gitdir(workdir: str) -> str:
    return _resolve(workdir, _read(f"{workdir}/.git").removeprefix("gitdir:"))


def _checkout(gitdir: str) -> str | None:
    """Where a submodule's git directory says that its files are."""
    for line in _read(f"{gitdir}/config").splitlines():
        key, _, value = line.partition("=")
        if key.strip() == "worktree":
            return _resolve(gitdir, value.strip().strip('"'))
    return None


def _repository(workdir: str, dot_git: str) -> str:
    """The directory behind a `.git` file, provided that it points back."""
    gitdir = _gitdir(workdir)
    # A pointer back counts only from where the agent cannot have written it.
    if not within(gitdir, workdir):
        common = os.path.dirname(os.path.dirname(gitdir))
        if (
            _resolve(gitdir, _read(f"{gitdir}/gitdir")) == dot_git
            and _resolve(gitdir, _read(f"{gitdir}/commondir")) == common
            and os.path.isfile(f"{common}/HEAD")
            and os.path.isdir(f"{common}/objects")
        ):
            return common
        if _checkout(gitdir) == workdir:  # a submodule
            return gitdir
    raise Refused(
        f"{dot_git} names {gitdir}, which does not point back to it; "
        "if the worktree was moved, run `git worktree repair`"
    )


def _read(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    with open(path, "rb") as file:
        return os.fsdecode(file.read(1 << 16)).replace("\0", "")


def _resolve(base: str, pointer: str) -> str:
    return os.path.realpath(os.path.join(base, pointer.strip()))
