"""`fleetcheck run`."""

from ..launch.front import launch
from ..rules.faults import Refused
from ..rules.harnesses import HARNESSES
from ..rules.request import Request
from .options import add_launch_options, launch_options, split_command
from .parser import Parser


def main(argv: list[str]) -> int:
    parser = Parser(
        "run",
        "Start a harness on a prompt from stdin or --prompt-file; on a terminal, interactively.",
        "fleetcheck run HARNESS [OPTIONS] [-- HARNESS ARGS]",
    )
    parser.add_argument("harness", metavar="HARNESS", help=", ".join(HARNESSES))
    parser.add_argument("--prompt-file", metavar="FILE", help="read the prompt from this file")
    parser.add_argument("--charter", metavar="FILE", help="add these standing instructions")
    add_launch_options(parser)
    own, args = split_command(argv)
    parsed, extra = parser.parse_known_args(own)
    for flag in (arg.partition("=")[0] for arg in extra):
        if flag.startswith("-") and flag.replace("-", "").isalnum():
            raise Refused(f"unknown option {flag}; a harness's own arguments go after --")
    if extra:  # not repeated: it is probably the prompt
        raise Refused("the prompt cannot be an argument: pipe it in, or use --prompt-file")
    options = launch_options(parsed)
    launch(Request(options, parsed.harness, args, None, parsed.prompt_file, parsed.charter))
