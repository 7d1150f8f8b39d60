"""A launch's only way out: a proxy on the host that listens inside the sandbox.

The sandbox has no network but its own loopback. Before the harness starts, the shim runs this
machine's Python in there for an instant, to make a listening socket and hand it out over a Unix
socket. So nothing relays, nobody outside can connect, and neither root nor any program of the
image is needed. The proxy is forked when the first client waits on that socket.
"""

import _socket
import encodings
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NoReturn

from ..rules.addresses import parse_networks
from ..rules.hosts import Rules
from ..rules.request import Options
from ..runtimes.spec import INSIDE, Account, Mount
from . import system
from .accounts import grant
from .events import Events
from .shim import quote

PORT = 3128
MOST_DENIALS = 1000
PYTHON = f"{INSIDE}/python"
_UPPER = {f"{kind}_PROXY": f"http://127.0.0.1:{PORT}" for kind in ("HTTP", "HTTPS", "ALL")}
_UPPER["NO_PROXY"] = "localhost,127.0.0.1,::1"
VARIABLES = _UPPER | {name.lower(): value for name, value in _UPPER.items()}

HAND_OUT = (
    "import _socket as s, posix, sys; "
    f"a = s.socket(); a.bind(('127.0.0.1', {PORT})); a.listen(4096); "
    "u = s.socket(s.AF_UNIX); u.connect(sys.argv[1]); "
    "u.sendmsg([b'.'], [(s.SOL_SOCKET, s.SCM_RIGHTS, a.fileno().to_bytes(4, sys.byteorder))]); "
    "posix._exit(0)"
)


@cache  # later imports map more libraries, which are not mounted
def _interpreter() -> dict[str, str]:
    """The files that this Python needs to make a socket, by their name inside."""
    with open("/proc/self/maps") as maps:
        mapped = {line.split(None, 5)[-1].rstrip("\n") for line in maps if " r-xp " in line}
    files = {
        os.path.basename(path): path
        for path in sorted(mapped)
        if os.path.basename(path).startswith(("lib", "ld-")) and os.path.isfile(path)
    }
    files |= {"python": os.path.realpath("/proc/self/exe"), "encodings": encodings.__path__[0]}
    return files | ({"_socket.so": _socket.__file__} if hasattr(_socket, "__file__") else {})


def _needs_copy(options: Options, member: Account | None) -> bool:
    """bwrap mounts as the member, who may not reach the caller's Python."""
    return options.runtime == "bwrap" and member is not None


def mounts(options: Options, member: Account | None, files: str) -> list[Mount]:
    if _needs_copy(options, member):
        return [Mount(f"{files}/python", PYTHON)]
    return [Mount(path, f"{PYTHON}/{name}") for name, path in _interpreter().items()]


def _copy_interpreter(directory: str) -> None:
    import shutil

    os.mkdir(directory)
    os.chmod(directory, 0o755)
    for name, path in _interpreter().items():
        (shutil.copytree if os.path.isdir(path) else shutil.copy)(path, f"{directory}/{name}")


class Gateway:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._rules = Rules(options.allow_host)
        self._networks = parse_networks(options.allow_address)
        self._heard = b""
        self._pid: int | None = None
        self._watched: int | None = None

    def step(self, files: str) -> str:
        """The shim's part."""
        names = list(_interpreter())
        loader = [f"{PYTHON}/{name}" for name in names if name.startswith("ld-")]
        libraries = ":".join(f"{PYTHON}/{name}" for name in names if name.startswith("lib"))
        env = f"LD_PRELOAD={libraries} PYTHONHOME={PYTHON} PYTHONPATH={PYTHON} PYTHONUTF8=1"
        argv = [*loader, f"{PYTHON}/python", "-SsBP", "-c", HAND_OUT, f"{files}/gateway"]
        return f"{env} {' '.join(map(quote, argv))} </dev/null"

    def start(
        self, files: str, member: Account | None, events: Events, on_death: Callable[[], None]
    ) -> None:
        if _needs_copy(self._options, member):
            _copy_interpreter(f"{files}/python")
        door = _socket.socket(_socket.AF_UNIX)
        directory = os.open(files, os.O_RDONLY)
        door.bind(f"/proc/self/fd/{directory}/gateway")  # a socket's path must be short
        os.close(directory)
        grant(f"{files}/gateway", member, 6)
        door.listen()
        self._events, self._on_death = events, on_death
        self._await(door.detach(), self._accept)

    def stop(self) -> list[str]:
        """End the proxy; the hosts that it denied."""
        if self._pid and self._watched is not None:
            with suppress(ProcessLookupError):  # it has only just died
                os.kill(self._pid, signal.SIGKILL)
            while chunk := os.read(self._watched, 1 << 16):
                self._heard += chunk
        self._await(None)
        return self._heard.decode().splitlines()

    def _await(self, fd: int | None, step: Callable[[int], None] | None = None) -> None:
        """Each step closes the descriptor of the one before: door, shim, listener, denials."""
        if self._watched is not None:
            self._events.forget(self._watched)
            os.close(self._watched)
        self._watched = fd
        if fd is not None and step:
            self._events.watch(fd, lambda: step(fd))

    def _accept(self, door: int) -> None:
        # `socket` has a public way to do this, and takes longer to import than all these steps.
        shim, _ = _socket.socket(fileno=os.dup(door))._accept()  # type: ignore[attr-defined]
        self._await(shim, self._receive)

    def _receive(self, shim: int) -> None:
        rights = _socket.socket(fileno=os.dup(shim)).recvmsg(1, _socket.CMSG_LEN(4))[1]
        self._await(int.from_bytes(rights[0][2], sys.byteorder) if rights else None, self._fork)

    def _fork(self, listener: int) -> None:
        denials, report = os.pipe()
        keeper = os.getpid()
        self._pid = os.fork()
        if self._pid == 0:
            try:
                system.die_with(keeper)
                self._serve(listener, report)
            finally:
                os._exit(1)
        os.close(report)
        self._await(denials, self._hear)

    def _hear(self, denials: int) -> None:
        chunk = os.read(denials, 1 << 16)
        self._heard += chunk
        if not chunk:
            self._await(None)
            self._on_death()

    def _serve(self, listener: int, report: int) -> NoReturn:
        os.setsid()
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        low, high = sorted((listener, report))
        for start, end in ((3, low), (low + 1, high), (high + 1, os.sysconf("SC_OPEN_MAX"))):
            os.closerange(start, end)
        import socket

        from ..egress.proxy import serve

        told: set[str] = set()

        def on_denied(host: str) -> None:
            if host not in told and len(told) < MOST_DENIALS:
                told.add(host)
                os.write(report, host.encode() + b"\n")

        serve(socket.socket(fileno=listener), self._rules, self._networks, on_denied)
