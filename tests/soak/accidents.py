"""Engine killed, proxy killed, disk full, stdout closed early: the quick tests, over and over."""

import os
import subprocess
import sys
from collections.abc import Iterator

from .. import ROOT

ROUNDS = 5
TESTS = ["test_accidents.py", "test_prompt.py::test_a_reader_that_leaves_ends_the_launch"]


def run() -> Iterator[tuple[str, bool, str]]:
    pytest = [sys.executable, "-m", "pytest", "-q", "-n4", "--tb=line", *TESTS]
    strict = os.environ | {"CI": "true"}  # a test that cannot run fails
    for number in range(1, ROUNDS + 1):
        done = subprocess.run(
            pytest, cwd=ROOT / "tests/launcher", env=strict, capture_output=True, text=True
        )
        detail = done.stdout if done.returncode else done.stdout.splitlines()[-1]
        yield f"round {number}", done.returncode == 0, detail
