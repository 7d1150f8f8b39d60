"""`fleetcheck check`: run the checks under pytest, cut off from the project that it is run in."""

import argparse
import contextlib
import io
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

import pytest
from rich.console import Console

from .. import adapters, cases
from ..errors import UsageError
from ..ledger import Ledger
from ..report import baseline, files
from ..report.terminal import Terminal
from ..report.text import visible
from ..report.verdict import judge
from ..requirements import FAMILIES
from ..rig.adapter_file import Named

SUITE = Path(__file__).resolve().parent.parent
PACKAGE = __name__.partition(".")[0]


def parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="fleetcheck check",
        description="Judge launchers against the contract. By default, the reference launcher.",
        epilog="A selector (SEL) is a family (exit), an ID (exit.signal) or a case "
        "('prompt.off-argv[opencode]'). Exit status: 0 passed; 1 failed; 2 bad adapter or usage; "
        "3 something claimed could not run.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("adapters", nargs="*", metavar="ADAPTER.toml")
    add(
        "--runtime",
        action="append",
        default=[],
        choices=adapters.RUNTIMES,
        help="check the reference launcher on this",
    )
    add("--only", action="append", default=[], metavar="SEL", help="run only these")
    add("--skip", action="append", default=[], metavar="SEL", help="leave these out")
    add("--strict", action="store_true", help="a failed SHOULD fails the gate too")
    add("--baseline", type=Path, metavar="FILE", help="known failures to excuse")
    add("--update-baseline", action="store_true", help="make the baseline match this run")
    add(
        "--allow-not-run",
        action="append",
        default=[],
        metavar="SEL",
        help="these may be unable to run",
    )
    add("--report", type=Path, metavar="DIR", help="write JSON, JUnit, Markdown and HTML there")
    add(
        "-j",
        type=int,
        metavar="N",
        dest="jobs",
        help="checks at a time (default: 3 a core; 2 with containers)",
    )
    add("--seed", type=int, default=0, metavar="N", help="for generated prompts, names and calls")
    add("--time-scale", type=float, default=1, metavar="X", help="multiply every time limit")
    add("--sudo", action="store_true", help="use `sudo -n` for the few steps that need root")
    args = parser.parse_intermixed_args(argv)
    if args.jobs is not None and not 1 <= args.jobs <= 256:
        parser.error("-j takes a number from 1 to 256")
    if not 0 < args.time_scale <= 1000:
        parser.error("--time-scale takes a number above 0, up to 1000")
    if args.update_baseline and not args.baseline:
        parser.error("--update-baseline needs --baseline FILE")
    return args


def main(argv: list[str]) -> int:
    args = parse(argv)
    for signum in (signal.SIGTERM, signal.SIGINT):  # both clean up
        signal.signal(signum, signal.default_int_handler)
    try:
        return check(args)
    except UsageError as error:
        print(f"fleetcheck: {visible(str(error))}", file=sys.stderr)
        return 2


def check(args: argparse.Namespace) -> int:
    selectors = {"--only": args.only, "--skip": args.skip, "--allow-not-run": args.allow_not_run}
    for flag, given in selectors.items():
        cases.check_selectors(flag, given)
    notes = []
    unnamed = not args.adapters and not args.runtime
    if unnamed:
        obstacles = {runtime: adapters.obstacle(runtime) for runtime in adapters.RUNTIMES}
        args.runtime = [runtime for runtime, why in obstacles.items() if why is None]
        notes = [f"Left out {runtime}: {why}" for runtime, why in obstacles.items() if why]
    named = adapters.read_named(args.adapters, args.runtime, Path())
    if args.baseline:  # a bad one is refused before any launch
        baseline.load(args.baseline, may_be_new=args.update_baseline)
    if args.report:
        files.make_directory(args.report)

    terminal, ledger = Terminal(Console(file=sys.stdout)), Ledger(named, args.strict)
    ledger.on_start, ledger.on_case = terminal.start, terminal.case_done
    try:
        status = run_pytest(args, ledger)
    finally:
        terminal.stop()
    if status == pytest.ExitCode.USAGE_ERROR:
        return 2
    if ledger.troubles or not (ledger.catalogues or status == pytest.ExitCode.INTERRUPTED):
        print("fleetcheck: the suite itself broke:", *ledger.troubles, sep="\n", file=sys.stderr)
        return 3
    if status == pytest.ExitCode.INTERRUPTED:
        print("fleetcheck: interrupted; there is no verdict", file=sys.stderr)
        return 130
    if unnamed:  # an engine can answer, and still be unable to build the suite's images
        notes += [
            f"Left out {s.adapter.engine}: {s.obstacle}" for s in ledger.subjects if s.obstacle
        ]
        ledger.subjects = [subject for subject in ledger.subjects if not subject.obstacle]
    known = {name: catalogue.known for name, catalogue in ledger.catalogues.items()}
    for flag in ("--only", "--skip"):
        cases.check_selectors(flag, selectors[flag], [id for own in known.values() for id in own])

    report, stale = ledger.report(), list[str]()
    if args.update_baseline:
        baseline.update(args.baseline, report, known)
    if args.baseline:
        report, stale = baseline.apply(baseline.load(args.baseline), report, known)
    # The reference launcher is checked on what this machine can exercise.
    gaps = [] if args.adapters else ledger.gaps()
    verdict = judge(
        report, strict=args.strict, allow_not_run=args.allow_not_run + gaps, stale=stale
    )
    try:
        if args.report:
            files.write_reports(args.report, report, verdict)
        files.add_step_summary(report, verdict)
    finally:
        terminal.summary(report, verdict, notes)
    return verdict.status


def _modules(args: argparse.Namespace) -> list[Path]:
    """Only the families that are named, unless a baseline has to know every case."""
    named = {selector.partition(".")[0] for selector in args.only + args.skip}
    families = named if args.only and not args.baseline else FAMILIES
    return [
        path for name in sorted(families) for path in sorted(SUITE.glob(f"checks/test_{name}*.py"))
    ]


def _jobs(args: argparse.Namespace, named: Sequence[Named]) -> int:
    """Checks often wait, so there are more workers than cores; fewer beside an engine.

    A case or two needs none.
    """
    only: Sequence[str] = args.only
    if 0 < len(only) <= 2 and all("[" in selector for selector in only):
        return 1
    per_core = 2 if any(each.adapter.engine for each in named) else 3
    return int(args.jobs or min(16, per_core * (os.cpu_count() or 1)))


def run_pytest(args: argparse.Namespace, ledger: Ledger) -> int:
    """pytest would otherwise take options, plugins and conftest.py from the user's project."""
    for name in [name for name in os.environ if name.startswith(("PYTEST_", "HYPOTHESIS_"))]:
        del os.environ[name]
    os.environ["PYTHONSAFEPATH"] = "1"  # for the workers
    del sys.argv[1:]  # xdist would send it to them, and cannot if a path is not UTF-8
    jobs = _jobs(args, ledger.named)
    argv = [
        *(f"--config-file={SUITE}/isolated.ini", f"--rootdir={SUITE}", "--noconftest"),
        *("--disable-plugin-autoload", f"-p{PACKAGE}.plugin", "--assert=plain", "--capture=no"),
        *(f"-pno:{name}" for name in UNUSED_PLUGINS),
        *(["-pxdist.plugin", f"--numprocesses={jobs}", "--maxschedchunk=2"] if jobs > 1 else []),
        *(f"--only={selector}" for selector in args.only),
        *(f"--skip={selector}" for selector in args.skip),
        *(f"--seed={args.seed}", f"--time-scale={args.time_scale}", "--tb=no"),
        *(["--sudo"] if args.sudo else []),
        *map(str, _modules(args)),
    ]
    with contextlib.redirect_stdout(io.StringIO()):  # pytest's own account of the run
        return pytest.main(argv, plugins=[ledger])


UNUSED_PLUGINS = (
    *("cacheprovider", "doctest", "faulthandler", "junitxml", "legacypath", "logging", "pastebin"),
    *("stepwise", "tmpdir", "unittest", "unraisableexception", "threadexception", "warnings"),
)
