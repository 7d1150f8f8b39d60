"""Every fact about this machine that a plan depends on, and the refusals that follow from them."""

import os
import stat
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..rules.faults import Refused
from ..rules.request import Options, Request
from ..runtimes.spec import Account, View, within
from . import accounts, scratch
from .paths import upwards


class Site(NamedTuple):
    name: str
    workdir: str
    temp: str
    environ: Mapping[str, str]
    caller: Account
    member: Account | None  # None also where --user names a caller who is not root
    worktree_root: str | None  # with its group, only for a member's charter
    worktree_gid: int | None
    view: View
    sync_targets: Sequence[str]
    stdin_connected: bool
    stdin_terminal: bool
    output_terminal: bool  # stdout and stderr both
    in_foreground: bool


def survey(request: Request) -> Site:
    options = request.options
    for name in options.secret:
        if name not in os.environ:
            raise Refused(f"--secret {name}: that variable is not set")
    workdir = _directory("--workdir", options.workdir or ".")
    caller = accounts.caller()
    named = accounts.member(options.user) if options.user else None
    member = None if named and caller.uid and named[1:3] == caller[1:3] else named
    if member and caller.uid:
        _check_unprivileged_switch(options)
    root = gid = None
    if named and request.charter:
        root = _worktree_root(str(options.worktree_root), named)
        gid = accounts.group_id(str(options.worktree_group))
    environ = dict(os.environ)
    shown = View()
    if options.isolated:
        from .view import distrust, view

        shown = view(request, workdir, caller)
        distrust(workdir)
    temp = _temp(workdir if options.isolated else None, member)
    targets = []
    if options.sync_back:
        from .targets import resolve_targets

        targets = resolve_targets(options.sync_back, workdir, temp)
    return Site(
        name=scratch.new_name(),
        workdir=workdir,
        temp=temp,
        environ=environ,
        caller=caller,
        member=member,
        worktree_root=root,
        worktree_gid=gid,
        view=shown,
        sync_targets=targets,
        stdin_connected=not os.path.samestat(os.fstat(0), os.stat(os.devnull)),
        stdin_terminal=os.isatty(0),
        output_terminal=os.isatty(1) and os.isatty(2),
        in_foreground=_in_foreground(),
    )


def _in_foreground() -> bool:
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:  # not the controlling terminal, so job control does not apply
        return True


def _directory(flag: str, path: str) -> str:
    if not os.path.isdir(path) or not os.stat(path).st_nlink:
        raise Refused(f"{flag} {path}: no such directory")
    if not os.access(path, os.X_OK):
        raise Refused(f"{flag} {path}: permission denied")
    return os.path.realpath(path)


def _check_unprivileged_switch(options: Options) -> None:
    if options.runtime == "podman":
        raise Refused("rootless Podman cannot run as another user: drop --user, or run as root")
    if options.sync_back:
        raise Refused("only root can read a member's files back: drop --sync-back or --user")


def _temp(workdir: str | None, member: Account | None) -> str:
    """A temp directory that the member can pass through and that no mount lays open."""
    for path in scratch.temp_directories():
        real = os.path.realpath(path)
        usable = os.path.isdir(path) and os.access(path, os.W_OK | os.X_OK)
        if not usable or (workdir and within(real, workdir)):
            continue
        if not member or all(os.stat(step).st_mode & stat.S_IXOTH for step in upwards(real)):
            return real
    raise Refused("no usable temp directory outside the working directory: set TMPDIR")


def _worktree_root(path: str, member: Account) -> str:
    root = _directory("--worktree-root", path)
    if member.uid in (0, os.geteuid()):
        return root  # no mode would stop this member
    for step in upwards(root):
        info = os.stat(step)
        in_group = step == root or info.st_gid in (member.gid, *member.groups)
        writable = info.st_mode & (stat.S_IWOTH | (stat.S_IWGRP if in_group else 0))
        if info.st_uid == member.uid or (writable and not info.st_mode & stat.S_ISVTX):
            raise Refused(
                f"--worktree-root: a member could swap the charter's directory, because {step} is "
                "the member's own, or writable without the sticky bit; use chown or chmod +t"
            )
    return root
