"""Reports made up for the tests."""

import io

from rich.console import Console

from conformance.report.model import Case, Report, Run, gather
from conformance.report.terminal import Terminal
from conformance.report.verdict import judge

RERUN = "fleetcheck check 'my folder/my-launcher.toml' --only 'prompt.off-argv[opencode]' --seed 7"


def run_of(launcher, *cases):
    return Run(launcher, len(cases), 1.5, gather(cases))


def report_of(*cases):
    return Report(seed=7, runs=[run_of("mine", *cases)])


def failure(id="prompt.off-argv[opencode]", seen="pid 42 held it"):
    return Case(id, "fail", "traced", "no marker", seen, rerun=RERUN)


def verdict_of(report, strict=False, allow_not_run=(), stale=()):
    return judge(report, strict=strict, allow_not_run=allow_not_run, stale=stale)


def comparison():
    """Two launchers, with every outcome between them."""
    mine = run_of(
        "mine",
        Case("prompt.off-argv[claude]", "pass", "traced"),
        failure(),
        Case("prompt.off-env[claude]", "pass", "sampled"),
        Case("charter.group-read", "not-run", reason="needs root; add --sudo"),
        Case("exit.verbatim", "pass", seconds=0.25),
        failure("exit.own-band"),
        Case("exit.signal[SIGKILL]", "expected-fail", seen="247", reason="a shell is in between"),
        Case("stream.exact", "error", reason="Traceback:\nOSError: no space"),
        failure("life.bounded"),
        Case("tool.agreement", "not-claimed", reason="no [tools]"),
    )
    theirs = run_of(
        "theirs",
        Case("prompt.off-argv[opencode]", "pass", "traced"),
        Case("exit.verbatim", "pass"),
        Case("tool.agreement", "not-claimed", reason="no [tools]"),
    )
    return Report(seed=7, runs=[mine, theirs])


def summary_of(report, notes=(), **options):
    console = Console(file=io.StringIO(), width=40, force_terminal=False)
    Terminal(console).summary(report, verdict_of(report, **options), notes)
    return console.file.getvalue()
