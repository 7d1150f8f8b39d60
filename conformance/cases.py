"""From pytest's items to the contract's cases: their names, and which of them a run is about."""

import re
import zlib
from collections.abc import Sequence
from typing import Any

import pytest
from msgspec import Struct

from .errors import UsageError, nearest
from .report.model import requirement_of, selects
from .requirements import FAMILIES, REQUIREMENTS
from .rig.adapter import STDIN_HARNESSES, Adapter
from .rig.subject import Subject

LONG_WAITS = re.compile(r"^host\.|^life\.|stopped|timeout|SIG")


class Catalogue(Struct):
    """Of one launcher."""

    known: list[str] = []
    selected: list[str] = []
    unclaimed: dict[str, str] = {}  # the selected requirements that do not apply, and why


def variants(adapter: Adapter) -> dict[str, list[str]]:
    """The values of the fixtures that multiply a check."""
    routes = {"launch": adapter.declares("allow_host"), "proxy": adapter.hosts.proxy}
    return {
        "harness": adapter.harnesses,
        "style": adapter.styles,
        "stdin_harness": [name for name in adapter.harnesses if name in STDIN_HARNESSES],
        "route": [route for route, offered in routes.items() if offered],
    }


def parametrize(metafunc: pytest.Metafunc, subjects: Sequence[Subject]) -> None:
    name = next((n for n in variants(subjects[0].adapter) if n in metafunc.fixturenames), None)
    rows = []
    for index, subject in enumerate(subjects):
        prefix = [f"{index}"] if len(subjects) > 1 else []
        for value in variants(subject.adapter)[name] if name else [None]:
            id: Any = "-".join([*prefix, *filter(None, [value])]) or pytest.HIDDEN_PARAM
            rows.append(pytest.param(subject, *([value] if name else []), id=id))
    metafunc.parametrize(["subject", *filter(None, [name])], rows)


def subject_of(item: pytest.Item) -> Subject | None:
    subject = getattr(item, "callspec", None) and item.callspec.params.get("subject")  # type: ignore[attr-defined]
    return subject if isinstance(subject, Subject) else None


def case_id(item: pytest.Item, several: bool) -> str | None:
    mark = item.get_closest_marker("requirement")
    if mark is None:
        return None
    id, label, _ = mark.args
    parameters = item.name.partition("[")[2][:-1]
    parts = filter(None, [parameters.partition("-")[2] if several else parameters, label])
    name = "-".join(parts)
    return f"{id}[{name}]" if name else str(id)


def select(
    items: list[pytest.Item], subjects: Sequence[Subject], only: Sequence[str], skip: Sequence[str]
) -> tuple[list[pytest.Item], dict[str, Catalogue]]:
    def wanted(id: str) -> bool:
        chosen = not only or any(selects(selector, id) for selector in only)
        return chosen and not any(selects(selector, id) for selector in skip)

    catalogues = {subject.adapter.name: Catalogue() for subject in subjects}
    kept, collected = [], set()
    for item in items:
        id, subject = case_id(item, len(subjects) > 1), subject_of(item)
        mark = item.get_closest_marker("requirement")
        if mark is None or id is None:
            kept.append(item)
            continue
        collected.add(mark.args[0])
        if subject is None or subject.adapter.why_unclaimed(REQUIREMENTS[mark.args[0]]):
            continue
        if all(map(subject.adapter.declares, mark.args[2])):
            catalogues[subject.adapter.name].known.append(id)
            if wanted(id):
                catalogues[subject.adapter.name].selected.append(id)
                kept.append(item)
    for subject in subjects:
        for id in filter(collected.__contains__, REQUIREMENTS):
            reason = subject.adapter.why_unclaimed(REQUIREMENTS[id])
            if reason and wanted(id):
                catalogues[subject.adapter.name].unclaimed[id] = reason
    known = {id for catalogue in catalogues.values() for id in catalogue.known}
    if any("[" in selector and selector not in known for selector in (*only, *skip)):
        return [], catalogues  # `check_selectors` has a refusal for it
    return sorted(kept, key=_turn), catalogues


def _turn(item: pytest.Item) -> float:
    """Scattered, so that some checks work while others wait, and few want one shared launch at
    once. The cases with long waits come early enough for no worker to be left alone with one."""
    mark = item.get_closest_marker("requirement")
    if mark is None:
        return 0
    slow = LONG_WAITS.search(f"{mark.args[0]}[{mark.args[1]}]")
    return zlib.crc32(item.name.encode()) * (0.65 if slow else 1)


def check_selectors(
    flag: str, selectors: Sequence[str], known: Sequence[str] | None = None
) -> None:
    """Cases are `known` only once the checks have been collected."""
    for selector in selectors:
        id = requirement_of(selector)
        if selector not in FAMILIES and id not in REQUIREMENTS:
            hint = nearest(id, (*FAMILIES, *REQUIREMENTS))
            raise UsageError(
                f"{flag} {selector!r}: no such family or requirement; did you mean {hint}?"
            )
        if known is not None and selector != id and selector not in known:
            own = [case for case in known if requirement_of(case) == id]
            hint = f"did you mean {nearest(selector, own)}?" if own else f"{id} is not claimed"
            raise UsageError(f"{flag} {selector!r}: no such case; {hint}")
