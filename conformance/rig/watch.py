"""All the looking at one launch: at each exec, while the harness holds still, and afterwards."""

import os
import time
from collections import Counter
from collections.abc import Iterable
from typing import Any

from . import observers
from .engine import Engine
from .file_search import FileSearch
from .record import Run, Sighting
from .subject import Subject
from .world import World

MOST_FINDINGS = 50  # of one kind: a secret is rightly in every environment


class Watch:
    """It adds what it sees to the run, and knows nothing of how the launch is driven."""

    def __init__(self, subject: Subject, world: World, run: Run, engine: Engine | None) -> None:
        self.owned: set[tuple[str, str]] = set()  # on the engine
        self.traced_harness = False
        self._world, self._run, self._engine = world, run, engine
        self._began = time.time()
        self._files = FileSearch(world, run.texts, subject.launchers_places)
        # What a daemon starts for this launch is no descendant of it.
        self._older = observers.pids() if subject.adapter.setup else None
        self._counts: Counter[tuple[str, str]] = Counter()
        self._reports = b""

    def _note(self, sightings: Iterable[Sighting]) -> None:
        for sighting in sightings:
            self._counts[sighting[:2]] += 1
            if self._counts[sighting[:2]] <= MOST_FINDINGS:
                self._run.sightings.append(sighting)

    def process(self, who: str, command: bytes, env: bytes) -> None:
        self._note(observers.in_process(self._run.texts, who, command, env))

    def traced(self, pid: int, command: bytes, env: bytes) -> None:
        """The process is stopped, so even a file that is about to be closed up is seen open."""
        run = self._run
        self.process(f"pid {pid}", command, env)
        self.traced_harness |= f"/{run.harness}\0".encode() in command and b"\0-IS\0" in command
        self._files.follow(observers.paths_in_hand(pid, command))
        run.files += [file for file in self._files.nearby() if file not in run.files]

    def reported(self, chunk: bytes) -> None:
        """From the programs of the image in which each tells its own arguments."""
        *whole, self._reports = (self._reports + chunk).split(b"\2")
        self.traced_harness |= bool(whole)
        for report in whole:
            command, _, env = report.partition(b"\1")
            self.process("in the container,", command, env.replace(b"\nexport ", b"\0"))

    def files_and_containers(self) -> None:
        run, told = self._run, self._run.told
        sources = [told.stdin, told.prompt_file, *(source for _, source in told.instructions)]
        self._files.follow(source.path for source in sources if source)
        run.files += self._files.everywhere()
        run.files += self._files.open_pipe(told.prompt_file or told.stdin)
        for details in self.containers():
            run.saw_container = True
            self._note(observers.in_container(run.texts, details))

    def all_processes(self) -> None:
        run, told = self._run, self._run.told
        own = ["\0".join([run.harness, *told.argv]), "\0".join(map("=".join, told.env.items()))]
        self.process("the harness", *map(os.fsencode, own))
        found = observers.in_all_processes(run.texts)
        self._note(found or ())
        if found is None:
            run.blind = "this machine does not show its processes; mount /proc"

    def containers(self) -> list[dict[str, Any]]:
        if self._engine is None:
            return []
        found = self._engine.containers(self._world.root.name, self._began)
        for details in found:
            self.owned |= self._engine.belongings(details, self._began)
        return found

    def daemons_strays(self) -> list[tuple[int, bytes]]:
        return [] if self._older is None else observers.standing_in(self._world, self._older)

    def leftovers(self, survivors: list[str]) -> None:
        run = self._run
        run.survivors = survivors
        run.files_left = self._files.everywhere()
        run.litter = observers.litter(self._world) + [str(file) for file in run.files_left]
        if self._engine:
            self._left_on(self._engine)

    def _left_on(self, engine: Engine) -> None:
        run = self._run
        for kind, name in sorted(self.owned):
            state = engine.state(kind, name)
            if state is None:
                self.owned.remove((kind, name))
                continue
            (run.survivors if state == "running" else run.litter).append(f"{kind} {name[:24]}")
            if directory := engine.storage(kind, name):
                run.files_left += self._files.stored(directory)
