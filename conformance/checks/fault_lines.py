"""Reading fault lines."""

import json
import re

from ..rig.record import Run, excerpt, expect

FORM = re.compile(r'\S.*?: fault=(\S+) detail=(".*")')


def fault_lines(run: Run) -> list[str]:
    """Every line that is meant as one, well-formed or not."""
    lines = re.split(r"\r*\n", run.stderr.decode(errors="replace"))
    return [line for line in lines if re.search(r"\bfault=", line)]


def expect_no_fault_line(run: Run) -> None:
    lines = fault_lines(run)
    expect(not lines, "no fault line", excerpt("\n".join(lines)))


def expect_fault_line(run: Run, reason: str) -> None:
    lines = fault_lines(run)
    expected = f'exactly one line `<label>: fault={reason} detail="<text>"` on stderr'
    expect(len(lines) == 1, expected, f"{len(lines)} such lines; {run.ending}")
    match = FORM.fullmatch(lines[0])
    expect(match and match[1] == reason, expected, excerpt(lines[0]))
    expect(
        match and _is_json(match[2]), "a detail escaped as a JSON string", excerpt(lines[0], 400)
    )


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True
