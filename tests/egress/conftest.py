import json
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from . import origins, rigged, wire


@pytest.fixture
def web():
    with origins.serving(origins.Web) as origin:
        yield origin


@pytest.fixture
def echo():
    with origins.serving(origins.Echo) as origin:
        yield origin


@pytest.fixture
def start_proxy():
    """Starts proxies, and fails the test if one died or printed anything, a traceback above all."""

    def stop(process, stderr):
        status = process.poll()
        process.kill()
        process.wait()
        assert (status, stderr.read_text()) == (None, "")

    def start(
        port,
        rules=("allowed.test",),
        addresses=("127.0.0.1",),
        networks=("127.0.0.1",),
        platform=sys.platform,
        **limits,
    ):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        log, stderr = folder / "log", folder / "stderr"
        log.touch()
        with socket.create_server(("127.0.0.1", 0)) as listener, stderr.open("w") as errors:
            settings = {
                "listener": listener.fileno(),
                "log": str(log),
                "port": port,
                "rules": rules,
                "addresses": addresses,
                "networks": networks,
                "limits": limits,
                "platform": platform,
            }
            process = subprocess.Popen(
                [sys.executable, "-P", "-Werror", rigged.__file__, json.dumps(settings)],
                pass_fds=[listener.fileno()],
                stderr=errors,
            )
            stack.callback(stop, process, stderr)
            return wire.Proxy(listener.getsockname()[1], process.pid, log)

    with ExitStack() as stack:
        yield start
