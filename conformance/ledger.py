"""In pytest's controlling process: gathers each case's outcome into a report."""

import shlex
from collections.abc import Callable, Sequence

import msgspec
import pytest
from msgspec import Struct

from .cases import Catalogue
from .report.model import Case, Report, Run, gather, requirement_of
from .report.verdict import judge
from .requirements import REQUIREMENTS
from .rig.adapter_file import Named
from .rig.subject import Subject


class Entry(Struct):
    launcher: str
    case: Case
    is_gap: bool
    launches: int
    seconds: float


class Ledger:
    CATALOGUE = "catalogue.json"

    def __init__(self, named: Sequence[Named], strict: bool) -> None:
        self.named, self._strict = named, strict
        self.subjects: list[Subject] = []
        self.catalogues: dict[str, Catalogue] = {}
        self.entries: list[Entry] = []
        self.troubles: list[str] = []  # pytest's own
        self.on_start: Callable[[int], None] = lambda total: None
        self.on_case: Callable[[str, Case], None] = lambda launcher, case: None

    def _read_catalogues(self) -> None:
        path = self.subjects[0].scratch / self.CATALOGUE
        if not self.catalogues and path.exists():
            self.catalogues = msgspec.json.decode(path.read_bytes(), type=dict[str, Catalogue])
            self.on_start(sum(len(own.selected) for own in self.catalogues.values()))

    def pytest_runtest_logstart(self) -> None:
        self._read_catalogues()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if encoded := getattr(report, "fleetcheck", None):
            entry = msgspec.json.decode(encoded, type=Entry)
            self.entries.append(entry)
            self.on_case(entry.launcher, entry.case)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.troubles.append(report.longreprtext)

    def pytest_internalerror(self, excrepr: object) -> None:
        self.troubles.append(str(excrepr))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """pytest counts a check that could not run as skipped; a gate must not."""
        self._read_catalogues()
        if session.exitstatus == 0 and self.entries:
            verdict = judge(self.report(), strict=False, allow_not_run=())
            session.exitstatus = verdict.status

    def gaps(self) -> list[str]:
        """The cases that did not run for want of something on this machine, and for no other."""
        names = {subject.adapter.name for subject in self.subjects}
        unrun = [e for e in self.entries if e.case.outcome == "not-run" and e.launcher in names]
        return sorted({e.case.id for e in unrun} - {e.case.id for e in unrun if not e.is_gap})

    def report(self) -> Report:
        return Report(seed=self.subjects[0].seed, runs=list(map(self._run, self.subjects)))

    def _run(self, subject: Subject) -> Run:
        name = subject.adapter.name
        catalogue = self.catalogues.get(name, Catalogue())
        entries = [entry for entry in self.entries if entry.launcher == name]
        latest = {entry.case.id: entry.case for entry in entries}
        lost = "it gave no result: its worker died, or the run was cut short"
        cases = [latest.get(id) or Case(id, "error", reason=lost) for id in catalogue.selected]
        for case in cases:
            if case.outcome in ("fail", "error", "not-run"):
                case.rerun = _rerun(subject, case.id, self._strict)
        cases += [Case(id, "not-claimed", reason=why) for id, why in catalogue.unclaimed.items()]
        seconds = round(sum(entry.seconds for entry in entries), 3)
        return Run(name, sum(entry.launches for entry in entries), seconds, gather(cases))


def _rerun(subject: Subject, id: str, strict: bool) -> str:
    words = [
        "fleetcheck check",
        subject.source,
        "--only",
        shlex.quote(id),
        f"--seed {subject.seed}",
    ]
    words += [f"--time-scale {subject.time_scale:g}"] if subject.time_scale != 1 else []
    words += ["--strict"] if strict and REQUIREMENTS[requirement_of(id)].level == "SHOULD" else []
    return " ".join(words + (["--sudo"] if subject.sudo else []))
