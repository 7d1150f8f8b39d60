"""The suite's end of a warden, and the pool that saves starting one for each launch."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from . import warden_process


class Post(NamedTuple):
    """Where and as whom a warden stands. Anything but the default takes root, or `sudo`."""

    namespaces: tuple[str, ...] = ()
    groups: tuple[int, ...] = ()  # beside the caller's own
    sudo: bool = False


HERE = Post()


class Warden:
    def __init__(self, scratch: Path, post: Post) -> None:
        self.link, theirs = socket.socketpair()
        argv = [sys.executable, "-IS", warden_process.__file__]
        with theirs:
            self._process = subprocess.Popen(
                [*(["sudo", "-n"] if post.sudo else []), *argv],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
            )
        groups = [*os.getgroups(), *post.groups]
        identity = (os.getuid(), os.getgid(), groups) if post.sudo or post.groups else None
        warden_process.send(self.link, (str(scratch), list(post.namespaces), identity))

    def tell(self, verb: str, argument: object = None, fds: list[int] | None = None) -> None:
        warden_process.send(self.link, (verb, argument), fds)

    def hear(self) -> tuple[str, Any]:
        message: tuple[str, Any] = warden_process.receive(self.link)[0]
        return message

    def sweep(self) -> None:
        self.tell("sweep")
        while self.hear()[0] != "swept":
            pass

    def close(self) -> None:
        self.link.close()
        self._process.wait()


class Wardens:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._idle: dict[Post, list[Warden]] = {}

    @contextmanager
    def lend(self, post: Post) -> Iterator[Warden]:
        """When the block ends, so has everything that the warden started."""
        idle = self._idle.setdefault(post, [])
        warden = idle.pop() if idle else Warden(self._scratch, post)
        try:
            yield warden
        except KeyboardInterrupt:  # perhaps in mid-message
            warden.close()
            raise
        finally:
            if warden.link.fileno() != -1:
                warden.sweep()
                idle.append(warden)

    def dismiss(self, namespaces: tuple[str, ...] | None = None) -> None:
        for post in [post for post in self._idle if namespaces in (None, post.namespaces)]:
            for warden in self._idle.pop(post):
                warden.close()
