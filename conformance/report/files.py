"""Writing the reports. A format is imported only when it is wanted."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from ..errors import UsageError
from .model import Report, Verdict
from .text import printable


@contextmanager
def _writing(directory: Path) -> Iterator[None]:
    try:
        directory.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise UsageError(
            f"--report: cannot write {error.filename or directory}: {error.strerror}; "
            "name a folder that you can write to"
        ) from None


def make_directory(directory: Path) -> None:
    """So that a bad one is refused before the run."""
    with _writing(directory):
        pass


def write_reports(directory: Path, report: Report, verdict: Verdict) -> None:
    from . import junit, markdown, page

    report, verdict = printable(report), printable(verdict)
    encoded = msgspec.json.encode(msgspec.structs.replace(report, verdict=verdict))
    texts = {
        "report.json": msgspec.json.format(encoded).decode() + "\n",
        "junit.xml": junit.render(report, verdict),
        "summary.md": markdown.render(report, verdict),
        "index.html": page.render(report, verdict),
    }
    with _writing(directory):
        for name, text in texts.items():
            (directory / name).write_text(text, encoding="utf-8")


def add_step_summary(report: Report, verdict: Verdict) -> None:
    if not (path := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    from . import markdown

    try:
        with open(path, "a", encoding="utf-8") as summary:
            summary.write("\n" + markdown.render(printable(report), printable(verdict)))
    except OSError as error:
        raise UsageError(
            f"GITHUB_STEP_SUMMARY: cannot write {path}: {error.strerror}; correct it or unset it"
        ) from None
