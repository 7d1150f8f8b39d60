"""Progress and the summary on stdout, for a terminal or a CI log."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from .findings import cell, cost, findings, footnotes, matrix
from .model import Case, Report, Verdict
from .text import plural, printable, visible

if TYPE_CHECKING:
    from rich.progress import Progress

STYLES = {
    "pass": "green",
    "fail": "bold red",
    "expected-fail": "cyan",
    "not-claimed": "dim",
    "not-run": "yellow",
    "error": "bold magenta",
}
VERDICT_STYLES = {0: "bold green", 1: "bold red", 3: "bold yellow"}
CASES_A_LOG_LINE = 50


class Terminal:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._bar: Progress | None = None
        self._total = self._done = 0

    def start(self, total: int) -> None:
        self._total, self._done = total, 0
        if not self._console.is_interactive:
            self._say(f"Checking {plural(total, 'case')}")
            return
        from rich import progress  # a CI log never pays for it

        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._bar.add_task("", total=total)
        self._bar.start()

    def case_done(self, launcher: str, case: Case) -> None:
        self._done += 1
        count, name = f"[{self._done}/{self._total}]", visible(f"{launcher}  {case.id}")
        if self._bar:
            self._bar.update(self._bar.task_ids[0], advance=1, description=name)
        if case.outcome in ("fail", "error"):
            self._say(f"{count} ", (case.outcome, STYLES[case.outcome]), f"  {name}")
        elif not self._bar and self._done % CASES_A_LOG_LINE == 0:
            self._say(count)

    def stop(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None

    def summary(self, report: Report, verdict: Verdict, notes: Sequence[str]) -> None:
        report, verdict = printable(report), printable(verdict)
        with self._console:  # one write
            for finding in findings(report, verdict):
                style = STYLES.get(finding.kind.lower().replace(" ", "-"), STYLES["fail"])
                self._say("\n", (finding.kind, style), "  ", (finding.title, "bold"))
                self._say("\n".join(f"  {line}" for line in finding.body()))
            self._table(report)
            self._say()
            for note in (*footnotes(report), *notes, cost(report)):
                self._say(visible(note))
            self._say((verdict.text, VERDICT_STYLES[verdict.status]))

    def _table(self, report: Report) -> None:
        """Padded here because rich's tables cut IDs short to fit a narrow window."""
        rows = [
            [
                (row.requirement.id, ""),
                (row.requirement.level, "dim"),
                *((cell(each), STYLES[each.outcome] if each else "") for each in row.results),
            ]
            for row in matrix(report)
            if row.claimed
        ]
        if not rows:
            return
        heads = ("requirement", "level", *(run.launcher for run in report.runs))
        rows.insert(0, [(head, "bold") for head in heads])
        widths = [max(cell_len(text) for text, _ in column) for column in zip(*rows, strict=True)]
        self._say()
        for *cells, last in rows:
            padded = zip(cells, widths, strict=False)
            self._say(*((set_cell_size(text, n + 2), style) for (text, style), n in padded), last)

    def _say(self, *parts: str | tuple[str, str]) -> None:
        """Print text as it is: never as markup, and never wrapped, so that it can be pasted."""
        line, encoding = Text(), self._console.encoding
        for part in parts:
            text, style = (part, "") if isinstance(part, str) else part
            text = text.replace("##[", r"#\x23[")  # a command to GitHub's runner, even in mid-line
            line.append(text.encode(encoding, "backslashreplace").decode(encoding), style)
        self._console.print(line, soft_wrap=True)
