"""One launch while it runs: the launcher, its fake harness, and the observers."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from ..errors import NotRun
from . import limits, observers
from .channel import Channel, open_pipe
from .invocation import Ask, invoke
from .process import Process
from .record import Action, Run, Script, excerpt
from .subject import Subject
from .warden import Warden
from .world import World

MOST_FINDINGS = 50


class Launch:
    def __init__(
        self,
        stack: ExitStack,
        subject: Subject,
        warden: Warden,
        world: World,
        script: Script,
        ask: Ask,
    ) -> None:
        self.world = world
        self.run = Run(ask.harness, ask.texts, world.workdir)
        self._subject, self._ask = subject, ask
        self._detached = subject.adapter.detached and not ask.bare
        self._engine = None if ask.bare else subject.engine
        self._began = time.time()
        self._slack = limits.ENGINE if self._engine else 1
        self._owned: set[tuple[str, str]] = set()  # on the engine
        self._traced_harness = False
        self._reports = b""
        world.launches += 1
        argv, env, stdin = invoke(subject, world, ask)
        self._search = observers.FileSearch(
            world, ask.texts, [subject.constants[n] for n in ("scratch", "here")]
        )
        self._channel = Channel(world, script, self.run)
        reports = None
        if ask.trace and self._engine:
            reports = open_pipe(world.stage / "execs", 0o622, os.O_RDWR)
        on_exec = self._traced if ask.trace else None
        self.process = Process(
            stack, warden, argv, env, world.workdir, stdin, ask.terminals, ask.umask, on_exec
        )
        self._channel.attach(self.process)
        if reports is not None:
            self.process.add_reader(reports, self._reported)
        self.run.own_terminals = self.process.terminal_ids

    def until(self, condition: Callable[[], object], seconds: float) -> bool:
        return self.process.until(condition, seconds * self._subject.time_scale)

    def _failed_to_start(self) -> bool:
        process = self.process
        if self.run.arrived:
            return not self._channel.alive
        if process.returncode is None:
            return False
        # A launcher that detaches, declared or not, may leave the start to a process of its own.
        return bool(process.returncode) or (process.alone and not self._detached)

    def arrived(self) -> bool:
        self.until(lambda: self.run.arrived or self._failed_to_start(), limits.START * self._slack)
        self.process.drain()
        return self.run.arrived

    def ready(self) -> bool:
        """Wait until the harness has its prompt. If it never does, the launch is over."""
        in_time = self.until(
            lambda: self.run.testimony or self._failed_to_start(), limits.START * self._slack
        )
        self.process.drain()
        if self.run.testimony is None:
            self.wait(limits.FINISH * self._slack if in_time else 0, limits.START * self._slack)
        return self.run.testimony is not None

    def require_ready(self) -> None:
        self.ready()
        self.run.told  # noqa: B018

    def ask(self, *actions: Action, seconds: float = limits.START) -> list[tuple[bool, Any]]:
        """Have the waiting harness try these: for each, whether it worked, and its value."""
        channel = self._channel
        channel.order(actions)
        self.until(lambda: channel.answers or not channel.alive, seconds)
        if not channel.answers:
            raise NotRun(f"{self.run.harness} stopped answering: {excerpt(self.process.stderr)}")
        return channel.answers.pop()

    def release(self) -> None:
        self._channel.order(None)

    def finish(self) -> Run:
        """Let the harness play to its end, and wait for the launcher."""
        self.release()
        return self.wait(limits.FINISH * self._slack)

    def stop(self, signum: int) -> Run:
        """Signal the launcher alone. If it takes no notice, its whole group, as Ctrl-C would, so
        that this one fault does not keep the checks of a stopped launch from running."""
        self.process.signal(signum)
        run = self.wait_for_stop()
        if run.returncode is None:
            run.unheeded, heard, tidied = run.ending, list(run.signals), run.tidied
            self.process.signal(signum, group=True)
            self.wait(limits.STOP * self._slack)
            run.signals, run.tidied = heard, tidied
        return run

    def wait_for_stop(self, after: float = 0) -> Run:
        patience = (
            limits.STOP * self._slack
            + (self._subject.adapter.grace + after) / self._subject.time_scale
        )
        return self.wait(patience)

    def harness_ends(self, seconds: float) -> bool:
        return self.until(lambda: not self._channel.alive, seconds)

    def wait(self, seconds: float, waited: float = 0) -> Run:
        process, run = self.process, self.run
        ended = self.until(lambda: process.returncode is not None, seconds)
        if ended and self._detached:
            self.harness_ends(seconds)
        process.drain()
        # A helper such as tee may still be passing the last of the output on.
        if ended and not (self._channel.alive or self._channel.has_children):
            self.until(lambda: process.streams_ended, limits.SETTLE * self._slack)
        waited = max(seconds, waited) * self._subject.time_scale
        run.gave_up = process.abuse or (None if ended else f"the suite waited {waited:g} s")
        run.returncode = None if process.abuse else process.returncode
        run.stdout, run.stderr = bytes(process.stdout), bytes(process.stderr)
        run.write_failed = bool(process.stdin and (process.stdin.broken or process.stdin.pending))
        return run

    def _see(self, who: str, command: bytes, env: bytes) -> None:
        if len(self.run.sightings) < MOST_FINDINGS:
            self.run.sightings += observers.in_process(self.run.texts, who, command, env)

    def _traced(self, pid: int, command: bytes, env: bytes) -> None:
        """The process is stopped, so even a file that is about to be closed up is seen open."""
        self._see(f"pid {pid}", command, env)
        self._traced_harness |= (
            f"/{self.run.harness}\0".encode() in command and b"\0-IS\0" in command
        )
        if len(self.run.files) < MOST_FINDINGS:
            self.run.files += [file for file in self._search.nearby() if file not in self.run.files]

    def _reported(self, chunk: bytes) -> None:
        *whole, self._reports = (self._reports + chunk).split(b"\2")
        self._traced_harness |= bool(whole)
        for report in whole:
            command, _, env = report.partition(b"\1")
            self._see("in the container,", command, env.replace(b"\nexport ", b"\0"))

    def inspect(self, processes: bool = True) -> None:
        """While the harness holds still, search for the markers."""
        run, told = self.run, self.run.told
        sources = [told.prompt_file, *(source for _, source in told.instructions)]
        hints = [told.stdin_file, *(source.path for source in sources if source)]
        run.files += self._search.everywhere(filter(None, hints))
        for details in self._containers():
            run.saw_container = True
            run.sightings += observers.in_container(run.texts, details)
        if not processes:
            return
        own = ["\0".join([run.harness, *told.argv]), "\0".join(map("=".join, told.env.items()))]
        self._see("the harness", *map(os.fsencode, own))
        found = observers.in_all_processes(run.texts)
        run.sightings += found or ()
        if found is None:
            run.blind = "this machine does not show its processes; mount /proc"
        if os.geteuid() != 0 and (self.world.people or self._engine):
            [(worked, neighbours)] = self.ask(("processes", "/proc"))
            for pid, command, env in neighbours if worked else ():
                self._see(f"beside the harness, pid {pid}", command, env)
        run.evidence = "traced" if self.process.traced and self._traced_harness else "sampled"

    def _containers(self) -> list[dict[str, Any]]:
        if self._engine is None:
            return []
        found = self._engine.containers(self.world.root.name, self._began)
        for details in found:
            self._owned |= self._engine.belongings(details, self._began)
        return found

    def aftermath(self) -> Run:
        """Once the launcher has returned, see what is left. Only a leftover makes this wait."""
        run, process, channel = self.run, self.process, self._channel
        if run.returncode is None:
            return run
        deadline = time.monotonic() + limits.SETTLE * self._slack * self._subject.time_scale

        def quiet() -> bool:
            return not (channel.alive or channel.has_children) and (process.alone or self._detached)

        self.until(quiet, limits.SETTLE * self._slack)
        if not self._owned:
            self._containers()
        while True:
            self._take_stock()
            if not (run.survivors or run.litter) or time.monotonic() > deadline:
                return run
            # Files and engines send no event. With nobody left to remove a file, it stays.
            if process.alone and not (self._owned or self._detached):
                return run
            process.until(lambda: False, 0.05)

    def _take_stock(self) -> None:
        run, channel = self.run, self._channel
        run.survivors = ["the harness"] if channel.alive else []
        run.survivors += (
            ["a child of the harness"] if channel.has_children and run.testimony else []
        )
        run.survivors += [
            f"pid {pid} {excerpt(command.replace(bytes(1), b' ').strip(), 80)}"
            for pid, command in ([] if self._detached else self.process.descendants())
        ]
        run.files_left = self._search.everywhere()
        run.litter = observers.litter(self.world)
        run.litter += [f"{excerpt(str(f.path))}, with the {f.role}" for f in run.files_left]
        for kind, name in sorted(self._owned):
            state = self._engine.state(kind, name) if self._engine else None
            if state is None:
                self._owned.remove((kind, name))
            else:
                (run.survivors if state == "running" else run.litter).append(f"{kind} {name[:24]}")

    def remove_containers(self) -> None:
        """After a launch that ended well, the run's last clean-up is soon enough."""
        if self._engine and (self._owned or self._channel.alive or self.run.returncode is None):
            self._containers()
            self._engine.remove(self._owned)
        if self._engine and self._engine.name == "podman" and self.run.returncode is not None:
            # Podman's own clean-up is still among the launch's descendants; let it finish.
            self.until(lambda: self.process.alone, limits.SETTLE)
