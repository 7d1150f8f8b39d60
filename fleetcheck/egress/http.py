"""HTTP CONNECT and plain HTTP.

A plain request is parsed and written anew, on a connection of its own to the host that its URL
names. No byte that a client sends reaches an origin unparsed, so none can be a second request.
"""

import re
import select
import socket
from collections.abc import Callable
from http import HTTPStatus

import h11

from ..rules.faults import Refused
from ..rules.hosts import Host, authority, parse_authority
from ..rules.urls import Url, parse_url
from .client import CHUNK, Client
from .gate import Gate
from .relay import poll, relay

_HOP_BY_HOP = {
    b"connection",
    b"expect",
    b"host",
    b"keep-alive",
    b"proxy-authenticate",
    b"proxy-authorization",
    b"proxy-connection",
    b"te",
    b"upgrade",
}
_FRAMING = {b"content-length", b"transfer-encoding"}
_REQUEST_LINE = re.compile(rb"(\S+) (.+) (HTTP/\S+\r?\n)")


class _Rejected(Exception):
    def __init__(self, status: int, detail: str) -> None:
        self.status = HTTPStatus(status)
        self.detail = detail

    def answer(self) -> bytes:
        body = f"fleetcheck: {self.detail}\n".encode("ascii", "backslashreplace")
        head = (
            f"HTTP/1.1 {self.status.value} {self.status.phrase}\r\nContent-Type: text/plain\r\n"
            f"Content-Length: {len(body)}\r\nConnection: close\r\n\r\n"
        )
        return head.encode() + body


def serve(client: Client, gate: Gate) -> None:
    while True:
        near = h11.Connection(h11.SERVER, client.limits.head_bytes)
        try:
            _serve_request(client, near, gate)
        except _Rejected as rejection:
            answer = rejection.answer()
        except Refused as denial:
            answer = _Rejected(403, denial.detail).answer()
        except h11.ProtocolError as error:
            answer = _Rejected(error.error_status_hint, "the request is not valid HTTP").answer()
        else:
            if near.our_state is h11.SWITCHED_PROTOCOL:
                return
            if near.our_state is h11.DONE and near.their_state is h11.DONE:
                client.put_back(near.trailing_data[0])
                client.begin_handshake()
                continue
            answer = b""
        # Once a response has begun, cutting it short is the only way left to report a failure.
        client.last_words(answer if near.our_state in (h11.IDLE, h11.SEND_RESPONSE) else b"")
        return


def _serve_request(client: Client, near: h11.Connection, gate: Gate) -> None:
    request = _read_head(client, near)
    client.end_handshake()
    target = request.target.decode("ascii")
    if request.method == b"CONNECT":
        with _open(gate, *_tunnel_target(target)) as origin:
            _send(client.sock, near, h11.Response(status_code=200, reason=b"OK", headers=[]))
            client.put_back(near.trailing_data[0])
            relay(client, origin)
        return
    if {name for name, _ in request.headers} >= _FRAMING:
        raise _Rejected(400, "the request has both Content-Length and Transfer-Encoding")
    url = _plain_target(target)
    with _open(gate, url.host, url.port) as origin:
        origin.settimeout(client.limits.idle_seconds)
        far = h11.Connection(h11.CLIENT, client.limits.head_bytes)
        _forward_request(client, near, request, url, origin, far)
        _forward_response(client, near, origin, far)


def _read_head(client: Client, near: h11.Connection) -> h11.Request:
    room = client.limits.head_bytes

    def receive() -> bytes:
        nonlocal room
        if not room:
            raise _Rejected(431, f"a request's head has at most {client.limits.head_bytes} bytes")
        if not (data := client.receive(room)):
            raise EOFError
        room -= len(data)
        return data

    start = bytearray(data := receive())
    if not data[:1].isalpha():
        raise _Rejected(400, "this proxy speaks HTTP/1 and SOCKS5")
    while b"\n" not in data:
        start += (data := receive())
    line, newline, rest = bytes(start).partition(b"\n")
    near.receive_data(_in_ascii(line + newline) + rest)
    request = next_event(near, receive)
    assert isinstance(request, h11.Request)
    return request


def _in_ascii(line: bytes) -> bytes:
    """h11 takes only ASCII targets, but a name in UTF-8 must get the broker's verdict here too."""
    if line.isascii() or not (match := _REQUEST_LINE.fullmatch(line)):
        return line
    method, target, version = match[1], match[2].decode(errors="replace"), match[3]
    parsed = authority(*_tunnel_target(target)) if method == b"CONNECT" else _plain_target(target)
    return b" ".join([method, str(parsed).encode(), version])


def _tunnel_target(target: str) -> tuple[Host, int]:
    host, port = parse_authority(target)
    if port is None:
        raise _Rejected(400, "CONNECT takes host:port")
    return host, port


def _plain_target(target: str) -> Url:
    if not target.lower().startswith("http://"):
        raise _Rejected(400, "this is a proxy: send a whole http:// URL, or use CONNECT")
    return parse_url(target)


def _open(gate: Gate, host: Host, port: int) -> socket.socket:
    try:
        return gate.open(host, port)
    except OSError as error:
        why = error.strerror or error
        raise _Rejected(502, f"cannot reach {authority(host, port)}: {why}") from None


def _forward_request(
    client: Client,
    near: h11.Connection,
    request: h11.Request,
    url: Url,
    origin: socket.socket,
    far: h11.Connection,
) -> None:
    if near.they_are_waiting_for_100_continue:
        _send(client.sock, near, h11.InformationalResponse(status_code=100, headers=[]))
    headers = [(b"Host", url.authority.encode()), *_end_to_end(request), (b"Connection", b"close")]
    event: h11.Event = h11.Request(method=request.method, target=url.path, headers=headers)
    while True:
        try:
            _send(origin, far, event)
        except OSError:
            return  # an origin may answer and close before it has read the whole body
        if isinstance(event, h11.EndOfMessage):
            return
        event = next_event(near, client.receive)


def _forward_response(
    client: Client, near: h11.Connection, origin: socket.socket, far: h11.Connection
) -> None:
    while far.their_state in (h11.SEND_RESPONSE, h11.SEND_BODY):
        try:
            event = next_event(far, lambda: _receive_answer(client, origin))
        except (OSError, h11.RemoteProtocolError):
            raise _Rejected(502, "the origin gave no valid HTTP response") from None
        if isinstance(event, h11.Response):
            headers = _end_to_end(event)
            event = h11.Response(
                status_code=event.status_code, reason=event.reason, headers=headers
            )
        if not isinstance(event, h11.InformationalResponse):
            _send(client.sock, near, event)


def _receive_answer(client: Client, origin: socket.socket) -> bytes:
    """A client that has hung up must not keep a silent origin's connection for the idle time."""
    both = dict.fromkeys([client.sock.fileno(), origin.fileno()], select.POLLIN)
    if not (ready := poll(both, client.limits.idle_seconds)):
        raise TimeoutError
    if origin.fileno() not in ready and not client.sock.recv(1, socket.MSG_PEEK):
        origin.settimeout(client.limits.half_closed_seconds)
    return origin.recv(CHUNK)


def _end_to_end(message: h11.Request | h11.Response) -> list[tuple[bytes, bytes]]:
    named = {
        token.strip().lower()
        for name, value in message.headers
        if name == b"connection"
        for token in value.split(b",")
    }
    dropped = _HOP_BY_HOP | (named - _FRAMING)
    return [header for header in message.headers.raw_items() if header[0].lower() not in dropped]


def next_event(connection: h11.Connection, receive: Callable[[], bytes]) -> h11.Event:
    """Trailers are dropped: they could carry a header that the head was not allowed."""
    while not isinstance(event := connection.next_event(), h11.Event):
        connection.receive_data(receive())
    return h11.EndOfMessage() if isinstance(event, h11.EndOfMessage) else event


def _send(sock: socket.socket, connection: h11.Connection, event: h11.Event) -> None:
    if data := connection.send(event):
        sock.sendall(data)
