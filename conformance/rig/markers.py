"""Markers: random strings planted in a prompt, charter or secret, and sought elsewhere."""

import base64
import random
import string
from dataclasses import dataclass
from functools import cached_property

FILLER = "Keep \"quotes\", 'ticks', $(this), `that`, \\n, %s and é 日本 as they are.\n".encode()
_LETTERS = (string.ascii_letters + string.digits).encode()


def new_marker() -> bytes:
    """Never from the seed: two runs on one machine must not find each other's."""
    return bytes(random.SystemRandom().choices(_LETTERS, k=16))


def _spellings(marker: bytes) -> list[bytes]:
    found = [marker, marker.hex().encode(), marker.hex().upper().encode()]
    for offset in range(3):  # base64 depends on where in the text the marker lies
        whole_groups = marker[offset:][: (16 - offset) // 3 * 3]
        found += [base64.b64encode(whole_groups), base64.urlsafe_b64encode(whole_groups)]
    return found


@dataclass(frozen=True)
class Text:
    data: bytes
    markers: tuple[bytes, ...] = ()

    @cached_property
    def _needles(self) -> list[bytes]:
        """The plain start first: a large copy is then known by its first bytes."""
        return list(dict.fromkeys(each for marker in self.markers for each in _spellings(marker)))

    def find(self, haystack: bytes) -> bytes | None:
        """A marker with a little of what is around it, if there is one."""
        unwrapped = haystack.replace(b"\n", b"")  # encoders break their lines
        for needle in self._needles:
            if (at := unwrapped.find(needle)) >= 0:
                return unwrapped[max(0, at - 24) : at + len(needle) + 8]
        return None


def marked(size: int = 0, filler: bytes = FILLER) -> Text:
    """UTF-8 text of this size, or the shortest, with a marker at its start, middle and end."""
    start, middle, end = markers = (new_marker(), new_marker(), new_marker())
    room = max(2, size - 48)

    def pad(length: int) -> bytes:
        return (filler * (length // len(filler))).ljust(length, b".")

    return Text(start + pad(room // 2) + middle + pad(room - room // 2) + end, markers)
