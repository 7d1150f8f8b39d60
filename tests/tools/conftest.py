import json
import os
import subprocess
import sys

import pytest

STATUSES = {None: 0, "tool-failed": 1, "invalid-request": 2, "timeout": 124}


@pytest.fixture
def workdir(tmp_path):
    path = tmp_path / "work [dir]*"
    path.mkdir()
    return path


@pytest.fixture
def call(workdir):
    """Runs `fleetcheck tool`, checks that status and stderr agree with the result, returns that."""

    def call(name, *options, env=(), **args):
        done = subprocess.run(
            [sys.executable, "-m", "fleetcheck", "tool", "--workdir", workdir, *options],
            input=json.dumps({"tool": name, "args": args}),
            env=os.environ | dict(env),
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert "Traceback" not in done.stderr, done.stderr
        result = json.loads(done.stdout)
        fault = result.get("fault")
        assert done.returncode == STATUSES.get(fault, 126), result
        assert result["ok"] == (fault is None)
        assert f"fault={fault} " in done.stderr if fault else done.stderr == ""
        return result

    return call


@pytest.fixture
def runtime(runtime, monkeypatch):
    """Each runtime, as flags."""
    name, image, env = runtime
    for pair in env.items():
        monkeypatch.setenv(*pair)
    return ["--runtime", name, *(["--image", image] if image else [])]


@pytest.fixture
def tool(call, runtime):
    return lambda name, *options, **args: call(name, *runtime, *options, **args)
