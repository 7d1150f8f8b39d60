"""The keeper's one place to wait: for descriptors, signals, the front's death and the clock."""

import os
import select
import signal
import time
from collections.abc import Callable

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)


def stop_signals() -> set[int]:
    """The signals that end a launch. Under nohup, SIGHUP is not one."""
    nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return {signum for signum in STOP_SIGNALS if not (nohup and signum == signal.SIGHUP)}


def has_reader(fd: int, seconds: float = 0) -> bool:
    """Whether it still has one after this long."""
    poll = select.poll()
    poll.register(fd, 0)
    return not poll.poll(seconds * 1000)


class Events:
    """The front sends each signal down the lifeline as one byte; its end means SIGKILL."""

    def __init__(self, lifeline: int) -> None:
        self.signal: int | None = None  # the first
        self.on_signal: Callable[[int], None] = lambda signum: None
        self.on_resize: Callable[[], None] = lambda: None
        # While the harness shares the caller's terminal, Ctrl-C is its business.
        self.shares_terminal = False
        self.last_key: tuple[int, float] | None = None
        self._poll = select.poll()
        self._handlers: dict[int, Callable[[], object]] = {}
        self._lifeline = lifeline
        self._wakeup, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        for signum in (*stop_signals(), signal.SIGCHLD, signal.SIGWINCH):
            signal.signal(signum, lambda *_: None)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        self.watch(self._wakeup, self._signalled)
        self.watch(lifeline, self._told)

    def watch(self, fd: int, handler: Callable[[], object], mask: int = select.POLLIN) -> None:
        self._poll.register(fd, mask)
        self._handlers[fd] = handler

    def forget(self, fd: int) -> None:
        if self._handlers.pop(fd, None):
            self._poll.unregister(fd)

    def wait(self, deadline: float | None) -> bool:
        """Handle what happens next. False once the deadline has passed."""
        seconds = 3600 if deadline is None else min(3600, max(0, deadline - time.monotonic()))
        for fd, _ in self._poll.poll(seconds * 1000):
            if fd in self._handlers:
                self._handlers[fd]()
        return deadline is None or time.monotonic() < deadline

    def _signalled(self) -> None:
        for signum in os.read(self._wakeup, 256):
            if signum == signal.SIGWINCH:
                self.on_resize()
            elif self.shares_terminal and signum in (signal.SIGINT, signal.SIGQUIT):
                self.last_key = (signum, time.monotonic())
            elif signum != signal.SIGCHLD:
                self._stop(signum)

    def _told(self) -> None:
        signals = os.read(self._lifeline, 256)
        if not signals:
            self.forget(self._lifeline)
        for signum in signals or [signal.SIGKILL]:
            self._stop(signum)

    def _stop(self, signum: int) -> None:
        self.signal = self.signal or int(signum)
        self.on_signal(signum)


class Feed:
    """Writes to a pipe as fast as it is read, and never blocks."""

    def __init__(self, events: Events, fd: int) -> None:
        self._events = events
        self._fd: int | None = fd
        self._pending = memoryview(b"")
        self._last = self._linger = False
        os.set_blocking(fd, False)

    @property
    def unwritten(self) -> int:
        return len(self._pending)

    def send(self, data: bytes, last: bool = False, linger: bool = False) -> None:
        """After the `last` bytes the pipe is closed; with `linger`, once it has room again."""
        self._pending = memoryview(bytes(self._pending) + data if self._pending else data)
        self._last, self._linger = last, linger
        self._write()

    def close(self) -> None:
        if self._fd is not None:
            self._events.forget(self._fd)
            os.close(self._fd)
            self._fd = None

    def has_reader(self, seconds: float = 0) -> bool:
        return self._fd is not None and has_reader(self._fd, seconds)

    def _write(self) -> None:
        if self._fd is None:
            return
        try:
            self._pending = self._pending[os.write(self._fd, self._pending) :]
        except BlockingIOError:
            pass
        except OSError:  # nobody reads it any more
            self.close()
            return
        if self._pending or self._linger:
            self._linger = self._linger and bool(self._pending)
            self._events.watch(self._fd, self._write, select.POLLOUT)
        elif self._last:
            self.close()
        else:
            self._events.forget(self._fd)
