"""Accepts clients, gives each a thread, and bounds their number."""

import _thread
import resource
import socket
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

from . import http, socks
from .client import Client
from .gate import Gate
from .limits import Limits

_STACK_BYTES = 512 * 1024
_DESCRIPTORS_EACH = 2  # the client, and the resolver or the origin
_DESCRIPTORS_SPARE = 96  # the listener, the relay's pipes, imports


class Server:
    def __init__(self, gate: Gate, limits: Limits) -> None:
        self._gate = gate
        self._limits = limits
        self._capacity = _affordable(limits.connections)
        self._clients: set[Client] = set()
        self._changed = threading.Condition()

    def run(self, listener: socket.socket) -> NoReturn:
        threading.stack_size(_STACK_BYTES)
        listener.setblocking(True)
        listener.listen(socket.SOMAXCONN)
        while True:
            try:
                sock, _ = listener.accept()
            except OSError:  # the client gave up, or the machine is out of descriptors for now
                time.sleep(0.01)
                continue
            client = Client(sock, self._limits)
            if not self._admit(client):
                sock.close()
                continue
            try:
                # `Thread.start` waits to be scheduled, which on a busy machine holds up the queue.
                _thread.start_new_thread(self._serve, (client,))
            except RuntimeError:  # out of threads
                self._release(client)

    def _admit(self, client: Client) -> bool:
        """When full, drop the most overdue handshake, so that idlers cannot lock others out."""
        with self._changed:
            if len(self._clients) >= self._capacity:
                waiting = {each: due for each in self._clients if (due := each.deadline)}
                if not waiting:
                    return False
                min(waiting, key=waiting.__getitem__).evict()
                if not self._changed.wait(timeout=1):
                    return False
            self._clients.add(client)
            return True

    def _release(self, client: Client) -> None:
        with self._changed:  # so that an eviction never meets a reused descriptor
            client.sock.close()
            self._clients.remove(client)
            self._changed.notify()

    def _serve(self, client: Client) -> None:
        try:
            with suppress(OSError, EOFError):  # a peer left or timed out: nobody to tell
                _tune(client.sock)
                first = client.exactly(1)
                client.put_back(first)
                (socks if first[0] == socks.VERSION else http).serve(client, self._gate)
        finally:
            self._release(client)


def _tune(sock: socket.socket) -> None:
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    # Loopback cannot congest, yet a machine that defaults to BBR paces it, at twice the CPU a byte.
    if sys.platform == "linux" and sock.getpeername()[0] in ("127.0.0.1", "::1"):
        with suppress(OSError):
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, b"reno")


def _affordable(connections: int) -> int:
    """Raise the descriptor limit as far as needed and permitted, and say how many fit in it."""
    wanted = connections * _DESCRIPTORS_EACH + _DESCRIPTORS_SPARE
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    granted = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < granted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (granted, hard))
    return max(1, (granted - _DESCRIPTORS_SPARE) // _DESCRIPTORS_EACH)
