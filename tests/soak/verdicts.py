"""Whole runs of the suite, with different seeds and every core busy: no verdict varies."""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ..engines import docker
from ..suite import bases
from ..suite.broken import BROKEN
from ..suite.gate import check

ROUNDS = {"local": 30, "docker": 10}
FAULTS = {"local": "a helper that lives for a millisecond", "docker": "-e NAME"}


@contextmanager
def busy_cores():
    spin = [
        sys.executable,
        "-c",
        "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass",
    ]
    with ExitStack() as stack:
        for _ in range(os.cpu_count()):
            stack.callback(stack.enter_context(subprocess.Popen(spin)).kill)
        yield


def repeat(runtime, env):
    rounds = int(os.environ.get("SOAK_ROUNDS", ROUNDS[runtime]))
    broken = next(broken for broken in BROKEN if broken.fault == FAULTS[runtime])
    with tempfile.TemporaryDirectory() as folder, busy_cores():
        adapter = bases.install(Path(folder), broken.base, broken.edits)
        subjects = (("the reference", f"--runtime={runtime}", 0), ("a broken launcher", adapter, 1))
        for name, subject, status in subjects:
            runs = [
                check(folder, subject, "--strict", f"--seed={n}", env=env) for n in range(rounds)
            ]
            outcomes = [{(id, case["outcome"]) for id, case in run.cases.items()} for run in runs]
            varied = sorted(set.union(*outcomes) - set.intersection(*outcomes))
            held = not varied and {run.status for run in runs} == {status}
            yield f"{name} on {runtime}", held, f"{rounds} runs; cases that varied: {varied}"


def run():
    yield from repeat("local", {})
    with docker() as env:
        yield from repeat("docker", env)
