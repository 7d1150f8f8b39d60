"""The harness's streams reach the caller as they are."""

from dataclasses import replace
from typing import Literal

import pytest

from ..errors import NotClaimed, holds
from ..rig import limits
from ..rig.launcher import HELLO, Launcher, shared
from ..rig.markers import marked
from ..rig.record import Run, Script, excerpt, expect, expect_none, expect_same
from . import requirement
from .scenarios import (
    COMPLAINT,
    LONG,
    TALKATIVE,
    as_member,
    chartered,
    chartered_works,
    failing,
    plain,
    stopped,
    watched,
    with_options,
)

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
    expect(run.harness_stdout is not None, "the harness to write all its output", run.ending)
    expect_same("the harness's stdout", run.harness_stdout or b"", run.stdout)


def expect_both_streams(run: Run) -> None:
    expect_exact(run)
    expect(COMPLAINT.strip() in run.stderr, "the harness's stderr on stderr", run.ending)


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
def test_nothing_added_when_stopped(launch: Launcher, style: str) -> None:
    for run in stopped(launch, style):
        expect_same("the harness's stdout", run.harness_stdout or b"", run.stdout)


@requirement("stream.exact", "redirected")
def test_exact_beside_a_terminal(launch: Launcher, style: str) -> None:
    """`launcher > file` from a shell: stderr is a terminal."""
    expect_exact(on_terminals(launch, style, "stderr"))


@requirement("stream.exact", "member", needs=("user",))
def test_exact_as_member(launch: Launcher, harness: str) -> None:
    expect_both_streams(as_member(launch, harness))


@requirement("stream.no-deadlock")
def test_no_deadlock(launch: Launcher, style: str) -> None:
    size = LONG if plain(launch, style).told.channel == "argv" else MIB
    run = launch.attempt(Script(flood=MIB), harness=style, prompt=marked(size))
    if not run.arrived:
        run.require_started()
    progress = f"{len(run.stdout):,} bytes of stdout and {len(run.stderr):,} of stderr arrived"
    finished = run.harness_stdout is not None and run.returncode is not None
    expect(
        finished,
        "the launch to finish",
        f"it did not ({run.gave_up or 'the harness was cut off'}); {progress}",
    )


def expect_no_new_terminal(run: Run) -> None:
    new = [terminal for terminal in run.told.terminals if terminal not in run.own_terminals]
    expect(not new, "no new pseudo-terminal", "the harness was given one")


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
    runs = [plain(launch, harness)]
    runs[0].require_ended()
    runs += [chartered(launch, harness)] if chartered_works(launch, harness) else []
    expect_none([excerpt(run.stderr) for run in runs if run.stderr], "nothing on stderr")
