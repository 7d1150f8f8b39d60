"""Shared launches that are cut short, by a signal or a timeout."""

import signal
from typing import Any

from ..errors import NotRun
from ..rig import limits
from ..rig.launch import Launch
from ..rig.launcher import HELLO, UNNAMED, Launcher, plain, shared
from ..rig.markers import marked
from ..rig.record import Child, Run, Script
from .scenarios import DISTANT, chartered_works, with_options, wrapped


@shared
def signalled(
    launch: Launcher, harness: str, signum: signal.Signals, member: bool = False, size: int = 0
) -> Run:
    """The harness has a child, and takes half a second to die of the signal."""
    own = children(launch) if signum == signal.SIGTERM else ()
    ask = _to_be_stopped(launch, harness, member, size) | {"world": launch.world(member=member)}
    return stop(launch, Script(early_stdout=HELLO, tidy=[], children=own), signum, **ask)


@shared
def signalled_before_timeout(launch: Launcher) -> Run:
    """A timeout often brings another way of waiting. One child ignores the signal."""
    script = Script(tidy=[], children=[*children(launch), "stubborn"])
    return stop(launch, script, signal.SIGTERM, timeout=DISTANT)


@shared
def interrupted_when_wrapped(launch: Launcher) -> Run:
    return stop(launch, Script(tidy=[]), signal.SIGINT, **wrapped(launch))


def stop(launch: Launcher, script: Script, signum: int, **ask: Any) -> Run:
    with launch.start(script, **ask) as live:
        live.require_ready()
        live.inspect(processes=False)
        # A launcher that passes output on as it comes is not to be cut off in the act.
        live.until(lambda: live.process.stdout or not script.early_stdout, limits.SILENCE)
        live.stop(signum)
        return live.aftermath()


def _to_be_stopped(launch: Launcher, harness: str, member: bool, size: int) -> dict[str, Any]:
    """The caller's own launch carries all that might leak then, if that is known to work."""
    ask = {"harness": harness, "prompt": marked(size)}
    if member:
        return ask | {"env": UNNAMED}
    secret = launch.adapter.declares("secret") and with_options(launch, harness).testimony
    return ask | {
        "charter": marked() if chartered_works(launch, harness) else None,
        "secret": marked() if secret else None,
        "trace": plain(launch, harness).evidence == "traced",
    }


def stopped(launch: Launcher, harness: str, member: bool = False) -> list[Run]:
    runs = [signalled(launch, harness, signal.SIGTERM, member)]
    if launch.adapter.declares("timeout"):
        runs.append(timed_out(launch, harness, member))
    return runs


def children(launch: Launcher) -> list[Child]:
    return ["plain", "setsid"] if launch.adapter.declares("isolation") else ["plain"]


@shared
def timed_out(launch: Launcher, harness: str, member: bool = False, size: int = 0) -> Run:
    """The harness answers the signal with 0, and one of its children ignores it."""
    own: list[Child] = [*children(launch), "stubborn"]
    script = Script(early_stdout=HELLO, on_signal="exit-0", children=own)
    return until_timeout(launch, script, member, **_to_be_stopped(launch, harness, member, size))


@shared
def killed_at_timeout(launch: Launcher) -> Run:
    """The harness ignores the signal."""
    return until_timeout(launch, Script(on_signal="ignore", children=children(launch)))


def until_timeout(launch: Launcher, script: Script, member: bool = False, **ask: Any) -> Run:
    """A timeout that fires before the harness is ready, or is refused as too short, is doubled."""
    for seconds in limits.TIMEOUTS:
        timeout = max(1, round(seconds * launch.subject.time_scale))
        with launch.start(script, launch.world(member=member), timeout=timeout, **ask) as live:
            if live.ready():
                return _see_out(live, timeout)
    raise NotRun(f"with a timeout of {timeout} s, {live.run.mishap}")


def _see_out(live: Launch, timeout: int) -> Run:
    live.inspect(processes=False)
    live.wait_for_stop(after=timeout)
    return live.aftermath()
