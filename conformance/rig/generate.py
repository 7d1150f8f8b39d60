"""Hypothesis, held to the run's seed and to a budget: here each example costs a launch."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import pytest

from ..errors import NotRun, Violation

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

T = TypeVar("T")
MOST_SHRINKS = 15


def for_all(
    strategy: "SearchStrategy[T]", check: Callable[[T], None], seed: int, examples: int
) -> None:
    """Raises the violation of the smallest example found."""
    import hypothesis
    from hypothesis.internal.conjecture import providers

    outcomes: dict[str, Violation | None] = {}
    obstacles: list[NotRun] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        parent=hypothesis.settings.get_profile("default"),  # not the one that it picks on CI
        max_examples=examples,
        deadline=None,
        database=None,
        derandomize=False,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        suppress_health_check=list(hypothesis.HealthCheck),
        report_multiple_bugs=False,
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(strategy)
    def run(example: T) -> None:
        key = ascii(example)
        if key not in outcomes and not obstacles and len(outcomes) < examples + MOST_SHRINKS:
            outcomes[key] = None
            try:
                check(example)
            except Violation as violation:
                outcomes[key] = violation
            except NotRun as obstacle:
                obstacles.append(obstacle)
        if known := outcomes.get(key):
            raise Violation(known.expected, known.seen)

    # Hypothesis also draws the literals of whatever modules are loaded. Those differ from worker to
    # worker, so a seed would not repeat, and to find them takes longer than all the rest.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(providers, "is_local_module_file", lambda path: False, raising=False)
        run()
    if obstacles:
        raise obstacles[0]


def words(letters: str) -> "SearchStrategy[str]":
    """`text` would first spend a second building its table of Unicode."""
    from hypothesis import strategies as st

    return st.lists(st.sampled_from(letters), min_size=1, max_size=8).map("".join)


def examples(strategy: "SearchStrategy[T]", seed: int, count: int) -> list[T]:
    found: list[T] = []
    for_all(strategy, found.append, seed, count)
    return found
