"""The only way out: decide, then resolve once, then dial an address that was checked.

It knows no protocol, so every protocol gets the same verdict.
"""

import math
import socket
import threading
import time
from collections.abc import Callable
from functools import lru_cache
from ipaddress import ip_address
from typing import Any

import psutil

from ..rules.addresses import Address, Networks, refusal
from ..rules.faults import Refused
from ..rules.hosts import Host, Rules, is_address, rule_for

DIAL_SECONDS = 30
DIAL_SECONDS_EACH = 10

_Endpoint = tuple[socket.AddressFamily, tuple[Any, ...]]


class Gate:
    def __init__(self, rules: Rules, networks: Networks, on_denied: Callable[[str], None]) -> None:
        self._rules = rules
        self._networks = networks
        self._on_denied = on_denied
        self._reporting = threading.Lock()

    def check(self, host: Host, port: int) -> None:
        if not self._rules.allows(host, port):
            rule = rule_for(host, port)
            raise self._deny(rule, f"{rule} is not allowed; add --allow-host {rule}")

    def open(self, host: Host, port: int, deadline: float = math.inf) -> socket.socket:
        """Raises `Refused` for a denial, and `OSError` if an allowed host cannot be reached."""
        self.check(host, port)
        answers = socket.getaddrinfo(host.encode(), port, type=socket.SOCK_STREAM)
        endpoints: list[_Endpoint] = [(family, where) for family, _, _, _, where in answers]
        if is_address(host):  # a rule named this very address
            return _dial(endpoints, deadline)
        own = _own_addresses(int(time.monotonic()))
        kinds = [refusal(ip_address(where[0]), self._networks, own) for _, where in endpoints]
        if all(kinds):
            address = endpoints[0][1][0]
            raise self._deny(
                f"{host} ({address})",
                f"{host} resolves to {address}, which is {kinds[0]}; add --allow-address {address}",
            )
        passed = [each for each, kind in zip(endpoints, kinds, strict=True) if not kind]
        return _dial(passed, deadline)

    def _deny(self, value: str, detail: str) -> Refused:
        with self._reporting:
            self._on_denied(value)
        return Refused(detail)


@lru_cache(maxsize=1)
def _own_addresses(second: int) -> frozenset[Address]:
    """Read again each `second`, since interfaces come and go."""
    return frozenset(
        ip_address(entry.address.partition("%")[0])
        for entries in psutil.net_if_addrs().values()
        for entry in entries
        if entry.family in (socket.AF_INET, socket.AF_INET6)
    )


def _dial(endpoints: list[_Endpoint], deadline: float) -> socket.socket:
    deadline = min(deadline, time.monotonic() + DIAL_SECONDS)
    for endpoint in endpoints[:-1]:
        try:
            return _connect(endpoint, min(DIAL_SECONDS_EACH, seconds_until(deadline)))
        except OSError:
            continue
    return _connect(endpoints[-1], seconds_until(deadline))


def _connect(endpoint: _Endpoint, seconds: float) -> socket.socket:
    family, where = endpoint
    origin = socket.socket(family)
    try:
        origin.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        origin.settimeout(seconds)
        origin.connect(where)
    except OSError:
        origin.close()
        raise
    return origin


def seconds_until(deadline: float) -> float:
    """A socket timeout that ends at `deadline`."""
    left = deadline - time.monotonic()
    if left <= 0:
        raise TimeoutError("timed out")
    return left
