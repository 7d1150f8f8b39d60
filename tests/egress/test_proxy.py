"""Decisions and tunnels."""

import random
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from .origins import read_to_end
from .wire import DENIED, GRANTED, PROTOCOLS, TUNNELS, handshake, read_code


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_only_an_allowed_name_is_looked_up_and_only_once(start_proxy, web, protocol):
    proxy = start_proxy(web.port)
    assert proxy.ask(protocol, "ALLOWED.test.") == GRANTED[protocol]
    denied = [("Bücher.test", 80), ("allowed.test", 22), ("[2001:db8::1]", 8), ("bad\x01", 80)]
    codes = [proxy.ask(protocol, *each) for each in denied]
    assert codes[:3] == [DENIED[protocol]] * 3
    assert codes[3] != GRANTED[protocol]
    assert proxy.logged("lookup") == ["allowed.test"]
    assert proxy.logged("denied") == ["xn--bcher-kva.test", "allowed.test:22", "[2001:db8::1]:8"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_name_that_resolves_to_loopback_is_denied(start_proxy, web, protocol):
    proxy = start_proxy(web.port, networks=[])
    assert proxy.ask(protocol, "allowed.test") == DENIED[protocol]
    assert proxy.logged("denied") == ["allowed.test (127.0.0.1)"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a second loopback address")
def test_of_several_addresses_the_refused_are_skipped_and_the_dead_passed_over(start_proxy, web):
    with socket.create_server(("127.0.0.2", web.port)) as refused, socket.socket() as dead:
        dead.bind(("127.0.0.3", web.port))
        addresses = ["127.0.0.2", "127.0.0.3", "127.0.0.1"]
        proxy = start_proxy(web.port, addresses=addresses, networks=addresses[1:])
        assert proxy.ask("http", "allowed.test") == 200
        refused.setblocking(False)
        with pytest.raises(BlockingIOError):
            refused.accept()


@pytest.mark.parametrize(("addresses", "reply"), [([], 4), (["127.0.0.1"], 5)])
def test_an_unreachable_host_is_no_denial(start_proxy, addresses, reply):
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        proxy = start_proxy(dead.getsockname()[1], addresses=addresses)
        assert [proxy.ask(protocol, "allowed.test") for protocol in PROTOCOLS] == [reply, 502, 502]
    assert proxy.logged("denied") == []


@pytest.mark.parametrize(
    ("request_", "code"),
    [
        (b"\5\1\0\1\xc0\0\2\1\0\x50", 0),
        (b"\5\1\0\1\xc0\0\2\2\0\x50", 2),
        (b"\5\1\0\4" + socket.inet_pton(socket.AF_INET6, "2001:db8::1") + b"\0\x50", 0),
        (b"\5\1\0\3\0\0\x50", 2),
        (b"\5\1\0\3\1\xff\0\x50", 2),
        (b"\5\1\0\1\xc0\0\2\1\0\0", 2),
        (b"\5\2\0\1\xc0\0\2\1\0\x50", 7),
        (b"\5\3\0\1\xc0\0\2\1\0\x50", 7),
        (b"\5\1\0\2", 8),
        (b"\4\1\0\1", 1),
    ],
)
def test_socks_requests(start_proxy, echo, request_, code):
    proxy = start_proxy(echo.port, ["192.0.2.1", "[2001:db8::1]"])
    assert proxy.exchange(b"\5\1\0" + request_)[:4] == bytes([5, 0, 5, code])


def test_socks_methods(start_proxy, echo):
    proxy = start_proxy(echo.port)
    request = handshake("socks5", "allowed.test")[3:]
    assert proxy.exchange(b"\5\1\2" + b"\1\1u\2pw" + request)[:6] == b"\5\2\1\0\5\0"
    assert proxy.exchange(b"\5\1\1" + request) == b"\5\xff"


@pytest.mark.parametrize("protocol", TUNNELS)
def test_data_sent_with_the_handshake_and_a_half_close_get_through(start_proxy, echo, protocol):
    with start_proxy(echo.port).connect() as sock:
        sock.sendall(handshake(protocol, "allowed.test") + b"early" * 20_000)
        sock.shutdown(socket.SHUT_WR)
        assert read_code(sock, protocol) == GRANTED[protocol]
        assert read_to_end(sock) == b"early" * 20_000 + b"bye"


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_handshake_may_come_a_byte_at_a_time(start_proxy, web, protocol):
    with start_proxy(web.port).connect() as sock:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        for byte in handshake(protocol, "allowed.test"):
            sock.send(bytes([byte]))
        assert read_code(sock, protocol) == GRANTED[protocol]


def test_the_origin_may_half_close_first(start_proxy):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        proxy = start_proxy(listener.getsockname()[1])
        with proxy.tunnel() as near, listener.accept()[0] as far:
            far.shutdown(socket.SHUT_WR)
            assert read_to_end(near) == b""
            near.sendall(b"still here")
            near.shutdown(socket.SHUT_WR)
            assert read_to_end(far) == b"still here"


@pytest.mark.parametrize("platform", [sys.platform, "posix"])
def test_bulk_data_both_ways_in_more_tunnels_than_there_are_pipes(start_proxy, echo, platform):
    proxy = start_proxy(echo.port, platform=platform)

    def round_trip(seed):
        data = random.Random(seed).randbytes(4 * 1024 * 1024)
        with proxy.tunnel() as sock, ThreadPoolExecutor(1) as reader:
            received = reader.submit(read_to_end, sock)
            sock.sendall(data)
            sock.shutdown(socket.SHUT_WR)
            return received.result() == data + b"bye"

    with ThreadPoolExecutor(20) as pool:
        assert all(pool.map(round_trip, range(20)))


def test_a_stalled_direction_does_not_hold_up_the_other(start_proxy):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        proxy = start_proxy(listener.getsockname()[1])
        with proxy.tunnel() as near, listener.accept()[0] as far:
            near.settimeout(0.2)
            with suppress(TimeoutError):
                while True:
                    near.send(bytes(1024 * 1024))
            near.settimeout(None)
            far.sendall(b"!")
            assert near.recv(1) == b"!"
