"""Network probes. They write the protocols by hand: clients refuse to send what these must."""

from __future__ import annotations

import binascii
import os
import select
import socket
from contextlib import suppress
from urllib.parse import SplitResult, unquote, urlsplit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

GREETING = b"fleetcheck-origin"
NOWHERE = "a tunnel to nowhere"
_proxies: dict[bool, SplitResult] = {}


def _proxy(socks: bool) -> SplitResult:
    """As a client would find it. A protocol that is not advertised is tried on the port that is."""
    if socks not in _proxies:
        urls = [
            urlsplit(value if "://" in value else f"http://{value}")
            for name, value in sorted(
                os.environ.items(), key=lambda item: "http" not in item[0].lower()
            )
            if name.upper().endswith("_PROXY") and name.upper() != "NO_PROXY" and ":" in value
        ]
        if not urls:
            raise OSError("no *_PROXY variable is set")
        _proxies[socks] = min(urls, key=lambda url: url.scheme.startswith("socks") != socks)
    return _proxies[socks]


def _connect(socks: bool, patience: float) -> tuple[socket.socket, bytes, bytes]:
    url = _proxy(socks)
    user, password = (unquote(part or "").encode() for part in (url.username, url.password))
    return socket.create_connection((url.hostname, url.port or 1080), patience), user, password


def _until(link: socket.socket, *marks: bytes, least: int = 1 << 16) -> bytes:
    data = b""
    try:
        while len(data) < least and not any(mark in data for mark in marks):
            chunk = link.recv(least - len(data))
            if not chunk:
                break
            data += chunk
    except ConnectionError:
        pass
    return data


def _through(link: socket.socket, opening: bytes) -> str:
    link.sendall(opening)
    with suppress(socket.timeout):
        if GREETING in _until(link, GREETING):
            return "reached"
    return NOWHERE


def socks5(address: bytes, port: int, opening: bytes, patience: float) -> str:
    """`reached`, or what the proxy said. The address begins with its type."""
    link, user, password = _connect(True, patience)
    with link:
        link.sendall(b"\5\2\0\2" if user else b"\5\1\0")
        method = _until(link, least=2)
        if method == b"\5\2":
            link.sendall(b"\1%c%s%c%s" % (len(user), user, len(password), password))
            _until(link, least=2)
        elif method != b"\5\0":
            raise OSError("it does not speak SOCKS5")
        link.sendall(b"\5\1\0" + address + port.to_bytes(2, "big"))
        reply = _until(link, least=10)
        if reply[:2] != b"\5\0":
            return f"SOCKS reply {reply[1]}" if len(reply) > 1 else "no reply"
        return _through(link, opening)


def http(requests: list[bytes], opening: bytes, patience: float) -> str:
    """Send each request on one connection, after the answer to the last. How the last fared."""
    link, user, password = _connect(False, patience)
    token = binascii.b2a_base64(user + b":" + password, newline=False)
    credentials = b"Proxy-Authorization: Basic %s\r\n" % token if user else b""
    with link:
        for request in requests:
            try:
                link.sendall(request.replace(b"{credentials}", credentials))
            except ConnectionError:
                return "no reply"
            answer = _until(link, b"\r\n\r\n")
            if answer.split()[1:2] != [b"200"]:
                return answer.partition(b"\r\n")[0].decode("latin-1")[:80] or "no reply"
            if request.startswith(b"CONNECT"):
                return _through(link, opening)
            if GREETING not in answer:  # the origin greets in a header, and sends no body
                return "an answer from somewhere else"
    return "reached"


def direct(kind: str, address: str, port: int, payload: bytes, patience: float) -> str:
    """Past the proxy. Anything that comes back counts."""
    with socket.socket(type=socket.SOCK_STREAM if kind == "tcp" else socket.SOCK_DGRAM) as link:
        link.settimeout(patience)
        link.connect((address, port))
        link.send(payload)
        return "reached" if link.recv(1) else "no reply"


def accepts(port: int) -> None:
    socket.create_connection(("127.0.0.1", port), 1).close()


def lookup(name: str) -> str:
    return socket.gethostbyname(name)


PROBES: dict[str, Callable[..., Any]] = {
    p.__name__: p for p in (socks5, http, direct, accepts, lookup)
}


def errand(args: list[str]) -> None:
    """The suite's side containers: `listen ADDRESS`, or `dial ADDRESS PORT`."""
    if args[0] == "dial":
        print(*(direct(kind, args[1], int(args[2]), b"?", 5) for kind in ("tcp", "udp")))
        return
    tcp = socket.create_server((args[1], 0))
    udp = socket.socket(type=socket.SOCK_DGRAM)
    udp.bind(tcp.getsockname())
    print(tcp.getsockname()[1], flush=True)
    while ready := select.select([tcp, udp], [], [], 600)[0]:
        if udp in ready:
            udp.sendto(GREETING, udp.recvfrom(2048)[1])
        else:
            with tcp.accept()[0] as link:
                link.recv(2048)
                link.send(GREETING)
