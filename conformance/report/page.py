"""`index.html`: one page with no script, that loads nothing."""

from pathlib import Path

import jinja2

from .findings import Row, cell, cost, fields, footnotes, matrix
from .model import PRECEDENCE, Case, Report, Result, Verdict


def render(report: Report, verdict: Verdict) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    launchers = [run.launcher for run in report.runs]

    def by_launcher(results: list[Result | None]) -> list[tuple[str, Result]]:
        pairs = [(name, each) for name, each in zip(launchers, results, strict=True) if each]
        return sorted(pairs, key=lambda pair: _rank(pair[1]))

    return environment.get_template("page.html").render(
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
