"""Terminals for an interactive harness: the caller's own, or a new one that is relayed to it."""

import fcntl
import os
import select
import signal
import termios
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from .events import Events, Feed


def take_control() -> None:
    """In the child, which leads a new session."""
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


@contextmanager
def guarded(cut_short: Callable[[], object]) -> Iterator[None]:
    """A harness that is stopped may leave the caller's terminal raw, or keep the foreground."""
    saved, group = termios.tcgetattr(0), os.getpgrp()
    try:
        yield
    finally:
        if cut_short():
            signal.signal(signal.SIGTTOU, signal.SIG_IGN)
            with suppress(OSError, termios.error):  # it may have hung up
                termios.tcsetattr(0, termios.TCSANOW, saved)
                if not _exists(os.tcgetpgrp(0)):
                    os.tcsetpgrp(0, group)


def _exists(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except ProcessLookupError:
        return False
    return True


class Relay:
    def __init__(self, events: Events) -> None:
        self._events = events
        self._master, self.slave = os.openpty()
        self._saved = termios.tcgetattr(0)
        termios.tcsetattr(self.slave, termios.TCSANOW, self._saved)
        self._resize()
        tty.setraw(0, termios.TCSANOW)
        self._keys = Feed(events, os.dup(self._master))
        events.on_resize = self._resize
        events.watch(0, self._type)
        events.watch(self._master, self._show)

    def close(self) -> None:
        self._events.forget(0)
        while self._show():
            pass
        self._events.forget(self._master)
        with suppress(termios.error):  # the terminal may have hung up
            termios.tcsetattr(0, termios.TCSADRAIN, self._saved)

    def _resize(self) -> None:
        with suppress(termios.error):
            termios.tcsetwinsize(self._master, termios.tcgetwinsize(0))

    def _type(self) -> None:
        with suppress(OSError):
            if keys := os.read(0, 4096):
                return self._keys.send(keys)
        return self._events.forget(0)

    def _show(self) -> bool:
        try:
            text = os.read(self._master, 1 << 16)
        except OSError:
            return False
        with suppress(OSError):
            while text and select.select([], [1], []):
                text = text[os.write(1, text) :]
        return True
