"""The addresses that an allowed name may not lead to.

Whoever controls a name's DNS chooses its address, and could point it at this machine or its
neighbours. The table is written out because `ipaddress.is_private` takes in the documentation
ranges and changes between Python releases. `ipaddress` is imported on first use, which most
launches never reach.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

from .faults import Refused

if TYPE_CHECKING:
    from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network

Address: TypeAlias = "IPv4Address | IPv6Address"
Networks: TypeAlias = "tuple[IPv4Network | IPv6Network, ...]"

REFUSED = {
    "unspecified": ("0.0.0.0/8", "::/128"),
    "loopback": ("127.0.0.0/8", "::1/128"),
    "link-local": ("169.254.0.0/16", "fe80::/10"),
    "private": (
        "10.0.0.0/8",
        "172.16.0.0/12",
        "192.168.0.0/16",
        "fc00::/7",
        "fec0::/10",
        "64:ff9b:1::/48",  # a site's own NAT64, which may put the IPv4 address anywhere
    ),
    "shared": ("100.64.0.0/10",),
    "multicast": ("224.0.0.0/4", "ff00::/8"),
    "reserved": (
        "192.0.0.0/24",
        "240.0.0.0/4",
        "168.63.129.16/32",  # Azure's host services, the one such address in public space
    ),
}

# IPv6 ranges that carry an IPv4 address, and how many bits follow it.
_CARRIERS = {
    "::ffff:0:0/96": 0,  # mapped
    "::ffff:0:0:0/96": 0,  # translated
    "::/96": 0,  # compatible
    "64:ff9b::/96": 0,  # NAT64
    "2002::/16": 80,  # 6to4
}


def parse_networks(cidrs: Iterable[str]) -> Networks:
    """The values of --allow-address."""
    return tuple(map(_network, cidrs))


def refusal(address: Address, allowed: Networks, own: Collection[Address]) -> str | None:
    """The kind of address that this is, if a name may not lead to it. `own` is this machine's."""
    forms = _forms(address)
    if any(form in network for form in forms for network in allowed):
        return None
    for form in forms:
        for kind, cidrs in REFUSED.items():
            if any(form in _network(cidr) for cidr in cidrs):
                return kind
    return "this machine's own" if any(form in own for form in forms) else None


def _forms(address: Address) -> list[Address]:
    """The address, and the IPv4 address that a connection to it would end at."""
    from ipaddress import IPv4Address

    if int(address) > 1:  # :: and ::1 lie in ::/96 but carry nothing
        for cidr, shift in _CARRIERS.items():
            if address in _network(cidr):
                return [address, IPv4Address(int(address) >> shift & 0xFFFFFFFF)]
    return [address]


@cache
def _network(cidr: str) -> IPv4Network | IPv6Network:
    from ipaddress import ip_network

    try:
        return ip_network(cidr)
    except ValueError:
        raise Refused(
            f"bad address range '{cidr}': write an address, or a network's first address and"
            " its prefix length, as in 10.1.0.0/16"
        ) from None
