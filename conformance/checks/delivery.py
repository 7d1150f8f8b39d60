"""Whether a charter arrived."""

from ..errors import holds
from ..rig.record import Run, difference, expect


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
