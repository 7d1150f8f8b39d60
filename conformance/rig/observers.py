"""Looking for markers: in processes, in containers' configuration, and in files."""

import json
import os
import stat
import struct
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .markers import Text
from .record import FoundFile, Role, Sighting, excerpt
from .world import World

SCRATCH_PREFIX = "fleetcheck-check-"
SHARED_PLACES = ("/tmp", "/var/tmp", "/dev/shm", f"/run/user/{os.getuid()}")
MOST_FILES, LARGEST_FILE = 5000, 16 << 20
# Language runtimes make these for themselves, whatever program they run.
RUNTIME_CACHES = ("hsperfdata_", "node-compile-cache", "v8-compile-cache")

Texts = Mapping[Role, Text]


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


def in_container(texts: Texts, details: dict[str, Any]) -> Iterator[Sighting]:
    fields = {**details, **{f"Config.{key}": value for key, value in details["Config"].items()}}
    del fields["Config"]
    for role, text in texts.items():
        for key, value in fields.items():
            if text.find(json.dumps(value).encode()):
                yield Sighting(
                    role, "container", f"`inspect {details['Id'][:12]}` shows it in {key}"
                )


class FileSearch:
    """Finds the copies that a launcher makes, also where it ignores TMPDIR."""

    def __init__(self, world: World, texts: Texts, elsewhere: Iterable[str]) -> None:
        self._world, self._texts = world, texts
        self._elsewhere = [Path(place) for place in (*SHARED_PLACES, *elsewhere)]
        self._since = time.time() - 0.05  # file times come from a coarser clock
        self._known: set[Path] = set()

    def nearby(self) -> list[FoundFile]:
        return self._examine(self._walk([self._world.root]))

    def everywhere(self, hints: Iterable[str] = ()) -> list[FoundFile]:
        ours = (self._world.inputs, self._world.stage)
        self._known |= {p for p in map(Path, hints) if not any(map(p.is_relative_to, ours))}
        paths = [*self._walk([self._world.root, *self._elsewhere]), *self._known]
        found = self._examine(dict.fromkeys(paths))
        self._known |= {file.path for file in found}
        return found

    def _walk(self, places: list[Path]) -> Iterator[Path]:
        """All of the launch's own directories; elsewhere, only what has changed since it began."""
        world, count = self._world, 0
        skipped = (str(world.inputs), str(world.stage))
        pending = [(str(place), place == world.root) for place in places]
        for directory, ours in pending:
            with suppress(OSError), os.scandir(directory) as entries:
                for entry in entries:
                    with suppress(OSError):
                        if not ours and entry.stat(follow_symlinks=False).st_ctime < self._since:
                            continue
                        count += 1
                        if count > MOST_FILES:
                            return
                        if not entry.is_dir(follow_symlinks=False):
                            yield Path(entry.path)
                        elif entry.path not in skipped and SCRATCH_PREFIX not in entry.name:
                            pending.append((entry.path, ours))

    def _examine(self, paths: Iterable[Path]) -> list[FoundFile]:
        found = []
        for path in paths:
            with suppress(OSError):
                info = path.lstat()
                if stat.S_ISREG(info.st_mode) and info.st_size > 0:
                    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                        content = file.read(LARGEST_FILE)
                    above = path.parent.stat()
                    modes = (above.st_mode & 0o777, info.st_mode & 0o777)
                    groups = (above.st_gid, info.st_gid)
                    found += [
                        FoundFile(role, path, info.st_ino, self._exposure(path), modes, groups)
                        for role, text in self._texts.items()
                        if text.find(content)
                    ]
        return found

    def _exposure(self, path: Path) -> str | None:
        """Who can read it, beside its owner and the member, by every mode on the way."""
        people = self._world.people
        steps = [(path, 4), *((parent, 1) for parent in path.parents)]
        modes = [(_permissions(step), step.stat().st_gid, bit) for step, bit in steps]
        groups = {gid for _, gid, _ in modes} - (
            {people.member.gid} if people and people.alone else set()
        )
        for group in (None, *sorted(groups)):
            if all((mode >> 3 if gid == group else mode) & bit for mode, gid, bit in modes):
                who = "every user" if group is None else f"group {group}"
                return f"{excerpt(str(path))} has mode {modes[0][0]:04o}, and {who} can reach it"
        return None


def _permissions(path: Path) -> int:
    """The mode. Where there is an access control list, the group's bits in it are only a mask."""
    mode = path.stat().st_mode & 0o777
    with suppress(OSError, AttributeError):
        entries = struct.iter_unpack("<HHI", os.getxattr(path, "system.posix_acl_access")[4:])
        owning_group = next(bits for tag, bits, _ in entries if tag == 4)
        mode &= 0o707 | owning_group << 3
    return mode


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
