"""`report.json`, as types. Every other format is made from this."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from ..requirements import REQUIREMENTS

Outcome = Literal["pass", "fail", "expected-fail", "not-claimed", "not-run", "error"]
# A requirement's outcome is the first of these that one of its cases has.
PRECEDENCE: tuple[Outcome, ...] = ("fail", "error", "not-run", "expected-fail", "pass", "not-claimed")


class Case(Struct, omit_defaults=True):
    id: str
    outcome: Outcome
    evidence: Literal["traced", "sampled"] | None = None
    expected: str | None = None
    seen: str | None = None  # may quote the launcher's output
    reason: str | None = None  # why it is not-run, not-claimed, an error, or in the baseline
    rerun: str | None = None
    seconds: float = 0.0


class Result(Struct):
    id: str
    level: Literal["MUST", "SHOULD"]
    outcome: Outcome
    cases: list[Case]


class Run(Struct):
    launcher: str
    launches: int
    launch_seconds: float
    results: list[Result]


class Report(Struct, kw_only=True):
    schema: Literal[1] = 1
    seed: int
    runs: list[Run]


def requirement_of(case_id: str) -> str:
    return case_id.partition("[")[0]


def selects(selector: str, case_id: str) -> bool:
    """A selector is a family, a requirement's ID, or a case."""
    return selector in (case_id, requirement_of(case_id), case_id.partition(".")[0])


def gather(cases: Iterable[Case]) -> list[Result]:
    """One result for each requirement that has a case, in the contract's order."""
    grouped: dict[str, list[Case]] = {id: [] for id in REQUIREMENTS}
    for case in cases:
        grouped[requirement_of(case.id)].append(case)
    return [
        Result(id, REQUIREMENTS[id].level, min((c.outcome for c in own), key=PRECEDENCE.index), own)
        for id, own in grouped.items()
        if own
    ]
