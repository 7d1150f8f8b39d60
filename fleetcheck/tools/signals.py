"""A signal that comes during a call's launch stops that launch, and then the call."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ..api import Launch
from ..launch.events import stop_signals

_DISMISS = signal.SIGUSR1


class Signalled(Exception):
    """Its argument is the signal."""


@contextmanager
def passed_on(launch: Launch) -> Iterator[None]:
    """A thread waits for them, since a handler does not run while the main one sits in a read."""
    waited_for = {*stop_signals(), _DISMISS}
    came: list[int] = []

    def listen() -> None:
        while (signum := signal.sigwait(waited_for)) != _DISMISS:
            came.append(int(signum))
            launch.send_signal(signum)

    before = signal.pthread_sigmask(signal.SIG_BLOCK, waited_for)
    listener = threading.Thread(target=listen)
    listener.start()
    try:
        yield
    finally:
        if listener.ident and listener.is_alive():
            signal.pthread_kill(listener.ident, _DISMISS)
        listener.join()
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
    if came:
        raise Signalled(came[0])
