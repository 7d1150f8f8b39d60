"""A user's folder, far from this checkout, and the commands that they type in it."""

import json
import os
import re
import subprocess

BASELINE = "fleetcheck-baseline.toml"
# Two wrappers that need no file of their own. The first turns every failure into 1.
FLATTEN = "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]) != 0)"
FLAWED = ["{python}", "-I", "-c", FLATTEN, "{harness_command}"]
SOUND = ["env", "{harness_command}"]


def succeed(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Project:
    def __init__(self, folder, bin):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        ours = ("PYTEST_", "PYTHON", "GITHUB_", "VIRTUAL_ENV")
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(ours)}
        self.env["PATH"] = f"{bin}:{os.defpath}"

    def shell(self, line, status=0, **env):
        """Run a line as it would be typed, check its status, and return all that it printed."""
        done = subprocess.run(
            ["sh", "-ec", line],
            cwd=self.folder,
            env=self.env | env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )
        assert done.returncode == status, done.stdout
        assert "Traceback" not in done.stdout
        return done.stdout

    def set_command(self, command):
        """Edit the adapter that `init` wrote. One harness and one family keep a run quick."""
        path = self.folder / "fleetcheck.toml"
        text = re.sub(
            r"(?m)^command = .*", lambda _: f"command = {json.dumps(command)}", path.read_text()
        )
        text = re.sub(r"(?m)^# harnesses = .*", 'harnesses = ["claude"]', text)
        path.write_text(re.sub(r"(?m)^# claims = .*", 'claims = ["exit"]', text))

    def adopt(self, command):
        self.shell("fleetcheck init")
        self.set_command(command)

    def outcomes(self, report):
        runs = json.loads((self.folder / report / "report.json").read_bytes())["runs"]
        return {
            (run["launcher"], case["id"]): case["outcome"]
            for run in runs
            for result in run["results"]
            for case in result["cases"]
        }

    def contents(self):
        return {
            str(path.relative_to(self.folder)): path.lstat().st_mtime_ns
            for path in self.folder.rglob("*")
        }
