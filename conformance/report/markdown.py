"""`summary.md`, for a step summary or a comment on a pull request."""

import re
from collections.abc import Iterable

from .findings import cell, cost, findings, footnotes, matrix
from .model import Report, Verdict
from .text import plural

MAX_FINDINGS_BYTES = 900_000  # GitHub drops a step summary over 1 MiB
ICONS = {"pass": "✅", "fail": "❌", "error": "💥", "not-run": "⚠️", "expected-fail": "☑️"}


def render(report: Report, verdict: Verdict) -> str:
    blocks = ["## fleetcheck", f"**{escape(verdict.text)}**", *_findings(report, verdict)]
    heads = ["Requirement", "Level", *(escape(run.launcher) for run in report.runs)]
    rows = [
        [
            f"`{row.requirement.id}`",
            row.requirement.level,
            *(f"{ICONS.get(r.outcome, '') if r else ''} {cell(r)}".strip() for r in row.results),
        ]
        for row in matrix(report)
        if row.claimed
    ]
    if rows:
        blocks.append(table(heads, rows))
    return "\n\n".join([*blocks, *footnotes(report), cost(report)]) + "\n"


def table(heads: list[str], rows: Iterable[Iterable[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (heads, ["---"] * len(heads), *rows))


def _findings(report: Report, verdict: Verdict) -> list[str]:
    blocks = [
        f"### {finding.kind} {escape(finding.title)}\n\n{_fenced(finding.body())}"
        for finding in findings(report, verdict)
    ]
    size = 0
    for index, block in enumerate(blocks):
        size += len(block.encode())
        if size > MAX_FINDINGS_BYTES:
            return [
                *blocks[:index],
                f"{plural(len(blocks) - index, 'more finding')} in the report.",
            ]
    return blocks


def escape(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~#$]", r"\\\g<0>", text).replace("\n", " ")


def _fenced(lines: list[str]) -> str:
    text = "\n".join(lines)
    fence = "`" * max(len(run) + 1 for run in ["``", *re.findall("`+", text)])
    return f"{fence}text\n{text}\n{fence}"
