"""Asking a broker or a toolkit: one JSON value a line in, one word a line out."""

import json
from collections.abc import Sequence

from ..errors import Violation
from . import limits
from .launcher import Launcher
from .process import Process
from .record import excerpt
from .warden import HERE


def converse(
    launch: Launcher, words: Sequence[str], values: Sequence[object], **given: str
) -> Process:
    """Give a program one JSON value a line, and let it end."""
    lines = "".join(json.dumps(value) + "\n" for value in values).encode()
    with launch.program(words, lines, HERE, False, **given) as process:
        patience = (limits.START + len(values) / 20) * launch.subject.time_scale
        process.until(lambda: process.returncode is not None and process.streams_ended, patience)
        return process


def verdicts(process: Process, who: str, values: Sequence[object], yes: str, no: str) -> list[bool]:
    """A crash, a silence or any other word is no verdict."""
    answers = process.stdout.decode(errors="replace").split()
    good = next((i for i, word in enumerate(answers) if word not in (yes, no)), len(answers))
    if good != len(values) or len(answers) != len(values) or process.returncode is None:
        at = f" at {excerpt(json.dumps(values[good]))}" if good < len(values) else ""
        raise Violation(
            f"the {who} to answer `{yes}` or `{no}` to each of {len(values)} lines, and to end",
            f"{good} answers; it stopped{at}, with status {process.returncode}, then printed "
            f"{excerpt(' '.join(answers[good:]))}, with stderr {excerpt(process.stderr)}",
        )
    return [word == yes for word in answers]
