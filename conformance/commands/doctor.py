"""`fleetcheck doctor`: what this machine can exercise, and the cure for each gap."""

import argparse
import os
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from .. import adapters
from ..errors import NotRun
from ..report.text import visible
from ..rig import accounts, observers
from ..rig.adapter import Member
from ..rig.network import private_network
from ..rig.process import Process
from ..rig.warden import HERE, Wardens


def _processes() -> str | None:
    return None if observers.in_all_processes({}) is not None else "mount /proc"


def _tracing(wardens: Wardens) -> str | None:
    with ExitStack() as stack, wardens.lend(HERE) as warden:
        process = Process(stack, warden, ["/bin/sh"], {}, Path("/"), on_exec=lambda *_: None)
        if process.traced:
            return None
    return "evidence is only `sampled`; on Linux, `sudo sysctl kernel.yama.ptrace_scope=1`"


def _member(sudo: bool) -> str | None:
    if accounts.find_people(Member(), "") is None:
        return "no unprivileged accounts were found; name two under [member] in the adapter"
    if os.geteuid() == 0 or sudo:
        return None
    return "add --sudo" if accounts.can_sudo() else "run as root, or allow `sudo -n` and add --sudo"


def _network(wardens: Wardens, scratch: Path, sudo: bool) -> str | None:
    try:
        with private_network(wardens, scratch, sudo):
            return None
    except NotRun as gap:
        return str(gap)


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "fleetcheck doctor",
        description="Say what this machine can exercise, and how to get the rest.",
    )
    parser.add_argument("--sudo", action="store_true", help="as `fleetcheck check --sudo` would")
    sudo = parser.parse_args(argv).sudo and os.geteuid() != 0 and accounts.can_sudo()
    with tempfile.TemporaryDirectory(prefix="fleetcheck-doctor-") as name:
        wardens = Wardens(Path(name))
        trials: dict[str, Callable[[], str | None]] = {
            "process search": _processes,
            "exec tracing": partial(_tracing, wardens),
            "member checks": partial(_member, sudo),
            "host checks": partial(_network, wardens, Path(name), sudo),
        }
        trials |= {f"runtime {r}": partial(adapters.obstacle, r) for r in adapters.RUNTIMES}
        for what, trial in trials.items():
            gap = trial()
            print(
                f"{'missing' if gap else 'ok':8} {what:15} {visible(gap or '')}".rstrip(),
                flush=True,
            )
        wardens.dismiss()
    return 0
