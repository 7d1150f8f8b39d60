"""The worked examples: each runs from its documented command, and its baseline is exact."""

import os
import shutil
import subprocess
import sys

import pytest

from .. import ROOT
from .gate import EXAMPLES, FLEETCHECK, check, check_as

# srt remounts all that it sees, and fails if another test's container goes away meanwhile.
UNMOUNT = "findmnt -rno TARGET | grep -E '^/(tmp/[^/]+|run/netns)/' | xargs -r umount -lq"
SET_UP = f'ip link set lo up; {UNMOUNT}; exec "$@"'
SEALED = ["unshare", "--net", "--mount", "sh", "-c", SET_UP, "sh"]


def assert_matches_baseline(folder, adapter, **how):
    """A baseline is strict, so this fails for a failure more or less."""
    baseline = adapter.with_name("baseline.toml")
    verdict = check(
        folder, adapter, "--strict", f"--baseline={baseline}", *how.pop("args", ()), **how
    )
    assert verdict.status == 0, verdict.output
    assert verdict.having("pass")
    return verdict


def test_the_shell_launcher_passes_every_must(tmp_path):
    verdict = check(tmp_path, EXAMPLES / "shell/adapter.toml")
    assert verdict.status == 0, verdict.output
    assert verdict.having("fail") == {"life.no-strays", "life.killed"}
    assert len(verdict.having("pass", "MUST")) >= 25


def test_gnu_timeout(tmp_path):
    assert_matches_baseline(tmp_path, EXAMPLES / "timeout/adapter.toml")


def test_the_naive_docker_script_and_its_twin(tmp_path, docker_env):
    naive = check(tmp_path, EXAMPLES / "docker/naive.toml", "--time-scale=0.5", env=docker_env)
    assert naive.having("fail", "MUST") >= NAIVE, naive.output
    repaired = check(tmp_path, EXAMPLES / "docker/repaired.toml", env=docker_env)
    assert repaired.status == 0, repaired.output
    assert repaired.having("pass") >= NAIVE


NAIVE = {
    *("prompt.off-argv", "prompt.off-env", "prompt.intact", "secret.off-argv", "stream.exact"),
    *("stream.tty", "fault.engine-failed", "fault.line", "workspace.writable"),
    *("fault.not-executable", "life.signal-forwarded", "life.no-survivors"),
}


def test_tmux_as_a_user_who_is_not_root(need, unprivileged):
    need("tmux")
    user = unprivileged()
    copy = shutil.copytree(EXAMPLES / "tmux", user.folder / "tmux")
    verdict = check_as(user, copy / "adapter.toml", "--strict")
    assert verdict.status == 0, verdict.output
    assert verdict.having("pass") >= {"prompt.intact", "prompt.file-removed", "life.no-litter"}


@pytest.fixture
def sealed(need, tmp_path):
    """How to run the gate with no network, a fresh HOME, and only these variables."""
    need("unshare", "ip", root=True)

    def command(path=os.environ["PATH"], **env):
        variables = {"PATH": path, "HOME": tmp_path, **env}
        return [*SEALED, "env", "-i", *(f"{k}={v}" for k, v in variables.items()), *FLEETCHECK]

    return command


def test_srt(tmp_path, need, sealed):
    programs = ROOT / "build/peers/node_modules/.bin"
    need(str(programs / "srt"), "bwrap", "socat", "rg")
    command = sealed(f"{programs}:{os.environ['PATH']}")
    adapter = EXAMPLES / "srt/adapter.toml"
    assert_matches_baseline(tmp_path, adapter, command=command, args=["--skip=life.no-litter"])


def test_claude_agent_sdk(tmp_path, need, sealed):
    need(str(ROOT / "build/sdk/bin/mcp"))
    path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    command = sealed(path, PYTHONPATH=ROOT / "build/sdk")
    assert_matches_baseline(tmp_path, EXAMPLES / "claude-agent-sdk/adapter.toml", command=command)


@pytest.mark.parametrize("flag", ["", "--dangerously-skip-permissions"])
def test_a_teams_own_invariant(tmp_path, flag):
    shutil.copy(EXAMPLES / "pytest/test_house_rules.py", tmp_path)
    command = f'["sh", "-c", \'exec "$@" {flag}\', "sh", "{{harness_command}}"]'
    (tmp_path / "mine.toml").write_text(f'name = "mine"\ncommand = {command}\n')
    argv = [sys.executable, "-m", "pytest", "-p", "fleetcheck.pytest", "--adapter=mine.toml"]
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)
    assert ("4 failed" if flag else "4 passed") in done.stdout, done.stdout


def test_adapters_and_drivers_stay_short():
    for pattern, most in (("*/adapter.toml", 20), ("*/driver*", 40)):
        lengths = [len(path.read_text().splitlines()) for path in EXAMPLES.glob(pattern)]
        assert lengths
        assert max(lengths) < most
