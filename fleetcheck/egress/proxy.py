"""The proxy's entry point."""

import socket
from collections.abc import Callable
from typing import NoReturn

from ..rules.addresses import Networks
from ..rules.hosts import Rules
from .gate import Gate
from .limits import Limits
from .server import Server


def serve(
    listener: socket.socket, rules: Rules, networks: Networks, on_denied: Callable[[str], None]
) -> NoReturn:
    """Serve until the process ends.

    `on_denied` gets `name`, `name:port` or `name (ADDRESS)` in printable ASCII, for every denial
    that a flag could lift. Calls come one at a time, each before the client has its answer.
    """
    Server(Gate(rules, networks, on_denied), Limits()).run(listener)
