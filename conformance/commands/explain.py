"""`fleetcheck explain`: the contract, as a list, in detail, or as a document."""

import argparse
import json
import sys

from ..errors import nearest
from ..report import contract
from ..report.model import json_schema, requirement_of, selects
from ..requirements import FAMILIES, REQUIREMENTS, Requirement


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "fleetcheck explain", description="List the requirements, or explain some of them."
    )
    what = parser.add_mutually_exclusive_group()
    what.add_argument("id", nargs="?", metavar="ID", help="a family, a requirement or a case")
    what.add_argument("--markdown", action="store_true", help="print the contract as a document")
    what.add_argument("--schema", action="store_true", help="print the schema of report.json")
    options = parser.parse_args(argv)

    if options.markdown:
        sys.stdout.write(contract.render())
    elif options.schema:
        print(json.dumps(json_schema(), indent=2))
    elif options.id is None:
        width = max(map(len, REQUIREMENTS))
        for each in REQUIREMENTS.values():
            print(f"{each.id:{width}}  {each.level:6}  {each.sentence}")
    else:
        name = requirement_of(options.id)
        if not (chosen := [each for each in REQUIREMENTS.values() if selects(name, each.id)]):
            guess = nearest(name.lower(), [*FAMILIES, *REQUIREMENTS])
            parser.error(f"no requirement or family is called {name!a}; the nearest is {guess}")
        print("\n\n".join(map(_in_detail, chosen)))
    return 0


def _in_detail(requirement: Requirement) -> str:
    return (
        f"{requirement.id}  {requirement.level}\n"
        f"  {requirement.sentence}\n"
        f"  why    {requirement.why}\n"
        f"  fix    {requirement.fix}\n"
        f"  needs  {contract.needs(requirement)}"
    )
