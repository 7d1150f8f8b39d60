"""`http_fetch`: a GET through the proxy's own gate, so an image needs no HTTP client."""

import socket
import ssl
import time
from contextlib import ExitStack
from urllib.parse import urljoin

import h11

from ..egress.client import CHUNK
from ..egress.gate import Gate, seconds_until
from ..egress.http import next_event
from ..rules.faults import Fault, Refused
from ..rules.urls import Url, parse_url
from .answer import MAX_OUTPUT, Answer, ToolFailed

MAX_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)


def fetch(url: Url, gate: Gate, seconds: float, answer: Answer) -> None:
    deadline = time.monotonic() + seconds
    for _ in range(MAX_REDIRECTS + 1):
        try:
            location = _get(url, gate, deadline, answer)
        except (OSError, h11.ProtocolError) as error:
            if time.monotonic() >= deadline:
                raise Fault("timeout", f"{url} took more than {seconds:g} seconds") from None
            raise ToolFailed(f"cannot fetch {url}: {str(error)[:200]}") from None
        if location is None:
            return
        try:
            url = parse_url(urljoin(str(url), location))
        except (ValueError, Refused):
            raise Refused(f"{url} redirects to {location[:200]}, not a valid http(s) URL") from None
    raise ToolFailed(f"more than {MAX_REDIRECTS} redirects, the last to {url}")


def _get(url: Url, gate: Gate, deadline: float, answer: Answer) -> str | None:
    """Fills in the answer, or returns where the server redirects to."""

    def timed() -> socket.socket:
        sock.settimeout(seconds_until(deadline))
        return sock

    def event() -> h11.Event:
        return next_event(http, lambda: timed().recv(CHUNK))

    with ExitStack() as stack:
        sock = stack.enter_context(gate.open(url.host, url.port, deadline))
        if url.scheme == "https":
            tls = ssl.create_default_context()
            sock = stack.enter_context(tls.wrap_socket(timed(), server_hostname=url.host.encode()))
        http = h11.Connection(h11.CLIENT)
        sent = {"Host": url.authority, "User-Agent": "fleetcheck", "Accept-Encoding": "identity"}
        request = h11.Request(method="GET", target=url.path, headers=list(sent.items()))
        timed().sendall(http.send(request))
        while not isinstance(response := event(), h11.Response):
            pass
        headers = {name: value.decode(errors="replace") for name, value in response.headers}
        if response.status_code in _REDIRECTS and b"location" in headers:
            return headers[b"location"]
        body = bytearray()
        while len(body) <= MAX_OUTPUT and isinstance(part := event(), h11.Data):
            body += part.data
    answer.fields |= {
        "url": str(url),
        "status": response.status_code,
        "content_type": headers.get(b"content-type"),
    }
    answer.add_output(body=bytes(body))
    return None
