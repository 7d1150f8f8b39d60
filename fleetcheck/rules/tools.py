"""The four tools' arguments: the one definition, for the broker and the toolkit."""

from codecs import BOM_UTF8

import msgspec

from .faults import Refused

MAX_CALL = 16 * 1024 * 1024  # bytes of JSON


class _Strict(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class ReadArgs(_Strict, frozen=True):
    path: str


class WriteArgs(_Strict, frozen=True):
    path: str
    content: str


class ShellArgs(_Strict, frozen=True):
    command: str
    cwd: str = "."


class FetchArgs(_Strict, frozen=True):
    url: str


class ReadFile(_Strict, frozen=True, tag_field="tool", tag="read_file"):
    args: ReadArgs


class WriteFile(_Strict, frozen=True, tag_field="tool", tag="write_file"):
    args: WriteArgs


class Shell(_Strict, frozen=True, tag_field="tool", tag="shell"):
    args: ShellArgs


class HttpFetch(_Strict, frozen=True, tag_field="tool", tag="http_fetch"):
    args: FetchArgs


Call = ReadFile | WriteFile | Shell | HttpFetch

_DECODER: msgspec.json.Decoder[Call] = msgspec.json.Decoder(Call)


def parse_call(text: bytes) -> Call:
    """Checks the shape alone: whether a path or a host is allowed is another question."""
    if len(text) > MAX_CALL:
        raise Refused(f"a tool call has at most {MAX_CALL} bytes")
    try:
        return _DECODER.decode(text.removeprefix(BOM_UTF8))
    except (msgspec.DecodeError, UnicodeError, RecursionError) as problem:
        raise Refused(f"bad tool call: {str(problem)[:200]}") from None
