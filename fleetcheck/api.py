"""The launcher for Python programs: the same launch as `fleetcheck run` and `fleetcheck exec`.

The work is done in a process of its own, so any thread may call this, the caller's signal handlers
stay as they are, and the harness is stopped if the caller dies.
"""

import marshal
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from types import TracebackType
from typing import IO, Any, NamedTuple, Self

from .rules.outcome import Result, shell_status
from .rules.request import Options, Request

__all__ = ["Completed", "Launch", "Options", "Request", "Result", "execute", "run"]

Stream = IO[Any] | int | None  # as for `subprocess.Popen`
_DEFAULTS = Options()
_BOOT = """import sys
sys.path.append(sys.argv[1])
from fleetcheck.launch.service import main
main()"""


class Completed(NamedTuple):
    result: Result
    stdout: bytes | None  # None unless captured
    stderr: bytes | None


class Launch:
    """A launch under way. Leaving its `with` block stops it, if it still runs."""

    def __init__(
        self,
        request: Request,
        stdin: Stream = subprocess.DEVNULL,
        stdout: Stream = None,
        stderr: Stream = None,
    ) -> None:
        message = marshal.dumps([_plain(request.options), *_plain(request[1:])])
        lifeline, tell = os.pipe()
        self._tell = os.fdopen(tell, "wb")
        self._answer = tempfile.TemporaryFile()  # noqa: SIM115
        reply = self._answer.fileno()
        self._result: Result | None = None
        root = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-Pc", _BOOT, root, str(lifeline), str(reply), str(len(message))],
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                pass_fds=(lifeline, reply),
            )
        finally:
            os.close(lifeline)
        self.stdin, self.stdout = self._process.stdin, self._process.stdout
        self.stderr = self._process.stderr
        self._send(message)

    def send_signal(self, signum: int = signal.SIGTERM) -> None:
        """Stop the launch as this signal stops `fleetcheck run`."""
        if self._result is None:
            self._send(bytes([signal.Signals(signum)]))

    def wait(self) -> Result:
        if self._result is None:
            status = shell_status(self._process.wait())
            self._answer.seek(0)
            answer = self._answer.read()
            lost = Result(status or 1, None, None, None, "the launcher's process died", [])
            self._result = Result(*marshal.loads(answer)) if answer else lost
            self._answer.close()
            with suppress(BrokenPipeError):
                self._tell.close()
        return self._result

    def communicate(self, stdin: bytes | None = None) -> Completed:
        stdout, stderr = self._process.communicate(stdin)
        return Completed(self.wait(), stdout, stderr)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self.send_signal()
        self._process.__exit__(kind, None, trace)
        self.wait()

    def _send(self, data: bytes) -> None:
        with suppress(BrokenPipeError):
            self._tell.write(data)
            self._tell.flush()


def run(
    harness: str,
    prompt: str | bytes,
    options: Options = _DEFAULTS,
    *,
    charter: str | os.PathLike[str] | None = None,
    args: Sequence[str] = (),
    capture: bool = False,
) -> Completed:
    """Start a harness on a prompt, and wait for it. `charter` is a file."""
    data = prompt.encode() if isinstance(prompt, str) else prompt
    path = None if charter is None else os.fspath(charter)
    return _complete(Request(options, harness, args, data, charter=path), None, capture)


def execute(
    command: Sequence[str],
    options: Options = _DEFAULTS,
    *,
    stdin: bytes | None = None,
    capture: bool = False,
) -> Completed:
    """Start any command in a harness's place, and wait for it."""
    return _complete(Request(options, args=command), stdin, capture)


def _complete(request: Request, stdin: bytes | None, capture: bool) -> Completed:
    output = subprocess.PIPE if capture else None
    source = subprocess.DEVNULL if stdin is None else subprocess.PIPE
    with Launch(request, source, output, output) as launch:
        return launch.communicate(stdin)


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    # Any other type is wrong, and travels as one that the launcher will refuse by its name.
    simple = str | bytes | bytearray | memoryview | int | float | None
    return value if isinstance(value, simple) else ...
