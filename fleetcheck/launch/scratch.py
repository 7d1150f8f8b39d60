"""Directories that last as long as one launch.

Each is locked while its launch lives. One that is not locked was stranded by SIGKILL or a power
cut, and the next launch that looks in the same place removes it.
"""

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

PREFIX = "fleetcheck-launch-"
_NAME_LENGTH = len(PREFIX) + 16
DIRECTORY = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
SHARED_TEMP = ("/tmp", "/var/tmp")


def temp_directories() -> list[str]:
    """Where a launch may keep its files, the best place first."""
    return [path for path in (os.environ.get("TMPDIR"), *SHARED_TEMP) if path]


def new_name() -> str:
    return PREFIX + os.urandom(8).hex()


@contextmanager
def closing(fd: int) -> Iterator[int]:
    try:
        yield fd
    finally:
        os.close(fd)


@contextmanager
def claim(name: str, parent: int | None = None) -> Iterator[int]:
    """Make a private directory, and remove it afterwards with all that it holds."""
    while True:
        os.mkdir(name, 0o700, dir_fd=parent)
        # Until it is locked, another launch may take it for stranded.
        with suppress(FileNotFoundError):
            fd = os.open(name, DIRECTORY, dir_fd=parent)
            fcntl.flock(fd, fcntl.LOCK_EX)
            if os.fstat(fd).st_nlink:
                break
            os.close(fd)
    with closing(fd):
        try:
            os.fchmod(fd, 0o700)
            yield fd
        finally:
            with suppress(OSError, RecursionError):  # what stays is private, and tried again later
                remove(name, parent)


def write(path: str, content: bytes, gid: int | None = None) -> None:
    """A new file, for its owner alone, or also for a group to read."""
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        if gid is not None:
            os.fchown(file.fileno(), -1, gid)
            os.fchmod(file.fileno(), 0o640)
        file.write(content)


def remove_stranded(directory: str) -> None:
    with suppress(OSError):
        for name in os.listdir(directory):
            if name.startswith(PREFIX) and len(name) == _NAME_LENGTH:
                path = os.path.join(directory, name)
                with suppress(OSError, RecursionError), closing(os.open(path, DIRECTORY)) as fd:
                    if os.fstat(fd).st_uid == os.geteuid():
                        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        remove(path, None)


def remove(name: str, parent: int | None, device: int | None = None) -> None:
    """Follows no link, and enters no other file system.

    It gets past the read-only directories that build tools leave behind.
    """
    info = os.stat(name, dir_fd=parent, follow_symlinks=False)
    if not stat.S_ISDIR(info.st_mode):
        return os.unlink(name, dir_fd=parent)
    if device not in (None, info.st_dev):
        return os.rmdir(name, dir_fd=parent)
    if info.st_mode & 0o700 != 0o700 and info.st_uid == os.geteuid() != 0:
        os.chmod(name, 0o700, dir_fd=parent)
    with closing(os.open(name, DIRECTORY, dir_fd=parent)) as fd:
        for child in os.listdir(fd):
            with suppress(OSError):  # remove the rest; rmdir reports it
                remove(child, fd, info.st_dev)
    return os.rmdir(name, dir_fd=parent)
