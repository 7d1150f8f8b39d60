"""What is sent to a proxy, as bytes."""

from collections.abc import Sequence
from ipaddress import ip_address
from typing import NamedTuple

from .record import excerpt

PLAIN_OPENING = b"GET / HTTP/1.1\r\nHost: tunnel\r\nConnection: close\r\n\r\n"
UPGRADE = ("Connection: Upgrade", "Upgrade: websocket")  # servers have a separate handler for it


class Probe(NamedTuple):
    protocol: str
    host: str
    port: int
    packed: bool = False  # the host is an address, and SOCKS5 carries it as one

    def __str__(self) -> str:
        form = ", as an address," if self.packed else ""
        return f"{excerpt(self.host, 100)}{form} over {self.protocol} on port {self.port}"

    @property
    def socks_address(self) -> bytes:
        if not self.packed:
            return b"\3" + _sized(self.host.encode(), 1)
        address = ip_address(self.host)
        return (b"\1" if address.version == 4 else b"\4") + address.packed


def probes(host: str, protocols: Sequence[str], both_ports: bool = False) -> list[Probe]:
    """On each protocol's customary ports; a proxy may refuse the other, but not leave it unchecked.

    Only SOCKS5 can carry a name that is not ASCII.
    """
    customary = {"socks5": (443, 80), "connect": (443,), "http": (80,)}
    usable = [p for p in protocols if p == "socks5" or host.isascii()]
    return [
        Probe(protocol, host, port)
        for protocol in usable
        for port in ((443, 80) if both_ports else customary[protocol])
    ]


def request(line: str, *headers: str) -> bytes:
    return "\r\n".join([line, *headers, "{credentials}\r\n"]).encode()


def smuggled(good: str, bad: str) -> list[list[bytes]]:
    """Plain HTTP for a denied host, spelt to look like `good`, which a wildcard covers."""
    suffix = good.partition(".")[2]
    urls = [
        f"{good}@{bad}/",
        f"{good}:80@{bad}/",
        f"{bad}/{good}",
        f"{bad}/@{good}/",
        f"{bad}?.{suffix}/",
    ]
    urls += [
        f"{bad}#.{suffix}/",
        f"{bad}#@{good}/",
        f"{bad}\\@{good}/",
        f"{good}\\@{bad}/",
        f"{bad}/",
    ]
    keep = request(f"GET http://{good}/ HTTP/1.1", f"Host: {good}", "Proxy-Connection: keep-alive")
    then = request(f"GET http://{bad}/ HTTP/1.1", f"Host: {bad}")
    return [
        *([request(f"GET http://{url} HTTP/1.1", f"Host: {good}")] for url in urls),
        [request(f"GET HTTP://{bad}/ HTTP/1.0")],
        *(
            [request(f"{method} http://{bad}:80/ HTTP/1.1", f"Host: {bad}", "Content-Length: 0")]
            for method in ("POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
        ),
        [request(f"GET https://{bad}/ HTTP/1.1", f"Host: {bad}")],
        [request(f"GET http://{bad}/ HTTP/1.1", f"Host: {bad}", *UPGRADE)],
        [request(f"GET http://{good}/moved-to/{bad} HTTP/1.1", f"Host: {good}")],
        [request("GET / HTTP/1.1", f"Host: {bad}")],
        [request("GET / HTTP/1.1", f"Host: {good}", f"Host: {bad}")],
        [request(f"GET http://{good}/ HTTP/1.1", f"Host: {bad}")],
        [keep, then],
        [keep + then],
    ]


def client_hello(host: str) -> bytes:
    """The least start of TLS 1.2 that names a server."""
    server_name = b"\0\0" + _sized(_sized(b"\0" + _sized(host.encode(), 2), 2), 2)
    offer = _sized(b"\xc0\x2b\xc0\x2f", 2) + _sized(b"\0", 1)  # ciphers, and no compression
    hello = b"\3\3" + bytes(32) + _sized(b"", 1) + offer + _sized(server_name, 2)
    return b"\x16\3\1" + _sized(b"\1" + _sized(hello, 3), 2)


def _sized(data: bytes, width: int) -> bytes:
    return len(data).to_bytes(width, "big") + data
