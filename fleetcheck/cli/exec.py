"""`fleetcheck exec`."""

from ..launch.front import launch
from ..rules.request import Request
from .options import add_launch_options, launch_options, split_command
from .parser import Parser


def main(argv: list[str]) -> int:
    parser = Parser(
        "exec",
        "Start any command in a harness's place. Stdin passes through.",
        "fleetcheck exec [OPTIONS] -- COMMAND...",
    )
    add_launch_options(parser)
    own, command = split_command(argv)
    parsed, extra = parser.parse_known_args(own)
    if extra:
        parser.error(f"unexpected {extra[0].partition('=')[0]!r}: the command goes after --")
    launch(Request(launch_options(parsed), args=command))
