"""The command's options and faults: what does not depend on the runtime."""

import json
import os
import shutil
import signal

import pytest

from ..egress import vectors
from ..egress.commands import run, running


@pytest.mark.parametrize("side", ["broker", "toolkit"])
def test_each_side_gives_the_published_verdicts_a_line_at_a_time(side):
    with running("tool", "--parse-only", side) as parser:
        for case in vectors.load("tools"):
            parser.stdin.write(json.dumps(case["call"]).encode() + b"\n")
            parser.stdin.flush()
            assert parser.stdout.readline().decode() == case["verdict"] + "\n", case


@pytest.mark.parametrize(
    ("name", "args", "word"),
    [
        ("read_file", {"path": "a", "mode": "r"}, "mode"),
        ("read_file", {"path": ""}, "path"),
        ("read_file", {"path": "a" * 4096}, "path"),
        ("write_file", {"path": "a\0b", "content": ""}, "NUL"),
        ("shell", {"command": "touch a\0b"}, "NUL"),
    ],
)
def test_bad_arguments_start_nothing(call, workdir, name, args, word):
    result = call(name, **args)
    assert result["fault"] == "invalid-request"
    assert word in result["detail"]
    assert not list(workdir.iterdir())


def test_a_local_shell_cannot_be_held_to_an_allow_list(call):
    result = call("shell", "--allow-host=a.test", command="true")
    assert "cannot enforce --allow-host" in result["detail"]


def test_an_unavailable_runtime_is_a_fault_and_nothing_runs(call, workdir, tmp_path):
    (tmp_path / "cat").symlink_to(shutil.which("cat"))
    options = ["--runtime=bwrap", "--allow-host=127.0.0.1:1"]
    calls = {
        "shell": {"command": ": > made"},
        "write_file": {"path": "made", "content": ""},
        "read_file": {"path": "made"},
        "http_fetch": {"url": "http://127.0.0.1:1/"},
    }
    for name, args in calls.items():
        result = call(name, *options, env={"PATH": str(tmp_path)}, **args)
        assert result["fault"] == "engine-start-failed"
    assert not list(workdir.iterdir())


def test_a_command_that_could_not_be_read_is_a_failure(call, workdir):
    assert call("shell", "--env=PATH=/absent", command=": > made")["fault"] == "tool-failed"
    assert not list(workdir.iterdir())


def test_a_dry_run_prints_the_plan(workdir):
    text = json.dumps({"tool": "write_file", "args": {"path": "a", "content": ""}})
    done = run("tool", "--workdir", workdir, "--dry-run", text=text)
    assert json.loads(done.stdout)["runtime"] == "local"
    assert not list(workdir.iterdir())


def test_the_result_file_describes_the_call(call, tmp_path):
    path = tmp_path / "result.json"
    call("http_fetch", "--result", path, url="http://denied.test/")
    assert json.loads(path.read_text())["denied_hosts"] == ["denied.test"]
    call("shell", "--result", path, command="exit 3")
    assert json.loads(path.read_text())["harness_status"] == 3


def test_the_callers_variables_are_left_alone(call):
    given = [f"--env={name}=mine" for name in ("name", "root", "rest")]
    assert call("shell", *given, command="echo $name $root $rest")["stdout"] == "mine mine mine\n"


def test_a_path_may_name_the_working_directory_by_its_link(call, workdir, tmp_path):
    (link := tmp_path / "link").symlink_to(workdir)
    (workdir / "file").write_text("text")
    assert call("read_file", "--workdir", link, path=f"{link}/file")["content"] == "text"
    assert "outside" in call("read_file", "--workdir", link, path=f"{link}/../file")["detail"]


@pytest.mark.parametrize("signum", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_the_command_first(workdir, tmp_path, signum):
    os.mkfifo(workdir / "up")
    command = "trap 'sleep 0.2; : >tidied; exit' TERM INT; : >up; while :; do sleep 0.02; done"
    with running("tool", "--workdir", workdir, "--result", tmp_path / "result") as tool:
        tool.stdin.write(json.dumps({"tool": "shell", "args": {"command": command}}).encode())
        tool.stdin.close()
        (workdir / "up").read_bytes()
        tool.send_signal(signum)
        assert (tool.wait(120), (workdir / "tidied").exists()) == (128 + signum, True)
    assert json.loads((tmp_path / "result").read_text())["signal"] == signum
