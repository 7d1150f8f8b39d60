"""The command's options and faults: what does not depend on the runtime."""

import json
import shutil

import pytest

from ..egress import vectors
from ..egress.test_commands import run, running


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
