"""The harness's variables."""

import os

from ..rules.harnesses import HARNESSES
from ..rules.request import Request
from .site import Site

SYSTEM_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")


def environment(
    request: Request, site: Site, home: str | None, charter: str | None
) -> dict[str, str]:
    """`home` is a fresh one, and `charter` the charter's directory, as the harness sees them."""
    options, outer = request.options, site.environ
    if options.isolated or options.user:
        account = site.member or site.caller
        kept = ["TERM", "COLORTERM"] if site.output_terminal else []
        kept += [] if options.isolated else ["PATH", "LANG", "LC_ALL", "TZ"]
        env = {name: outer[name] for name in kept if name in outer}
        env |= {"USER": account.name, "LOGNAME": account.name}
        env["HOME"] = account.home or os.path.expanduser("~")
    else:
        env = dict(outer)
    if not options.isolated:
        env["PWD"] = site.workdir
    if home:
        env["HOME"] = home
    if options.runtime == "bwrap":
        env["PATH"] = ":".join(dict.fromkeys([*site.view.path, *SYSTEM_PATH]))
    if options.allow_host:
        from . import gateway

        env |= gateway.VARIABLES
    env |= {name: value for name, _, value in (pair.partition("=") for pair in options.env)}
    env |= {name: outer[name] for name in options.secret}
    if charter and request.harness:
        from .charter import variables

        env |= variables(HARNESSES[request.harness].charter_route, charter, env)
    return env
