"""A launch's only way out: a proxy on the host that listens inside the sandbox.

The sandbox has no network but its own loopback. Before the harness starts, the shim runs this
machine's Python in there for an instant, to make a listening socket and hand it out over a Unix
socket. So nothing relays, nobody outside can connect, and neither root nor any program of the
image is needed.
"""

import _socket
import encodings
import os
import signal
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
    "import _socket as s, sys; "
    f"a = s.socket(); a.bind(('127.0.0.1', {PORT})); a.listen(4096); "
    "u = s.socket(s.AF_UNIX); u.connect(sys.argv[1]); "
    "u.sendmsg([b'.'], [(s.SOL_SOCKET, s.SCM_RIGHTS, a.fileno().to_bytes(4, sys.byteorder))])"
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
        self._denials, report = os.pipe()
        keeper = os.getpid()
        self._pid = os.fork()
        if self._pid == 0:
            try:
                system.die_with(keeper)
                self._serve(door.detach(), report)
            finally:
                os._exit(1)
        os.close(report)
        door.close()
        self._events = events
        self._alive = True

        def hear() -> None:
            if not self._listen():
                on_death()

        events.watch(self._denials, hear)

    def stop(self) -> list[str]:
        """End the proxy; the hosts that it denied."""
        if self._alive:
            with suppress(ProcessLookupError):  # it has only just died
                os.kill(self._pid, signal.SIGKILL)
            while self._listen():
                pass
        return self._heard.decode().splitlines()

    def _listen(self) -> bool:
        chunk = os.read(self._denials, 1 << 16)
        self._heard += chunk
        if not chunk:
            self._alive = False
            self._events.forget(self._denials)
        return self._alive

    def _serve(self, door: int, report: int) -> NoReturn:
        os.setsid()
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        low, high = sorted((door, report))
        for start, end in ((3, low), (low + 1, high), (high + 1, os.sysconf("SC_OPEN_MAX"))):
            os.closerange(start, end)
        import socket

        from ..egress.proxy import serve

        with socket.socket(fileno=door) as waiting, waiting.accept()[0] as shim:
            listener = socket.socket(fileno=socket.recv_fds(shim, 1, 1)[1][0])
        told: set[str] = set()

        def on_denied(host: str) -> None:
            if host not in told and len(told) < MOST_DENIALS:
                told.add(host)
                os.write(report, host.encode() + b"\n")

        serve(listener, self._rules, self._networks, on_denied)
