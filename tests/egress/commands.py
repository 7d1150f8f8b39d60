"""Running the commands that are not launches."""

import os
import subprocess
import sys
from contextlib import contextmanager
from subprocess import PIPE

from . import wire

FLEETCHECK = [sys.executable, "-m", "fleetcheck"]


def run(*arguments, text=""):
    command = [*FLEETCHECK, *arguments]
    return subprocess.run(command, input=text, capture_output=True, text=True, timeout=60)


def decide(text, *arguments):
    return run("decide", *arguments, text=text)


def assert_refused(result, *words):
    assert result.returncode == 2
    assert result.stderr.startswith("fleetcheck: fault=invalid-request ")
    assert result.stderr.count("\n") == 1
    assert all(word in result.stderr for word in words), result.stderr


@contextmanager
def running(*arguments):
    command = [*FLEETCHECK, *arguments]
    env = os.environ | {"PYTHONUNBUFFERED": ""}  # or a missing flush would go unseen
    with subprocess.Popen(command, env=env, stdin=PIPE, stdout=PIPE, stderr=PIPE) as child:
        try:
            yield child
        finally:
            child.kill()


@contextmanager
def proxy_command(*arguments):
    with running("proxy", "--listen", "127.0.0.1:0", *arguments) as child:
        port = int(child.stderr.readline().rpartition(b":")[2])
        yield wire.Proxy(port, child.pid, None), child.stderr
