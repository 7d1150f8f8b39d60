"""What every runtime is asked to provide."""

from collections.abc import Sequence
from typing import NamedTuple

# Where the launcher's own files appear inside an isolated runtime.
INSIDE = "/.fleetcheck"


class Account(NamedTuple):
    name: str
    uid: int
    gid: int
    groups: Sequence[int] = ()
    home: str | None = None  # only if it exists and is the account's own


class Mount(NamedTuple):
    source: str
    target: str
    writable: bool = False


class View(NamedTuple):
    """What is shown of the host."""

    mounts: Sequence[Mount] = ()
    links: Sequence[Mount] = ()  # symbolic links to make, for a runtime with no image
    path: Sequence[str] = ()  # where the program is, under bwrap


class Spec(NamedTuple):
    name: str  # unique to the launch
    command: Sequence[str]
    workdir: str
    account: Account
    mounts: Sequence[Mount]
    links: Sequence[Mount]
    stdin: bool  # the launcher's stdin is connected to something that the command should read
    terminal: bool  # the command gets a pseudo-terminal


def within(path: str, directory: str) -> bool:
    """Whether one normalised absolute path is, or is below, another."""
    return (path + "/").startswith(directory.rstrip("/") + "/")
