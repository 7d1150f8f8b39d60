"""`docs/contract.md`, from the table of requirements and the prose in `contract.md.j2`."""

from ..requirements import CONTRACT, FAMILIES, NEEDS, REQUIREMENTS, Requirement
from .markdown import escape, table
from .templates import render_template


def needs(requirement: Requirement) -> str:
    return ", ".join(NEEDS[need] for need in requirement.needs)


def render() -> str:
    tables = {family: _table(family) for family in FAMILIES}
    return render_template("contract.md.j2", contract=CONTRACT, tables=tables)


def _table(family: str) -> str:
    rows = (
        [
            f"`{each.id}`",
            each.level,
            needs(each),
            f"{_prose(each.sentence)}<br>*Why:* {_prose(each.why)}.<br>*Fix:* {_prose(each.fix)}.",
        ]
        for each in REQUIREMENTS.values()
        if each.family == family
    )
    return table(["ID", "Level", "Needs", "Requirement"], rows)


def _prose(text: str) -> str:
    """The table's wording is plain text, but for its `code spans`."""
    return "`".join(part if n % 2 else escape(part) for n, part in enumerate(text.split("`")))
