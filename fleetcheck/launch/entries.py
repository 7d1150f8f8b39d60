"""Looking at and copying one entry of a directory, by descriptor, following no link."""

import os
import shutil
import stat
from contextlib import suppress

from . import system
from .scratch import DIRECTORY

Entry = tuple[int | None, str]  # a directory's descriptor (None: it is absent), and a name in it


def look(entry: Entry) -> os.stat_result | None:
    try:
        return None if entry[0] is None else os.lstat(entry[1], dir_fd=entry[0])
    except FileNotFoundError:
        return None


def open_up(entry: Entry) -> os.stat_result | None:
    """`look`, having made it readable: one file with mode 000 must not cost the whole state."""
    info = look(entry)
    bits = 0o500 if is_a(info, stat.S_IFDIR) else 0o400 if is_a(info, stat.S_IFREG) else 0
    if info and info.st_mode & bits != bits and info.st_uid == os.geteuid() != 0:
        os.chmod(entry[1], stat.S_IMODE(info.st_mode) | bits, dir_fd=entry[0])
        return look(entry)
    return info


def is_a(info: os.stat_result | None, kind: int) -> bool:
    return info is not None and stat.S_IFMT(info.st_mode) == kind


def enter(entry: Entry) -> int:
    return os.open(entry[1], DIRECTORY, dir_fd=entry[0])


def signature(info: os.stat_result) -> tuple[int, ...]:
    if is_a(info, stat.S_IFDIR):
        return (info.st_mode,)
    # `cp -p` and `tar x` can leave all but the last as they were.
    return (info.st_mode, info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns)


def may_leave(entry: Entry, info: os.stat_result) -> bool:
    """Files, directories, and links that can only lead further down."""
    if is_a(info, stat.S_IFLNK):
        target = os.readlink(entry[1], dir_fd=entry[0])
        return not target.startswith("/") and ".." not in target.split("/")
    return is_a(info, stat.S_IFREG) or is_a(info, stat.S_IFDIR)


def keep_owner(entry: Entry, model: os.stat_result | None) -> None:
    for owner in ((-1, model.st_gid), (model.st_uid, -1)) if model else ():
        with suppress(OSError):  # only root may give a file away
            os.chown(entry[1], *owner, dir_fd=entry[0], follow_symlinks=False)


def take_after(origin: int, copy: int) -> int:
    """Give a directory another's owner and attributes. Returns its mode, for when it is full."""
    info = os.fstat(origin)
    keep_owner((copy, "."), info)
    system.copy_attributes(origin, copy)
    os.fchmod(copy, stat.S_IMODE(info.st_mode) | 0o700)
    return stat.S_IMODE(info.st_mode)


def duplicate(origin: Entry, copy: Entry, info: os.stat_result, durable: bool = False) -> None:
    if is_a(info, stat.S_IFLNK):
        os.symlink(os.readlink(origin[1], dir_fd=origin[0]), copy[1], dir_fd=copy[0])
    elif is_a(info, stat.S_IFREG):
        reading = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        writing = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with (
            open(os.open(origin[1], reading, dir_fd=origin[0]), "rb") as reader,
            open(os.open(copy[1], writing, 0o600, dir_fd=copy[0]), "wb") as writer,
        ):
            shutil.copyfileobj(reader, writer)
            writer.flush()
            os.fchmod(writer.fileno(), info.st_mode & 0o777)
            os.utime(writer.fileno(), ns=(info.st_atime_ns, info.st_mtime_ns))
            if durable:
                os.fsync(writer.fileno())
