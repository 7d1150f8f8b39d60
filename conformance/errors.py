"""The ways in which a check or a command ends early, divided by blame."""

import difflib
from collections.abc import Callable, Iterable


class UsageError(Exception):
    """A bad adapter, baseline or command line. The message names the cause and the fix."""


class Violation(AssertionError):
    """The launcher broke the requirement."""

    def __init__(self, expected: str, seen: str) -> None:
        super().__init__(expected, seen)
        self.expected, self.seen = expected, seen

    def __str__(self) -> str:
        return f"expected {self.expected}; seen {self.seen}"


class NotRun(Exception):
    """The check could prove nothing here. The message says why, and what would let it."""


class Gap(NotRun):
    """The machine lacks something that the check needs; the launcher is not to blame."""


class NotClaimed(Exception):
    """The requirement does not apply to this launcher."""


def holds(check: Callable[[], object], owner: str) -> None:
    """A control that another requirement is about: if it fails, that one says so."""
    try:
        check()
    except Violation as violation:
        raise NotRun(f"its control failed; see {owner} ({violation.seen})") from None


def nearest(word: str, valid: Iterable[str]) -> str:
    return difflib.get_close_matches(word, list(valid), 1, 0)[0]
