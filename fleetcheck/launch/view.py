"""What an isolated harness sees of the host, and what the launcher must then no longer trust."""

import os
import sys
from typing import NamedTuple

from ..rules.faults import Refused
from ..rules.request import ENGINES, Request
from ..runtimes import git
from ..runtimes.spec import Account, Mount, within
from .paths import passes_through, resolve_beside, upwards


class View(NamedTuple):
    mounts: list[Mount]
    links: list[Mount]
    path: list[str]


def view(request: Request, workdir: str, caller: Account) -> View:
    options = request.options
    homes = [os.path.expanduser(home) for home in ("~", "~" + caller.name)]
    if any(within(os.path.realpath(home), workdir) for home in ["/", *homes] if home[0] == "/"):
        raise Refused(f"--workdir {workdir} would expose the home directory: name a project")
    mounts = [Mount(workdir, workdir, True), *_own_code(workdir)]
    mounts += git.mounts(workdir, options.git == "write")
    for path in options.mount:
        if not os.path.exists(path):
            raise Refused(f"--mount {path}: no such file or directory")
        mounts.append(Mount(resolve_beside(workdir, "--mount", path), os.path.abspath(path)))
    if options.runtime in ENGINES:
        return View(mounts, [], [])
    from ..runtimes import bwrap

    program = request.harness or request.args[0]
    needs = bwrap.installation(program, os.environ.get("PATH", os.defpath), workdir)
    links = [link for link in needs.links if not any(within(link.target, m.target) for m in mounts)]
    return View(mounts + needs.mounts, links, needs.path)


def distrust(workdir: str) -> None:
    """From now on this process takes no module and no program from where the agent can write."""
    sealed = _installation(workdir)
    sys.path[:] = [
        entry
        for entry in sys.path
        if not within(real := os.path.realpath(entry), workdir)
        or any(within(real, each) for each in sealed)
    ]
    entries = os.environ.get("PATH", os.defpath).split(":")
    kept = [e for e in entries if os.path.isabs(e) and not passes_through(workdir, e)]
    os.environ["PATH"] = ":".join(kept) or os.defpath


def _installation(workdir: str) -> list[str]:
    """The outermost directories below the working directory that the launcher runs from."""
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    places = [package, os.path.dirname(package), sys.prefix, sys.base_prefix]
    below = {real for real in map(os.path.realpath, places) if within(real, workdir)} - {workdir}
    return sorted(path for path in below if below.isdisjoint(upwards(path)[1:]))


def _own_code(workdir: str) -> list[Mount]:
    """Read-only. Each directory on the way is a mount too, so that none can be renamed away."""
    return [
        Mount(step, step, writable=step != path)
        for path in _installation(workdir)
        for step in upwards(path)
        if step != workdir and within(step, workdir)
    ]
