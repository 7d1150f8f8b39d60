"""Ending whatever the harness left behind."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import suppress

from ..runtimes.spec import Account
from . import accounts, system
from .events import Events

GIVE_UP = 5.0  # seconds; a process in uninterruptible sleep, or of another user, may never go


def reap() -> Iterator[tuple[int, int]]:
    """Each child that has ended, with its return code."""
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            yield ended[0], os.waitstatus_to_exitcode(ended[1])


def _any_left() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def outwait(events: Events, until: float) -> None:
    while _any_left() and events.wait(until):
        pass


def sweep(
    events: Events, kill_at: float, signalled: bool, group: int | None, member: Account | None
) -> None:
    """SIGTERM now and SIGKILL at `kill_at`. A group that was `signalled` is not disturbed again."""
    if _any_left():
        _send(signal.SIGTERM, member, spare=group if signalled else None)
        outwait(events, kill_at)
    give_up = time.monotonic() + GIVE_UP
    while _any_left() and time.monotonic() < give_up:
        _send(signal.SIGKILL, member)
        events.wait(time.monotonic() + 0.1)  # then look again, for those that forked meanwhile
    if group and not system.can_list_processes():
        with suppress(OSError):
            os.killpg(group, signal.SIGKILL)


def _send(signum: signal.Signals, member: Account | None, spare: int | None = None) -> None:
    foreign = []
    for pid in system.descendants():
        try:
            if os.getpgid(pid) != spare:
                os.kill(pid, signum)
        except PermissionError:
            foreign.append(str(pid))
        except ProcessLookupError:
            pass
    if foreign and member:
        accounts.run_as(member, f'kill -s {signum.name[3:]} "$@"', *foreign)
