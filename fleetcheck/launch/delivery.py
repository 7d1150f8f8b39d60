"""The prompt's way to the harness's stdin.

The launcher keeps a reading end, and counts what the harness left in the pipe: a prompt that fits
there would raise no error by going unread.
"""

import fcntl
import os
import sys
import termios

from . import system
from .events import Events, Feed
from .plan import Plan
from .shim import named_pipe


class Delivery:
    def __init__(self, plan: Plan, events: Events, prompt: bytes) -> None:
        if plan.shimmed:
            self.reader, writer = named_pipe(f"{plan.files.host}/stdin", plan.site.member)
            # To open /dev/stdin blocks once a named pipe has no writer. So the writer stays until
            # the harness reads, and a prompt that fits would never show when that is.
            system.narrow_pipe(writer, below=len(prompt))
        else:
            self.reader, writer = os.pipe()
        self._feed = Feed(events, writer)
        self._feed.send(prompt, last=True, linger=plan.shimmed)

    def unread(self) -> int:
        waiting = fcntl.ioctl(self.reader, termios.FIONREAD, bytes(4))
        return self._feed.unwritten + int.from_bytes(waiting, sys.byteorder)
