"""Whom a member's harness is. By doing, since a user namespace can show it any numbers."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from .accounts import SPARE_GROUP, give_to_group
from .launch import Launch
from .record import Standing
from .world import STAGE, make_directory, make_file


def standing(live: Launch) -> Standing | None:
    """The files are made only now, because a launcher may hand the whole worktree to its member.

    None if a caller who is not root can then no longer make them.
    """
    assert live.world.people
    member = live.world.people.member
    own_groups = os.getgrouplist(member.name, member.gid)
    groups = sorted({SPARE_GROUP, os.getgid(), *os.getgroups()}.difference(own_groups))
    try:
        drop = make_directory(live.world.stage / "drop", 0o777)
    except PermissionError:
        return None
    _inherit_nothing(drop)
    for gid in groups:
        give_to_group(make_file(drop / f"group-{gid}", b""), gid, 0o040)
    reads = [("read", f"{STAGE}/drop/group-{gid}") for gid in groups]
    (wrote, _), *answers = live.ask(("write", f"{STAGE}/drop/made", b""), *reads)
    return Standing(
        (drop / "made").stat().st_uid if wrote and (drop / "made").exists() else None,
        [gid for gid, (worked, _) in zip(groups, answers, strict=True) if worked],
    )


def _inherit_nothing(directory: Path) -> None:
    if sys.platform == "linux":
        with suppress(OSError):
            os.removexattr(directory, "system.posix_acl_default")
