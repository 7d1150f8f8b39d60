"""Launches that run to their end, and answer more than one requirement."""

from dataclasses import replace
from typing import Any

from ..errors import NotRun
from ..rig.launcher import Launcher, plain, shared
from ..rig.markers import FILLER, Text, marked
from ..rig.record import Run, Script
from ..rig.state import State
from .delivery import PLACING_KEYS, names_key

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
TALKATIVE = Script(stdout=AWKWARD_OUTPUT, stderr=COMPLAINT)


def ragged() -> Text:
    """A prompt that `$(cat)`, a terminal or a reader of lines would change."""
    text = marked(5000, filler=b"-")
    return Text(text.data + b"\r\n end \n\n", text.markers)


def wrapped(launch: Launcher) -> dict[str, Any]:
    """Keywords for a launch with a timeout and as a member, as far as those can be had."""
    timeout = launch.adapter.declares("timeout")
    member = launch.adapter.declares("user") and (launch.subject.has_people or not timeout)
    return way(launch, member, timeout)


def way(launch: Launcher, member: bool, timeout: bool) -> dict[str, Any]:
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
    charter = marked(2000) if declares("charter") and any(map(declares, PLACING_KEYS)) else None
    for secret in (marked(), None) if declares("secret") else (None,):
        run = launch.watch(
            TALKATIVE, member=True, harness=harness, prompt=ragged(), charter=charter, secret=secret
        )
        if run.arrived:  # if not, a fault with the secret is not to be blamed on all the rest
            return run
    for key in PLACING_KEYS if charter else ():
        if not declares(key) and names_key(launch.adapter, run, key):
            raise NotRun(f"the launcher asks for {key}; add it under [options] ({run.ending})")
    return run


@shared
def with_secret(launch: Launcher, harness: str) -> Run:
    return launch.watch(Script(), harness=harness, secret=marked(filler=b"-"))


@shared
def exiting(launch: Launcher, status: int) -> Run:
    return launch(Script(status=status))


def chartered_works(launch: Launcher, harness: str) -> bool:
    return launch.adapter.declares("charter") and bool(chartered(launch, harness).testimony)
