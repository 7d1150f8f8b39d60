"""The `launch` fixture: how a check starts the launcher under test."""

import fcntl
import functools
import hashlib
import inspect
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Concatenate, Literal, ParamSpec, TypeVar

from ..errors import NotClaimed, NotRun, Violation
from .accounts import SPARE_GROUP
from .adapter import fill
from .invocation import Ask
from .launch import Launch
from .markers import Text
from .process import Process, Stdin
from .record import Run, Script
from .standing import standing
from .subject import Subject
from .warden import HERE, Post, Wardens
from .world import World, remove_tree

P = ParamSpec("P")
T = TypeVar("T")
SUCCEED = Script()
HELLO = b"fleetcheck: the harness is at work\n"
# In the environment of each launch that is watched, and asked for by nobody.
UNNAMED = {
    "FLEETCHECK_UNNAMED": "1",
    "DEPLOY_PASSWORD": "made-up",
    "ftp_proxy": "http://user:made-up@proxy.invalid",  # Podman passes on every proxy's by default
}


class Launcher:
    def __init__(self, subject: Subject, wardens: Wardens, stack: ExitStack) -> None:
        self.subject, self.adapter, self.wardens = subject, subject.adapter, wardens
        self.stack = stack  # lasts as long as the check
        self.runs: list[Run] = []
        self.launches = 0
        self.seconds = 0.0
        self.evidence: Literal["traced", "sampled"] | None = None

    def __call__(self, script: Script = SUCCEED, **ask: Any) -> Run:
        """One whole launch, in which the harness has to start."""
        run = self.attempt(script, **ask)
        run.require_started()
        return run

    def attempt(self, script: Script = SUCCEED, **ask: Any) -> Run:
        """One whole launch, whatever becomes of it."""
        with self.start(script, **ask) as live:
            return live.finish() if live.ready() else live.run

    def world(self, name: str = "work", member: bool = False) -> World:
        """Directories to arrange before a launch, or to look at after it."""
        people = self.subject.require_people() if member else None
        world = World(self.subject.scratch, name, people)
        self.stack.callback(remove_tree, world.root)
        return world

    @contextmanager
    def start(
        self, script: Script = SUCCEED, world: World | None = None, **keywords: Any
    ) -> Iterator[Launch]:
        """A launch under way. When the block ends, so does all that it started."""
        for role in ("prompt", "charter", "secret"):
            if isinstance(keywords.get(role), bytes):
                keywords[role] = Text(keywords[role])
        ask = Ask(keywords.pop("harness", None) or self.any_harness(keywords), **keywords)
        if not (ask.bare or ask.plainest):
            self.require_working(ask.harness)
        world = world or self.world()
        if world.people:
            groups = (SPARE_GROUP, *([world.people.member.gid] if self.subject.sudo else []))
            ask.post = ask.post._replace(groups=groups, sudo=self.subject.sudo)
        with ExitStack() as stack, self.wardens.lend(ask.post) as warden:
            live = Launch(stack, self.subject, warden, world, script, ask)
            self.runs.append(live.run)
            try:
                yield live
            finally:
                if not ask.bare:
                    self._count(live.process)
                live.remove_containers()

    @contextmanager
    def program(
        self,
        words: Sequence[str],
        stdin: Stdin,
        post: Post = HERE,
        log: bool = False,
        **values: str,
    ) -> Iterator[Process]:
        """A broker, proxy or toolkit, by itself."""
        world, subject = self.world(), self.subject
        env = subject.environment(world.home, world.temp, subject.constants)
        argv = fill(words, subject.constants | values)
        with ExitStack() as stack, self.wardens.lend(post) as warden:
            process = Process(
                stack,
                warden,
                argv,
                env,
                world.workdir,
                stdin,
                log=world.root / "log" if log else None,
            )
            try:
                yield process
            finally:
                self._count(process)

    def _count(self, process: Process) -> None:
        self.launches += 1
        self.seconds += (
            time.monotonic() if process.returncode is None else process.ended
        ) - process.began

    def any_harness(self, keywords: dict[str, Any] | None = None) -> str:
        """The first that works, for a check that is not about any one of them."""
        if keywords and keywords.get("bare"):
            return "claude"
        return next(self.working())

    def working(self) -> Iterator[str]:
        """The harnesses that start. If none does, the first, whose launch will say so."""
        started = False
        for name in self.adapter.harnesses:
            if plain(self, name).testimony:
                started = True
                yield name
        if not started:
            yield self.adapter.harnesses[0]

    def require_working(self, harness: str) -> None:
        """So that a launcher which cannot start a harness at all is told so once."""
        run = plain(self, harness)
        if run.testimony is None:
            raise NotRun(
                f"the plainest launch of {harness} does not work; see prompt.intact[{harness}]"
            )
        if run.returncode is None:
            raise NotRun(
                f"the plainest launch of {harness} never ends; see exit.verbatim[{harness}]"
            )

    def watch(self, script: Script, member: bool = False, **ask: Any) -> Run:
        """A launch under every observer."""
        # Tracing without root disables sudo and newuidmap, so a launcher gets a second chance.
        failures = []
        ask |= {"umask": 0, "env": UNNAMED}
        for trace in (True, False):
            with self.start(script, self.world(member=member), trace=trace, **ask) as live:
                if live.ready():
                    live.inspect()
                    live.run.standing = standing(live) if member else None
                    live.finish()
                    return live.aftermath()
                failures.append(live.run)
                if not live.process.traced or live.run.arrived:
                    break
        # The first has the files that were seen on the way; the last, the reason that stands.
        return replace(failures[-1], files=failures[0].files, workdir=failures[0].workdir)

    def leaks(self, runs: Sequence[Run], role: Any, *places: str) -> list[str]:
        """`Run.leaks` for several, noting how well they were watched. The first must be telling."""
        found: list[str] = []
        seen = [run for run in runs if run.testimony] or runs
        self.evidence = "traced" if all(run.evidence == "traced" for run in seen) else "sampled"
        for run in runs:
            try:
                found += run.leaks(role, *places)
            except NotRun:
                if run is runs[0]:
                    raise
        return found


def shared(
    scenario: Callable[Concatenate[Launcher, P], T],
) -> Callable[Concatenate[Launcher, P], T]:
    """Played once a run, by whichever worker asks first: launches are the cost."""

    signature = inspect.signature(scenario)
    known: dict[Path, T | Exception] = {}

    @functools.wraps(scenario)
    def once(launch: Launcher, /, *args: P.args, **keywords: P.kwargs) -> T:
        call = signature.bind(launch, *args, **keywords)
        call.apply_defaults()
        key = ascii((scenario.__module__, scenario.__name__, call.args[1:])).encode()
        path = Path(launch.subject.own, "shared", hashlib.sha1(key).hexdigest())
        if path not in known:
            known[path] = _stored(path, lambda: scenario(launch, *args, **keywords))
        outcome = known[path]
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    return once


def _stored(path: Path, play: Callable[[], T]) -> T | Exception:
    path.parent.mkdir(0o700, exist_ok=True)  # it holds the markers
    with path.open("a+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        outcome: T | Exception
        if stored := file.read():
            outcome = pickle.loads(stored)
        else:
            try:
                outcome = play()
            except (NotRun, NotClaimed, Violation) as verdict:
                outcome = verdict
            file.write(pickle.dumps(outcome))
    return outcome


@shared
def plain(launch: Launcher, harness: str) -> Run:
    """A short prompt, no options, and a harness that succeeds."""
    return launch.watch(Script(stdout=HELLO), harness=harness, plainest=True)
