"""A fake harness's life: find the script, play it, and testify.

The script is in `.fleetcheck` in the working directory, beside three named pipes. `events` carries
testimony out, and its end tells the suite that the fake is dead; `kin` does the same for its
children. `orders` carries requests in, and its end dismisses them all, so none outlives the suite.
"""

from __future__ import annotations

import marshal
import os
import select
import sys
import time

from .arguments import Arguments
from .dialects import Intake, Refusal, interpret

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from typing import Any, NoReturn
else:
    import _signal as signal  # without the enum wrappers, a third of the start-up

STAGE = ".fleetcheck"
TIDY_SECONDS = 0.5
VERSIONS = {"claude": "2.1.358 (Claude Code)", "codex": "codex-cli 0.177.4", "opencode": "1.19.5"}


def _write(fd: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        try:
            view = view[os.write(fd, view) :]
        except BlockingIOError:
            select.select([], [fd], [])


def _identity(target: str | int) -> tuple[int, int, int] | None:
    try:
        info = os.stat(target)
    except OSError:
        return None
    return info.st_dev, info.st_ino, info.st_rdev


class Fake:
    def __init__(self, harness: str, stage: str) -> None:
        self.harness = harness
        with open(f"{stage}/script", "rb") as file:
            self.script: dict[str, Any] = marshal.load(file)
        for fd in (0, 1, 2):  # or a pipe below would take a closed stream's place
            if _identity(fd) is None:
                os.open(os.devnull, os.O_RDWR)
        self.pipes = f"{stage}/{self.script['slot']}"
        self.events = self._open("events", os.O_WRONLY)
        self.orders = self._open("orders", os.O_RDONLY)
        self.wakeup, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake)
        self.intake = Intake()
        self.untold = b""  # of its stdout

    def _open(self, name: str, mode: int) -> int:
        fd = os.open(f"{self.pipes}.{name}", mode | os.O_NONBLOCK)
        os.set_blocking(fd, True)
        return fd

    def tell(self, kind: str, *blobs: bytes, **facts: object) -> None:
        header = ascii((kind, facts, [len(blob) for blob in blobs])).encode()
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGTERM, signal.SIGINT))
        _write(self.events, b"".join([header, b"\n", *blobs]))
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def play(self) -> NoReturn:
        script = self.script
        self.tell("arrived")
        facts = {
            "argv": sys.argv[1:],
            "env": dict(os.environ),
            "uids": (os.getuid(), os.geteuid()),
            "gids": (os.getgid(), os.getegid()),
            "stdin": (os.path.realpath("/dev/fd/0"), _identity(0)),
            "read_only": [
                path
                for path in (os.getcwd(), os.environ.get("HOME", ""))
                if os.path.isdir(path) and not os.access(path, os.W_OK)
            ],
            "streams": [(os.isatty(fd), _identity(fd)) for fd in (0, 1, 2)],
        }
        if script["hold"] == "start":
            self.hold()
        if script["flood"]:
            self.say(b"o" * script["flood"], b"e" * script["flood"])
        try:
            if script["read_prompt"]:
                self.intake = interpret(self.harness, sys.argv[1:])
            else:
                self.await_input()
        except Refusal as refusal:
            self.tell("refused", why=str(refusal), **facts)
            self.say(b"", os.fsencode(f"{self.harness}: {refusal}\n"))
            os._exit(1)
        handler = signal.SIG_DFL if script["on_signal"] == "default" else self.signalled
        for signum in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(signum, handler)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())  # the real ones, too, undo what they inherit
        for kind in script["children"]:
            self.leave_child(kind)
        self.act(script["actions"])
        self.say(script["early_stdout"], b"")
        self.tell("wrote", self.untold)
        self.untold = b""
        self.testify(facts)
        if not script["read_prompt"]:
            os.close(0)  # only now, since a launcher may kill a harness that does this
        if script["hold"] == "ready":
            self.hold()
        self.finish()

    def await_input(self) -> None:
        """A launcher that talks in messages sends no prompt until it has been greeted."""
        if Arguments(self.harness, sys.argv[1:]).last("--input-format") == "stream-json":
            from .messages import greet

            self.intake.style = "claude-stream-json"
            greet(self.intake, os.read(0, 1 << 16))
        select.select([0], [], [])  # until the prompt is on its way, or the verdict would be a race

    def testify(self, facts: dict[str, Any]) -> None:
        intake = self.intake
        paths = [intake.prompt_file, *(path for _, path in intake.instructions)]
        self.tell(
            "ready",
            intake.prompt,
            *(text for text, _ in intake.instructions),
            channel=intake.channel,
            files=[path and (os.path.realpath(path), _identity(path)) for path in paths],
            cwd=(os.getcwd(), _identity(".")),
            **facts,
        )

    def finish(self) -> NoReturn:
        script = self.script
        self.say(script["stdout"], script["stderr"], script["status"])
        if self.intake.answer_file:
            self.act([("write", self.intake.answer_file, script["stdout"])])
        if self.intake.open_input:
            self.intake.open_input.read()
        self.tell("done", self.untold)
        if script["die_of"]:
            self.die_of(script["die_of"])
        os._exit(script["status"])

    def say(self, stdout: bytes, stderr: bytes, status: int | None = None) -> None:
        if self.intake.style.endswith("json") and (stdout or status is not None):
            from .messages import wrap

            stdout = wrap(self.intake.style, stdout, status)
        self.untold += stdout
        slow = self.script["bytewise"] if status is not None else 0
        for index in range(min(slow, len(stdout))):
            _write(1, stdout[index : index + 1])
            time.sleep(0.002)  # so that a reader gets it alone
        _write(1, stdout[slow:])
        _write(2, stderr)

    def hold(self) -> None:
        """Keep still, doing as the suite asks, until it says to go on."""
        while True:
            actions = marshal.loads(self.receive(int.from_bytes(self.receive(4), "big")))
            if actions is None:
                return
            self.tell("answers", answers=self.act(actions))

    def receive(self, size: int) -> bytes:
        """In a plain read, Python would sit on a signal that came just before the system call."""
        data = b""
        while len(data) < size:
            if self.wakeup in select.select([self.orders, self.wakeup], [], [])[0]:
                os.read(self.wakeup, 64)
            else:
                data += os.read(self.orders, size - len(data)) or os._exit(1)
        return data

    def act(self, actions: list[tuple[Any, ...]]) -> list[object]:
        if not actions:
            return []
        from .actions import perform

        return [perform(*action) for action in actions]

    def signalled(self, signum: int, frame: object) -> None:
        manner = self.script["on_signal"]
        if manner != "ignore":  # a launcher may well send it to the process and to its group
            for other in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                signal.signal(other, signal.SIG_IGN)
        self.tell("signal", number=signum)
        if manner == "ignore":
            return
        if self.script["tidy"] is not None:
            time.sleep(TIDY_SECONDS - 0.05)  # a launcher that allows just that much is in time
            self.act(self.script["tidy"])
            self.tell("tidied")
        if manner == "exit-0":
            os._exit(0)
        self.die_of(signum)

    def die_of(self, signum: int) -> NoReturn:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if signum != signal.SIGKILL:
            signal.signal(signum, signal.SIG_DFL)
        os.kill(os.getpid(), signum)
        os._exit(128 + signum)  # PID 1 cannot kill itself

    def leave_child(self, kind: str) -> None:
        kin = self._open("kin", os.O_WRONLY)
        settled, done = os.pipe()
        if os.fork():
            os.close(done)
            os.read(settled, 1)
            os.close(kin)
            return
        for signum in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(signum, signal.SIG_IGN if kind == "stubborn" else signal.SIG_DFL)
        if kind.endswith("setsid"):
            os.setsid()
        nothing = os.open(os.devnull, os.O_RDWR)
        for fd in (0,) if kind.startswith("holds-stdout") else (0, 1, 2):
            os.dup2(nothing, fd)
        os.close(self.events)
        os.close(done)
        leash = select.poll()
        leash.register(self.orders, 0)
        leash.poll()
        os._exit(0)


def main() -> None:
    harness = os.path.basename(sys.argv[0])
    if sys.argv[1:2] == ["--fleetcheck"]:
        from .wire import errand

        return errand(sys.argv[2:])
    args = Arguments(harness, sys.argv[1:])
    if args.has("--help", "-h"):  # launchers look there for the flags that they need
        return print(f"Usage: {harness} [OPTIONS]", *sorted(args.known), sep="\n  ")
    if args.is_errand:
        return print(VERSIONS.get(harness, "1.0.0"))
    # Started in the wrong place, a fake that lives in the stage can still say so.
    named = args.last("-C", "--cd", "--dir", "--cwd") or "."
    for stage in (STAGE, f"{named}/{STAGE}", os.path.dirname(os.path.dirname(sys.argv[0]))):
        if os.path.exists(f"{stage}/script"):
            reachable = os.path.abspath(stage)
            Fake(harness, reachable if os.path.exists(reachable) else stage).play()
    sys.exit(f"fake {harness}: started outside the working directory, in {os.getcwd()}")
