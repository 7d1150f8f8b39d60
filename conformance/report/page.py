"""`index.html`: one page with no script, that loads nothing."""

from .findings import Row, cell, cost, fields, footnotes, matrix
from .model import PRECEDENCE, Case, Report, Result, Verdict
from .templates import render_template


def render(report: Report, verdict: Verdict) -> str:
    launchers = [run.launcher for run in report.runs]

    def by_launcher(results: list[Result | None]) -> list[tuple[str, Result]]:
        pairs = [(name, each) for name, each in zip(launchers, results, strict=True) if each]
        return sorted(pairs, key=lambda pair: _rank(pair[1]))

    return render_template(
        "page.html",
        launchers=launchers,
        verdict=verdict,
        rows=sorted(matrix(report), key=_urgency),
        notes=[*footnotes(report), cost(report)],
        cell=cell,
        fields=fields,
        by_launcher=by_launcher,
        worst_first=lambda cases: sorted(cases, key=_rank),
    )


def _urgency(row: Row) -> tuple[int, bool]:
    worst = min(_rank(result) for result in row.results if result)
    return worst, PRECEDENCE[worst] == "fail" and row.requirement.level == "SHOULD"


def _rank(judged: Case | Result) -> int:
    return PRECEDENCE.index(judged.outcome)
