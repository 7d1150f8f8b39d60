"""What is done once for a run, before any worker starts, and undone after it."""

import fcntl
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import NotRun, UsageError
from . import accounts, bundle, engine, images, limits
from .adapter import HARNESSES, Adapter, fill, placeholders
from .adapter_file import Named, constants
from .addresses import ORIGIN
from .network import share_named_namespaces
from .process import Process
from .record import excerpt
from .subject import Subject
from .warden import HERE, Wardens
from .world import SCRATCH_PREFIX, harmless_path, make_directory, make_file, remove_tree


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    time_scale: float = 1
    sudo: bool = False


def prepare(stack: ExitStack, named: Sequence[Named], settings: Settings) -> list[Subject]:
    sudo = settings.sudo and os.geteuid() != 0
    if sudo and not accounts.can_sudo():
        raise UsageError("--sudo: `sudo -n true` fails; allow sudo without a password, or drop it")
    scratch = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX, dir=_open_temp())).resolve()
    scratch.chmod(0o711)
    stack.callback(_remove_scratch, scratch, sudo)
    wardens = Wardens(scratch)
    stack.callback(wardens.dismiss)
    fakes = _install_fakes(scratch)
    subjects: list[Subject] = []
    for source, path, adapter in named:
        own = make_directory(scratch / str(len(subjects)))
        values = constants(path) | {"origin": ORIGIN, "scratch": str(make_directory(own / "s"))}
        subject = Subject(
            adapter=adapter,
            source=source,
            scratch=scratch,
            own=own,
            fakes=fakes,
            path=harmless_path(_search_path(adapter, values, path), scratch),
            constants=values,
            seed=settings.seed,
            time_scale=settings.time_scale,
            sudo=sudo,
        )
        if adapter.options.user:
            subject.people = accounts.find_people(adapter.member, str(path))
        try:
            _equip(stack, wardens, subject)
        except NotRun as obstacle:
            subject.obstacle = str(obstacle)
        subjects.append(subject)
    return subjects


def _search_path(adapter: Adapter, values: dict[str, str], path: Path) -> str:
    template = adapter.env.get("PATH")
    if template is None:
        return os.environ.get("PATH", os.defpath)
    if not set(placeholders([template])) <= values.keys():
        raise UsageError(f"{path}: env.PATH: it is the same for every launch; use only {{here}}")
    return fill([template], values)[0]


def _open_temp() -> str:
    """Short enough for sockets below it, open to a member, and fit to run programs from."""
    for path in (tempfile.gettempdir(), "/tmp", "/var/tmp"):
        plain = re.fullmatch(r"[A-Za-z0-9/_.-]{1,24}", path)
        with suppress(OSError):
            runnable = not os.statvfs(path).f_flag & getattr(os, "ST_NOEXEC", 0)
            if plain and runnable and bundle.is_open(Path(path)) and os.access(path, os.W_OK):
                return path
    raise UsageError(
        "no temp directory allows programs to run; set TMPDIR to a short path that does"
    )


def _install_fakes(scratch: Path) -> Path:
    fakes = bundle.build()
    python = fakes.python
    if not fakes.is_public and sys.platform == "linux":
        for name, source in bundle.portable(fakes, str(scratch / "python")).items():
            for parent in reversed(Path(name).parents):
                if not parent.exists():
                    make_directory(parent)
            if isinstance(source, Path):
                Path(shutil.copy2(source, name)).chmod(0o755)
            else:
                make_file(Path(name), source.encode(), 0o755)
        python = str(scratch / "python/python")
    directory = make_directory(scratch / "bin")
    for name in HARNESSES:
        make_file(directory / name, f"#!{python} -IS\n{fakes.program}".encode(), 0o755)
    return directory


def _equip(stack: ExitStack, wardens: Wardens, subject: Subject) -> None:
    adapter = subject.adapter
    if adapter.isolation == "sandbox" and not bundle.build().python.startswith("/usr/"):
        raise NotRun("inside a sandbox the fakes need a Python under /usr; install python3")
    if adapter.engine:
        subject.engine = _connect(stack, wardens, subject, adapter.engine)
        began = time.time()
        stack.callback(_remove_containers, subject.engine, subject.scratch, began)
        subject.images = images.build(subject.engine, adapter.base_image)
        subject.constants["image"] = subject.images.plain
    if adapter.setup or adapter.teardown:
        _set_up(stack, wardens, subject)


def _set_up(stack: ExitStack, wardens: Wardens, subject: Subject) -> None:
    adapter, here = subject.adapter, Path(subject.constants["here"])
    home, temp = map(make_directory, subject.setup_places)
    env = subject.environment(home, temp, subject.constants)
    env["PATH"] = f"{subject.fakes}:{env['PATH']}"
    lasting = stack.enter_context(ExitStack())  # what set-up starts outlives teardown

    def run(key: str, words: list[str]) -> None:
        argv, warden = fill(words, subject.constants), lasting.enter_context(wardens.lend(HERE))
        process = Process(lasting, warden, argv, env, here, log=subject.own / key)
        process.until(lambda: process.returncode is not None, limits.SETUP * subject.time_scale)
        if process.returncode != 0:
            said = excerpt(process.logged(), 400)
            raise NotRun(f"`{key}` failed with status {process.returncode}: {said}")

    def tear_down() -> None:
        for words in adapter.teardown:
            try:
                run("teardown", words)
            except NotRun as failure:
                print(f"fleetcheck: {adapter.name}: {failure}", file=sys.stderr)

    stack.callback(tear_down)
    for words in adapter.setup:
        run("setup", words)


def _connect(stack: ExitStack, wardens: Wardens, subject: Subject, name: str) -> engine.Engine:
    env = engine.locate(name, subject.environment(subject.own, subject.own, subject.constants))
    if name == "docker":
        return engine.Engine(name, env["DOCKER_HOST"], env)
    if os.geteuid() == 0 and subject.adapter.declares("allow_host"):
        share_named_namespaces()
    # The socket is made here and handed over, so it is private, and ready before Podman is.
    path = make_directory(subject.own / "api", 0o700) / "sock"
    serve = "LISTEN_PID=$$ LISTEN_FDS=1 exec podman system service --time=0 3<&0 </dev/null"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        warden = stack.enter_context(wardens.lend(HERE))
        Process(
            stack,
            warden,
            ["/bin/sh", "-c", serve],
            os.environ | env,
            subject.own,
            stdin=listener.fileno(),
            log=subject.own / "api/log",
        )
    return engine.Engine(name, f"unix://{path}", env)


def _remove_containers(owner: engine.Engine, scratch: Path, since: float) -> None:
    with suppress(OSError):  # the engine has gone
        for container in owner.containers(scratch.name, since):
            owner.remove(owner.belongings(container, since))


def _remove_scratch(scratch: Path, sudo: bool) -> None:
    fd = os.open(scratch, os.O_RDONLY)
    fcntl.flock(fd, fcntl.LOCK_EX)  # each warden holds it until it has swept
    os.close(fd)
    remove_tree(scratch)
    if sudo and scratch.exists():
        subprocess.run(["sudo", "-n", "rm", "-rf", "--one-file-system", str(scratch)], check=False)
