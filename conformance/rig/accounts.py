"""The member and the stranger: existing accounts, which the suite never changes."""

import grp
import os
import pwd
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import UsageError
from .adapter import Member

CANDIDATES = ("daemon", "bin", "games", "nobody")
# The launcher of a member gets this group too, so that there is always one to drop.
SPARE_GROUP = 61234


@dataclass(frozen=True)
class Account:
    name: str
    uid: int
    gid: int
    home: str


@dataclass(frozen=True)
class People:
    member: Account  # with the worktree group as its own
    group: str
    stranger: Account
    alone: bool  # no other account is in that group


def _account(name: str) -> Account:
    entry = pwd.getpwnam(name)
    return Account(name, entry.pw_uid, entry.pw_gid, entry.pw_dir)


def find_people(wanted: Member, source: str) -> People | None:
    """None if the machine has no two unprivileged accounts to stand in."""
    taken = (wanted.user, wanted.stranger)
    names = {entry.pw_name for entry in pwd.getpwall() if entry.pw_uid != os.getuid()}
    spare = [name for name in CANDIDATES if name in names and name not in taken]
    if len(spare) < taken.count(None):
        return None
    try:
        member = _account(wanted.user or spare[0])
        group = grp.getgrnam(wanted.group) if wanted.group else grp.getgrgid(member.gid)
        outsiders = (name for name in reversed(spare) if _account(name).gid != group.gr_gid)
        stranger = _account(wanted.stranger or next(outsiders, spare[-1]))
    except KeyError as error:
        raise UsageError(f"{source}: member: {error.args[0]}; name existing accounts") from None
    if {member.uid, stranger.uid} & {0, os.getuid()} or member.uid == stranger.uid:
        raise UsageError(f"{source}: member: name two accounts other than root and the caller")
    if group.gr_gid in os.getgrouplist(stranger.name, stranger.gid):
        raise UsageError(f"{source}: member.stranger: name an account outside {group.gr_name}")
    in_group = {*group.gr_mem, *(e.pw_name for e in pwd.getpwall() if e.pw_gid == group.gr_gid)}
    alone = in_group <= {member.name, "root"}
    return People(replace(member, gid=group.gr_gid), group.gr_name, stranger, alone)


def can_sudo() -> bool:
    try:
        return subprocess.run(["sudo", "-n", "true"], capture_output=True).returncode == 0
    except OSError:
        return False


def give_to_group(path: Path, gid: int, mode: int) -> None:
    if os.geteuid() == 0:
        os.chown(path, -1, gid)
        path.chmod(mode)
    else:
        for change in (["chgrp", str(gid)], ["chmod", f"{mode:o}"]):
            subprocess.run(["sudo", "-n", *change, str(path)], check=True)


def succeeds_as(account: Account, *argv: str) -> bool:
    """Whether the account, with its one group, can do this."""
    if os.geteuid() == 0:
        done = subprocess.run(
            argv, capture_output=True, cwd="/", user=account.uid, group=account.gid, extra_groups=[]
        )
    else:
        identity = [f"--reuid={account.uid}", f"--regid={account.gid}", "--clear-groups"]
        done = subprocess.run(["sudo", "-n", "setpriv", *identity, *argv], capture_output=True)
    return done.returncode == 0
