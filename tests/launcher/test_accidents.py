"""Something under a launch breaks: each gives a clear fault, and leaves nothing running."""

import shutil
import subprocess

import psutil
import pytest

from fleetcheck.launch.supervisor import CLIENT_PATIENCE

from .. import engines
from .caller import finish, keeper_of, outlive, tree

FOREVER = "echo up; exec sleep 600"


def harness_of(caller):
    return [each for each in caller.processes() if each.info["name"] in ("sh", "sleep")]


def test_the_proxy_dies(isolated):
    knock = "busybox nc 127.0.0.1 3128 -e sh -c 'echo junk; echo; cat >/dev/null'"
    with isolated.started(f"{knock}; {FOREVER}", "--allow-host=a.test") as process:
        keeper = keeper_of(process)
        (proxy,) = [child for child in keeper.children() if child.cmdline() == keeper.cmdline()]
        proxy.kill()
        run = finish(process)
    assert (run.status, run.fault) == (126, "proxy-lost")


def test_the_engines_client_dies(engine):
    with engine.started(FOREVER) as process:
        assert len(engine.containers()) == 1
        (client,) = keeper_of(process).children()
        client.kill()
        run = finish(process)
    assert (run.status, run.fault, engine.containers()) == (126, "engine-lost", [])


def test_podmans_monitor_dies(local, select_runtime):
    local.use(*select_runtime("podman"))
    with local.started(FOREVER) as process:
        parents = harness_of(local)[0].parents()
        next(parent for parent in parents if parent.name() == "conmon").kill()
        run = finish(process)
    assert (run.status, run.fault, local.containers()) == (126, "engine-lost", [])


def test_the_docker_daemon_dies(local, need):
    need("dockerd", root=True)
    state = local.file("state/file", "old").parent
    with (
        engines.private_docker() as (env, daemon),
        engines.image(["docker"], env, engines.busybox_tar()) as image,
    ):
        local.use("docker", image, env)
        script = f"printf new >~/state/other; {FOREVER}"
        with local.started(script, f"--sync-back=state:{state}") as process:
            harness = harness_of(local)
            daemon.kill()
            run = finish(process)
        outlive(harness)
        after = local.sh("true")
    assert (run.status, run.fault, tree(state)) == (
        126,
        "engine-lost",
        {"file": "old", "other": "new"},
    )
    assert (after.status, after.fault) == (126, "engine-start-failed")


def interpose(caller, script):
    """Runs before each command of the real engine."""
    real = shutil.which(caller.runtime)
    caller.file(f"first/{caller.runtime}", f'#!/bin/sh\n{script}\nexec {real} "$@"').chmod(0o755)
    caller.env["PATH"] = f"{caller.folder}/first:{caller.env['PATH']}"


def test_a_slow_engine_is_not_killed_half_way(local, select_runtime):
    local.use(*select_runtime("podman"))
    interpose(local, f'[ "$1" != run ] || {{ sleep {CLIENT_PATIENCE + 1}; touch ../patient; }}')
    run = local.sh("touch started", "--timeout=0.2", "--grace=0.1")
    assert (run.status, local.containers()) == (124, [])
    assert (local.folder / "patient").exists()
    assert not (local.workdir / "started").exists()


def test_a_removal_that_docker_has_begun_is_waited_for(local, select_runtime):
    local.use(*select_runtime("docker"))
    busy = "echo removal of container x is already in progress >&2; exit 1"
    interpose(
        local, f'[ "$1" = rm ] || exit 1; echo >>asked; [ $(wc -l <asked) = 3 ] || {{ {busy}; }}'
    )
    assert local.sh("true").fault == "engine-start-failed"
    assert (local.workdir / "asked").read_text() == "\n" * 3


def test_a_container_that_comes_up_after_its_client_has_gone(engine):
    interpose(engine, 'case $1 in run) exit 1;; rm) echo up | tee "$TMPDIR"/*/files/status;; esac')
    assert engine.sh("true").fault == "engine-start-failed"


def test_both_of_the_launchers_processes_are_killed(each):
    with each.started(FOREVER) as process:
        running = each.processes()
        for victim in (keeper_of(process), psutil.Process(process.pid)):
            victim.suspend()
        for victim in (keeper_of(process), process):
            victim.kill()
    outlive(running)
    assert each.sh("true").status == 0


def test_a_harness_that_ignores_the_signal_is_killed(each):
    with each.started(f"trap '' TERM; {FOREVER}", "--grace=0.1") as process:
        process.terminate()
        assert finish(process).status == 143


@pytest.fixture
def small_disk(local, need):
    """Unmounted with the caller's folder."""
    need(root=True)
    path = local.folder / "disk"
    path.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", path], check=True)
    return path


def test_the_disk_fills_during_staging(local, small_disk):
    local.install("grok", "echo started")
    local.env["TMPDIR"] = str(small_disk)
    assert local.run("grok").output == "started\n"
    run = local.run("grok", prompt=b"x" * 500_000)
    assert (run.status, run.fault, run.stdout) == (74, "staging-failed", "")
    assert "No space left" in run.detail


def test_the_disk_fills_during_sync_back(local, small_disk):
    state = local.file("disk/state/file", "old").parent
    script = "printf new >~/state/file; head -c 500000 /dev/zero >~/state/big; exit $STATUS"
    for status, expected in ((0, 74), (3, 3)):
        run = local.sh(script, f"--sync-back=state:{state}", f"--env=STATUS={status}")
        assert (run.status, run.fault, tree(state)) == (expected, "sync-failed", {"file": "old"})


def test_the_disk_fills_before_the_result(local, small_disk):
    run = local.sh(f"cat /dev/zero >{small_disk}/big || true", f"--result={small_disk}/result")
    assert (run.status, run.fault) == (74, "result-not-written")
