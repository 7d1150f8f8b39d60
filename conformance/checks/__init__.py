"""The checks, one module a family. Each reads like its requirement, and starts with its control."""

import pytest


def requirement(id: str, label: str = "", needs: tuple[str, ...] = ()) -> pytest.MarkDecorator:
    """`label` tells this check's cases from its siblings'; `needs` adds to the requirement's own."""
    return pytest.mark.requirement(id, label, needs)
