"""Known failures, by launcher and case, each with a reason."""

import os
import shutil
import tempfile
import tomllib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ..errors import UsageError, nearest
from ..requirements import REQUIREMENTS
from .model import Case, Report, Run, gather, requirement_of

Baseline = dict[str, dict[str, str]]  # launcher -> case -> reason
KnownCases = Mapping[str, Collection[str]]  # launcher -> every case it has, selected or not

VERSION = 1
NEW_REASON = "not fixed yet"
NEW_FILE = f"""\
# Known failures, by launcher and case. Replace each reason with your own.
# An entry whose case passes fails the gate until it is removed; --update-baseline does that.
version = {VERSION}
"""
EXAMPLE = '"prompt.off-argv[opencode]" = "the reason"'


def load(path: Path, may_be_new: bool = False) -> Baseline:
    return _parse(path, _read_or_start(path) if may_be_new else _read(path))


def apply(baseline: Baseline, report: Report, known_cases: KnownCases) -> tuple[Report, list[str]]:
    """The report with its known failures excused, and a sentence for each stale entry."""
    runs = [_excused(run, baseline.get(run.launcher, {})) for run in report.runs]
    stale = [f"{who}: {id} {why}" for who, id, why in _stale(baseline, report, known_cases)]
    return replace(report, runs=runs), stale


def update(path: Path, report: Report, known_cases: KnownCases) -> None:
    """Add what failed and drop what is stale. Whatever this run did not judge stays as it is."""
    import tomlkit  # keeps comments and layout, but is slow to import

    text = _read_or_start(path)
    baseline, document = _parse(path, text), tomlkit.parse(text)
    launchers: Any = document.get("launcher", tomlkit.table(is_super_table=True))
    stale = list(_stale(baseline, report, known_cases))
    for tables in (baseline, launchers):
        for launcher, id, _ in stale:
            del tables[launcher][id]
        for run in report.runs:
            for case in run.cases():
                if case.outcome in ("fail", "expected-fail"):
                    tables.setdefault(run.launcher, {}).setdefault(case.id, NEW_REASON)
    if launchers and "launcher" not in document:
        document["launcher"] = launchers
    after = tomlkit.dumps(document)
    if not _reads_as(after, baseline):
        raise UsageError(f"{path}: cannot edit this layout; give each launcher a [launcher.NAME]")
    if after != text or text is NEW_FILE:
        _write_atomically(path, after)


def _reads_as(text: str, baseline: Baseline) -> bool:
    """tomlkit can put a new table in the middle of dotted keys, which changes their meaning."""
    try:
        return bool(tomllib.loads(text).get("launcher", {}) == baseline)
    except tomllib.TOMLDecodeError:
        return False


def _excused(run: Run, reasons: Mapping[str, str]) -> Run:
    def excuse(case: Case) -> Case:
        if case.outcome == "fail" and case.id in reasons:
            return replace(case, outcome="expected-fail", reason=reasons[case.id])
        return case

    return replace(run, results=gather(map(excuse, run.cases())))


def _stale(
    baseline: Baseline, report: Report, known_cases: KnownCases
) -> Iterator[tuple[str, str, str]]:
    outcomes = {
        (run.launcher, case.id): case.outcome for run in report.runs for case in run.cases()
    }
    for launcher, reasons in baseline.items():
        # A launcher may be checked by another job, which alone knows its cases.
        known = known_cases.get(launcher)
        for id in reasons:
            # A requirement that is not claimed has one case, under its own ID.
            whole = outcomes.get((launcher, requirement_of(id)))
            if outcomes.get((launcher, id)) == "pass":
                yield launcher, id, "passes now"
            elif outcomes.get((launcher, id), whole) == "not-claimed":
                yield launcher, id, "is not claimed"
            elif requirement_of(id) not in REQUIREMENTS or (known is not None and id not in known):
                yield (
                    launcher,
                    id,
                    f"is no case; the nearest is {nearest(id, known or REQUIREMENTS)}",
                )


def _read_or_start(path: Path) -> str:
    text = _read(path) if os.path.exists(path) else ""
    return text if text.strip() else NEW_FILE


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise UsageError(f"{path}: no such baseline; --update-baseline creates it") from None
    except OSError as error:
        raise UsageError(f"{path}: cannot read the baseline: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path}: not UTF-8; save the baseline as UTF-8") from None


def _parse(path: Path, text: str) -> Baseline:
    def bad(key: str, fix: str) -> UsageError:
        return UsageError(f"{path}: {key}: {fix}")

    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise bad("not TOML", f"{error}; list each case once, as {EXAMPLE}") from None
    for key in document:
        if key not in ("version", "launcher"):
            raise bad(
                ascii(key), "unknown key; a baseline has `version` and [launcher.NAME] tables"
            )
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise bad("version", f"start the file with `version = {VERSION}`")
    if version > VERSION:
        raise bad("version", f"this fleetcheck reads {VERSION}, not {version}; upgrade it")
    launchers = document.get("launcher", {})
    if not isinstance(launchers, dict) or not all(isinstance(t, dict) for t in launchers.values()):
        raise bad("launcher", "put each launcher's entries under [launcher.NAME]")
    for launcher, reasons in launchers.items():
        for id, reason in reasons.items():
            key = f"launcher.{launcher!a}.{id!a}"
            if isinstance(reason, dict):
                raise bad(key, f"put quotes around a case, or a name with a dot: {EXAMPLE}")
            if not isinstance(reason, str) or not reason.strip():
                raise bad(key, f"give the reason as text: {EXAMPLE}")
    return launchers


def _write_atomically(path: Path, text: str) -> None:
    target = Path(os.path.realpath(path))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".baseline-") as folder:
            draft = Path(folder, "draft")
            draft.write_text(text, encoding="utf-8")
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise UsageError(f"{path}: cannot write the baseline: {error.strerror}") from None
