"""What a host is, what a rule is, and which rules cover which hosts: the one definition.

Text becomes a `Host` once, in `parse_host`, and that value is what gets matched, looked up and
reported. Every launch with an allow-list imports this, so `idna` and `ipaddress` are imported only
for input that needs them.
"""

import re
from collections.abc import Iterable
from typing import NewType

from .faults import Refused

Host = NewType("Host", str)
"""A lower-case ASCII name without a trailing dot, or an IP address in its usual form."""

DEFAULT_PORTS = (80, 443)
MAX_NAME = 253
MAX_SPELLING = 1024  # characters before IDNA, whose cost grows faster than its input

_LABEL = r"(?!-)[a-z0-9_-]{1,63}(?<!-)"
_NAME = re.compile(rf"{_LABEL}(?:\.{_LABEL})*")
# Resolvers read `127.1`, `0x7f000001` and the like as addresses, so no name may end in a number.
_NUMBER = re.compile(r"[0-9]+|0x[0-9a-f]*")


def parse_host(text: str) -> Host:
    """The one spelling of a name or an address."""
    if len(text) > MAX_SPELLING:
        raise Refused("the host is too long")
    if ":" in text:
        return _address(text[1:-1] if text[0] == "[" and text[-1] == "]" else text)
    name = (text.lower() if text.isascii() else _a_labels(text)).removesuffix(".")
    if len(name) > MAX_NAME:
        raise Refused(f"a name has at most {MAX_NAME} characters")
    if not _NAME.fullmatch(name):
        raise Refused(
            "a name is labels joined by dots, each of 1 to 63 letters, digits, underscores"
            " or inner hyphens"
        )
    return _address(name) if is_address(Host(name)) else Host(name)


def is_address(host: Host) -> bool:
    return ":" in host or bool(_NUMBER.fullmatch(host.rpartition(".")[2]))


def parse_port(text: str, lowest: int = 1) -> int:
    if not (text.isascii() and text.isdigit() and len(text) <= 5 and lowest <= int(text) <= 65535):
        raise Refused(f"a port is a number from {lowest} to 65535")
    return int(text)


def parse_authority(text: str, lowest_port: int = 1) -> tuple[Host, int | None]:
    """`host` or `host:port`, with an IPv6 address in brackets."""
    host, colon, port = text.rpartition(":")
    if not colon or text.endswith("]"):
        return parse_host(text), None
    if ":" in host and not host.endswith("]"):
        raise Refused("an IPv6 address goes in brackets, and a host has one port at most")
    return parse_host(host), parse_port(port, lowest_port)


def authority(host: Host, port: int, implied: tuple[int, ...] = ()) -> str:
    """The inverse of `parse_authority`, leaving out a port that goes without saying."""
    text = f"[{host}]" if ":" in host else host
    return text if port in implied else f"{text}:{port}"


def rule_for(host: Host, port: int) -> str:
    """The rule that a user would write to allow this."""
    return authority(host, port, DEFAULT_PORTS)


class Rules:
    """An allow-list. A decision takes one look-up for each label, however many rules there are."""

    def __init__(self, rules: Iterable[str]) -> None:
        self._exact: set[tuple[str, int]] = set()
        self._below: set[tuple[str, int]] = set()
        for rule in rules:
            self.add(rule)

    def add(self, rule: str) -> None:
        try:
            self._add(rule)
        except Refused as problem:
            raise Refused(f"bad host rule '{rule[:MAX_SPELLING]}': {problem.detail}") from None

    def _add(self, rule: str) -> None:
        wild = rule.startswith("*.")
        rest = rule.removeprefix("*.")
        if "/" in rest:
            raise Refused("write a host alone, with no scheme, path or prefix length")
        if "*" in rest:
            raise Refused("the only wildcard is a leading '*.', as in *.example.com")
        host, port = parse_authority(rest)
        if wild and is_address(host):
            raise Refused("an address has no subdomains")
        table = self._below if wild else self._exact
        table.update((host, each) for each in (DEFAULT_PORTS if port is None else (port,)))

    def allows(self, host: Host, port: int) -> bool:
        if (host, port) in self._exact:
            return True
        # No wildcard rule ends in a number, so none can cover an address.
        parent: str = host
        while parent := parent.partition(".")[2]:
            if (parent, port) in self._below:
                return True
        return False


def _a_labels(text: str) -> str:
    import idna

    try:
        return idna.encode(text, uts46=True).decode("ascii")
    except UnicodeError:
        raise Refused("it is not a valid internationalised name") from None


def _address(text: str) -> Host:
    import ipaddress

    if "%" in text:
        raise Refused("an address may not have a zone")
    try:
        return Host(str((ipaddress.IPv6Address if ":" in text else ipaddress.IPv4Address)(text)))
    except ValueError:
        raise Refused("it is neither a name nor an address in standard form") from None
