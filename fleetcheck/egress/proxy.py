"""The proxy's entry point.

A launch imports this before it forks, and many launches never connect, so everything else is
imported when the first client arrives.
"""

import select
import socket
from collections.abc import Callable
from typing import NoReturn

from ..rules.addresses import Networks
from ..rules.hosts import Rules


def serve(
    listener: socket.socket, rules: Rules, networks: Networks, on_denied: Callable[[str], None]
) -> NoReturn:
    """Serve until the process ends.

    `on_denied` gets `name`, `name:port` or `name (ADDRESS)` in printable ASCII, for every denial
    that a flag could lift. Calls come one at a time, each before the client has its answer.
    """
    first_client = select.poll()
    first_client.register(listener, select.POLLIN)
    first_client.poll()

    from .gate import Gate
    from .limits import Limits
    from .server import Server

    Server(Gate(rules, networks, on_denied), Limits()).run(listener)
