"""Vets a call, and gives each tool no more of the launch's rights than it needs."""

from ..rules.addresses import parse_networks
from ..rules.faults import Refused
from ..rules.hosts import Rules
from ..rules.request import Options
from ..rules.tools import Call, HttpFetch, ReadFile, Shell, WriteFile
from ..rules.urls import parse_url
from . import toolkit
from .answer import Answer

DEFAULT_SECONDS = 120


def carry_out(call: Call, options: Options, answer: Answer) -> None:
    """Raises a `Fault` if the call is refused or fails."""
    rules, networks = Rules(options.allow_host), parse_networks(options.allow_address)
    seconds = DEFAULT_SECONDS if options.timeout is None else options.timeout
    options = options._replace(timeout=seconds, result=None)
    offline = options._replace(allow_host=(), allow_address=())
    match call:
        case ReadFile(args):
            toolkit.read_file(_vetted("path", args.path), offline, answer)
        case WriteFile(args):
            toolkit.write_file(_vetted("path", args.path), args.content, offline, answer)
        case Shell(args):
            if "\0" in args.command:
                raise Refused("the command holds a NUL character")
            toolkit.shell(args.command, _vetted("cwd", args.cwd), options, answer)
        case HttpFetch(args):
            from ..egress.gate import Gate
            from .fetch import fetch

            url, gate = parse_url(args.url), Gate(rules, networks, answer.denied_hosts.append)
            gate.check(url.host, url.port)
            toolkit.prove_runtime(offline)
            fetch(url, gate, seconds, answer)


def _vetted(field: str, path: str) -> str:
    """Where a path leads is for the toolkit to find, since only it sees the sandbox's links."""
    if not 0 < len(path.encode()) < 4096 or "\0" in path:
        raise Refused(f"{field} must have 1 to 4095 bytes, and no NUL")
    return path
