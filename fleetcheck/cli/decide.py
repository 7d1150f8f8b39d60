"""`fleetcheck decide`: the broker's verdict on each host, with no lookup and no connection."""

import json

from ..rules.faults import Refused
from ..rules.hosts import parse_host, parse_port
from .allowlist import add_rule_options, load_rules
from .lines import answer_lines
from .parser import Parser

MAX_LINE = 1024 * 1024


def main(argv: list[str]) -> int:
    parser = Parser("decide", "Read one JSON string a line, a host, and answer allow or deny.")
    add_rule_options(parser)
    parser.add_argument("--port", default="443", help="the port asked about (default: 443)")
    options = parser.parse_args(argv)
    rules, port = load_rules(options), parse_port(options.port)

    def verdict(line: bytes) -> str | None:
        if not line.strip():
            return None
        text = _json_string(line)
        try:
            return "allow" if rules.allows(parse_host(text), port) else "deny"
        except Refused:
            return "deny"

    answer_lines(verdict, MAX_LINE)
    return 0


def _json_string(line: bytes) -> str:
    try:
        value = json.loads(line.decode(errors="replace").removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, str):
        raise Refused('write each host as a JSON string, with its quotes: "example.com"')
    return value
