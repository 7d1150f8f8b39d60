"""A URL, parsed once. Whatever contacts it uses these fields and never sees the text again."""

import re
from typing import NamedTuple
from urllib.parse import quote

from .faults import Refused
from .hosts import Host, authority, parse_authority

PORTS = {"http": 80, "https": 443}

_URL = re.compile(r"(?ai:(https?))://([^/?#]*)([^#]*)(?:#.*)?")
_CONTROL = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
_VISIBLE = bytes(range(0x21, 0x7F))


class Url(NamedTuple):
    scheme: str
    host: Host
    port: int
    path: str  # with the query; visible ASCII, starting with a slash

    @property
    def authority(self) -> str:
        return authority(self.host, self.port, (PORTS[self.scheme],))

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}{self.path}"


def parse_url(text: str) -> Url:
    """Spellings that parsers disagree on (userinfo, backslashes, escapes) are not valid hosts."""
    match = _URL.fullmatch(text)
    if not match or _CONTROL.search(text):
        raise Refused("a URL starts with http:// or https:// and has no control characters")
    scheme, path = match[1].lower(), quote(match[3], safe=_VISIBLE)
    host, port = parse_authority(match[2])
    return Url(scheme, host, port or PORTS[scheme], path if path[:1] == "/" else f"/{path}")
