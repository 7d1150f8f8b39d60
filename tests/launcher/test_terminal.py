"""Interactive use, on real terminals."""

import os
import select
import subprocess
import termios
from contextlib import contextmanager

import pytest

from ..users import IDS
from .caller import PATIENCE


class Terminal:
    def __init__(self):
        self.master, self.slave = os.openpty()
        termios.tcsetwinsize(self.master, (30, 100))
        self.shown = ""

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, text):
        while text not in self.shown:
            assert select.select([self.master], [], [], PATIENCE / 4)[0], (text, self.shown)
            self.shown += os.read(self.master, 4096).decode()
        before, _, self.shown = self.shown.partition(text)
        return before


@contextmanager
def session(caller, *args, **streams):
    terminal = Terminal()
    before = termios.tcgetattr(terminal.slave)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal.slave) | streams
    leader = ["setsid", "--ctty"] if streams["stdin"] == terminal.slave else ["setsid"]
    argv = [*leader, *caller.argv(*args)]
    with subprocess.Popen(argv, cwd=caller.workdir, env=caller.env, **streams) as process:
        try:
            yield terminal, process
        finally:
            process.kill()
    assert termios.tcgetattr(terminal.slave) == before
    os.close(terminal.master)
    os.close(terminal.slave)


@pytest.fixture(
    params=["local", "bwrap", "docker", "podman", "local as root", "local by sudo", "bwrap by sudo"]
)
def caller(request, local, select_runtime):
    """The last three run a member."""
    name, _, how = request.param.partition(" ")
    if how:
        user = request.getfixturevalue("unprivileged")(sudo=True)
        local.flags.append(f"--user={IDS['agent']}:{IDS['agent']}")
        if how == "by sudo":
            local.become(user)
    return local.use(*select_runtime(name))


def test_a_conversation(caller):
    """The harness has a terminal of the right size, hears every key, and survives Ctrl-C."""
    caller.flags.append("--grace=0.001")
    caller.install(
        "claude",
        """[ -t 0 ] && [ -t 1 ] && [ -t 2 ] && : </dev/tty && echo "arguments: $#."
        size() { until [ "$(stty size 2>/dev/null)" = "$1" ]; do sleep 0.02; done; }
        size '30 100'; trap 'resized=1' WINCH; echo sized
        size '40 120'; until [ "$resized" ]; do sleep 0.02; done
        trap 'stopped=1' INT; echo resized
        until [ "$stopped" ]; do sleep 0.02; done
        saved=$(stty -g); stty raw -echo; echo interrupted
        dd bs=1 count=1 2>/dev/null | od -An -tx1; stty "$saved"; sleep 0.02; exit 7""",
    )
    with session(caller, "run", "claude") as (terminal, process):
        terminal.expect("arguments: 0.")
        terminal.expect("sized")
        termios.tcsetwinsize(terminal.master, (40, 120))
        terminal.expect("resized")
        terminal.type("\x03")
        terminal.expect("interrupted")
        terminal.type("\x10")
        terminal.expect(" 10")
        assert process.wait(PATIENCE) == 7


def test_ctrl_c_ends_a_command_that_does_not_handle_it(caller):
    with session(caller, "exec", "--", "sh", "-c", "echo up; exec cat") as (terminal, process):
        terminal.expect("up")
        terminal.type("ping\n")
        terminal.expect("ping\r\nping")
        terminal.type("\x03")
        assert process.wait(PATIENCE) == 130


def test_ctrl_c_cuts_a_headless_run_short(caller):
    script = "cat; trap 'echo heard; exit 0' INT; echo up; while :; do sleep 0.02; done"
    caller.install("claude", script)
    prompt = caller.file("prompt", "hello")
    with session(caller, "run", "claude", "--prompt-file", prompt) as (terminal, process):
        terminal.expect("helloup")
        terminal.type("\x03")
        terminal.expect("heard")
        assert process.wait(PATIENCE) == 130


def test_a_stopped_harness_does_not_leave_the_terminal_raw(caller):
    script = "stty raw -echo; echo up; exec sleep 600"
    with session(caller, "exec", "--", "sh", "-c", script) as (terminal, process):
        terminal.expect("up")
        process.terminate()
        assert process.wait(PATIENCE) == 143


def test_a_sandbox_does_not_get_the_callers_terminal(bwrap):
    """There it could type into the caller's shell."""
    script = "stat -L -c '<%t:%T>' /proc/self/fd/0"
    with session(bwrap, "exec", "--", "sh", "-c", script) as (terminal, process):
        device = os.fstat(terminal.slave).st_rdev
        terminal.expect("<")
        assert terminal.expect(">") != f"{os.major(device):x}:{os.minor(device):x}"
        assert process.wait(PATIENCE) == 0


@pytest.mark.parametrize(
    ("redirected", "terminals"),
    [
        ({}, "0 1 2"),
        ({"stdin": subprocess.DEVNULL}, "0 1 2"),
        ({"stdin": subprocess.PIPE}, ""),
        ({"stdout": subprocess.DEVNULL}, ""),
        ({"stderr": subprocess.DEVNULL}, ""),
    ],
    ids=["none", "no-stdin", "piped", "stdout", "stderr"],
)
def test_when_a_container_gets_a_terminal(engine, redirected, terminals):
    script = 'for fd in 0 1 2; do [ -t $fd ] && found="$found $fd"; done; echo $found >found'
    with session(engine, "exec", "--", "sh", "-c", script, **redirected) as (_, process):
        assert process.wait(PATIENCE) == 0
    assert (engine.workdir / "found").read_text().strip() == terminals


def test_a_container_gets_stdin_only_when_something_is_connected(local):
    local.use("docker", "any").flags.append("--dry-run")
    assert "--interactive" in local.sh("true").output
    assert "--interactive" not in local.sh("true", input=None, stdin=subprocess.DEVNULL).output
