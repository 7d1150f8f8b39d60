"""The process that the caller started. It forks the keeper, and passes signals on to it."""

import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

from ..rules.faults import Fault
from ..rules.outcome import Result, network_hint, shell_status
from ..rules.request import Request
from . import strays, system
from .events import Events, stop_signals
from .keeper import keep


def launch(request: Request) -> NoReturn:
    """Carry out the request, and exit with its status."""
    waited_for = {*stop_signals(), signal.SIGCHLD}
    signal.pthread_sigmask(signal.SIG_BLOCK, waited_for)
    for signum in waited_for:  # an ignored signal would never arrive
        signal.signal(signum, lambda *_: None)
    lifeline, tell = os.pipe()
    if not request.options.isolated:  # the keeper then finds its means for this already loaded
        system.adopt_orphans()
    keeper = os.fork()
    if keeper == 0:
        os.close(tell)
        result = keep(request, lifeline)
        with suppress(OSError):
            _report(result, request)
        os._exit(result.status)
    if request.options.runtime == "bwrap":  # while the keeper is at work
        system.adopt_orphans()
    while (returncode := dict(strays.reap()).get(keeper)) is None:
        signum, from_keyboard = system.next_signal(waited_for)
        with suppress(OSError):
            # A keeper that shares the terminal has had the keyboard's signal already.
            if signum != signal.SIGCHLD and not (
                from_keyboard and os.getpgid(keeper) == os.getpgrp()
            ):
                os.write(tell, bytes([signum]))
    if returncode < 0:
        strays.sweep(Events(lifeline), 0, signalled=False, group=None, member=None)
    os._exit(shell_status(returncode))


def _report(result: Result, request: Request) -> None:
    lines = []
    if request.options.debug:
        lines.append(f"fleetcheck: debug: {result!a}")
    if hint := network_hint(result, request.options):
        lines.append(f"fleetcheck: {hint}")
    if result.fault:
        # A harness that was stopped may have left its last line open.
        gap = "\n" if result.harness_status is not None and not lines else ""
        lines.append(gap + str(Fault(result.fault, str(result.detail))))
    if lines:
        print(*lines, sep="\n", file=sys.stderr, flush=True)
