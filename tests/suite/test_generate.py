"""A seed gives the same examples in every worker, whatever that worker has loaded."""

import subprocess
import sys

from .. import ROOT

DRAW = """
from hypothesis import strategies as st
from conformance.rig.generate import examples
print(examples(st.integers(1, 0x2FFFF), 7, 300))
"""


def test_examples_follow_from_the_seed_alone(tmp_path):
    (tmp_path / "numbers_of_ours.py").write_text(f"NUMBERS = {list(range(1000, 1100))}")

    def drawn(prelude):
        argv = [sys.executable, "-c", prelude + DRAW]
        return subprocess.check_output(argv, cwd=tmp_path, env={"PYTHONPATH": str(ROOT)})

    assert drawn("") == drawn("import numbers_of_ours")
