"""The lines of shell that become the harness, wherever the launcher cannot start it directly.

Engines and sudo hide what the launcher must know: whether the harness started, whose 127 that was,
whether the prompt was read. They also show variables to `inspect` and outlive their client. So the
launcher talks to the far side itself, through named pipes:

    status    shim -> launcher    `up`; later a complaint, if the harness cannot be started
    control   launcher -> shim    one line of shell with the variables; then a signal's name a line

A watcher stays behind to deliver those signals, and kills the harness if the pipe closes. Only
shell builtins are used, so an image needs nothing but /bin/sh.
"""

import os
import signal
from collections.abc import Mapping, Sequence

from ..runtimes.spec import Account
from .accounts import grant
from .events import Events, Feed

# A pipe is opened for reading and writing first, so that no open blocks if the launcher is gone.
SCRIPT = """_fc_dir=$1 _fc_nl='
'; shift
exec 7<>"$_fc_dir/control" 8<"$_fc_dir/control" 7<>"$_fc_dir/status"
echo up >&7
IFS= read -r _fc_line <&8 || exit 1
eval "$_fc_line"
( (trap '' HUP INT QUIT TERM
  while read -r _fc_line <&8; do
    [ "$_fc_line" = END ] && exit; kill -s "$_fc_line" "$_fc_whom"
  done
  kill -s KILL "$_fc_whom") </dev/null >/dev/null 2>&1 7>&- & )
exec 7>&- 8<&-
trap 'echo "$_fc_key exec" 1<>"$_fc_dir/status"' EXIT
[ -z "$BASH_VERSION" ] || shopt -s execfail
exec "$@"
exit 127"""


def command(directory: str, harness: Sequence[str]) -> list[str]:
    return ["/bin/sh", "-c", SCRIPT, "fleetcheck", directory, *harness]


def quote(text: str) -> str:
    """One shell word, on one line."""
    return "'" + text.replace("'", "'\\''").replace("\n", "'\"$_fc_nl\"'") + "'"


def require(step: str, complaint: str) -> str:
    return f'{step} || {{ echo "$_fc_key {complaint}" >&7; exit 1; }}'


def export(env: Mapping[str, str]) -> str:
    return "export " + " ".join(f"{name}={quote(value)}" for name, value in env.items())


READ_PROMPT = 'exec 6<>"$_fc_dir/stdin" <"$_fc_dir/stdin" 6>&-'


def named_pipe(path: str, member: Account | None) -> tuple[int, int]:
    os.mkfifo(path, 0o600)
    grant(path, member, 6)
    return os.open(path, os.O_RDONLY | os.O_NONBLOCK), os.open(path, os.O_WRONLY)


class Shim:
    """The launcher's end. The harness can reach `status`, but does not know the key."""

    def __init__(
        self, events: Events, directory: str, member: Account | None, steps: list[str], group: bool
    ) -> None:
        self.up = False
        self.started = False
        self.complaint: str | None = None
        self._events = events
        self._key = os.urandom(8).hex()
        self._line: str | None = "; ".join(
            [f"_fc_key={self._key} _fc_whom={'0' if group else '$$'}", *steps]
        )
        self._path = f"{directory}/control"
        self._status, _ = named_pipe(f"{directory}/status", member)
        self._spare_reader, control = named_pipe(self._path, member)
        self._control = Feed(events, control)
        events.watch(self._status, self.listen)

    def listen(self) -> None:
        try:
            said = os.read(self._status, 4096).decode(errors="replace")
        except BlockingIOError:
            return
        if not self.up:
            self.up = True
            os.close(self._spare_reader)
            os.unlink(self._path)
            if self._line is not None:
                self.started = True
                self._control.send(os.fsencode(self._line) + b"\n")
        elif said.startswith(self._key):
            self.complaint = said.split()[1]
        else:
            self._events.forget(self._status)  # the harness is writing here

    def signal(self, signum: int) -> None:
        if self.started:
            self._control.send(signal.Signals(signum).name[3:].encode() + b"\n")
        else:
            self.abandon()

    def is_watching(self) -> bool:
        return self.started and self._control.has_reader()

    def kill(self, patience: float) -> None:
        """Wait until the watcher has gone with the harness, so that nothing writes any more."""
        if self.is_watching():
            self.signal(signal.SIGKILL)
            self._control.has_reader(patience)
        self.abandon()

    def close(self) -> None:
        """A container that comes up even now finds nobody."""
        self._events.forget(self._status)
        self.abandon()

    def dismiss(self) -> None:
        self._control.send(b"END\n", last=True)

    def abandon(self) -> None:
        """The harness is killed, or never started."""
        self._line = None
        self._control.close()
