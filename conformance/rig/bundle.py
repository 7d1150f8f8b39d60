"""The fakes as one file, and a Python for them that any user and any image can run."""

import ast
import os
import re
import stat
import subprocess
import sys
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .. import fakes

SYSTEM_PYTHONS = ("/usr/bin/python3", "/usr/local/bin/python3")
UNUSED = {"test", "site-packages", "dist-packages", "idlelib", "tkinter", "ensurepip", "lib2to3"}

# Run by the fakes' own Python, so that each start finds the code already compiled.
_COMPILE = """import ast, marshal, os, sys
sources = ast.literal_eval(sys.stdin.read())
assert sys.version_info >= (3, 8)
code = {name: marshal.dumps(compile(text, name, "exec", optimize=2))
        for name, text in sources.items()
        if sys.version_info < (3, 11) or not name.startswith("tomllib")}
print(ascii((os.path.realpath(sys.executable), os.path.dirname(os.__file__), code)))"""

_LOADER = """
import marshal, sys
class Loader:
    def find_spec(self, name, path, target=None):
        if name in CODE:
            return type(sys.__spec__)(name, self, is_package="." not in name)
    def create_module(self, spec):
        pass
    def exec_module(self, module):
        exec(marshal.loads(CODE[module.__name__]), module.__dict__)
sys.meta_path.insert(0, Loader())
from fakes.main import main
main()
"""


@dataclass(frozen=True)
class Bundle:
    python: str
    stdlib: str
    program: str  # without a `#!` line

    @property
    def is_public(self) -> bool:
        """Whether another user can run this Python."""
        return is_open(Path(self.python)) and is_open(Path(self.stdlib))


def is_open(path: Path) -> bool:
    return all(step.stat().st_mode & stat.S_IXOTH for step in (path, *path.parents))


def _sources() -> dict[str, str]:
    found = {}
    for name, package in (("fakes", fakes), ("tomllib", tomllib)):
        for file in sorted(Path(package.__path__[0]).glob("*.py")):
            found[f"{name}.{file.stem}".removesuffix(".__init__")] = file.read_text("utf-8")
    return found


@cache
def build() -> Bundle:
    """For the system's Python if it will do: every sandbox shows it, and every user can run it."""
    for python in filter(os.path.exists, (*SYSTEM_PYTHONS, sys.executable)):
        argv = [python, "-IS", "-c", _COMPILE]
        done = subprocess.run(argv, input=ascii(_sources()), capture_output=True, text=True)
        if done.returncode == 0:
            executable, stdlib, code = ast.literal_eval(done.stdout)
            return Bundle(executable, stdlib, f"CODE = {code!a}{_LOADER}")
    raise RuntimeError(f"cannot compile the fakes: {done.stderr}")


def libraries(programs: Iterable[str]) -> dict[str, str]:
    """The shared libraries that these load, the loader included: path by the name asked for."""
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    return {os.path.basename(path): path for path in re.findall(r"(/\S+) \(0x", listing)}


def portable(bundle: Bundle, root: str) -> dict[str, Path | str]:
    """A Python that needs nothing outside `root`: each file's source, or its text, by path."""
    files: dict[str, Path | str] = {f"{root}/libexec/python": Path(bundle.python)}
    stdlib = Path(bundle.stdlib)
    for directory, subdirectories, names in os.walk(stdlib):
        subdirectories[:] = [d for d in subdirectories if d not in UNUSED and "config-" not in d]
        for path in (Path(directory, name) for name in names if ".opt-" not in name):
            if path.is_file():
                files[f"{root}/{path.relative_to(stdlib.parent.parent)}"] = path
    shared = libraries([bundle.python, *map(str, stdlib.glob("lib-dynload/*.so"))])
    files |= {f"{root}/libexec/{name}": Path(path) for name, path in shared.items()}
    loader = "".join(
        f"{root}/libexec/{name} --library-path {root}/libexec "
        for name in shared
        if name[:3] == "ld-"
    )
    files[f"{root}/python"] = f'#!/bin/sh\nexec {loader}{root}/libexec/python "$@"\n'
    return files
