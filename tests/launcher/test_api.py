"""`fleetcheck.api`, as a program uses it."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from subprocess import PIPE

import pytest

from fleetcheck import api

from .caller import outlive


@pytest.fixture
def options(local):
    local.install("claude", 'cat "$5" -; echo note >&2; exit 3')
    return api.Options(workdir=local.workdir, env=[f"PATH={local.workdir}/bin:/usr/bin:/bin"])


def test_run(local, options):
    charter, prompt = local.file("charter", "Be brief. "), "é" * 200_000
    done = api.run("claude", prompt, options, charter=charter, capture=True)
    assert (done.stdout.decode(), done.stderr) == (f"Be brief. {prompt}", b"note\n")
    assert done.result == api.Result(3, 3, None, None, None, [])


def test_execute_on_each_runtime(options, runtime, monkeypatch):
    name, image, env = runtime
    for pair in env.items():
        monkeypatch.setenv(*pair)
    options = options._replace(runtime=name, image=image)
    done = api.execute(["cat"], options, stdin=b"in", capture=True)
    assert (done.result.status, done.stdout, done.stderr) == (0, b"in", b"")


def test_a_fault_is_a_result_and_is_not_printed(options):
    done = api.execute(["absent"], options, capture=True)
    assert (done.result.status, done.result.fault) == (127, "harness-not-executable")
    assert done.stderr == b""


def test_a_string_in_a_lists_place_is_refused(options):
    assert "list of strings" in api.execute("echo hi", options).result.detail
    assert "list of strings" in api.execute(["true"], options._replace(secret="KEY")).result.detail
    assert "empty" in api.run("claude", "", options).result.detail


@pytest.mark.parametrize("wrong", [{"timeout": "5"}, {"env": {"A": "b"}}, {"result": 3}])
def test_a_value_of_the_wrong_type_is_refused(options, wrong):
    done = api.execute(["true"], options._replace(**wrong), capture=True)
    assert (done.result.fault, done.stderr) == ("invalid-request", b"")
    assert f"{next(iter(wrong))} takes" in done.result.detail


def test_a_value_of_any_other_type_is_refused(options):
    late = options._replace(timeout=timedelta(seconds=1))
    assert api.execute(["true"], late).result.detail == "timeout takes a number"
    request = api.Request(options, "claude", prompt="text")
    assert api.Launch(request).wait().detail == "prompt takes bytes"


def test_text_that_cannot_be_encoded_is_refused(options):
    assert api.execute(["echo", "\ud800"], options).result.fault == "invalid-request"


def test_threads_launch_at_once_and_no_handler_changes(options):
    before = [signal.getsignal(signum) for signum in (signal.SIGINT, signal.SIGCHLD)]
    with ThreadPoolExecutor(8) as pool:
        runs = pool.map(lambda n: api.execute(["echo", str(n)], options, capture=True), range(8))
        assert [int(run.stdout) for run in runs] == list(range(8))
    assert [signal.getsignal(signum) for signum in (signal.SIGINT, signal.SIGCHLD)] == before


def test_leaving_the_block_stops_the_launch(options):
    request = api.Request(options, args=["sh", "-c", "echo up; exec sleep 600"])
    with api.Launch(request, stdout=PIPE) as launch:
        launch.stdout.readline()
    assert launch.wait() == api.Result(143, 143, 15, None, None, [])


def test_the_harness_is_stopped_when_the_caller_dies(local):
    program = "from fleetcheck import api; api.execute(['sh', '-c', 'echo up; exec sleep 600'])"
    with subprocess.Popen(
        [sys.executable, "-c", program], cwd=local.workdir, stdout=PIPE
    ) as caller:
        caller.stdout.readline()
        running = local.processes()
        caller.kill()
    assert len(running) == 3
    outlive(running)
