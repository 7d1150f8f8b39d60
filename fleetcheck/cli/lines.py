"""The loop of the commands that answer a line with a line."""

import os
import sys
from collections.abc import Callable

from ..rules.faults import Refused

_CHUNK = 64 * 1024


def answer_lines(answer: Callable[[bytes], str | None], longest: int) -> None:
    """Answer everything that has arrived before waiting for more.

    A caller who asks one question at a time gets each answer at once, and a file costs one write
    for thousands of lines.
    """
    pending = bytearray()
    number = 0
    while True:
        data = os.read(sys.stdin.fileno(), _CHUNK)
        if not data and not pending:
            return
        pending += data or b"\n"
        lines: list[bytes] = []
        if not data or b"\n" in data:
            *lines, rest = bytes(pending).split(b"\n")
            pending = bytearray(rest)
        if len(pending) > longest:
            lines.append(bytes(pending))
        answers = []
        try:
            for line in lines:
                number += 1
                if len(line) > longest:
                    raise Refused(f"it has more than {longest} bytes")
                if word := answer(line):
                    answers.append(f"{word}\n")
        except Refused as problem:
            raise Refused(f"input line {number}: {problem.detail}") from None
        finally:
            print("".join(answers), end="", flush=True)
