"""The suite's end of the named pipes to one fake. `fakes/main.py` describes them."""

import ast
import dataclasses
import marshal
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from .process import MOST_OUTPUT, Process
from .record import Action, Run, Script, Source, Testimony
from .world import World, make_file


def open_pipe(path: Path, mode: int, flags: int) -> int:
    os.mkfifo(path)
    path.chmod(mode)
    return os.open(path, flags | os.O_NONBLOCK)


class Channel:
    def __init__(self, world: World, script: Script, run: Run) -> None:
        self.alive = False
        self.has_children = bool(script.children)
        self.answers: list[list[tuple[bool, Any]]] = []
        self.starts = 0  # a launcher may try again
        self._run, self._hold = run, script.hold
        self._released = False
        self._buffer = bytearray()
        self._header: tuple[str, dict[str, Any], list[int]] | None = None
        slot = world.launches
        self._events_path = world.stage / f"{slot}.events"
        self._events = open_pipe(self._events_path, 0o622, os.O_RDONLY)
        self._kin = open_pipe(world.stage / f"{slot}.kin", 0o622, os.O_RDONLY)
        self._orders = open_pipe(world.stage / f"{slot}.orders", 0o644, os.O_RDWR)
        lines = dataclasses.asdict(script) | {"slot": slot, "die_of": int(script.die_of)}
        make_file(world.stage / "script", marshal.dumps(lines))

    @property
    def all_gone(self) -> bool:
        return not (self.alive or self.has_children)

    def attach(self, process: Process) -> None:
        self._process = process
        self._outlet = process.add_outlet(self._orders)
        process.add_reader(self._events, self._take)
        process.add_reader(self._kin, self._children_gone)

    def order(self, actions: Sequence[Action] | None) -> None:
        """None lets the fake go on."""
        self._released |= actions is None
        data = marshal.dumps(actions if actions is None else list(actions))
        self._outlet.write(len(data).to_bytes(4, "big") + data)

    def _children_gone(self, chunk: bytes) -> None:
        self.has_children = False

    def _take(self, chunk: bytes) -> None:
        if self.alive and not chunk:  # a new reader sees no end until another fake has come
            with suppress(OSError):
                again = os.open(self._events_path, os.O_RDONLY | os.O_NONBLOCK)
                self._process.add_reader(again, self._take)
        self.alive = bool(chunk)
        self._buffer += chunk
        if len(self._buffer) > MOST_OUTPUT:
            self._process.abuse = f"it sent the harness more than {MOST_OUTPUT >> 20} MiB"
        while True:
            if self._header is None:
                line, newline, _ = self._buffer.partition(b"\n")
                if not newline:
                    return
                self._header = ast.literal_eval(line.decode())
                del self._buffer[: len(line) + 1]
            assert self._header
            kind, facts, sizes = self._header
            if len(self._buffer) < sum(sizes):
                return
            blobs = []
            for size in sizes:
                blobs.append(bytes(self._buffer[:size]))
                del self._buffer[:size]
            self._header = None
            self._note(kind, facts, blobs)

    def _note(self, kind: str, facts: dict[str, Any], blobs: list[bytes]) -> None:
        run = self._run
        if kind == "arrived":
            run.arrived = True
            self.starts += 1
            if self.starts > 1 and self._released and self._hold:
                self.order(None)
        elif kind == "refused":
            run.refusal = facts["why"]
        elif kind == "ready":
            run.testimony = _testimony(facts, blobs)
        elif kind == "answers":
            self.answers.append(facts["answers"])
        elif kind == "signal":
            run.signals.append(facts["number"])
        elif kind == "tidied":
            run.tidied = True
        elif kind in ("wrote", "done"):
            run.printed += blobs[0]
            run.done |= kind == "done"


def _testimony(facts: dict[str, Any], blobs: list[bytes]) -> Testimony:
    prompt_file, *sources = (Source(*file) if file else None for file in facts["files"])
    return Testimony(
        argv=facts["argv"],
        env=facts["env"],
        cwd=Source(*facts["cwd"]),
        terminals=[identity for is_terminal, identity in facts["streams"] if is_terminal],
        uids=facts["uids"],
        gids=facts["gids"],
        read_only=facts["read_only"],
        stdin=Source(*facts["stdin"]),
        channel=facts["channel"],
        prompt=blobs[0],
        prompt_file=prompt_file,
        instructions=list(zip(blobs[1:], sources, strict=True)),
    )
