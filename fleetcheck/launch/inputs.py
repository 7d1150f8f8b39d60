"""Reading the prompt and the charter. Either may be a pipe, so signals and timeouts still count."""

import os

from ..rules.faults import Fault, Refused
from ..rules.request import Request
from .events import Events

LIMIT = 64 << 20


class Interrupted(Exception):
    """A signal came before the harness was started."""


def read_prompt(request: Request, events: Events, deadline: float | None) -> bytes:
    prompt = request.prompt
    if prompt is None:
        prompt = _read("prompt", request.prompt_file, events, deadline)
    return _checked("prompt", prompt)


def read_charter(path: str, events: Events, deadline: float | None) -> bytes:
    charter = _checked("charter", _read("charter", path, events, deadline))
    try:
        charter.decode()
    except UnicodeDecodeError as error:
        raise Refused(f"the charter {path} is not UTF-8 (byte {error.start})") from None
    return charter


def _checked(what: str, data: bytes) -> bytes:
    if not data:
        raise Refused(f"the {what} is empty")
    if len(data) > LIMIT:
        raise Refused(f"the {what} is larger than {LIMIT >> 20} MiB")
    return data


def _read(what: str, path: str | None, events: Events, deadline: float | None) -> bytes:
    try:
        stdin = path in (None, "-", "/dev/stdin")
        fd = os.dup(0) if stdin else os.open(str(path), os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        try:
            if os.isatty(fd):
                raise Refused(f"a terminal would damage the {what}: use a file or a pipe")
            return _drain(what, fd, events, deadline)
        finally:
            events.forget(fd)
            os.close(fd)
    except OSError as error:
        raise Refused(f"cannot read the {what} from {path or 'stdin'}: {error.strerror}") from None


def _drain(what: str, fd: int, events: Events, deadline: float | None) -> bytes:
    data = bytearray()
    ended = False

    def take() -> None:
        nonlocal ended
        chunk = os.read(fd, 1 << 20)
        data.extend(chunk)
        ended = not chunk or len(data) > LIMIT

    events.watch(fd, take)
    while not ended:
        if not events.wait(deadline):
            raise Fault("timeout", f"the {what} had not ended when the time ran out")
        if events.signal:
            raise Interrupted
    return bytes(data)
