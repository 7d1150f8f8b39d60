"""The keeper as `fleetcheck.api` starts it: the request comes down the lifeline, then signals."""

import marshal
import os
import sys
from contextlib import suppress

from ..rules.request import Options, Request
from .keeper import keep


def main() -> None:
    lifeline, reply, size = map(int, sys.argv[2:])
    message = bytearray()
    while len(message) < size:
        chunk = os.read(lifeline, min(size - len(message), 1 << 20))
        if not chunk:
            return
        message += chunk
    options, *rest = marshal.loads(message)
    result = keep(Request(Options(*options), *rest), lifeline)
    with suppress(OSError), open(reply, "wb") as answer:
        answer.write(marshal.dumps(tuple(result)))
    os._exit(result.status)
