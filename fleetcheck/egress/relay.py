"""Carries a tunnel's bytes both ways, in one thread.

Each direction is a generator that yields the descriptor and the event that it must wait for. On
Linux, bulk data goes through a kernel pipe and never enters this process.
"""

import fcntl
import os
import select
import socket
import sys
from collections.abc import Generator
from contextlib import closing, suppress
from threading import BoundedSemaphore
from typing import TypeVar

from .client import CHUNK, Client

_T = TypeVar("_T")
_Steps = Generator[tuple[int, int], None, _T]

# Pipe buffers count against a quota that all of a user's processes share. So only a few directions
# hold a pipe at once, and only while their data flows; the others copy.
_PIPE_BYTES = 1024 * 1024
_PIPES = BoundedSemaphore(16)


class _Gone(Exception):
    """The receiver takes no more. What it sent before may still be on its way back."""


def relay(client: Client, origin: socket.socket) -> None:
    """Returns when both directions have ended, or the tunnel has been idle too long."""
    client.sock.setblocking(False)
    origin.setblocking(False)
    with (
        closing(_direction(client.sock, origin, client.unread)) as up,
        closing(_direction(origin, client.sock, b"")) as down,
    ):
        waits = {steps: wait for steps in (up, down) if (wait := next(steps, None))}
        while waits:
            limits = client.limits
            seconds = limits.idle_seconds if len(waits) == 2 else limits.half_closed_seconds
            wanted: dict[int, int] = {}
            for descriptor, event in waits.values():
                wanted[descriptor] = wanted.get(descriptor, 0) | event
            if not (ready := poll(wanted, seconds)):
                return
            for steps, (descriptor, event) in list(waits.items()):
                if ready.get(descriptor, 0) & (event | select.POLLERR | select.POLLHUP):
                    if wait := next(steps, None):
                        waits[steps] = wait
                    else:
                        del waits[steps]


def poll(wanted: dict[int, int], seconds: float) -> dict[int, int]:
    """The events that have happened, by descriptor; none after a timeout."""
    poller = select.poll()
    for descriptor, events in wanted.items():
        poller.register(descriptor, events)
    return dict(poller.poll(seconds * 1000))


def _direction(source: socket.socket, sink: socket.socket, first: bytes) -> _Steps[None]:
    with suppress(_Gone):
        yield from _write(sink, first)
        while True:
            yield source.fileno(), select.POLLIN
            try:
                data = source.recv(CHUNK)
            except BlockingIOError:
                continue
            if not data:
                break
            bulk = len(data) == CHUNK
            yield from _write(sink, data)
            del data  # an idle tunnel holds no buffer
            if bulk:
                yield from _splice(source, sink)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)


def _write(sink: socket.socket, data: bytes) -> _Steps[None]:
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[sink.send(rest) :]
        except BlockingIOError:
            yield sink.fileno(), select.POLLOUT
        except ConnectionError:
            raise _Gone from None


def _splice(source: socket.socket, sink: socket.socket) -> _Steps[None]:
    """Move data for as long as the source has some ready."""
    if sys.platform != "linux" or not _PIPES.acquire(blocking=False):
        return
    pipe: tuple[int, ...] = ()
    try:
        pipe = os.pipe()
        try:
            fcntl.fcntl(pipe[1], fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        except OSError:  # over the quota, and a small pipe is slower than copying
            return
        while held := _fill(source, pipe[1]):
            while held:
                yield sink.fileno(), select.POLLOUT
                try:
                    held -= os.splice(pipe[0], sink.fileno(), held)
                except BlockingIOError:
                    continue
                except ConnectionError:
                    raise _Gone from None
    finally:
        for descriptor in pipe:
            os.close(descriptor)
        _PIPES.release()


def _fill(source: socket.socket, pipe: int) -> int:
    try:
        return os.splice(source.fileno(), pipe, _PIPE_BYTES)
    except BlockingIOError:
        return 0
