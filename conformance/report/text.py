"""Making what a launcher printed safe to show. Every format starts from `printable`."""

from typing import TypeVar

import msgspec

T = TypeVar("T", bound=msgspec.Struct)


def visible(text: str) -> str:
    """Spell out, as Python would, each character that is neither printable nor a newline."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def printable(value: T) -> T:
    """A copy in which every string is `visible`."""
    return msgspec.convert(_printable(value), type(value))


def _printable(value: object) -> object:
    if isinstance(value, msgspec.Struct):
        return {key: _printable(field) for key, field in msgspec.structs.asdict(value).items()}
    if isinstance(value, list):
        return [_printable(item) for item in value]
    return visible(value) if isinstance(value, str) else value


def clip(text: str, limit: int) -> str:
    """Keep both ends: a transcript's cause is at its start, and a traceback's at its end."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]} [{len(text) - 2 * half:,} characters left out] {text[-half:]}"


def plural(count: int, noun: str, nouns: str = "") -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"
