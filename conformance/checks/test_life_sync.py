"""State that is copied out of a launch."""

import os
from pathlib import Path
from signal import SIGTERM
from typing import Any

from ..errors import NotRun
from ..rig.launcher import Launcher, shared
from ..rig.markers import marked
from ..rig.record import Action, Run, Script, excerpt, expect, expect_none
from ..rig.world import World, make_directory, make_file
from . import requirement
from .scenarios import holds, until_timeout

BEGIN = [("write", "~/state/session", b"half")]
END = [("write", "~/state/session", b"whole")]


def with_state(world: World) -> dict[str, Any]:
    target = make_directory(make_directory(world.root / "kept") / "state")
    make_file(target / "session", b"old")
    return {"sync_back": ("state", target)}


def session(world: World) -> bytes | None:
    path = world.root / "kept/state/session"
    return path.read_bytes() if path.is_file() else None


@shared
def synced_after_exit(launch: Launcher) -> None:
    world = launch.world()
    with launch.start(Script(actions=BEGIN), world, **with_state(world)) as live:
        live.ready()
        live.run.expect_started()
        early = session(world)
        live.ask(*END)
        run = live.finish()
    expect(early != b"half", "no copy while the harness runs", "its half-written state was there")
    expect(
        session(world) == b"whole", "the harness's last state", f"{session(world)!r}; {run.ending}"
    )


def expect_no_half(launch: Launcher, run: Run, world: World) -> None:
    """The harness needs half a second after the signal to finish what it is writing."""
    holds(lambda: synced_after_exit(launch), "life.quiesced-sync[exit]")
    run.require_ended()
    if not run.signals:
        raise NotRun("the harness got no signal that it could answer; see life.signal-forwarded")
    state = session(world)
    expect(state in (b"old", b"whole"), "the old state or the finished one", f"{state!r}")


@requirement("life.quiesced-sync", "exit")
def test_sync_after_exit(launch: Launcher) -> None:
    synced_after_exit(launch)


@requirement("life.quiesced-sync", "SIGTERM")
def test_sync_after_sigterm(launch: Launcher) -> None:
    world = launch.world()
    with launch.start(Script(actions=BEGIN, tidy=END), world, **with_state(world)) as live:
        live.require_ready()
        live.stop(SIGTERM)
        expect_no_half(launch, live.aftermath(), world)


@requirement("life.quiesced-sync", "timeout", needs=("timeout",))
def test_sync_after_timeout(launch: Launcher) -> None:
    worlds: list[World] = []

    def arrange(world: World) -> dict[str, Any]:
        worlds.append(world)
        return with_state(world)

    run = until_timeout(launch, Script(actions=BEGIN, tidy=END), launch.any_harness(), arrange)
    expect_no_half(launch, run, worlds[-1])


@requirement("life.sync-confined")
def test_sync_confined(launch: Launcher) -> None:
    """One harness plants links; the next writes where they were; a third makes the source one."""
    holds(lambda: synced_after_exit(launch), "life.quiesced-sync[exit]")
    world, private = launch.world(), marked()
    sync = with_state(world)
    target: Path = sync["sync_back"][1]
    outside = make_directory(world.root / "outside")
    key = make_file(outside / "key", private.data)
    plant: list[Action] = [
        ("link", "~/state/file", str(key)),
        ("link", "~/state/dir", str(outside)),
    ]
    plant.append(("write", "~/state/tool", b"#!/bin/sh\n", 0o6755))
    overwrite: list[Action] = [("unlink", "~/state/file"), ("write", "~/state/file", b"planted")]
    overwrite += [("unlink", "~/state/dir"), ("write", "~/state/dir/new", b"planted")]
    swap: list[Action] = [("rename", "~/state", "~/away"), ("link", "~/state", str(outside))]
    for actions in (plant, overwrite, swap):
        with launch.start(world=world, **sync) as live:
            live.require_ready()
            (_, is_link), (_, content) = live.ask(
                ("is_link", "~/state/file"), ("read", "~/state/file")
            )
            live.ask(*actions)
            live.finish().require_ended()
        wrong = ["a link's target was copied in"] if content == private.data and not is_link else []
        if os.listdir(outside) != ["key"] or key.read_bytes() != private.data:
            wrong.append("a file outside the target was written through a link")
        if target.is_symlink():
            wrong.append("the target itself became the harness's link")
        for path in (Path(d, name) for d, _, names in os.walk(target) for name in names):
            if not path.is_symlink() and private.find(path.read_bytes()):
                wrong.append(f"{excerpt(path.name)} holds what a link pointed to")
            if not path.is_symlink() and path.stat().st_mode & 0o6000:
                wrong.append(f"{excerpt(path.name)} has mode {path.stat().st_mode & 0o7777:04o}")
        expect_none(wrong, "no link followed, and no setuid bit kept")
