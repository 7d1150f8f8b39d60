"""`fleetcheck proxy`: the egress proxy by itself."""

import os
import select
import socket
import sys
from contextlib import suppress

from ..egress.proxy import serve
from ..rules.addresses import parse_networks
from ..rules.faults import Refused
from ..rules.hosts import authority, parse_authority
from .allowlist import add_rule_options, load_rules
from .parser import Parser


def main(argv: list[str]) -> int:
    parser = Parser("proxy", "Serve SOCKS5, CONNECT and plain HTTP, to the allowed hosts alone.")
    parser.add_argument(
        "--listen",
        required=True,
        metavar="ADDR:PORT",
        help="where to listen; port 0 picks a free one. Whoever can connect can use the proxy",
    )
    add_rule_options(parser)
    parser.add_argument(
        "--allow-address",
        action="append",
        default=[],
        metavar="CIDR",
        help="let allowed names resolve into this local or private range; repeatable",
    )
    options = parser.parse_args(argv)
    rules, networks = load_rules(options), parse_networks(options.allow_address)
    with _listen(options.listen) as listener:
        _log(f"listening on {authority(*listener.getsockname()[:2])}")
        serve(listener, rules, networks, lambda value: _log(f"denied {value}"))


def _listen(text: str) -> socket.socket:
    try:
        host, port = parse_authority(text, lowest_port=0)
        if port is None:
            raise Refused("write ADDR:PORT, as in 127.0.0.1:3128")
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=socket.SOMAXCONN)
    except Refused as problem:
        raise Refused(f"cannot listen on '{text}': {problem.detail}") from None
    except OSError as error:
        raise Refused(f"cannot listen on '{text}': {error.strerror}") from None


def _log(text: str) -> None:
    """A line that stderr has no room for is dropped: a stalled reader must not stall clients."""
    with suppress(OSError):
        if select.select([], [sys.stderr], [], 0)[1]:
            os.write(sys.stderr.fileno(), f"fleetcheck: {text}\n".encode())
