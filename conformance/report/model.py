"""`report.json`, as types. Every other format is made from this."""

from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct, json

from ..requirements import REQUIREMENTS

Outcome = Literal["pass", "fail", "expected-fail", "not-claimed", "not-run", "error"]
# A requirement's outcome is the first of these that one of its cases has.
PRECEDENCE: tuple[Outcome, ...] = (
    "fail",
    "error",
    "not-run",
    "expected-fail",
    "pass",
    "not-claimed",
)


class Case(Struct, omit_defaults=True):
    """One check of one requirement, such as `prompt.off-argv[opencode]`."""

    id: str
    outcome: Outcome
    evidence: Literal["traced", "sampled"] | None = None
    expected: str | None = None
    seen: str | None = None  # may quote the launcher's output
    reason: str | None = None  # why it is not-run, not-claimed, an error, or in the baseline
    rerun: str | None = None
    seconds: float = 0.0


class Result(Struct):
    """One requirement. Its outcome is the worst of its cases'."""

    id: str
    level: Literal["MUST", "SHOULD"]
    outcome: Outcome
    cases: list[Case]


class Run(Struct):
    """One launcher. `launch_seconds` is the summed wall time of its launches."""

    launcher: str
    launches: int
    launch_seconds: float
    results: list[Result]

    def cases(self) -> Iterator[Case]:
        return (case for result in self.results for case in result.cases)


class Verdict(Struct):
    """The gate's decision, and the options under which it was made. `status` is the exit status."""

    status: Literal[0, 1, 3]
    text: str
    strict: bool
    allow_not_run: list[str]
    stale: list[str]  # baseline entries that excuse nothing, as sentences


class Report(Struct, kw_only=True):
    """The results of one `fleetcheck check`."""

    schema: Literal[1] = 1
    seed: int
    verdict: Verdict | None = None  # filled in when the report is written
    runs: list[Run]


def json_schema() -> dict[str, object]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **json.schema(Report)}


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
