"""Slow, half-open, oversized and garbage clients, beside good ones."""

import random
import select
import socket
import struct
import time
from contextlib import ExitStack, suppress

import psutil
import pytest

from fleetcheck.egress.limits import Limits

from .origins import read_to_end
from .wire import PATIENCE, PROTOCOLS, handshake

PIECES = [
    b"",
    b"\0",
    b"\5",
    b" ",
    b"\n",
    b"\r\n",
    b"@",
    b":",
    b"%",
    b"[",
    b".",
    b"\xc3\xbc",
    b"\xff",
]


def resources(proxy):
    process = psutil.Process(proxy.pid)
    return process.num_fds(), process.num_threads()


def when_idle(proxy):
    """Its descriptors, once only the main thread is left. No event announces that."""
    deadline = time.monotonic() + PATIENCE
    while resources(proxy)[1] > 1:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return resources(proxy)[0]


def reset(sock):
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    sock.close()


@pytest.mark.parametrize(("excess", "status"), [(0, b"200"), (1, b"431"), (4_000_000, b"431")])
@pytest.mark.parametrize("padded", [b"/ ", b"x\r"])
def test_the_size_of_a_head(start_proxy, padded, excess, status, web):
    head = handshake("http", "allowed.test")
    padding = b"#" * (Limits().head_bytes + excess - len(head))
    head = head.replace(padded, padded[:1] + padding + padded[1:])
    assert start_proxy(web.port).exchange(head).split()[1] == status


@pytest.mark.parametrize("start", [b"", b"\5", b"\5\1\0\5\1", b"CONNECT a"])
def test_a_handshake_that_stops_is_dropped(start_proxy, web, start):
    with start_proxy(web.port, handshake_seconds=0.1).connect() as sock:
        sock.sendall(start)
        assert read_to_end(sock) in (b"", b"\5\0")


def test_a_trickle_does_not_extend_the_handshake(start_proxy, web):
    with start_proxy(web.port, handshake_seconds=0.2).connect() as sock:
        for _ in range(PATIENCE * 50):
            if select.select([sock], [], [], 0.02)[0]:
                break
            with suppress(ConnectionError):
                sock.send(b"G")
        sock.setblocking(False)
        assert read_to_end(sock) == b""


def test_idle_and_half_closed_tunnels_end(start_proxy):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        with start_proxy(silent.getsockname()[1], idle_seconds=0.1).tunnel() as sock:
            assert read_to_end(sock) == b""
        with start_proxy(silent.getsockname()[1], half_closed_seconds=0.1).tunnel() as sock:
            sock.shutdown(socket.SHUT_WR)
            assert read_to_end(sock) == b""


def test_idlers_cannot_lock_out_a_good_client_or_break_a_tunnel(start_proxy, echo):
    proxy = start_proxy(echo.port, connections=8, handshake_seconds=3600)
    with ExitStack() as stack:
        older = stack.enter_context(proxy.tunnel())
        idlers = [stack.enter_context(proxy.connect()) for _ in range(40)]
        for sock in (older, stack.enter_context(proxy.tunnel("socks5"))):
            sock.sendall(b"!")
            assert sock.recv(1) == b"!"
        assert read_to_end(idlers[0]) == b""


def test_past_the_limit_of_tunnels_a_client_is_turned_away(start_proxy, echo):
    proxy = start_proxy(echo.port, connections=2)
    with proxy.tunnel(), proxy.tunnel(), proxy.connect() as third:
        assert read_to_end(third) == b""
    when_idle(proxy)
    assert proxy.ask("connect", "allowed.test") == 200


def test_resets_in_mid_transfer_leak_nothing(start_proxy, echo):
    proxy = start_proxy(echo.port)
    proxy.tunnel().close()
    before = when_idle(proxy)
    for _ in range(40):
        sock = proxy.tunnel()
        sock.sendall(bytes(512 * 1024))
        reset(sock)
    assert when_idle(proxy) == before


def mutated(rng, data):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        piece = rng.choice([*PIECES, rng.randbytes(1), rng.randbytes(9)])
        data[at : at + rng.choice([0, 1, 1, 4, 999])] = piece
    return bytes(data)


def test_fuzzed_handshakes_reach_no_other_host_and_leak_nothing(start_proxy, web):
    proxy = start_proxy(web.port)
    assert proxy.ask("http", "allowed.test") == 200
    before = when_idle(proxy)
    rng = random.Random(0)
    seeds = [handshake(p, host) for p in PROTOCOLS for host in ("allowed.test", "dénied.test")]
    seeds.append(b"\5\1\2\1\1u\1p" + seeds[0][3:])
    seeds.append(
        b"POST http://allowed.test/ HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\n"
        b"Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n" + seeds[-2]
    )
    for _ in range(2000):
        data = mutated(rng, rng.choice(seeds))
        if rng.random() < 0.1:
            sock = proxy.connect()
            sock.sendall(data)
            reset(sock)
        else:
            assert proxy.exchange(data)[:1] in (b"", b"\5", b"H"), data
    assert set(proxy.logged("lookup")) == {"allowed.test"}
    assert all(value.isascii() and value.isprintable() for value in proxy.logged("denied"))
    assert proxy.ask("http", "allowed.test") == 200
    assert when_idle(proxy) == before
