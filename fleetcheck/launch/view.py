"""What an isolated harness sees of the host, and what the launcher must then no longer trust."""

import os
import sys
from collections.abc import Sequence

from ..rules.faults import Refused
from ..rules.request import ENGINES, Request
from ..runtimes import git
from ..runtimes.spec import Account, Mount, View, within
from . import scratch
from .paths import passes_through, resolve_beside, upwards


def view(request: Request, workdir: str, caller: Account) -> View:
    options = request.options
    homes = [os.path.expanduser(home) for home in ("~", "~" + caller.name)]
    if any(within(os.path.realpath(home), workdir) for home in ["/", *homes] if home[0] == "/"):
        raise Refused(f"--workdir {workdir} would expose the home directory: name a project")
    _spare_other_launches("--workdir", workdir, scratch.SHARED_TEMP)
    repository = git.mounts(workdir, options.git == "write")
    sealed = _installation(workdir)
    if repository and options.git != "write":
        sealed += git.submodule_pointers(workdir)
    mounts = [Mount(workdir, workdir, True), *_seal(workdir, sealed), *repository]
    for path in options.mount:
        if not os.path.exists(path):
            raise Refused(f"--mount {path}: no such file or directory")
        source = resolve_beside(workdir, "--mount", path)
        _spare_other_launches("--mount", source, scratch.temp_directories())
        # A link in the working directory is there already, and cannot be mounted over.
        seen = source if passes_through(workdir, path) and os.path.islink(path) else path
        mounts.append(Mount(source, os.path.abspath(seen)))
    if options.runtime in ENGINES:
        return View(mounts)
    from ..runtimes import bwrap

    program = request.harness or request.args[0]
    needs = bwrap.installation(program, os.environ.get("PATH", os.defpath), workdir)
    links = [link for link in needs.links if not any(within(link.target, m.target) for m in mounts)]
    return View([*mounts, *needs.mounts], links, needs.path)


def _spare_other_launches(flag: str, path: str, temps: Sequence[str]) -> None:
    for temp in temps:
        if within(os.path.realpath(temp), path):
            raise Refused(
                f"{flag} {path} would expose the prompts and secrets of other launches, "
                f"which are kept in {temp}: name a narrower directory"
            )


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


def _seal(workdir: str, paths: list[str]) -> list[Mount]:
    """Read-only. Each directory on the way is a mount too, so that none can be renamed away."""
    return [
        Mount(step, step, writable=set(upwards(step)).isdisjoint(paths))
        for path in paths
        for step in upwards(path)
        if step != workdir and within(step, workdir)
    ]
