"""A client's connection, read under the limits of a handshake."""

import socket
import time
from contextlib import suppress

from .gate import seconds_until
from .limits import Limits

CHUNK = 64 * 1024
_LINGER_SECONDS = 2


class Client:
    def __init__(self, sock: socket.socket, limits: Limits) -> None:
        self.sock = sock
        self.limits = limits
        self.unread = b""
        self.begin_handshake()

    def begin_handshake(self) -> None:
        """The deadline is for the whole handshake, so a trickle of bytes does not extend it."""
        self.deadline: float | None = time.monotonic() + self.limits.handshake_seconds

    def end_handshake(self) -> None:
        self.deadline = None
        self.sock.settimeout(self.limits.idle_seconds)

    def receive(self, most: int = CHUNK) -> bytes:
        """Some bytes, or none at the end of input."""
        if not self.unread:
            if self.deadline is not None:
                self.sock.settimeout(seconds_until(self.deadline))
            self.unread = self.sock.recv(CHUNK)
        data, self.unread = self.unread[:most], self.unread[most:]
        return data

    def exactly(self, count: int) -> bytes:
        data = b""
        while len(data) < count:
            if not (more := self.receive(count - len(data))):
                raise EOFError
            data += more
        return data

    def put_back(self, data: bytes) -> None:
        self.unread = data + self.unread

    def last_words(self, data: bytes) -> None:
        """Closing with input unread sends a reset, which could overtake the answer."""
        self.sock.sendall(data)
        self.sock.shutdown(socket.SHUT_WR)
        self.deadline = time.monotonic() + _LINGER_SECONDS
        while self.receive():
            pass

    def evict(self) -> None:
        """From another thread: wake the client's own, which then closes the socket."""
        with suppress(OSError):
            self.sock.shutdown(socket.SHUT_RDWR)
