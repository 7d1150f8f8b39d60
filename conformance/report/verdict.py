"""Whether the gate is green, and the one line that says why. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal

from ..requirements import FAMILIES, REQUIREMENTS
from .model import Case, Report, Result, Run, Verdict, selects
from .text import plural


def counts_as_failure(result: Result, strict: bool) -> bool:
    return result.outcome == "fail" and (strict or result.level == "MUST")


def is_allowed(case: Case, allow_not_run: Sequence[str]) -> bool:
    return any(selects(selector, case.id) for selector in allow_not_run)


def judge(
    report: Report, *, strict: bool, allow_not_run: Sequence[str], stale: Sequence[str] = ()
) -> Verdict:
    results = [result for run in report.runs for result in run.results]
    cases = [case for run in report.runs for case in run.cases()]
    outcomes = Counter(case.outcome for case in cases)
    failed = Counter(result.level for result in results if result.outcome == "fail")
    allowed = sum(case.outcome == "not-run" and is_allowed(case, allow_not_run) for case in cases)
    missing = outcomes["not-run"] - allowed
    judged = outcomes["pass"] + outcomes["fail"] + outcomes["expected-fail"]

    status: Literal[0, 1, 3]
    if stale or any(counts_as_failure(result, strict) for result in results):
        status, word = 1, "FAIL"
    elif missing or outcomes["error"] or not judged:
        status, word = 3, "INCOMPLETE"
    else:
        status, word = 0, "PASS"

    facts = [
        (failed["MUST"], "MUST", "failed"),
        (failed["SHOULD"], "SHOULD", "failed" if strict else "failed (gating only with --strict)"),
        (sum(result.outcome == "pass" for result in results), "requirement", "passed"),
        (outcomes["expected-fail"], "case", "excused by the baseline"),
        (outcomes["error"], "case", "hit an error in the suite"),
        (missing, "case", "could not run"),
        (allowed, "case", "allowed not to run"),
    ]
    parts = [f"{plural(count, noun)} {what}" for count, noun, what in facts if count]
    if stale:
        parts.insert(0, plural(len(stale), "stale baseline entry", "stale baseline entries"))
    if not judged:
        parts.insert(0, "nothing was checked")
    word += " (partial)" if allowed else ""
    word += f" across {len(report.runs)} launchers" if len(report.runs) > 1 else ""
    text = f"{word}: {', '.join(parts)}{_unclaimed(report)}"
    return Verdict(status, text, strict, list(allow_not_run), list(stale))


def _unclaimed(report: Report) -> str:
    launchers = defaultdict(list)
    for run in report.runs:
        launchers[", ".join(unclaimed_families(run))].append(run.launcher)
    return "".join(
        f"; not claimed{' by ' + ' or '.join(who) if len(launchers) > 1 else ''}: {families}"
        for families, who in launchers.items()
        if families
    )


def unclaimed_families(run: Run) -> list[str]:
    """Only those of which every requirement was selected."""
    unclaimed = {result.id for result in run.results if result.outcome == "not-claimed"}
    others = {each.family for id, each in REQUIREMENTS.items() if id not in unclaimed}
    return [family for family in FAMILIES if family not in others]
