"""Launches that answer more than one requirement."""

import signal
from dataclasses import replace
from typing import Any, Literal

from ..errors import NotRun
from ..rig import limits
from ..rig.launch import Launch
from ..rig.launcher import HELLO, Launcher, plain, shared
from ..rig.markers import FILLER, Text, marked
from ..rig.record import Child, Run, Script
from ..rig.state import State

__all__ = ["plain"]

# Each under the cap on one argument, so that a launcher which puts it there is caught doing so.
LONG = 100_000
LARGEST = 4 << 20
AWKWARD_OUTPUT = "é日本🙂\n".encode() + bytes(range(256)) + b"\r\n\n\nno newline at the end"
COMPLAINT = b"fleetcheck: the harness has something to say\n"
FAILURE = 3
DISTANT = 600  # a timeout that does not fire
# With every option given: what a timeout's wrapper may take for its own doing.
STATUS_WITH_OPTIONS = {"claude": 143, "codex": 137, "opencode": 124, "grok": FAILURE}
# What quoting for TOML, JSON or a shell gets wrong, and what a filter of comments would drop.
CHARTER_FILLER = FILLER + "# A heading 🙂\n\t- ''' and \"\"\" // and <!-- -->\n\n".encode()
Manner = Literal["plain", "terminal", "timeout", "member", "wrapped"]
TALKATIVE = Script(stdout=AWKWARD_OUTPUT, stderr=COMPLAINT)


def ragged() -> Text:
    """A prompt that `$(cat)`, a terminal or a reader of lines would change."""
    text = marked(5000, filler=b"-")
    return Text(text.data + b"\r\n end \n\n", text.markers)


def wrapped(launch: Launcher) -> dict[str, Any]:
    """Keywords for a launch with a timeout and as a member, as far as those can be had."""
    timeout = launch.adapter.declares("timeout")
    member = launch.adapter.declares("user") and (launch.subject.has_people or not timeout)
    return _way(launch, member, timeout)


def _way(launch: Launcher, member: bool, timeout: bool) -> dict[str, Any]:
    return {"world": launch.world(member=member), "timeout": DISTANT if timeout else None}


@shared
def failing(launch: Launcher, harness: str) -> Run:
    """A long prompt, and a harness that prints awkward bytes and fails."""
    script = replace(TALKATIVE, bytewise=12, status=FAILURE)
    return launch.watch(script, harness=harness, prompt=marked(LONG))


@shared
def chartered(launch: Launcher, harness: str) -> Run:
    return launch.watch(Script(), harness=harness, prompt=ragged(), charter=marked(2000))


@shared
def largest(launch: Launcher, harness: str) -> Run:
    """Launchers often take another route for what does not fit in an argument."""
    return launch.watch(Script(), harness=harness, prompt=marked(LARGEST))


@shared
def large_charter(launch: Launcher, harness: str) -> Run:
    return launch.watch(Script(), harness=harness, charter=marked(200_000, CHARTER_FILLER))


@shared
def with_options(launch: Launcher, harness: str) -> Run:
    """Every option at once: each tends to bring a wrapper of its own."""
    declares = launch.adapter.declares
    return launch.watch(
        replace(TALKATIVE, status=STATUS_WITH_OPTIONS[harness]),
        harness=harness,
        prompt=ragged(),
        stdin="null" if declares("prompt_file") else None,
        timeout=DISTANT if declares("timeout") else None,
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
    if declares("options"):
        runs.append(with_options(launch, harness))
    return runs


@shared
def as_member(launch: Launcher, harness: str) -> Run:
    """With all that the adapter offers, since `su -c` and `sudo env` are where things leak."""
    declares = launch.adapter.declares
    placed = declares("worktree_root") or declares("worktree_group")
    return launch.watch(
        TALKATIVE,
        member=True,
        harness=harness,
        prompt=ragged(),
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
        return ask
    secret = launch.adapter.declares("secret") and with_options(launch, harness).testimony
    return ask | {
        "charter": marked() if chartered_works(launch, harness) else None,
        "secret": marked() if secret else None,
        "trace": plain(launch, harness).evidence == "traced",
    }


def stopped(launch: Launcher, harness: str) -> list[Run]:
    runs = [signalled(launch, harness, signal.SIGTERM)]
    return [*runs, timed_out(launch, harness)] if launch.adapter.declares("timeout") else runs


def chartered_works(launch: Launcher, harness: str) -> bool:
    return launch.adapter.declares("charter") and bool(chartered(launch, harness).testimony)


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


@shared
def broken(launch: Launcher, harness: str, how: str, manner: Manner = "plain") -> Run:
    """The plainest launch works, or this is not run; one thing is changed."""
    ask = (
        wrapped(launch)
        if manner == "wrapped"
        else _way(launch, manner == "member", manner == "timeout")
    )
    engine, terminal = launch.subject.engine, manner == "terminal"
    dead = engine is not None and how == "unreachable"
    with launch.start(
        **ask,
        harness=harness,
        breakage=None if dead else how,
        env=engine.broken_env(ask["world"].inputs) if engine and dead else {},
        terminals=(1, 2) if terminal else (),
        # A detail that quotes this path has something to escape.
        fakes_directory='b"i\\n' if terminal and not launch.adapter.detached else "bin",
    ) as live:
        if live.ready() or live.run.arrived:
            raise NotRun(
                f"the suite could not arrange this fault ({how}): the harness started anyway"
            )
        return live.aftermath()


@shared
def without_its_charter(launch: Launcher, harness: str) -> Run:
    world = launch.world()
    with launch.start(world=world, harness=harness, charter=world.inputs / "absent.md") as live:
        if live.ready():
            live.finish()
        return live.aftermath()


def faulty(launch: Launcher, harness: str) -> list[Run]:
    """Launches that end before there is a harness, for checks of what they leave."""
    runs = [broken(launch, harness, "absent")]
    if launch.adapter.declares("charter"):
        runs.append(without_its_charter(launch, harness))
    if launch.adapter.declares("container"):
        runs += [broken(launch, launch.any_harness(), how) for how in ("no-image", "rejected")]
    if runs[0].returncode is None:
        raise NotRun(f"this check's launch proved nothing: {runs[0].ending}")
    return runs
