"""State that is copied out of a launch."""

import os
from pathlib import Path
from signal import SIGTERM

from ..errors import NotRun, holds
from ..rig.launcher import Launcher, shared
from ..rig.markers import marked
from ..rig.record import Action, Run, Script, excerpt, expect, expect_none
from ..rig.state import State
from ..rig.world import make_directory, make_file
from . import requirement
from .scenarios import until_timeout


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


@requirement("life.sync-confined")
def test_sync_confined(launch: Launcher) -> None:
    """One harness plants links; the next writes where they were; a third makes the source one."""
    holds(lambda: synced_after_exit(launch), "life.quiesced-sync[exit]")
    state, private = State(launch), marked()
    outside = make_directory(state.beside / "outside")
    key = make_file(outside / "key", private.data)
    source = state.source
    file, directory = f"{source}/file", f"{source}/dir"
    plant: list[Action] = [("link", file, str(key)), ("link", directory, str(outside))]
    plant.append(("write", f"{source}/tool", b"#!/bin/sh\n", 0o6755))
    overwrite: list[Action] = [("unlink", file), ("write", file, b"planted")]
    overwrite += [("unlink", directory), ("write", f"{directory}/new", b"planted")]
    swap: list[Action] = [("rename", source, f"{source}.away"), ("link", source, str(outside))]
    for actions in (plant, overwrite, swap):
        with launch.start(sync_back=state.option) as live:
            live.require_ready()
            (_, is_link), (_, content) = live.ask(("is_link", file), ("read", file))
            live.ask(*actions)
            live.finish().require_ended()
        wrong = ["a link's target was copied in"] if content == private.data and not is_link else []
        if os.listdir(outside) != ["key"] or key.read_bytes() != private.data:
            wrong.append("a file outside the target was written through a link")
        if state.target.is_symlink():
            wrong.append("the target itself became the harness's link")
        copies = (Path(d, name) for d, _, names in os.walk(state.target) for name in names)
        for path in (path for path in copies if path.is_file() and not path.is_symlink()):
            if private.find(path.read_bytes()):
                wrong.append(f"{excerpt(path.name)} holds what a link pointed to")
            if path.stat().st_mode & 0o6000:
                wrong.append(f"{excerpt(path.name)} has mode {path.stat().st_mode & 0o7777:04o}")
        expect_none(wrong, "no link followed, and no setuid bit kept")
