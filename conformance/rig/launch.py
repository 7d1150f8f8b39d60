"""One launch while it runs: the launcher, its fake harness, and every wait for them."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from ..errors import NotRun
from . import limits
from .channel import Channel, open_pipe
from .invocation import Ask, invoke
from .process import Process
from .record import Action, Run, Script, excerpt
from .subject import Subject
from .warden import Warden
from .watch import Watch
from .world import World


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
        self.run = Run(ask.harness, ask.texts, world.workdir, world.workdir.stat().st_ino)
        self._subject, self._ask = subject, ask
        self._detached = subject.adapter.detached and not ask.bare
        self._engine = None if ask.bare else subject.engine
        self._limits = limits.ON_AN_ENGINE if self._engine else limits.PLAIN
        self._watch = Watch(subject, world, self.run, self._engine)
        world.launches += 1
        argv, env, stdin = invoke(subject, world, ask)
        self._channel = Channel(world, script, self.run)
        reports = None
        if ask.trace and self._engine:
            reports = open_pipe(world.stage / "execs", 0o622, os.O_RDWR)
        on_exec = self._watch.traced if ask.trace else None
        log = world.inputs / "output" if ask.into_files else None
        self.process = Process(
            stack, warden, argv, env, world.workdir, stdin, ask.terminals, ask.umask, on_exec, log
        )
        self._channel.attach(self.process)
        if reports is not None:
            self.process.add_reader(reports, self._watch.reported)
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
        self.until(lambda: self.run.arrived or self._failed_to_start(), self._limits.start)
        self.process.drain()
        return self.run.arrived

    def ready(self) -> bool:
        """Wait until the harness has its prompt. If it never does, the launch is over."""
        in_time = self.until(
            lambda: self.run.testimony or self._failed_to_start(), self._limits.start
        )
        self.process.drain()
        if self.run.testimony is None:
            self.wait(self._limits.finish if in_time else 0, self._limits.start)
        return self.run.testimony is not None

    def require_ready(self) -> None:
        self.ready()
        self.run.require_started()

    def ask(self, *actions: Action, seconds: float = limits.START) -> list[tuple[bool, Any]]:
        """Have the waiting harness try these: for each, whether it worked, and its value."""
        channel = self._channel
        channel.order(actions)
        self.until(lambda: channel.answers or not channel.alive, seconds)
        if not channel.answers:
            raise NotRun(f"{self.run.harness} stopped answering: {excerpt(self.process.stderr)}")
        return channel.answers.pop()

    def answers(self) -> bool:
        """Whether the harness is alive now. That it has not been seen to die proves less."""
        try:
            return self.ask() == []
        except NotRun:
            return False

    def release(self) -> None:
        self._channel.order(None)

    def finish(self) -> Run:
        """Let the harness play to its end, and wait for the launcher."""
        self.release()
        return self.wait(self._limits.finish)

    def stop(self, signum: int) -> Run:
        """Signal the launcher alone. If it takes no notice, its whole group, as Ctrl-C would, so
        that this one fault does not keep the checks of a stopped launch from running."""
        self.process.signal(signum)
        run = self.wait_for_stop()
        if run.returncode is None:
            run.unheeded, heard, tidied = run.ending, list(run.signals), run.tidied
            self.process.signal(signum, group=True)
            self.wait(self._limits.stop)
            run.signals, run.tidied = heard, tidied
        return run

    def wait_for_stop(self, after: float = 0) -> Run:
        patience = (
            self._limits.stop + (self._subject.adapter.grace + after) / self._subject.time_scale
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
        if ended and self._channel.all_gone:
            self.until(lambda: process.streams_ended, self._limits.settle)
        waited = max(seconds, waited) * self._subject.time_scale
        starts = self._channel.starts
        again = f", in which it started the harness {starts} times" if starts > 1 else ""
        run.gave_up = process.abuse or (None if ended else f"the suite waited {waited:g} s{again}")
        run.returncode = None if process.abuse else process.returncode
        run.stdout, run.stderr = process.output()
        run.write_failed = bool(process.stdin and (process.stdin.broken or process.stdin.pending))
        return run

    def inspect(self, processes: bool = True) -> None:
        """While the harness holds still, search for the markers."""
        watch = self._watch
        watch.files_and_containers()
        self.run.evidence = "traced" if self.process.traced and watch.traced_harness else "sampled"
        if not processes:
            return
        watch.all_processes()
        if os.geteuid() != 0 and (self.world.people or self._engine):
            [(worked, neighbours)] = self.ask(("processes", "/proc"))
            for pid, command, env in neighbours if worked else ():
                watch.process(f"beside the harness, pid {pid}", command, env)

    def aftermath(self) -> Run:
        """Once the launcher has returned, see what is left. Only a leftover makes this wait."""
        run, process, watch = self.run, self.process, self._watch
        if run.returncode is None:
            return run
        deadline = time.monotonic() + self._limits.settle * self._subject.time_scale
        self.until(
            lambda: self._channel.all_gone and (process.alone or self._detached),
            self._limits.settle,
        )
        if not watch.owned:
            watch.containers()
        while True:
            watch.leftovers(self._survivors())
            if not (run.survivors or run.litter) or time.monotonic() > deadline:
                return run
            # Files and engines send no event. With nobody left to remove a file, it stays.
            if process.alone and not (watch.owned or self._detached or self._subject.adapter.setup):
                return run
            process.until(lambda: False, 0.05)

    def _survivors(self) -> list[str]:
        found = ["the harness"] if self._channel.alive else []
        if self._channel.has_children and self.run.testimony:
            found.append("a child of the harness")
        own = [] if self._detached else self.process.descendants() + self._watch.daemons_strays()
        return found + [
            f"pid {pid} {excerpt(command.replace(bytes(1), b' ').strip(), 80)}"
            for pid, command in dict(own).items()
        ]

    def remove_containers(self) -> None:
        """After a launch that ended well, the run's last clean-up is soon enough."""
        engine, watch = self._engine, self._watch
        if engine and (watch.owned or self._channel.alive or self.run.returncode is None):
            watch.containers()
            engine.remove(watch.owned)
        if engine and engine.name == "podman" and self.run.returncode is not None:
            # Podman's own clean-up is still among the launch's descendants; let it finish.
            self.until(lambda: self.process.alone, limits.PLAIN.settle)
