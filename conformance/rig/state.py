"""State for a launcher to sync: a directory on the host, and its name below the harness's HOME."""

import os
import pwd
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from .launcher import Launcher
from .world import make_directory, make_file, remove_tree


class State:
    """The name is unique, and removed afterwards: a launcher may use a real HOME."""

    def __init__(self, launch: Launcher, below: str = "") -> None:
        self.beside = launch.world().root
        self.target = make_directory(make_directory(self.beside / "kept") / "state")
        self.session = make_file(self.target / "session", b"old")
        name = f"fleetcheck-state-{self.beside.name}"
        self.option, self.source = (name + below, self.target), f"~/{name}{below}"
        launch.stack.callback(self._remove, launch, name)

    def saved(self) -> bytes | None:
        try:
            return self.session.read_bytes()
        except OSError:
            return None

    @contextmanager
    def history(self) -> Iterator[set[bytes | None]]:
        """All that is saved during the block. No event tells of a copy, so this keeps looking."""
        seen: set[bytes | None] = set()
        over = threading.Event()

        def look() -> None:
            while not over.wait(0.02):
                seen.add(self.saved())

        with ThreadPoolExecutor(1) as pool:
            pool.submit(look)
            try:
                yield seen
            finally:
                over.set()

    def _remove(self, launch: Launcher, name: str) -> None:
        homes = {run.testimony.env.get("HOME") for run in launch.runs if run.testimony}
        with suppress(KeyError):
            homes.add(pwd.getpwuid(os.getuid()).pw_dir)
        for home in filter(None, homes):
            for path in (Path(home, name), Path(home, f"{name}.away")):
                with suppress(OSError):
                    if path.is_symlink():
                        path.unlink()
                    elif path.exists():
                        remove_tree(path)
