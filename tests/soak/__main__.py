"""`python -m tests.soak [SECTION]...`: long, bounded trials. Exits 1 unless everything held.

A section is a module whose `run()` yields what was tried, whether it held, and a detail.
"""

import sys
from importlib import import_module

from ..engines import Unavailable

SECTIONS = ("signals", "accidents", "proxy", "limits", "mutants", "verdicts")


def main(names):
    if unknown := set(names) - set(SECTIONS):
        sys.exit(f"no section {', '.join(unknown)}; there are {', '.join(SECTIONS)}")
    status = 0
    for name in names or SECTIONS:
        try:
            for what, held, detail in import_module(f"{__package__}.{name}").run():
                print(f"{'held' if held else 'FAILED':8} {name}: {what} ({detail})", flush=True)
                status |= not held
        except Unavailable as missing:
            print(f"NOT RUN  {name}: {missing}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
