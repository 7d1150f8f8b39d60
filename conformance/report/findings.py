"""What the formats have in common: the wording of a case, what is said once, and the matrix."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..requirements import REQUIREMENTS, Requirement
from .model import Case, Report, Result, Run, Verdict, requirement_of
from .text import clip, plural
from .verdict import unclaimed_families

MAX_FIELD = 2000
MAX_NAMES = 8
SAMPLED = (
    "Sampled evidence comes from searching the running processes, without tracing exec: "
    "a short-lived process could have been missed."
)


class Finding(NamedTuple):
    """Something that a reader must act on, in words."""

    kind: str  # FAIL, ERROR, NOT RUN or STALE
    title: str
    sentence: str
    fields: list[tuple[str, str]]

    def body(self) -> list[str]:
        """Aligned lines. None starts with a launcher's text, which a CI runner might obey."""
        lines = [self.sentence] if self.sentence else []
        for label, text in self.fields:
            first, *rest = (text if label == "rerun" else clip(text, MAX_FIELD)).split("\n")
            lines += [f"{label:8}  {first}", *(f"{'|':>8}  {line}" for line in rest)]
        return lines


class Row(NamedTuple):
    requirement: Requirement
    results: list[Result | None]  # one for each launcher; None where it was not selected

    @property
    def claimed(self) -> bool:
        return any(result and result.outcome != "not-claimed" for result in self.results)


def fields(case: Case) -> list[tuple[str, str]]:
    requirement = REQUIREMENTS[requirement_of(case.id)]
    broken = case.outcome in ("fail", "expected-fail")
    labelled = {
        "expected": case.expected,
        "seen": case.seen,
        "excused" if case.outcome == "expected-fail" else "reason": case.reason,
        "why": requirement.why if broken else None,
        "fix": requirement.fix if broken else None,
        "rerun": case.rerun,
    }
    return [(label, text.rstrip("\n")) for label, text in labelled.items() if text]


def findings(report: Report, verdict: Verdict) -> Iterator[Finding]:
    for run in report.runs:
        whose = f"  {run.launcher}" if len(report.runs) > 1 else ""
        for result in run.results:
            if failed := [case for case in result.cases if case.outcome == "fail"]:
                first, *others = failed
                also = [("also", names([case.id for case in others]))] if others else []
                title = f"{first.id}  {result.level}{whose}"
                yield Finding("FAIL", title, REQUIREMENTS[result.id].sentence, fields(first) + also)
        for kind, outcome in (("ERROR", "error"), ("NOT RUN", "not-run")):
            for cases in _by_reason(run, outcome):
                yield _once_for_all(kind, cases, whose)
    if verdict.stale:
        entries = [("entry", sentence) for sentence in verdict.stale]
        yield Finding("STALE", "baseline", "", [*entries, ("fix", "run with --update-baseline")])


def _by_reason(run: Run, outcome: str) -> list[list[Case]]:
    groups = defaultdict(list)
    for case in run.cases():
        if case.outcome == outcome:
            groups[case.reason].append(case)
    return list(groups.values())


def _once_for_all(kind: str, cases: list[Case], whose: str) -> Finding:
    sentence = "The suite itself broke; this is no verdict on the launcher." * (kind == "ERROR")
    if len(cases) == 1:
        return Finding(kind, cases[0].id + whose, sentence, fields(cases[0]))
    among = ("of", names(list(dict.fromkeys(requirement_of(case.id) for case in cases))))
    return Finding(kind, plural(len(cases), "case") + whose, sentence, [among, *fields(cases[0])])


def names(ids: Sequence[str]) -> str:
    more = f" and {len(ids) - MAX_NAMES} more" if len(ids) > MAX_NAMES else ""
    return ", ".join(ids[:MAX_NAMES]) + more


def matrix(report: Report) -> list[Row]:
    """A row for each requirement that was selected, in the contract's order."""
    columns = [{result.id: result for result in run.results} for run in report.runs]
    rows = (Row(each, [column.get(id) for column in columns]) for id, each in REQUIREMENTS.items())
    return [row for row in rows if any(row.results)]


def cell(result: Result | None) -> str:
    """`pass`, or `fail 1/4` where only some of the claimed cases have that outcome."""
    if result is None:
        return "-"
    claimed = [case for case in result.cases if case.outcome != "not-claimed"]
    alike = sum(case.outcome == result.outcome for case in claimed)
    share = f" {alike}/{len(claimed)}" if alike < len(claimed) else ""
    return result.outcome + share + " (sampled)" * _is_sampled(result)


def _is_sampled(result: Result) -> bool:
    """A sighting is proof however it was made; only a pass is weakened by sampling."""
    return any(case.evidence == "sampled" and case.outcome == "pass" for case in result.cases)


def footnotes(report: Report) -> list[str]:
    notes = []
    by_family = [unclaimed_families(run) for run in report.runs]  # the verdict names these
    if unclaimed := [
        row.requirement.id
        for row in matrix(report)
        if not row.claimed and not all(row.requirement.family in own for own in by_family)
    ]:
        notes.append(f"Not claimed: {names(unclaimed)}.")
    if any(_is_sampled(result) for run in report.runs for result in run.results):
        notes.append(SAMPLED)
    return notes


def cost(report: Report) -> str:
    launches = plural(sum(run.launches for run in report.runs), "launch", "launches")
    seconds = sum(run.launch_seconds for run in report.runs)
    return f"{launches}, {seconds:.1f} s in all; seed {report.seed}."
