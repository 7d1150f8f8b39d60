"""Running the gate as its users do, and reading its report."""

import json
import os
import subprocess
import sys
from pathlib import Path

from .. import ROOT

EXAMPLES = ROOT / "docs/examples"
FLEETCHECK = [sys.executable, "-Pm", "fleetcheck"]


class Verdict:
    def __init__(self, done, report):
        self.status, self.output = done.returncode, done.stdout + done.stderr
        runs = json.loads(report.read_text())["runs"] if report.exists() else []
        self.results = [result for run in runs for result in run["results"]]
        self.cases = {case["id"]: case for result in self.results for case in result["cases"]}

    def having(self, outcome, level=None):
        """The requirements with this outcome."""
        return {
            result["id"]
            for result in self.results
            if result["outcome"] == outcome and level in (None, result["level"])
        }

    def seen(self, id):
        return [
            case["seen"]
            for name, case in self.cases.items()
            if name.partition("[")[0] == id and case["outcome"] == "fail"
        ]


def check(folder, *args, env=None, command=FLEETCHECK):
    report = Path(folder, "report")
    done = subprocess.run(
        [*command, "check", *map(str, args), f"--report={report}"],
        env=os.environ | (env or {}),
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=1200,
    )
    return Verdict(done, report / "report.json")


def check_as(user, *args, env=None):
    """As a `users.User`, from a folder that is theirs."""
    command = [
        *user.prefix,
        "env",
        "-i",
        *(f"{k}={v}" for k, v in (user.env | (env or {})).items()),
    ]
    return check(user.home, *args, command=[*command, "fleetcheck"])


def write_adapter(folder, script=None, text='harnesses = ["claude"]'):
    """An adapter for a few lines of shell, which get the harness's command line as arguments."""
    if script is not None:
        (folder / "launch").write_text(f"#!/bin/sh\n{script}\n")
        (folder / "launch").chmod(0o755)
    path = folder / "adapter.toml"
    path.write_text(f'name = "it"\ncommand = ["{{here}}/launch", "{{harness_command}}"]\n{text}\n')
    return path
