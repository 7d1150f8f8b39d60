"""The reference launcher's adapters, and whether this machine can exercise each."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ..errors import NotRun, UsageError
from ..rig import engine
from ..rig.adapter_file import Named, read_adapter

RUNTIMES = ("local", "bwrap", "docker", "podman")


def adapter_for(runtime: str) -> Path:
    rootless = runtime == "podman" and os.geteuid() != 0
    return Path(__file__).with_name(f"{runtime}{'-rootless' if rootless else ''}.toml")


def read_named(files: Sequence[str], runtimes: Sequence[str], start: Path) -> list[Named]:
    """The launchers of a command line."""
    given = [(shlex.quote(file), start / file) for file in files]
    given += [(f"--runtime {name}", adapter_for(name)) for name in dict.fromkeys(runtimes)]
    named: dict[str, Named] = {}
    for source, path in given:
        adapter = read_adapter(path)
        if adapter.name in named:
            raise UsageError(f"{path}: name: {adapter.name!r} is taken; pick another")
        named[adapter.name] = Named(source, path, adapter)
    return list(named.values())


def obstacle(runtime: str) -> str | None:
    """Why the runtime cannot be used here, and the cure."""
    if runtime == "bwrap":
        if shutil.which("bwrap") is None:
            return "bwrap is not installed; install the package bubblewrap"
        trial = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
        done = subprocess.run(trial, capture_output=True, errors="replace")
        if done.returncode:
            return (
                f"bwrap does not work ({done.stderr.strip()[:200]}); allow user namespaces, "
                "on Ubuntu with `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`"
            )
    elif runtime != "local":
        try:
            engine.try_out(runtime)
        except NotRun as reason:
            return str(reason)
    return None
