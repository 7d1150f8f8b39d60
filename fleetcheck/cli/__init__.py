"""The command line. Each command is a module with `main(argv) -> int`, imported only when it runs.

This is the one place that knows both the launcher and the suite.
"""

import gc
import os
import sys

from ..rules.faults import Fault

LAUNCHER_COMMANDS = {
    "run": "start a harness on a prompt",
    "exec": "start any command in a harness's place",
    "decide": "answer allow or deny for host names",
    "proxy": "run the egress proxy by itself",
    "tool": "vet and run one JSON tool call",
}
SUITE_COMMANDS = {
    "check": "judge a launcher against the contract",
    "init": "write an adapter to start from",
    "explain": "list the requirements, or explain one",
    "doctor": "say what this machine can exercise",
}


def suite_package() -> str:
    """The suite's import name, which differs between a wheel and a checkout."""
    site = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    renamed = "fleetcheck_conformance"
    return renamed if os.path.isdir(os.path.join(site, renamed)) else "conformance"


def usage() -> str:
    rows = (f"  {name:8} {text}" for name, text in (SUITE_COMMANDS | LAUNCHER_COMMANDS).items())
    return "\n".join(
        ["usage: fleetcheck COMMAND [OPTIONS]", "", *rows, "", "Each command takes --help."]
    )


def main(argv: list[str]) -> int:
    command = argv[0] if argv else ""
    if command in LAUNCHER_COMMANDS:
        module = f"{__name__}.{command}"
    elif command in SUITE_COMMANDS:
        module = f"{suite_package()}.commands.{command}"
    elif command in ("-h", "--help"):
        print(usage())
        return 0
    elif command == "--version":
        from importlib.metadata import version

        print("fleetcheck", version("fleetcheck"))
        return 0
    else:
        problem = f"no such command: {command!a}" if command else "name a command"
        print(f"fleetcheck: {problem}\n{usage()}", file=sys.stderr)
        return 2
    gc.disable()  # imports make much that lasts, and no garbage
    command_main = __import__(module, fromlist=["main"]).main
    gc.freeze()  # or a collection after a fork would copy every page
    gc.enable()
    try:
        status: int = command_main(argv[1:])
    except Fault as fault:
        print(fault, file=sys.stderr)
        return fault.status
    return status


def script() -> None:
    """The entry point."""
    _fill_closed_streams()
    try:
        status = main(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        os._exit(141)  # a normal exit would flush into the same pipe and complain
    except OSError as error:  # above all, a full disk behind stdout
        print(f"fleetcheck: {error}", file=sys.stderr, flush=True)
        os._exit(74)
    sys.exit(status)


def _fill_closed_streams() -> None:
    """Otherwise the next file opened would become a standard stream, and a child would use it."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            stream = open(os.devnull, mode)  # noqa: SIM115
            os.set_inheritable(stream.fileno(), True)
            setattr(sys, name, stream)
