"""The suite's images, assembled from this machine's files and named by their content."""

import fcntl
import hashlib
import io
import os
import shutil
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import NotRun
from . import bundle
from .adapter import HARNESSES
from .world import NO_INTERPRETER, STAGE

if TYPE_CHECKING:
    from .engine import Engine

ROOT = "/opt/fleetcheck"
BIN = f"{ROOT}/bin"
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# What a launcher's own lines of shell may expect of an image, as far as this machine has them.
PROGRAMS = """sh bash awk base64 basename cat chgrp chmod chown chroot cp cut date dd dirname echo
    env false find getent git grep head id install kill ln ls mkdir mkfifo mktemp mv nohup od
    printenv printf pwd readlink realpath rm rmdir sed setpriv setsid sleep socat sort stat tail tar
    tee test timeout touch tr true uname wc which whoami xargs"""
# A tracer cannot follow a daemon's children, so in one image every program reports itself.
_REPORTER = f"""#!{ROOT}/real/sh
if [ -p {STAGE}/execs ]; then
  {{ printf '%s\\0' "$0" "$@"; printf '\\1'; export -p; printf '\\2'; }} >>{STAGE}/execs
fi
exec {ROOT}/real/%s "$@"
"""

Files = dict[str, Path | str]


@dataclass(frozen=True)
class Images:
    """`variants` has one for each way that a harness or an image can be broken, and `traced`."""

    plain: str
    variants: dict[str, str]


def build(engine: "Engine", base_image: str | None) -> Images:
    fakes = bundle.build()
    # Podman takes another build's half-written image for a cached step, and then cannot read it.
    # Runs that would build the same images pack the same Python, so its file is their lock.
    with open(fakes.python, "rb") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        return _build(engine, base_image, fakes)


def _build(engine: "Engine", base_image: str | None, fakes: bundle.Bundle) -> Images:
    files = bundle.portable(fakes, ROOT)
    files |= {f"{BIN}/{name}": f"#!{ROOT}/python -IS\n{fakes.program}" for name in HARNESSES}
    if base_image:
        base, path = engine.describe_base(base_image, PATH)
    else:
        base, path = "scratch", PATH
        programs = {n: found for n in PROGRAMS.split() if (found := shutil.which(n, path=PATH))}
        files |= _system(programs)
    # No real harness may be left for a shell to fall back on.
    hidden = [f"{d}/{name}" for d in path.split(":") for name in HARNESSES] if base_image else []
    plain = _image(engine, base, files, f"ENV PATH={BIN}:{path}")
    erase = [f"{BIN}/{name}" for name in HARNESSES]
    variants = {
        "absent": _image(engine, plain, {}, f"ENV PATH={path}", hidden + erase),
        "no-run-bit": _image(engine, plain, dict.fromkeys(erase, "echo"), "", hidden),
        "no-interpreter": _image(engine, plain, dict.fromkeys(erase, NO_INTERPRETER), "", hidden),
        # No runtime will put a volume there.
        "rejected": _image(engine, plain, {}, "VOLUME /proc/fleetcheck"),
    }
    if engine.name == "docker":  # with a volume over a file, it does not even create the container
        lines = f"VOLUME {ROOT}/file\nCOPY Dockerfile {ROOT}/file"
        variants["not-created"] = _image(engine, variants["rejected"], {}, lines)
    if not base_image:
        reporters: Files = {f"{ROOT}/real/{name}": Path(path) for name, path in programs.items()}
        for directory in ("/bin", "/usr/bin"):
            reporters |= {
                f"{directory}/{n}": _REPORTER.replace("real/%s", f"real/{n}") for n in programs
            }
        variants["traced"] = _image(engine, plain, reporters, "")
    return Images(plain, variants)


def _system(programs: dict[str, str]) -> Files:
    files: Files = {path: Path(path) for path in bundle.libraries(programs.values()).values()}
    for directory in ("/bin", "/usr/bin"):
        files |= {f"{directory}/{name}": Path(path) for name, path in programs.items()}
    return files | {
        "/usr/bin/python3": f'#!/bin/sh\nexec {ROOT}/python "$@"\n',
        "/etc/passwd": "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n",
        "/etc/group": "root:x:0:\nnogroup:x:65534:\n",
        "/root/": "",
        "/home/": "",
        "/tmp/": "",
    }


def _image(
    engine: "Engine", base: str, files: Files, lines: str, erase: list[str] | None = None
) -> str:
    digest = hashlib.sha256(ascii((base, lines, erase)).encode())
    for name, source in sorted(files.items()):
        info = source.stat() if isinstance(source, Path) else None
        digest.update(ascii((name, (info.st_size, info.st_mtime) if info else source)).encode())
    tag = f"localhost/fleetcheck-fakes:{digest.hexdigest()[:20]}"
    if engine.has_image(tag):
        return tag
    dockerfile = f"FROM {base}\nLABEL fleetcheck.suite=1\n"
    if erase:
        script = f"import os\\nfor p in {erase}:\\n if os.path.lexists(p): os.unlink(p)"
        user = engine.user_of(base)
        dockerfile += f'USER 0\nRUN ["{ROOT}/python", "-ISc", "{script}"]\nUSER {user or 0}\n'
    with tempfile.TemporaryDirectory(prefix="fleetcheck-image-") as context:
        if files:
            _pack(files, Path(context, "files.tar"))
            dockerfile += "ADD files.tar /\n"
        Path(context, "Dockerfile").write_text(f"{dockerfile}{lines}\n")
        try:
            engine.build(context, tag)
        except Exception as error:
            raise NotRun(f"{engine.name} could not build the suite's image: {error}") from None
    return tag


def _pack(files: Files, archive: Path) -> None:
    with tarfile.open(archive, "w") as tar:
        directories = {str(parent) for name in files for parent in Path(name + "x").parents}
        # The top ones may be links in a base image, and must stay so.
        for name in sorted(d for d in directories if d.count("/") > 1 or f"{d}/" in files):
            entry = tarfile.TarInfo(name[1:])
            entry.type, entry.mode = tarfile.DIRTYPE, 0o1777 if name == "/tmp" else 0o755
            tar.addfile(entry)
        for name, source in files.items():
            if not name.endswith("/"):
                data = source.read_bytes() if isinstance(source, Path) else source.encode()
                entry = tarfile.TarInfo(name[1:])
                entry.size = len(data)
                entry.mode = 0o755 if data.startswith((b"#!", b"\x7fELF")) else 0o644
                # Compiled modules are valid only beside a source of the same age.
                entry.mtime = int(os.path.getmtime(source)) if isinstance(source, Path) else 0
                tar.addfile(entry, io.BytesIO(data))
