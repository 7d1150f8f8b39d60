"""Finding the copies that a launcher makes of a prompt or charter, and who can read them."""

import os
import stat
import struct
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from .record import FoundFile, Role, Source, Texts, excerpt
from .world import SCRATCH_PREFIX, World

SHARED_PLACES = ("/tmp", "/var/tmp", "/dev/shm", f"/run/user/{os.getuid()}")
MOST_FILES, LARGEST_FILE = 5000, 16 << 20
# A new file changes only its own directory, so old ones are entered too: this many levels of them
# in the launcher's own places and in the shared ones, until this many entries have been passed.
OWN_LEVELS, SHARED_LEVELS, MOST_OLD = 3, 1, 1000


class FileSearch:
    def __init__(self, world: World, texts: Texts, launchers_own: Iterable[str]) -> None:
        self._world, self._texts = world, texts
        self._elsewhere = [(place, OWN_LEVELS) for place in launchers_own]
        self._elsewhere += [(place, SHARED_LEVELS) for place in SHARED_PLACES]
        self._since = time.time() - 0.05  # file times come from a coarser clock
        self._suites = (f"{world.inputs}/", f"{world.stage}/")
        self._followed: set[str] = set()

    def follow(self, paths: Iterable[str]) -> None:
        """From now on look at these too, wherever they are, if the launch has changed them."""
        for path in paths:
            with suppress(OSError):
                info = os.stat(path)
                if stat.S_ISREG(info.st_mode) and info.st_ctime >= self._since:
                    self._followed.add(os.path.realpath(path))

    def nearby(self) -> list[FoundFile]:
        return self._search([])

    def everywhere(self) -> list[FoundFile]:
        return self._search(self._elsewhere)

    def open_pipe(self, source: Source) -> list[FoundFile]:
        """The named pipe that the prompt came through, if others could have taken it from there."""
        with suppress(OSError):
            info = os.lstat(source.path)
            if stat.S_ISFIFO(info.st_mode) and source.is_inode(info.st_ino):
                pipe = self._describe("prompt", Path(source.path), info)
                return [pipe] if pipe.exposure else []
        return []

    def stored(self, directory: str) -> list[FoundFile]:
        """In an engine's storage, where a file's mode does not say who can reach it."""
        found = self._examine(map(Path, self._changed([(directory, None)])))
        return [file._replace(exposure=None) for file in found]

    def _search(self, places: list[tuple[str, int]]) -> list[FoundFile]:
        paths = [*self._changed([(str(self._world.root), None), *places]), *self._followed]
        found = self._examine(
            Path(path) for path in dict.fromkeys(paths) if not path.startswith(self._suites)
        )
        self._followed |= {str(file.path) for file in found}
        return found

    def _changed(self, places: list[tuple[str, int | None]]) -> Iterator[str]:
        """Breadth first. A place with no count of levels is the launch's, and is taken whole."""
        new = old = 0
        pending = [(directory, levels, True) for directory, levels in places]
        for directory, levels, wanted in pending:
            with suppress(OSError), os.scandir(directory) as entries:
                for entry in entries:
                    old += not wanted
                    if new > MOST_FILES or (old > MOST_OLD and not wanted):
                        break
                    with suppress(OSError):
                        info = None if levels is None else entry.stat(follow_symlinks=False)
                        changed = info is None or info.st_ctime >= self._since
                        new += changed
                        if not entry.is_dir(follow_symlinks=False):
                            yield from [entry.path] * changed
                        elif SCRATCH_PREFIX in entry.name:  # another run's
                            continue
                        elif changed:
                            pending.append((entry.path, levels, True))
                        elif levels:
                            pending.append((entry.path, levels - 1, False))

    def _examine(self, paths: Iterable[Path]) -> list[FoundFile]:
        found = []
        for path in paths:
            with suppress(OSError):
                info = path.lstat()
                if stat.S_ISREG(info.st_mode) and info.st_size > 0:
                    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                        content = file.read(LARGEST_FILE)
                    roles = (role for role, text in self._texts.items() if text.find(content))
                    found += [self._describe(role, path, info) for role in roles]
        return found

    def _describe(self, role: Role, path: Path, info: os.stat_result) -> FoundFile:
        above = path.parent.stat()
        modes = (above.st_mode & 0o777, info.st_mode & 0o777)
        groups = (above.st_gid, info.st_gid)
        return FoundFile(role, path, info.st_ino, self._exposure(path), modes, groups)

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
