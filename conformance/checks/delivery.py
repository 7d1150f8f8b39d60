"""Whether a charter arrived, or why it was refused."""

import re

from ..errors import holds
from ..rig.adapter import Adapter, placeholders
from ..rig.record import Run, difference, expect

PLACING_KEYS = ("worktree_root", "worktree_group")
# A usage message lists every option in this form, whichever is missing.
SYNOPSIS = re.compile(r"\[--?[\w-]+[ =][^][\n]*\]")


def expect_delivered(run: Run) -> None:
    told, charter = run.expect_started(), run.texts["charter"]
    pieces = [text for text in told.read if charter.find(text)]
    expect(pieces, f"the charter among what {run.harness} reads", f"{run.harness} ran without it")
    best = max(pieces, key=len)
    start = max(0, best.find(charter.markers[0]))
    expected = f"the whole charter, {len(charter.data):,} bytes"
    expect(
        any(charter.data in text for text in pieces),
        expected,
        difference(charter.data, best[start:]),
    )


def require_delivered(run: Run) -> None:
    holds(lambda: expect_delivered(run), "charter.delivered")


def names_key(adapter: Adapter, run: Run, key: str) -> bool:
    """The launcher's own name for the key is as good as the contract's."""
    flags = [word.partition("=")[0] for word in getattr(adapter.options, key) or ()]
    names = [
        key.replace("_", r"[\W_]{0,3}"),
        *(re.escape(flag) + r"\b" for flag in flags if not placeholders([flag])),
    ]
    said = SYNOPSIS.sub("", (run.stderr + run.stdout).decode(errors="replace"))
    return bool(re.search("|".join(names), said, re.IGNORECASE))
