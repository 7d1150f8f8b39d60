"""The checks, one module a family. Each reads like its requirement, and starts with its control."""

import pytest


def requirement(id: str, label: str = "", needs: tuple[str, ...] = ()) -> pytest.MarkDecorator:
    """`label` sets this check's cases apart; `needs` adds to the requirement's own."""
    return pytest.mark.requirement(id, label, needs)
