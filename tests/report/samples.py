"""Reports made up for the tests."""

import io

from rich.console import Console

from conformance.report.files import write_reports
from conformance.report.model import Case, Report, Run, gather
from conformance.report.terminal import Terminal
from conformance.report.verdict import judge

RERUN = "fleetcheck check 'my folder/my-launcher.toml' --only 'prompt.off-argv[opencode]' --seed 7"
MARKUP = "[bold]x[/nope] :smile: </pre><script>document.title=1</script><img src=x> ]]> &lt; **b**"
HOSTILE = f"\x1b[2J\x00\r\x9b\udcff\u202e\uffff {MARKUP}\n```\n# heading\n::error::x ##[error]y"
SPELT_OUT = rf"\x1b[2J\x00\r\x9b\udcff\u202e\uffff {MARKUP}"
HOSTILE_NAME = "<b>a|b</b> *[c](d)*"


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


def written(folder, report, **options):
    write_reports(folder, report, verdict_of(report, **options))
    return folder


def hostile_report():
    """Every field that can quote a launcher holds what each format would take for its own."""
    cases = [
        Case("exit.verbatim", "fail", expected=HOSTILE, seen=HOSTILE, rerun=RERUN),
        Case("exit.signal", "not-run", reason=HOSTILE),
        Case("stream.exact", "error", reason=HOSTILE),
        Case("life.bounded", "expected-fail", seen=HOSTILE, reason=HOSTILE),
        Case("tool.agreement", "not-claimed"),
    ]
    return Report(seed=7, runs=[run_of(HOSTILE_NAME, *cases), run_of("other")])
