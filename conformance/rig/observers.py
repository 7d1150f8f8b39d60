"""Looking at processes and containers for markers, and at a launch's directories for litter."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from .record import Sighting, Texts, excerpt
from .world import World

# Language runtimes make these for themselves, whatever program they run.
RUNTIME_CACHES = ("hsperfdata_", "node-compile-cache", "v8-compile-cache")


def in_process(texts: Texts, who: str, command: bytes, env: bytes) -> Iterator[Sighting]:
    """`command` and `env` are as /proc has them."""
    for role, text in texts.items():
        if not text.find(command + env):
            continue
        program = excerpt(command.replace(b"\0", b" ").strip(), 80)
        if text.find(command):
            for index, argument in enumerate(command.split(b"\0")):
                if found := text.find(argument):
                    detail = f"{who} {program} has {excerpt(found)} in argument {index}"
                    yield Sighting(role, "argv", detail)
                    break
        if text.find(env):
            names = (entry.partition(b"=")[0] for entry in env.split(b"\0") if text.find(entry))
            yield Sighting(
                role, "env", f"{who} {program} has it in {excerpt(next(names, b''), 60)}"
            )


def in_all_processes(texts: Texts) -> list[Sighting] | None:
    """Every process, since a daemon's children are nobody's descendants. None: they are hidden."""
    import psutil

    found: list[Sighting] = []
    try:
        processes = list(psutil.process_iter())
    except (OSError, IndexError):
        return None
    for process in processes:
        command = env = ""
        with suppress(psutil.Error, OSError):
            if command := "\0".join(process.cmdline()):
                env = "\0".join(map("=".join, process.environ().items()))
        if command:
            found += in_process(texts, f"pid {process.pid}", os.fsencode(command), os.fsencode(env))
    return found if any(process.pid == os.getpid() for process in processes) else None


def pids() -> set[int]:
    import psutil

    with suppress(OSError, IndexError):
        return set(psutil.pids())
    return set()


def standing_in(world: World, older: set[int]) -> list[tuple[int, bytes]]:
    """The newer processes whose current directory is one of the launch's, with their commands."""
    import psutil

    found = []
    for pid in sorted(pids() - older):
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if Path(process.cwd()).is_relative_to(world.root):
                found.append((pid, os.fsencode("\0".join(process.cmdline()))))
    return found


def paths_in_hand(pid: int, command: bytes) -> list[str]:
    """The files that a new program has been given: as its input and output, or by name."""
    words = (word.rpartition("=")[2] for word in os.fsdecode(command).split("\0")[1:])
    return [*(f"/proc/{pid}/fd/{fd}" for fd in (0, 1)), *(w for w in words if w.startswith("/"))]


def in_container(texts: Texts, details: dict[str, Any]) -> Iterator[Sighting]:
    fields = {**details, **{f"Config.{key}": value for key, value in details["Config"].items()}}
    del fields["Config"]
    for role, text in texts.items():
        for key, value in fields.items():
            if text.find(json.dumps(value).encode()):
                yield Sighting(
                    role, "container", f"`inspect {details['Id'][:12]}` shows it in {key}"
                )


def litter(world: World) -> list[str]:
    """What is in the launch's directories that the suite did not put there."""
    places = {world.temp: "TMPDIR", world.worktree_root: "the worktree root"}
    return [
        f"{excerpt(path.name)} in {place}"
        for directory, place in (places | {world.workdir: "the working directory"}).items()
        if directory.is_dir()
        for path in sorted(directory.iterdir())
        if path not in (world.stage, world.workdir) and not path.name.startswith(RUNTIME_CACHES)
    ]
