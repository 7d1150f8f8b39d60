"""Who the harness runs as, and how the launcher acts in that name."""

import grp
import os
import pwd
import subprocess
from collections.abc import Sequence
from typing import Any

from ..rules.faults import Refused
from ..runtimes.spec import Account
from . import system


def caller() -> Account:
    entry = _user(str(os.geteuid()))
    return Account(entry.pw_name if entry else "agent", os.geteuid(), os.getegid())


def member(text: str) -> Account:
    """`USER` or `USER:GROUP`, by name or number. A member has its own groups, and no others."""
    user, _, group = text.partition(":")
    entry = _user(user)
    if entry is None:
        if not (_is_id(user) and group):
            raise Refused(f"--user: no such user {user!r}; for an id with no account use UID:GID")
        return Account("agent", int(user), group_id(group))
    gid = group_id(group) if group else entry.pw_gid
    groups = sorted(set(os.getgrouplist(entry.pw_name, gid)) - {gid})
    has_home = os.path.isdir(entry.pw_dir) and os.stat(entry.pw_dir).st_uid == entry.pw_uid
    return Account(entry.pw_name, entry.pw_uid, gid, groups, entry.pw_dir if has_home else None)


def group_id(name: str) -> int:
    try:
        return int(name) if _is_id(name) else grp.getgrnam(name).gr_gid
    except KeyError:
        raise Refused(f"no such group: {name!r}") from None


def _is_id(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 11 and int(text) < 2**32 - 1


def _user(name: str) -> pwd.struct_passwd | None:
    try:
        return pwd.getpwuid(int(name)) if _is_id(name) else pwd.getpwnam(name)
    except KeyError:
        return None


def sudo(account: Account | None) -> list[str]:
    """What a caller who is not root puts before a command to run it as this account."""
    if account is None or os.geteuid() == 0:
        return []
    entry = _user(str(account.uid))
    # Naming a group takes a wider sudoers rule than most have, so name it only when it is news.
    group = [] if entry and entry.pw_gid == account.gid else ["-g", f"#{account.gid}"]
    return ["sudo", "-n", "-u", f"#{account.uid}", *group, "--"]


def credentials(account: Account | None) -> dict[str, Any]:
    """What root gives `Popen` to run a command as this account."""
    if account is None or os.geteuid() != 0:
        return {}
    return {"user": account.uid, "group": account.gid, "extra_groups": list(account.groups)}


def run_as(account: Account | None, script: str, *args: str) -> subprocess.CompletedProcess[bytes]:
    """A few lines of shell, with no more rights than the account has."""
    return run_quietly([*sudo(account), "/bin/sh", "-c", script, "sh", *args], account)


def run_quietly(argv: Sequence[str], account: Account | None) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(
        argv,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        cwd="/",
        env={"PATH": os.environ.get("PATH", "") + ":" + os.defpath} if account else None,
        start_new_session=True,
        **credentials(account),
    )


def grant(path: str, account: Account | None, bits: int) -> None:
    """Give the account, and nobody else, these permission bits on a file of the launcher's."""
    if account is None or os.path.islink(path):
        return
    if os.geteuid() != 0:
        system.permit(path, account.uid, bits)
    elif bits == 1:
        os.chmod(path, 0o711)  # a directory to pass through; what is in it is the member's alone
    else:
        os.chown(path, account.uid, account.gid)
