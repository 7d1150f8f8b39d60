"""Launches that answer more than one requirement."""

import signal
from typing import Any

from ..errors import NotRun
from ..rig import limits
from ..rig.launch import Launch
from ..rig.launcher import Launcher, plain, shared
from ..rig.markers import marked
from ..rig.record import Child, Run, Script
from ..rig.state import State

__all__ = ["plain"]

# Each under the cap on one argument, so that a launcher which puts it there is caught doing so.
LONG = 100_000
AWKWARD_OUTPUT = "é日本🙂\n".encode() + bytes(range(256)) + b"\r\n\n\nno newline at the end"
COMPLAINT = b"fleetcheck: the harness has failed\n"
FAILURE = 3


@shared
def failing(launch: Launcher, harness: str) -> Run:
    """A long prompt, and a harness that prints awkward bytes and fails."""
    script = Script(stdout=AWKWARD_OUTPUT, bytewise=12, stderr=COMPLAINT, status=FAILURE)
    return launch.watch(script, harness=harness, prompt=marked(LONG))


@shared
def chartered(launch: Launcher, harness: str) -> Run:
    return launch.watch(Script(), harness=harness, charter=marked(2000))


@shared
def largest(launch: Launcher, harness: str) -> Run:
    """Launchers often take another route for what does not fit in an argument."""
    return launch.watch(Script(), harness=harness, prompt=marked(4 << 20))


@shared
def large_charter(launch: Launcher, harness: str) -> Run:
    return launch.watch(Script(), harness=harness, charter=marked(200_000))


@shared
def with_options(launch: Launcher, harness: str) -> Run:
    """Every option at once: each tends to bring a wrapper of its own."""
    declares = launch.adapter.declares
    return launch.watch(
        Script(status=FAILURE),
        harness=harness,
        stdin="null" if declares("prompt_file") else None,
        timeout=600 if declares("timeout") else None,
        charter=marked() if chartered_works(launch, harness) else None,
        secret=marked() if declares("secret") else None,
        allow_hosts=["allowed.test"],
        sync_back=State(launch).option if declares("sync_back") else None,
    )


def watched(launch: Launcher, harness: str) -> list[Run]:
    """Every launch of this harness, as the caller, that is fully observed and ends by itself."""
    declares = launch.adapter.declares
    runs = [plain(launch, harness)]
    runs[0].require_started()
    runs += [failing(launch, harness), largest(launch, harness)]
    if declares("charter"):
        runs += [chartered(launch, harness), large_charter(launch, harness)]
    if any(map(declares, ("prompt_file", "timeout", "secret", "allow_host", "sync_back"))):
        runs.append(with_options(launch, harness))
    return runs


@shared
def as_member(launch: Launcher, harness: str) -> Run:
    """With all that the adapter offers, since `su -c` and `sudo env` are where things leak."""
    declares = launch.adapter.declares
    placed = declares("worktree_root") or declares("worktree_group")
    return launch.watch(
        Script(),
        member=True,
        harness=harness,
        charter=marked(2000) if declares("charter") and placed else None,
        secret=marked() if declares("secret") else None,
    )


@shared
def with_secret(launch: Launcher, harness: str) -> Run:
    return launch.watch(Script(), harness=harness, secret=marked(filler=b"-"))


@shared
def exiting(launch: Launcher, status: int) -> Run:
    return launch(Script(status=status))


@shared
def signalled(launch: Launcher, harness: str, signum: signal.Signals, member: bool = False) -> Run:
    """The harness has a child, and takes half a second to die of the signal."""
    script = Script(tidy=[], children=children(launch) if signum == signal.SIGTERM else ())
    charter = marked() if not member and chartered_works(launch, harness) else None
    with launch.start(
        script, launch.world(member=member), harness=harness, charter=charter
    ) as live:
        live.require_ready()
        live.inspect(processes=False)
        live.stop(signum)
        return live.aftermath()


def chartered_works(launch: Launcher, harness: str) -> bool:
    return launch.adapter.declares("charter") and bool(chartered(launch, harness).testimony)


def children(launch: Launcher) -> list[Child]:
    return ["plain", "setsid"] if launch.adapter.declares("isolation") else ["plain"]


@shared
def timed_out(launch: Launcher, harness: str, member: bool = False) -> Run:
    """The harness answers the signal with 0, and one of its children ignores it."""
    script = Script(on_signal="exit-0", children=[*children(launch), "stubborn"])
    return until_timeout(launch, script, member, harness=harness)


def until_timeout(launch: Launcher, script: Script, member: bool = False, **ask: Any) -> Run:
    """A timeout that fires before the harness is ready proves nothing, so it is made longer."""
    for seconds in limits.TIMEOUTS:
        timeout = max(1, round(seconds * launch.subject.time_scale))
        with launch.start(script, launch.world(member=member), timeout=timeout, **ask) as live:
            if live.ready():
                return _see_out(live, timeout)
            # Sooner than any clock of whole seconds explains: the timeout is not what stops it.
            if live.process.ended - live.process.began < timeout - 1:
                break
    raise NotRun(f"with a timeout of {timeout} s, {live.run.mishap}")


def _see_out(live: Launch, timeout: int) -> Run:
    live.inspect(processes=False)
    live.wait_for_stop(after=timeout)
    return live.aftermath()
