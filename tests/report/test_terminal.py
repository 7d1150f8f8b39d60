import io

from rich.console import Console

from conformance.report.model import Case
from conformance.report.terminal import Terminal
from conformance.requirements import REQUIREMENTS

from . import samples
from .samples import RERUN, comparison, failure, report_of, summary_of, verdict_of


def test_a_failure_says_everything_and_its_rerun_is_one_line():
    requirement = REQUIREMENTS["prompt.off-argv"]
    assert summary_of(report_of(failure())).splitlines()[1:8] == [
        "FAIL  prompt.off-argv[opencode]  MUST",
        f"  {requirement.sentence}",
        "  expected  no marker",
        "  seen      pid 42 held it",
        f"  why       {requirement.why}",
        f"  fix       {requirement.fix}",
        f"  rerun     {RERUN}",
    ]


def test_many_failures_and_a_flood_stay_short():
    cases = [failure(f"exit.verbatim[{n}]", "start" + "x" * 99_999 + "end") for n in range(100)]
    text = summary_of(report_of(*cases))
    assert len(text) < 3500
    assert "startx" in text and "xend" in text
    assert "exit.verbatim[8] and 91 more" in text


def test_a_shared_reason_is_said_once():
    cases = [Case(id, "not-run", reason="needs root") for id in ("charter.refusal", "host.pinned")]
    text = summary_of(report_of(*cases, Case("exit.signal", "not-run", reason="another")))
    assert text.count("needs root") == text.count("another") == 1
    assert "charter.refusal, host.pinned" in text


def test_what_is_not_claimed_is_named_once():
    cases = [Case(id, "not-claimed") for id in ("exit.timeout", "tool.agreement")]
    text = summary_of(report_of(Case("exit.signal", "pass"), *cases))
    assert "Not claimed: exit.timeout.\n" in text
    assert text.endswith("not claimed: tool\n") and text.count("tool") == 1


def test_launchers_stand_side_by_side_before_the_notes_and_the_verdict():
    lines = summary_of(comparison(), ["a note"]).splitlines()
    assert "requirement         level   mine            theirs" in lines
    assert "prompt.off-argv     MUST    fail 1/2        pass" in lines
    assert "prompt.off-env      MUST    pass (sampled)  -" in lines
    assert lines[-4].startswith("Sampled evidence")
    assert (lines[-3], lines[-1]) == ("a note", verdict_of(comparison()).text)


def test_output_is_text_to_the_terminal_and_to_a_ci_runner():
    text = summary_of(samples.hostile_report(), ["\x1b[31m"], stale=["\x07"])
    assert samples.SPELT_OUT in text
    assert text.replace("\n", "").isprintable()
    assert "##[" not in text
    assert not any(line.lstrip().startswith("::") for line in text.splitlines())


def test_a_stream_that_is_not_utf8_gets_escapes():
    stream = io.TextIOWrapper(io.BytesIO(), "ascii")
    report = report_of(failure(seen="日"))
    Terminal(Console(file=stream)).summary(report, verdict_of(report), [])
    assert rb"\u65e5" in stream.buffer.getvalue()


def progress(**console_options):
    console = Console(file=io.StringIO(), width=100, _environ={}, **console_options)
    terminal = Terminal(console)
    terminal.start(60)
    terminal.case_done("mine", failure())
    for _ in range(59):
        terminal.case_done("mine", Case("exit.signal[red]", "pass"))
    terminal.stop()
    terminal.stop()
    return console.file.getvalue()


def test_a_log_gets_a_few_plain_lines():
    assert progress().splitlines() == [
        "Checking 60 cases",
        "[1/60] fail  mine  prompt.off-argv[opencode]",
        "[50/60]",
    ]


def test_a_terminal_gets_a_bar_and_its_cursor_back():
    text = progress(force_terminal=True)
    assert "60/60" in text and "exit.signal[red]" in text and "prompt.off-argv[opencode]" in text
    assert text.rindex("\x1b[?25h") > text.rindex("\x1b[?25l")
