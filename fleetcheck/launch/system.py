"""All that the launcher needs beyond POSIX. Off Linux, each function does the nearest thing."""

import fcntl
import os
import signal
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

LINUX = sys.platform == "linux"
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_RENAME_EXCHANGE = 2


@cache
def _libc() -> Any:
    import ctypes

    return ctypes.CDLL(None, use_errno=True)


def adopt_orphans() -> None:
    """Keep every descendant below this process, whatever it does to get away."""
    if LINUX:
        _libc().prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def die_with(parent: int) -> None:
    if LINUX:
        _libc().prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)
    if os.getppid() != parent:
        os._exit(1)


def can_list_processes() -> bool:
    return os.path.exists("/proc/self/stat")


def descendants() -> list[int]:
    """Parents first. Empty without /proc, where the harness's process group has to do."""
    children: dict[int, list[int]] = {}
    for entry in os.listdir("/proc") if can_list_processes() else ():
        if entry.isdigit():
            try:
                with open(f"/proc/{entry}/stat", "rb") as file:
                    parent = int(file.read().rpartition(b")")[2].split()[1])
            except (OSError, IndexError):
                continue  # it has just ended
            children.setdefault(parent, []).append(int(entry))
    found = [os.getpid()]
    for pid in found:
        found += children.get(pid, ())
    return found[1:]


def next_signal(signals: Iterable[int]) -> tuple[int, bool]:
    """Wait for a blocked signal; and say whether a key on the terminal sent it."""
    keys = (signal.SIGINT, signal.SIGQUIT)
    if sys.platform == "linux":
        info = signal.sigwaitinfo(signals)
        return info.si_signo, info.si_signo in keys and info.si_code > 0
    signum = signal.sigwait(signals)
    return signum, signum in keys


def narrow_pipe(fd: int, below: int) -> None:
    """If it would hold this many bytes, make it one page: it then has room only when empty."""
    if sys.platform == "linux" and fcntl.fcntl(fd, fcntl.F_GETPIPE_SZ) >= below:
        fcntl.fcntl(fd, fcntl.F_SETPIPE_SZ, 1)


def exchange(directory: int, name: str, other_directory: int, other_name: str) -> None:
    """Swap two directory entries in one step."""
    import ctypes

    rename = _libc().renameat2 if LINUX else _libc().renameatx_np
    first, second = os.fsencode(name), os.fsencode(other_name)
    if rename(directory, first, other_directory, second, _RENAME_EXCHANGE):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), other_name)


def mount_points() -> list[str]:
    """Empty without /proc. A device number would miss a bind mount from the same file system."""
    try:
        with open("/proc/self/mountinfo", "rb") as file:
            escaped = [line.split(b" ")[4] for line in file]
    except FileNotFoundError:
        return []
    return [os.fsdecode(path.decode("unicode_escape").encode("latin-1")) for path in escaped]


def copy_attributes(origin: int, copy: int) -> None:
    """Give one open file the extended attributes of another, as far as the caller may."""
    if sys.platform == "linux":
        try:
            wanted, inherited = os.listxattr(origin), os.listxattr(copy)
        except OSError:  # the file system has none
            return
        for name in {*wanted, *inherited}:
            with suppress(PermissionError):
                if name in wanted:
                    os.setxattr(copy, name, os.getxattr(origin, name))
                else:
                    os.removexattr(copy, name)


def permit(path: str, uid: int, bits: int) -> None:
    """Open an owner-only file to one more user, with an access control list."""
    import struct

    if sys.platform != "linux":
        raise OSError(0, "--user needs root on this platform")
    anyone = 0xFFFFFFFF
    owner = os.stat(path).st_mode >> 6 & 7
    # Tags: the owner, a named user, the group, the mask, others.
    entries = [(1, owner, anyone), (2, bits, uid), (4, 0, anyone), (16, bits, anyone)]
    packed = b"".join(struct.pack("<HHI", *entry) for entry in [*entries, (32, 0, anyone)])
    os.setxattr(path, "system.posix_acl_access", struct.pack("<I", 2) + packed)
