"""Paths that may pass through the working directory, where the agent plants what it likes."""

import os

from ..rules.faults import Refused
from ..runtimes.spec import within


def upwards(path: str) -> list[str]:
    """An absolute path, and each directory above it."""
    parent = os.path.dirname(path)
    return [path] if parent == path else [path, *upwards(parent)]


def passes_through(workdir: str, path: str) -> bool:
    real = "/"
    for part in os.path.abspath(path).split("/"):
        real = os.path.join(real, part)
        real = os.path.realpath(real) if os.path.islink(real) else real
        if within(real, workdir):
            return True
    return False


def resolve_beside(workdir: str, flag: str, path: str) -> str:
    """Follow the user's own links, but none that leads out of where the agent writes."""
    real = os.path.realpath(path)
    if passes_through(workdir, path) and not within(real, workdir):
        raise Refused(f"{flag} {path}: a link in the working directory leads out of it, to {real}")
    return real
