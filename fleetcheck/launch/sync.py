"""`--sync-back`: state goes into the harness's HOME before it starts, and back once it has stopped.

The new target is built beside the old one and swapped in whole, so an interruption leaves one or
the other. Only what the harness changed is taken from its side: what another launch or a person
wrote to the target meanwhile stays. Every step goes by descriptor and follows no link.
"""

import fcntl
import os
import stat
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress

from ..rules.faults import Fault, Refused
from ..rules.request import split_sync
from . import scratch, system
from .entries import (
    Entry,
    duplicate,
    enter,
    is_a,
    keep_owner,
    look,
    may_leave,
    open_up,
    signature,
    take_after,
)
from .events import Events
from .inputs import Interrupted
from .scratch import DIRECTORY, closing
from .targets import mount_in

Key = tuple[str, ...]
LOCK_PATIENCE = 60.0  # seconds; any program may lock the target's parent, and for good


class Sync:
    def __init__(self, pair: str, target: str, home: str, events: Events, stack: ExitStack) -> None:
        self._events = events
        self._parts, self._target = split_sync(pair)[0], target
        parent, self._name = os.path.split(target)
        self._locked = f"another process holds a lock on {parent}"
        self._owner: os.stat_result | None = None  # of what is new
        scratch.remove_stranded(parent)
        self._parent = stack.enter_context(closing(os.open(parent, DIRECTORY)))
        self._home = stack.enter_context(closing(os.open(home, DIRECTORY)))
        self._seeded: dict[Key, tuple[int, ...]] = {}
        os.makedirs(os.path.join(home, *self._parts[:-1]), 0o700, exist_ok=True)

    def seed(self, deadline: float | None) -> None:
        with ExitStack() as step:
            if not self._lock(step, fcntl.LOCK_SH, deadline, grace=0):
                if self._events.signal:
                    raise Interrupted
                late = deadline is not None and time.monotonic() >= deadline
                raise Fault("timeout" if late else "staging-failed", f"--sync-back: {self._locked}")
            source = self._source(step)
            if not look((self._parent, self._name)):
                return os.mkdir(source[1], 0o700, dir_fd=source[0])
            try:
                return self._seed((self._parent, self._name), source, ())
            except PermissionError as error:
                problem = f"the caller cannot read {error.filename} (in {self._target})"
                raise Refused(f"--sync-back: {problem}") from None

    def start_afresh(self) -> None:
        """Handing the files to a member has changed them, and that was not the harness."""
        with ExitStack() as step:
            now = dict(self._signatures(self._source(step), ()))
        self._seeded = {key: now[key] for key in self._seeded}

    def copy_back(self, grace: float) -> str | None:
        """What went wrong, if anything."""
        try:
            with ExitStack() as step:
                source, target = self._source(step), (self._parent, self._name)
                found = look(source)
                if not found or not (is_a(found, stat.S_IFDIR) or is_a(found, stat.S_IFREG)):
                    raise OSError(0, "the harness removed the source, or left a link in its place")
                if dict(self._signatures(source, ())) == self._seeded:
                    return None
                obstacle = None if self._lock(step, fcntl.LOCK_EX, None, grace) else self._locked
                if mount := mount_in(self._target):
                    obstacle = f"{mount} has become a mount point"
                old = look(target)
                beside = step.enter_context(scratch.claim(scratch.new_name(), self._parent))
                self._owner = old if os.geteuid() == 0 else None
                if obstacle:
                    aside = self._set_aside(source, beside)
                    return f"{self._target} is unchanged, as {obstacle}; the state is in {aside}"
                self._merge(source, target, (beside, "new"), ())
                if old:
                    system.exchange(beside, "new", self._parent, self._name)
                elif look((beside, "new")):
                    os.rename("new", self._name, src_dir_fd=beside, dst_dir_fd=self._parent)
        except (OSError, RecursionError) as error:
            cause = getattr(error, "strerror", None) or "the tree is too deep"
            place = f" ({name})" if (name := getattr(error, "filename", None)) else ""
            return f"{self._target} is unchanged; the copy failed: {cause}{place}"
        return None

    def _set_aside(self, source: Entry, beside: int) -> str:
        """Save all of the harness's state, in private, next to a target that cannot take it."""
        suffix = f".unsynced-{os.urandom(4).hex()}"
        self._seeded = {}
        self._merge(source, (None, self._name), (beside, "new"), ())
        os.chmod("new", os.stat("new", dir_fd=beside).st_mode & 0o700, dir_fd=beside)
        os.rename("new", self._name + suffix, src_dir_fd=beside, dst_dir_fd=self._parent)
        return self._target + suffix

    def _lock(self, step: ExitStack, kind: int, deadline: float | None, grace: float) -> bool:
        """False if it is not free by the deadline, or `grace` seconds after a signal."""
        give_up = min(time.monotonic() + LOCK_PATIENCE, deadline or float("inf"))
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(self._parent, kind | fcntl.LOCK_NB)
                step.callback(fcntl.flock, self._parent, fcntl.LOCK_UN)
                return True
            if self._events.signal:
                give_up = min(give_up, time.monotonic() + grace)
            if time.monotonic() >= give_up:
                return False
            self._events.wait(time.monotonic() + 0.01)

    def _source(self, step: ExitStack) -> tuple[int, str]:
        fd = self._home
        for part in self._parts[:-1]:
            fd = step.enter_context(closing(os.open(part, DIRECTORY, dir_fd=fd)))
        return fd, self._parts[-1]

    def _seed(self, origin: Entry, copy: Entry, key: Key) -> None:
        info = look(origin)
        if info and is_a(info, stat.S_IFDIR):
            os.mkdir(copy[1], 0o700, dir_fd=copy[0])
            with closing(enter(origin)) as old, closing(enter(copy)) as new:
                for name in os.listdir(old):
                    self._seed((old, name), (new, name), (*key, name))
                os.fchmod(new, info.st_mode & 0o777)
        elif info:
            duplicate(origin, copy, info)
        if made := look(copy):
            self._seeded[key] = signature(made)

    def _signatures(self, entry: Entry, key: Key) -> Iterator[tuple[Key, tuple[int, ...]]]:
        info = open_up(entry)
        if info and (key in self._seeded or may_leave(entry, info)):
            yield key, signature(info)
            if is_a(info, stat.S_IFDIR):
                with closing(enter(entry)) as fd:
                    for name in os.listdir(fd):
                        yield from self._signatures((fd, name), (*key, name))

    def _merge(self, source: Entry, target: Entry, new: Entry, key: Key) -> None:
        theirs, ours = look(source), look(target)
        changed = self._seeded.get(key) != (signature(theirs) if theirs else None)
        if theirs and changed and not may_leave(source, theirs):
            theirs, changed = None, False
        winner = theirs if changed else ours
        # Inside a directory that one side removed, the other side may have written something new.
        if any(is_a(info, stat.S_IFDIR) for info in ([winner] if winner else [theirs, ours])):
            self._merge_directory(source, target, new, key, winner, changed)
        elif winner and changed:
            duplicate(source, new, winner, durable=True)
            keep_owner(new, ours or self._owner)
        elif winner:
            try:
                os.link(
                    target[1],
                    new[1],
                    src_dir_fd=target[0],
                    dst_dir_fd=new[0],
                    follow_symlinks=False,
                )
            except OSError:  # not every file system has hard links
                duplicate(target, new, winner, durable=True)

    def _merge_directory(
        self,
        source: Entry,
        target: Entry,
        new: Entry,
        key: Key,
        winner: os.stat_result | None,
        changed: bool,
    ) -> None:
        os.mkdir(new[1], 0o700, dir_fd=new[0])
        with ExitStack() as step:
            theirs, ours, made = (
                step.enter_context(closing(enter(side))) if is_a(look(side), stat.S_IFDIR) else None
                for side in (source, target, new)
            )
            mode = 0o700
            if ours is None or made is None:
                keep_owner(new, self._owner)
            else:
                mode = take_after(ours, made)
            for name in {
                name for fd in (theirs, ours) if fd is not None for name in os.listdir(fd)
            }:
                self._merge((theirs, name), (ours, name), (made, name), (*key, name))
        if winner and changed:  # the harness has no say in the setgid and sticky bits
            mode = mode & 0o7000 | winner.st_mode & 0o777 | (0 if key else 0o700)
        os.chmod(new[1], mode, dir_fd=new[0])
        if not winner:
            with suppress(OSError):  # it stays only if something new is in it
                os.rmdir(new[1], dir_fd=new[0])
