"""How every figure is taken: contenders take turns, and each gets the median of its rounds."""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

from .. import ROOT
from ..engines import require
from .tunnel_load import HOST

FLEETCHECK = [str(Path(sys.executable).with_name("fleetcheck"))]
PYTHON = [sys.executable, "-c", "pass"]
SRT = ROOT / "build/peers/node_modules/@anthropic-ai/sandbox-runtime"


def in_turns(contenders, rounds=3):
    results = [{name: run() for name, run in contenders.items()} for _ in range(rounds)]
    return {name: median(each[name] for each in results) for name in contenders}


def listed(figures, unit):
    return ", ".join(f"{name} {figure:,.0f}" for name, figure in figures.items()) + f" {unit}"


def ratio(what, times, over, under, target=""):
    """A row: what was measured, the figure, its target if it has one, and the raw figures."""
    raw = listed({name: times[name] for name in (over, under)}, "ms")
    return what, times[over] / times[under], target, raw


def milliseconds(action):
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def command(*argv, env=(), **options):
    """A contender that times a command, which must succeed."""
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    options = {"stdout": subprocess.DEVNULL, "env": os.environ | dict(env)} | options
    return partial(milliseconds, partial(subprocess.run, argv, check=True, **options))


def sealed(section):
    """A section's rows, from a network with only loopback, a fresh HOME and a bare environment."""
    require("unshare", "ip", "node")
    with tempfile.TemporaryDirectory() as home:
        Path(home, "hosts").write_text(f"127.0.0.1 localhost {HOST}\n")
        seal = ["unshare", "--map-root-user", "--net", "--mount", "--pid", "--kill-child"]
        setup = 'ip link set lo up && mount --bind "$HOME/hosts" /etc/hosts && exec "$@"'
        program = f"from {section.__module__} import {section.__name__} as section; import json"
        inside = [sys.executable, "-c", f"{program}; print(json.dumps(list(section())))"]
        rows = subprocess.check_output(
            [*seal, "--mount-proc", "sh", "-c", setup, "sh", *inside],
            cwd=ROOT,
            env={"PATH": f"{os.environ['PATH']}:/usr/sbin", "HOME": home, "TMPDIR": home},
        )
    return json.loads(rows)
