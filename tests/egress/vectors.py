"""The published vectors, as the reference's dialect sees them."""

import json
from pathlib import Path

FOLDER = Path(__file__).parents[2] / "conformance" / "vectors"


def load(name):
    return json.loads((FOLDER / f"{name}.json").read_text())["cases"]


def host_cases(wildcard="any-depth", bare="exact"):
    """The cases that hold in one dialect, by rule list."""
    groups = {}
    for case in load("hosts"):
        if case.get("wildcard", wildcard) == wildcard and case.get("bare", bare) == bare:
            groups.setdefault(tuple(case["rules"]), []).append(case)
    return groups
