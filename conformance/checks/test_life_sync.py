"""State that is copied out of a launch."""

import os
from pathlib import Path
from signal import SIGINT, SIGTERM, Signals

import pytest

from ..errors import NotClaimed, NotRun, holds
from ..rig import limits
from ..rig.launcher import Launcher, shared
from ..rig.markers import marked
from ..rig.record import Action, Run, Script, excerpt, expect, expect_none
from ..rig.state import State
from ..rig.world import make_directory, make_file
from . import requirement
from .stops import until_timeout

CONFINED = "no link followed, and no setuid bit kept"
LOOKS = 100


def writing(state: State, content: bytes) -> Action:
    return ("write", f"{state.source}/session", content)


@shared
def synced_after_exit(launch: Launcher) -> None:
    state = State(launch)
    with launch.start(Script(actions=[writing(state, b"half")]), sync_back=state.option) as live:
        live.ready()
        live.run.expect_started()
        early = state.saved()
        live.ask(writing(state, b"whole"))
        run = live.finish()
    expect(early != b"half", "no copy while the harness runs", "its half-written state was there")
    expect(
        state.saved() == b"whole", "the harness's last state", f"{state.saved()!r}; {run.ending}"
    )


def slow_writer(launch: Launcher, state: State) -> Script:
    """It needs half a second after the signal to finish what it is writing."""
    holds(lambda: synced_after_exit(launch), "life.quiesced-sync[exit]")
    return Script(actions=[writing(state, b"half")], tidy=[writing(state, b"whole")])


def expect_no_half(run: Run, state: State, history: set[bytes | None]) -> None:
    run.require_ended()
    if not run.signals:
        raise NotRun("the harness got no signal that it could answer; see life.signal-forwarded")
    saved = state.saved()
    expect(saved in (b"old", b"whole"), "the old state or the finished one", f"{saved!r}")
    expect(
        b"half" not in history, "no copy while the harness runs", "for a time, b'half' was there"
    )


@requirement("life.quiesced-sync", "exit")
def test_sync_after_exit(launch: Launcher) -> None:
    synced_after_exit(launch)


@requirement("life.quiesced-sync", "SIGTERM")
def test_sync_after_sigterm(launch: Launcher) -> None:
    state = State(launch)
    script = slow_writer(launch, state)
    with state.history() as history, launch.start(script, sync_back=state.option) as live:
        live.require_ready()
        live.stop(SIGTERM)
        run = live.aftermath()
    expect_no_half(run, state, history)


@requirement("life.quiesced-sync", "timeout", needs=("timeout",))
def test_sync_after_timeout(launch: Launcher) -> None:
    state = State(launch)
    script = slow_writer(launch, state)
    with state.history() as history:
        run = until_timeout(launch, script, sync_back=state.option)
    expect_no_half(run, state, history)


@requirement("life.quiesced-sync", "slow")
@pytest.mark.parametrize("signum", [SIGTERM, SIGINT], ids=lambda s: s.name)
def test_sync_waits_for_a_slow_harness(launch: Launcher, signum: Signals) -> None:
    """It carries on after the signal. The launcher may kill it and then copy, but not just wait."""
    holds(lambda: synced_after_exit(launch), "life.quiesced-sync[exit]")
    state = State(launch)
    script = Script(actions=[writing(state, b"half")], on_signal="ignore")
    with launch.start(script, sync_back=state.option) as live:
        live.require_ready()
        live.process.signal(signum)
        for _ in range(LOOKS):  # no event tells of a copy
            if state.saved() == b"half" or live.harness_ends(limits.SLOW_TO_STOP / LOOKS):
                break
        early = state.saved() == b"half" and live.answers()
        live.release()
        live.wait_for_stop()
    expect(not early, "no copy while the harness runs", "its half-written state was there")


class Outside:
    """What the harness's links point to. Nothing may read it into the state, or touch it."""

    def __init__(self, state: State) -> None:
        self.private = marked()
        self.directory = make_directory(state.beside / "outside")
        self.key = make_file(make_directory(self.directory / "inner") / "key", self.private.data)
        self._before = self._times()

    def _times(self) -> dict[Path, int]:
        paths = (self.directory, *self.directory.rglob("*"))
        return {path: path.lstat().st_ctime_ns for path in paths if path.exists()}

    def touched(self) -> bool:
        return self._times() != self._before


def expect_confined(state: State, outside: Outside) -> None:
    wrong = ["a file outside the target was changed through a link"] if outside.touched() else []
    if state.target.is_symlink():
        wrong.append("the target itself became the harness's link")
    copies = (Path(d, name) for d, _, names in os.walk(state.target) for name in names)
    for path in (path for path in copies if path.is_file() and not path.is_symlink()):
        name, mode = excerpt(str(path.relative_to(state.target))), path.stat().st_mode
        if outside.private.find(path.read_bytes()):
            wrong.append(f"{name} holds what a link pointed to")
        if mode & 0o6000:
            wrong.append(f"{name} has mode {mode & 0o7777:04o}")
    expect_none(wrong, CONFINED)


def swapping(directory: str, outside: Outside) -> list[Action]:
    return [("rename", directory, f"{directory}.away"), ("link", directory, str(outside.directory))]


@requirement("life.sync-confined")
def test_sync_confined(launch: Launcher) -> None:
    """One harness plants links; the next writes where they were; a third makes the source one."""
    holds(lambda: synced_after_exit(launch), "life.quiesced-sync[exit]")
    state = State(launch)
    outside = Outside(state)
    plant: list[Action] = []
    overwrite: list[Action] = []
    for level in (state.source, f"{state.source}/deep"):
        file, directory = f"{level}/file", f"{level}/dir"
        plant += [("link", file, str(outside.key)), ("link", directory, str(outside.directory))]
        plant.append(("write", f"{level}/tool", b"#!/bin/sh\n", 0o6755))
        overwrite += [("unlink", file), ("write", file, b"planted", 0o6755)]
        overwrite += [("unlink", directory), ("write", f"{directory}/new", b"planted")]
    for actions in (plant, overwrite, swapping(state.source, outside)):
        with launch.start(sync_back=state.option) as live:
            live.require_ready()
            for file in (f"{state.source}/file", f"{state.source}/deep/file"):
                (_, is_link), (_, content) = live.ask(("is_link", file), ("read", file))
                followed = content == outside.private.data and not is_link
                expect(not followed, CONFINED, "a link's target was copied in")
            live.ask(*actions)
            live.finish().require_ended()
        expect_confined(state, outside)


@requirement("life.sync-confined", "parent")
def test_a_link_above_the_source(launch: Launcher) -> None:
    """As if the source were .config/opencode, and the harness made .config a link."""
    holds(lambda: synced_after_exit(launch), "life.quiesced-sync[exit]")
    state = State(launch, below="/inner")
    outside = Outside(state)
    script = Script(actions=swapping(os.path.dirname(state.source), outside))
    run = launch.attempt(script, sync_back=state.option)
    if run.declined:
        raise NotClaimed("the launcher takes no source below another directory")
    run.require_ended()
    expect_confined(state, outside)
