"""Launchers that hang, flood or fork; Ctrl-C; and machines that lack what the observers need."""

import os
import signal
import subprocess

import psutil
import pytest

from .. import engines
from .gate import FLEETCHECK, check, write_adapter

ONE = "--only=prompt.intact[claude]"


def running_in(folder):
    return [p for p in psutil.process_iter(["cwd"]) if str(folder) in (p.info["cwd"] or "")]


@pytest.fixture
def temp():
    """The suite's TMPDIR. Afterwards nothing is in it, and nothing runs there."""
    with engines.public_folder() as folder:
        yield folder
        assert running_in(folder) == []
        assert list(folder.iterdir()) == []


@pytest.mark.parametrize(
    ("script", "seen"),
    [
        (
            "trap '' TERM; setsid sleep 1000 & exec sleep 1000",
            "did not exit (the suite waited 2 s)",
        ),
        ("exec yes", "wrote more than 32 MiB"),
        ("for i in $(seq 900); do setsid sleep 1000 & done; wait", "more than 500 processes"),
    ],
    ids=["hangs", "floods", "forks"],
)
def test_an_unruly_launcher_is_stopped(tmp_path, temp, script, seen):
    scale = 0.1 if "waited" in seen else 5
    adapter = write_adapter(tmp_path, script)
    verdict = check(tmp_path, adapter, ONE, f"--time-scale={scale}", env={"TMPDIR": str(temp)})
    assert verdict.status == 1
    assert seen in verdict.seen("prompt.intact")[0]


@pytest.mark.parametrize("signum", [signal.SIGINT, signal.SIGTERM], ids=lambda s: s.name)
@pytest.mark.parametrize("jobs", ["1", "2"])
def test_an_interrupted_run_cleans_up(tmp_path, temp, signum, jobs):
    os.mkfifo(started := tmp_path / "started")
    adapter = write_adapter(tmp_path, f"setsid sleep 1000 & echo >{started}; exec sleep 1000")
    with subprocess.Popen(
        [*FLEETCHECK, "check", adapter, "-j", jobs, "--time-scale=50"],
        env=os.environ | {"TMPDIR": str(temp)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as gate:
        started.read_text()
        running = running_in(temp)
        (os.killpg if signum == signal.SIGINT else os.kill)(gate.pid, signum)
        output = gate.communicate(timeout=120)[0]
    assert running
    assert gate.returncode == 130, output
    assert "Traceback" not in output


def test_no_real_harness_is_on_the_path(tmp_path):
    """A shell skips the fake without its run bit, and would go on to the user's own."""
    (own := tmp_path / "bin").mkdir()
    for name, script in (("claude", f"touch {tmp_path}/ran"), ("neighbour", 'exec "$@"')):
        (own / name).write_text(f"#!/bin/sh\n{script}\n")
        (own / name).chmod(0o755)
    adapter = write_adapter(tmp_path, 'exec neighbour "$@"')
    verdict = check(
        tmp_path, adapter, ONE, "--only=fault", env={"PATH": f"{own}:{os.environ['PATH']}"}
    )
    assert "prompt.intact" in verdict.having("pass")
    assert not verdict.having("not-run")
    assert not (tmp_path / "ran").exists()


def test_only_promised_variables_reach_the_launcher(tmp_path):
    script = f'env >{tmp_path}/env; exec "$@"'
    text = 'harnesses = ["claude"]\npass_env = ["PASSED"]\n[env]\nSET = "{harness}"'
    check(
        tmp_path, write_adapter(tmp_path, script, text), ONE, env={"PASSED": "1", "WITHHELD": "1"}
    )
    lines = (tmp_path / "env").read_text().splitlines()
    assert {"PASSED=1", "SET=claude"} <= set(lines)
    assert "WITHHELD=1" not in lines


def test_under_another_tracer_the_evidence_is_sampled(tmp_path, need):
    """A process has only one tracer, so this is a machine where ptrace is refused."""
    need("strace")
    command = ["strace", "-f", "--seccomp-bpf", "-e", "trace=none", "-o", os.devnull, *FLEETCHECK]
    adapter = write_adapter(tmp_path, 'exec "$@"')
    verdict = check(tmp_path, adapter, "--only=prompt.off-argv[claude]", command=command)
    assert verdict.status == 0, verdict.output
    assert verdict.cases["prompt.off-argv[claude]"]["evidence"] == "sampled"


def test_without_proc_or_namespaces_nothing_passes_unseen(tmp_path, need):
    need("unshare", root=True)
    command = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs none /proc; exec "$@"',
        "sh",
        *FLEETCHECK,
    ]
    text = 'harnesses = ["claude"]\n[hosts]\nproxy = ["sh", "{port}"]'
    selectors = [
        f"--only={s}" for s in ("prompt.off-argv", "exit.signal", "life.killed", "host.pinned")
    ]
    verdict = check(
        tmp_path, write_adapter(tmp_path, 'exec "$@"', text), *selectors, command=command
    )
    assert verdict.status == 3, verdict.output
    assert verdict.having("not-run") == {"prompt.off-argv", "host.pinned"}
    assert verdict.having("pass") == {"exit.signal", "life.killed"}


def test_doctor_names_each_gap_and_its_cure(unprivileged):
    user = unprivileged()
    argv = [*user.prefix, "fleetcheck", "doctor"]
    done = subprocess.run(argv, env=user.env, cwd=user.home, capture_output=True, text=True)
    rows = {line[9:24].strip(): line for line in done.stdout.splitlines()}
    assert rows["exec tracing"].startswith("ok")
    assert rows["runtime podman"].startswith("ok"), done.stdout
    assert "add --sudo" in rows["member checks"]
    assert "docker info" in rows["runtime docker"]
