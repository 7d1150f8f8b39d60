"""The harness's streams reach the caller as they are."""

from dataclasses import replace
from typing import Any, Literal

import pytest

from ..errors import NotClaimed, holds
from ..rig import limits
from ..rig.launcher import HELLO, Launcher, plain, shared
from ..rig.markers import marked
from ..rig.record import Run, Script, excerpt, expect, expect_none, expect_same
from . import requirement
from .scenarios import (
    COMPLAINT,
    LONG,
    TALKATIVE,
    as_member,
    failing,
    watched,
    with_options,
    wrapped,
)
from .stops import stopped

MIB = 1 << 20
TERMINALS = {"neither": (), "stdout": (1,), "stderr": (2,), "both": (1, 2)}


@shared
def on_terminals(launch: Launcher, style: str, terminals: str) -> Run:
    """One line of the prompt is longer than a terminal would carry, and ends in CRLF."""
    prompt = marked(5000, filler=b"-").data + b"\r\nend"
    script = Script(stdout=HELLO, stderr=COMPLAINT)
    return launch.attempt(script, harness=style, prompt=prompt, terminals=TERMINALS[terminals])


def expect_exact(run: Run) -> None:
    run.require_ended()
    expect(run.done, "the harness to write all its output", run.ending)
    expect_same("the harness's stdout", run.printed, run.stdout)


def expect_stderr(run: Run) -> None:
    expect(COMPLAINT.strip() in run.stderr, "the harness's stderr on stderr", run.ending)


def expect_both_streams(run: Run) -> None:
    expect_exact(run)
    expect_stderr(run)


def new_terminals(run: Run) -> bool:
    return not set(run.told.terminals) <= set(run.own_terminals)


@requirement("stream.exact")
def test_exact(launch: Launcher, harness: str) -> None:
    """A line of text; then UTF-8 a byte at a time, every byte value, and no last newline."""
    for run in watched(launch, harness):
        if run.testimony:
            expect_exact(run)
    run = failing(launch, harness)
    if run.testimony is None:
        run = launch(replace(TALKATIVE, bytewise=12), harness=harness)
    expect_both_streams(run)
    if launch.adapter.declares("options") and (run := with_options(launch, harness)).testimony:
        expect_both_streams(run)


@requirement("stream.exact", "large")
def test_large_output(launch: Launcher, style: str) -> None:
    """The harness exits the moment that it has written, so the end is still in the pipe."""
    said = marked(LONG)
    run = launch(Script(stdout=marked(3 * MIB).data, stderr=said.data + b"\n"), harness=style)
    expect_exact(run)
    whole = all(marker in run.stderr for marker in said.markers)
    expect(whole, "the start, middle and end of the harness's stderr", run.ending)


@requirement("stream.exact", "stopped")
def test_exact_when_stopped(launch: Launcher, style: str) -> None:
    for run in stopped(launch, style):
        expect_same("the harness's stdout", run.printed, run.stdout)


@requirement("stream.exact", "redirected")
def test_exact_beside_a_terminal(launch: Launcher, style: str) -> None:
    """`launcher > file` from a shell, and `launcher 2> file`."""
    expect_exact(on_terminals(launch, style, "stderr"))
    run = on_terminals(launch, style, "stdout")
    if run.done and not new_terminals(run):  # those are stream.tty's to report
        expect_stderr(run)


@requirement("stream.exact", "files")
def test_exact_into_files(launch: Launcher) -> None:
    """A launcher that opens /dev/stdout anew, as `tee` would, writes over what is there."""
    expect_both_streams(launch(replace(TALKATIVE, early_stdout=HELLO), into_files=True))


@requirement("stream.exact", "member", needs=("user",))
def test_exact_as_member(launch: Launcher, harness: str) -> None:
    expect_both_streams(as_member(launch, harness))


def expect_no_deadlock(launch: Launcher, harness: str, **ask: Any) -> None:
    size = LONG if plain(launch, harness).told.channel == "argv" else MIB
    run = launch.attempt(Script(flood=MIB), harness=harness, prompt=marked(size), **ask)
    if not run.arrived:
        run.require_started()
    progress = f"{len(run.stdout):,} bytes of stdout and {len(run.stderr):,} of stderr arrived"
    finished = run.done and run.returncode is not None
    expect(
        finished,
        "the launch to finish",
        f"it did not ({run.gave_up or 'the harness was cut off'}); {progress}",
    )


@requirement("stream.no-deadlock")
def test_no_deadlock(launch: Launcher, style: str) -> None:
    expect_no_deadlock(launch, style)


@requirement("stream.no-deadlock", "wrapped", needs=("wrapper",))
def test_no_deadlock_when_wrapped(launch: Launcher) -> None:
    expect_no_deadlock(launch, launch.any_harness(), **wrapped(launch))


def expect_no_new_terminal(run: Run) -> None:
    expect(not new_terminals(run), "no new pseudo-terminal", "the harness was given one")


@requirement("stream.tty")
def test_no_terminal_for_any_harness(launch: Launcher, harness: str) -> None:
    for run in watched(launch, harness):
        if run.testimony:
            expect_no_new_terminal(run)


@requirement("stream.tty", "member", needs=("user",))
def test_no_terminal_for_a_member(launch: Launcher, harness: str) -> None:
    expect_no_new_terminal(as_member(launch, harness))


def expect_prompt(run: Run) -> None:
    expect_same("the prompt", run.texts["prompt"].data, run.told.prompt)


@requirement("stream.tty")
@pytest.mark.parametrize("terminals", TERMINALS)
def test_tty(launch: Launcher, style: str, terminals: str) -> None:
    piped = on_terminals(launch, style, "neither")
    piped.require_started()
    run = on_terminals(launch, style, terminals)
    run.expect_started()
    if terminals != "both":
        expect_no_new_terminal(run)
    if terminals == "neither" or run.told.prompt != run.texts["prompt"].data:
        holds(lambda: expect_prompt(piped), "prompt.intact")
        expect_prompt(run)
    run.expect_exited()


@requirement("stream.tty", "stdin", needs=("prompt_file",))
def test_a_terminal_on_stdin_alone(launch: Launcher, style: str) -> None:
    """As from a shell, with the prompt in a file and the output redirected."""
    run = launch.attempt(harness=style, stdin="terminal")
    if not run.arrived:
        raise NotClaimed("the launcher starts no headless run from a terminal")
    expect_no_new_terminal(run)


@requirement("stream.stdin")
@pytest.mark.parametrize("stdin", ["closed", "null", "open"])
def test_stdin(launch: Launcher, style: str, stdin: Literal["closed", "null", "open"]) -> None:
    run = launch.attempt(harness=style, stdin=stdin)
    expect(
        run.expect_started() and run.received("prompt"),
        "the file's prompt",
        excerpt(run.told.prompt),
    )
    run.expect_status(plain(launch, style).status)


@requirement("stream.live")
def test_live(launch: Launcher, style: str) -> None:
    with launch.start(Script(early_stdout=HELLO), harness=style) as live:
        live.require_ready()
        arrived = live.until(lambda: HELLO.strip() in live.process.stdout, limits.LIVE)
        live.finish()
    expect(arrived, "a line of output while the harness waits", "none had come")


@requirement("stream.quiet")
def test_quiet(launch: Launcher, harness: str) -> None:
    runs = watched(launch, harness)
    runs[0].require_ended()
    quiet = [runs[0], *(run for run in runs if run.done and run.returncode == 0)]
    noise = [run.stderr for run in quiet if run.stderr and COMPLAINT.strip() not in run.stderr]
    expect_none([excerpt(said) for said in noise], "nothing on stderr")
