"""One watched process: its streams, its status and its descendants, in bounded time and memory."""

import os
import select
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal

from .warden import Warden

MOST_OUTPUT = 32 << 20

# Bytes are written and then closed; "open" is a pipe that stays so; a number is a descriptor.
Stdin = bytes | int | Literal["null", "closed", "open", "terminal"]
Identity = tuple[int, int, int]  # device, inode, device number


class Outlet:
    """A pipe that is written as fast as it is read."""

    def __init__(self, fd: int) -> None:
        os.set_blocking(fd, False)
        self.fd: int | None = fd
        self.pending = memoryview(b"")
        self.close_when_done = False
        self.broken = False

    def write(self, data: bytes) -> None:
        self.pending = memoryview(bytes(self.pending) + data)

    def flush(self) -> None:
        if self.fd is None:
            return
        try:
            self.pending = self.pending[os.write(self.fd, self.pending) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self.broken = True
        if self.broken or (self.close_when_done and not self.pending):
            self.close()

    def close(self) -> None:
        if self.fd is not None:
            os.close(self.fd)
            self.fd = None


class Process:
    """Nothing happens between calls of `until`, which moves all the streams along."""

    def __init__(
        self,
        stack: ExitStack,
        warden: Warden,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: Path,
        stdin: Stdin = "null",
        terminals: Sequence[int] = (),
        umask: int = 0o022,
        on_exec: Callable[[int, bytes, bytes], None] | None = None,
        log: Path | None = None,  # output goes to files by this name, and not to pipes
    ) -> None:
        self.stdout, self.stderr = bytearray(), bytearray()
        self.returncode: int | None = None
        self.alone = False  # nothing that it started still runs
        self.abuse: str | None = None  # why the suite gave up on it
        self.stdin: Outlet | None = None
        self.terminal_ids: list[Identity] = []
        self.began = self.ended = time.monotonic()
        self._warden, self._on_exec = warden, on_exec
        self._readers: dict[int, Callable[[bytes], None]] = {}
        self._outlets: list[Outlet] = []
        self._replies: dict[str, Any] = {}
        self._stack = stack
        self._logs = [Path(f"{log}.{number}") for number in (1, 2)] if log else []
        files = [os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600) for path in self._logs]
        outputs = files or self._outputs(terminals)
        self._streams = set(self._readers)
        fds = [self._input(stdin), *outputs]
        order = {"argv": list(argv), "env": dict(env), "cwd": str(cwd), "umask": umask}
        warden.tell(
            "start", order | {"close_stdin": stdin == "closed", "trace": bool(on_exec)}, fds
        )
        for fd in fds:
            os.close(fd)
        self.traced, complaint = self._reply("started")
        if complaint:
            self.stderr += f"(cannot start {argv[0]}: {complaint})".encode(errors="replace")

    def _input(self, stdin: Stdin) -> int:
        if isinstance(stdin, int):
            return os.dup(stdin)
        if stdin in ("null", "closed"):
            return os.open(os.devnull, os.O_RDONLY)
        if stdin == "terminal":
            ours, theirs = self._terminal()
            self.add_reader(ours, lambda _: None)
            return theirs
        theirs, ours = os.pipe()
        self.stdin = self.add_outlet(ours)
        if isinstance(stdin, bytes):
            self.stdin.write(stdin)
            self.stdin.close_when_done = True
        return theirs

    def _outputs(self, terminals: Sequence[int]) -> list[int]:
        fds = []
        for number, sink in ((1, self.stdout), (2, self.stderr)):
            ours, theirs = self._terminal() if number in terminals else os.pipe()
            self.add_reader(ours, sink.extend)
            fds.append(theirs)
        return fds

    def _terminal(self) -> tuple[int, int]:
        ours, theirs = os.openpty()
        info = os.fstat(theirs)
        self.terminal_ids.append((info.st_dev, info.st_ino, info.st_rdev))
        return ours, theirs

    def add_reader(self, fd: int, take: Callable[[bytes], None]) -> None:
        """`take` gets each chunk, and an empty one at the end."""
        os.set_blocking(fd, False)
        self._stack.callback(os.close, fd)
        self._readers[fd] = take

    def add_outlet(self, fd: int) -> Outlet:
        outlet = Outlet(fd)
        self._stack.callback(outlet.close)
        self._outlets.append(outlet)
        return outlet

    @property
    def streams_ended(self) -> bool:
        return not self._streams & self._readers.keys()

    def output(self) -> list[bytes]:
        """Its stdout and its stderr so far."""
        streams = [bytes(self.stdout), bytes(self.stderr)]
        for index, path in enumerate(self._logs):
            with path.open("rb") as file:
                streams[index] += file.read(MOST_OUTPUT)
        return streams

    def logged(self) -> bytes:
        return b"".join(self.output())

    def signal(self, signum: int, group: bool = False) -> None:
        self._warden.tell("signal-group" if group else "signal", int(signum))

    def descendants(self) -> list[tuple[int, bytes]]:
        """Each living one, with its command line."""
        if self.alone:
            return []
        self._warden.tell("list")
        return [(pid, command) for pid, command in self._reply("listed") if command]

    def until(self, condition: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition():
            left = deadline - time.monotonic()
            if self.abuse or left <= 0:
                return False
            self._step(left)
        return True

    def drain(self) -> None:
        """Take what has already been written."""
        while not self.abuse and self._step(0):
            pass

    def _reply(self, kind: str) -> Any:
        while kind not in self._replies:
            self._hear()
        return self._replies.pop(kind)

    def _step(self, seconds: float) -> bool:
        poll = select.poll()
        link = self._warden.link.fileno()
        for fd in (link, *self._readers):
            poll.register(fd, select.POLLIN)
        outlets = {
            o.fd: o for o in self._outlets if o.fd is not None and (o.pending or o.close_when_done)
        }
        for fd in outlets:
            poll.register(fd, select.POLLOUT)
        ready = poll.poll(seconds * 1000)
        for fd, _ in ready:
            if fd == link:
                self._hear()
            elif fd in outlets:
                outlets[fd].flush()
            else:
                self._read(fd)
        if len(self.stdout) + len(self.stderr) > MOST_OUTPUT:
            self.abuse = f"it wrote more than {MOST_OUTPUT >> 20} MiB"
        return any(fd != link for fd, _ in ready)

    def _read(self, fd: int) -> None:
        try:
            chunk = os.read(fd, 1 << 20)
        except BlockingIOError:
            return
        except OSError:  # the end of a terminal
            chunk = b""
        (self._readers[fd] if chunk else self._readers.pop(fd))(chunk)

    def _hear(self) -> None:
        kind, value = self._warden.hear()
        if kind == "exited":
            self.returncode, self.ended = value, time.monotonic()
        elif kind == "empty":
            self.alone = True
        elif kind == "runaway":
            self.abuse = f"it had more than {value} processes at once"
        elif kind == "exec" and self._on_exec:
            self._on_exec(*value)
            self._warden.tell("resume", value[0])
        else:
            self._replies[kind] = value
