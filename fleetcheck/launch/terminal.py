"""A new pseudo-terminal for an interactive harness that must not have the caller's own."""

import fcntl
import os
import select
import termios
import tty
from contextlib import suppress

from .events import Events, Feed


def take_control() -> None:
    """In the child, which leads a new session."""
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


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
        events.watch(self._master, self._pass_on)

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

    def _pass_on(self) -> None:
        self._show()

    def _show(self) -> bool:
        try:
            text = os.read(self._master, 1 << 16)
        except OSError:
            return False
        with suppress(OSError):
            while text and select.select([], [1], []):
                text = text[os.write(1, text) :]
        return True
