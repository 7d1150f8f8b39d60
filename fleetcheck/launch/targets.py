"""The places on the host that `--sync-back` replaces, and which of them it may not."""

import os
from collections.abc import Sequence

from ..rules.faults import Refused
from ..rules.request import split_sync
from ..runtimes.spec import within
from . import system
from .paths import resolve_beside


def target_of(pair: str) -> str:
    """A shell leaves a `~` after a colon as it is."""
    return os.path.expanduser(split_sync(pair)[1])


def resolve_targets(pairs: Sequence[str], workdir: str, temp: str) -> list[str]:
    found: list[str] = []
    for given in map(target_of, pairs):
        target = resolve_beside(workdir, "--sync-back", given)
        parent = os.path.dirname(target)
        if within(workdir, target) or within(temp, target):
            raise Refused(f"--sync-back: {given} holds the working or the temp directory")
        if os.path.exists(target) and not (os.path.isdir(target) or os.path.isfile(target)):
            raise Refused(f"--sync-back: {given} is neither a file nor a directory")
        if mount := mount_in(target):
            raise Refused(f"--sync-back: {mount} is a mount point; name a DST that holds none")
        if not os.path.isdir(parent) or not os.access(parent, os.W_OK):
            raise Refused(f"--sync-back: {parent} must be a directory that the caller can write")
        if any(within(target, other) or within(other, target) for other in found):
            raise Refused(f"--sync-back: {given} overlaps another DST; give each its own")
        found.append(target)
    return found


def mount_in(target: str) -> str | None:
    """A mount would leave with the old target, and be emptied with it."""
    if os.path.ismount(target):
        return target
    return next((path for path in system.mount_points() if within(path, target)), None)
