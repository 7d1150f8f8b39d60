"""SOCKS5 (RFC 1928): CONNECT only. Credentials (RFC 1929) are accepted and ignored."""

import errno
import socket

from ..rules.faults import Refused
from ..rules.hosts import parse_host
from .client import Client
from .gate import Gate
from .relay import relay

VERSION = 5

_NO_LOGIN, _PASSWORD, _NO_METHOD = 0, 2, 0xFF
_CONNECT = 1
_IPV4, _NAME, _IPV6 = 1, 3, 4

_GRANTED, _FAILED, _DENIED, _HOST_UNREACHABLE, _BAD_COMMAND, _BAD_ADDRESS_TYPE = 0, 1, 2, 4, 7, 8
_DIAL_REPLIES: dict[int | None, int] = {errno.ENETUNREACH: 3, errno.ECONNREFUSED: 5}


class _Rejected(Exception):
    def __init__(self, answer: bytes) -> None:
        self.answer = answer


def serve(client: Client, gate: Gate) -> None:
    try:
        _greet(client)
        host, port = _read_request(client)
        client.end_handshake()
        origin = _open(gate, host, port)
    except _Rejected as rejection:
        client.last_words(rejection.answer)
        return
    with origin:
        client.sock.sendall(_reply(_GRANTED))
        relay(client, origin)


def _greet(client: Client) -> None:
    client.exactly(1)
    methods = _counted(client)
    if _NO_LOGIN in methods:
        client.sock.sendall(bytes([VERSION, _NO_LOGIN]))
    elif _PASSWORD in methods:
        client.sock.sendall(bytes([VERSION, _PASSWORD]))
        login_version = client.exactly(1)
        _counted(client)  # user
        _counted(client)  # password
        client.sock.sendall(login_version + b"\0")
    else:
        raise _Rejected(bytes([VERSION, _NO_METHOD]))


def _read_request(client: Client) -> tuple[str, int]:
    version, command, _, kind = client.exactly(4)
    if version != VERSION:
        raise _Rejected(_reply(_FAILED))
    if command != _CONNECT:
        raise _Rejected(_reply(_BAD_COMMAND))
    if kind == _NAME:
        host = _counted(client).decode(errors="replace")
    elif kind == _IPV4:
        host = socket.inet_ntop(socket.AF_INET, client.exactly(4))
    elif kind == _IPV6:
        host = socket.inet_ntop(socket.AF_INET6, client.exactly(16))
    else:
        raise _Rejected(_reply(_BAD_ADDRESS_TYPE))
    port = int.from_bytes(client.exactly(2))
    if port == 0:
        raise _Rejected(_reply(_DENIED))
    return host, port


def _open(gate: Gate, host: str, port: int) -> socket.socket:
    try:
        return gate.open(parse_host(host), port)
    except Refused:
        raise _Rejected(_reply(_DENIED)) from None
    except OSError as error:
        raise _Rejected(_reply(_DIAL_REPLIES.get(error.errno, _HOST_UNREACHABLE))) from None


def _counted(client: Client) -> bytes:
    return client.exactly(client.exactly(1)[0])


def _reply(code: int) -> bytes:
    """The bound address is left as zeros: it is none of a sandbox's business."""
    return bytes([VERSION, code, 0, _IPV4]) + bytes(6)
