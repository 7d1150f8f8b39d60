"""`python -m tests.bench [SECTION]...`: one table of ratios. Exits 1 unless every target holds."""

import compileall
import operator
import os
import sys
import tempfile
from contextlib import chdir

from .. import ROOT
from ..engines import Unavailable
from . import check, containers, egress, launch

SECTIONS = {
    "local": launch.local,
    "bwrap": launch.bwrap,
    "docker": containers.docker,
    "podman": containers.podman,
    "scaling": launch.scaling,
    "tool": launch.tool,
    "decide": egress.decide,
    "proxy": egress.proxy,
    "check": check.local,
    "check-docker": check.docker,
}
RELATIONS = {"<=": operator.le, ">=": operator.ge}


def main(names):
    if unknown := set(names) - set(SECTIONS):
        sys.exit(f"no section {', '.join(unknown)}; there are {', '.join(SECTIONS)}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for package in ("fleetcheck", "conformance"):
        compileall.compile_dir(ROOT / package, quiet=1)
    print("| What | Figure | Target | Held | Medians |\n|---|--:|---|---|---|")
    held = []
    for name in names or SECTIONS:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            try:
                held += [show(*row) for row in SECTIONS[name]()]
            except Unavailable as missing:
                print(f"| {name} | | | NOT RUN | {missing} |")
                held.append(False)
    return 0 if all(held) else 1


def show(what, figure, target, raw):
    held = not target or RELATIONS[target[:2]](figure, float(target[2:]))
    verdict = target and ("yes" if held else "NO")
    print(f"| {what:56} | {figure:7.2f} | {target:7} | {verdict:3} | {raw} |", flush=True)
    return held


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
