"""What one client may cost the proxy. docs/egress.md states the same figures."""

from typing import NamedTuple


class Limits(NamedTuple):
    connections: int = 2048
    head_bytes: int = 64 * 1024
    handshake_seconds: float = 10
    idle_seconds: float = 3600
    half_closed_seconds: float = 300
