"""The directories of one launch, and the PATH on which no real harness can be found."""

import os
import shlex
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from .accounts import People
from .adapter import HARNESSES

SCRATCH_PREFIX = "fleetcheck-check-"
STAGE = ".fleetcheck"
NO_INTERPRETER = '#!/no/"such"\\interpreter\n'
BREAKAGES = ("absent", "no-run-bit", "no-interpreter")


def make_directory(path: Path, mode: int = 0o755) -> Path:
    path.mkdir()
    path.chmod(mode)
    return path


def make_file(path: Path, content: bytes, mode: int = 0o644) -> Path:
    path.write_bytes(content)
    path.chmod(mode)
    return path


def remove_tree(path: Path) -> None:
    """As much of it as the caller can, read-only directories included."""
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        for directory, names, _ in os.walk(path):
            for child in (Path(directory, name) for name in names):
                with suppress(OSError):
                    if not child.is_symlink():
                        child.chmod(0o700)
        shutil.rmtree(path, ignore_errors=True)


def harmless_path(path: str, scratch: Path) -> str:
    """The same programs, but each directory that has a real harness is swapped for one without."""
    directories = []
    for directory in dict.fromkeys(Path(entry).absolute() for entry in path.split(":") if entry):
        if any(os.path.lexists(directory / name) for name in HARNESSES):
            shadow = Path(tempfile.mkdtemp(prefix="path-", dir=scratch))
            shadow.chmod(0o755)
            for program in directory.iterdir():
                if program.name.startswith("python"):  # through a link it would lose its venv
                    script = f'#!/bin/sh\nexec {shlex.quote(str(program))} "$@"\n'
                    make_file(shadow / program.name, os.fsencode(script), 0o755)
                elif program.name not in HARNESSES:
                    (shadow / program.name).symlink_to(program)
            directory = shadow
        directories.append(str(directory))
    return ":".join(directories)


class World:
    """Open to all for reading, like /tmp and many homes: only the launcher hides anything."""

    def __init__(self, scratch: Path, name: str = "work", people: People | None = None) -> None:
        self.root = make_directory(scratch / os.urandom(5).hex())
        self.people = people
        self.home = make_directory(self.root / "home")
        self.temp = make_directory(self.root / "t", 0o1777)
        self.worktree_root = make_directory(self.root / "fleet")
        self.inputs = make_directory(self.root / "given")
        self.workdir = make_directory((self.worktree_root if people else self.root) / name)
        self.stage = make_directory(self.workdir / STAGE)
        self.launches = 0
        if people and os.geteuid() == 0:
            os.chown(self.workdir, people.member.uid, people.stranger.gid)
        elif people:
            self.workdir.chmod(0o777)

    def install_fakes(self, fakes: Path, breakage: str | None, name: str = "bin") -> Path:
        """In the working directory, which is the one place that every sandbox shows."""
        directory = self.stage / name
        if not directory.exists():
            make_directory(directory)
            for harness in HARNESSES:
                if breakage == "no-run-bit":
                    make_file(directory / harness, (fakes / harness).read_bytes())
                elif breakage == "no-interpreter":
                    make_file(directory / harness, NO_INTERPRETER.encode(), 0o755)
                elif breakage is None:
                    os.link(fakes / harness, directory / harness)
        return directory
