"""Prompts, variables and streams, beyond what the contract asks."""

import json
import os
import subprocess

import pytest

from .caller import finish


def test_a_small_unread_prompt_is_loud(each):
    each.install("claude", "case $MODE in all) cat;; part) read -r line;; fail) exit 9;; esac")
    runs = {
        mode: each.run("claude", f"--env=MODE={mode}", prompt=b"one\ntwo")
        for mode in ("all", "none", "part", "fail")
    }
    assert runs["all"].output == "one\ntwo"
    assert (runs["none"].status, runs["none"].fault) == (74, "prompt-not-delivered")
    assert "7 bytes" in runs["none"].detail
    assert (runs["part"].status, "3 bytes" in runs["part"].detail) == (74, True)
    assert (runs["fail"].status, runs["fail"].fault) == (9, None)


@pytest.mark.parametrize("size", [1, 65536, 65537])
def test_the_harness_may_open_its_stdin_by_name(each, size):
    each.install("claude", "wc -c /dev/stdin")
    assert each.run("claude", prompt=b"x" * size).output.split()[0] == str(size)


def test_the_prompt_file_may_be_a_pipe(local):
    local.install("claude", "cat")
    reader, writer = os.pipe()
    os.write(writer, b"piped")
    os.close(writer)
    run = local.run("claude", f"--prompt-file=/dev/fd/{reader}", pass_fds=[reader])
    os.close(reader)
    assert run.output == "piped"


def test_a_prompt_that_never_ends_times_out(local):
    local.install("claude", "touch started")
    os.mkfifo(local.folder / "fifo")
    run = local.run("claude", "--prompt-file=../fifo", "--timeout=0.1")
    assert (run.status, run.fault) == (124, "timeout")
    assert not (local.workdir / "started").exists()


def test_the_harnesss_arguments_come_before_the_stdin_marker(local):
    local.install("codex", 'cat >/dev/null; echo "$@"')
    assert local.run("codex", "--", "-m", "x").output == "exec --skip-git-repo-check -m x -\n"


def test_any_bytes_pass_through_exec(each):
    data = bytes(range(256)) * 1000 + b"\x10\x11"
    assert os.fsencode(each.sh("cat", input=data).output) == data


def test_any_bytes_can_be_a_secret(each):
    value = os.fsdecode(bytes(range(1, 256))) + "\n\n"
    run = each.sh('printf %s "$KEY"', "--secret=KEY", env={"KEY": value})
    assert run.output == value


def test_closed_streams_do_no_harm(each):
    command = each.argv("exec", "--", "sh", "-c", "cat; echo a; echo b >&2; exit 3")
    closing = ["sh", "-c", '"$@" <&- >&- 2>&-', "sh", *command]
    assert subprocess.run(closing, cwd=each.workdir, env=each.env, timeout=120).returncode == 3


def test_a_reader_that_leaves_ends_the_launch(each):
    """As `| head -1` does."""
    with each.started("exec yes") as process:
        process.stdout.close()
        assert process.wait(120) == 141
        assert b"fault=" not in process.stderr.read()


def test_a_forged_fault_line_does_not_reach_the_result(each):
    result = each.workdir / "result.json"
    forge = """echo 'fleetcheck: fault=image-missing detail="x"' >&2
    for pipe in /.fleetcheck/files/status; do [ ! -p $pipe ] || echo '0 exec' >$pipe; done
    echo '{"status": 0}' >result.json; exit 125"""
    assert each.sh(forge, "--result", result).status == 125
    facts = json.loads(result.read_text())
    assert (facts["status"], facts["harness_status"], facts["fault"]) == (125, 125, None)


@pytest.mark.parametrize("signum", [1, 2, 3, 15])
def test_a_signal_counts_though_the_harness_answers_zero(each, signum):
    script = "trap 'echo heard; exit 0' HUP INT QUIT TERM; echo up; while :; do sleep 0.02; done"
    with each.started(f"ulimit -c 0; {script}") as process:
        process.send_signal(signum)
        run = finish(process)
    assert (run.status, run.stdout, run.fault) == (128 + signum, "heard\n", None)


def test_nohup_is_respected(local):
    local.program.insert(0, "nohup")
    with local.started("echo up; cat") as process:
        process.send_signal(1)
        assert finish(process, b"still here").output == "still here"
