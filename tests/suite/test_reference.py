"""The reference launcher meets the whole contract on every runtime, and nothing is left."""

import glob
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from conformance.requirements import REQUIREMENTS

from .. import ROOT, engines
from .gate import check, check_as

NEEDS_CONTAINER = {"fault.image-missing", "fault.engine-failed", "secret.off-inspect"}
NEEDS_ISOLATION = {"workspace.git-worktree", "workspace.git-sealed", "host.no-bypass"}
UNCLAIMED = {"local": NEEDS_CONTAINER | NEEDS_ISOLATION, "bwrap": NEEDS_CONTAINER}


def assert_whole(verdict, unclaimed):
    assert verdict.status == 0, verdict.output
    assert verdict.having("pass") == set(REQUIREMENTS) - unclaimed, verdict.output


@pytest.mark.parametrize("name", ["local", "bwrap", "docker", "podman"])
def test_strict(tmp_path, need, select_runtime, name):
    need(root=True)
    env = select_runtime(name)[2]
    with engines.public_folder() as temp:
        verdict = check(tmp_path, f"--runtime={name}", "--strict", env=env | {"TMPDIR": str(temp)})
        assert_whole(verdict, UNCLAIMED.get(name, set()))
        assert glob.glob(f"{temp}/fleetcheck-*") == []
    assert [
        p for p in psutil.process_iter(["cmdline"]) if str(temp) in str(p.info["cmdline"])
    ] == []
    if name in engines.ENGINES:
        listing = engines.ask(
            env, name, "ps", "--all", "--no-trunc", "--format={{.Mounts}} {{.Names}}"
        )
        assert str(temp).encode() not in listing.stdout
    assert {c["evidence"] for id, c in verdict.cases.items() if "off-argv" in id} == {"traced"}


def test_rootless_podman(unprivileged):
    verdict = check_as(unprivileged(sudo=True), "--runtime=podman", "--strict", "--sudo")
    of_members = {id for id, requirement in REQUIREMENTS.items() if "user" in requirement.needs}
    assert_whole(verdict, of_members)


@pytest.mark.parametrize("name", ["local", "docker"])
def test_a_hosted_runner_leaves_nothing_not_run(unprivileged, request, name):
    """A user with passwordless sudo and the docker group."""
    docker = request.getfixturevalue("docker_env") if name == "docker" else None
    user = unprivileged(sudo=True, docker=docker)
    assert_whole(
        check_as(user, f"--runtime={name}", "--strict", "--sudo"), UNCLAIMED.get(name, set())
    )


def test_without_root_it_says_what_it_left_out(unprivileged):
    verdict = check_as(unprivileged(), "--only=workspace.identity", "--only=host.pinned")
    assert verdict.status == 0, verdict.output
    assert "partial" in verdict.output
    assert "add --sudo" in verdict.output
    assert "Left out docker" in verdict.output
    assert verdict.having("not-run") >= {"workspace.identity"}
    assert verdict.having("pass") == {"host.pinned"}


def test_a_runtime_that_is_named_must_run(tmp_path):
    env = {"DOCKER_HOST": f"unix://{tmp_path}/nothing"}
    verdict = check(tmp_path, "--runtime=docker", "--only=exit.signal", env=env)
    assert verdict.status == 3
    assert verdict.having("not-run") == {"exit.signal"}


def plain_pytest(*args):
    argv = [sys.executable, "-m", "pytest", "-pno:cacheprovider", *args]
    return subprocess.run(argv, cwd=ROOT, capture_output=True, text=True)


def test_every_requirement_has_a_check():
    source = "".join(path.read_text() for path in ROOT.glob("conformance/checks/test_*.py"))
    assert set(re.findall(r'@requirement\("([^"]+)"', source)) == set(REQUIREMENTS)


def test_plain_pytest_gives_the_same_verdicts():
    adapter = "--adapter=docs/examples/timeout/adapter.toml"
    done = plain_pytest("conformance", adapter, "-n", "2", "--only=fault.not-executable")
    assert done.returncode == 1
    assert "2 failed, 4 passed" in done.stdout
    assert "fault.not-executable[claude-no-run-bit]  MUST" in done.stdout


@pytest.mark.parametrize("name", ["docker", "podman"])
def test_two_runs_at_once_on_a_base_image_without_python(tmp_path, select_runtime, name):
    """Neither disturbs the other or somebody else's container, and no image is built twice."""
    _, image, env = select_runtime(name)
    reference = (ROOT / f"conformance/adapters/{name}.toml").read_text()
    adapter = tmp_path / "adapter.toml"
    adapter.write_text(f'base_image = "{image}"\nharnesses = ["codex"]\n{reference}')
    ids = {"charter.separate", "fault.not-executable", "life.killed", "secret.off-inspect"}

    def run(folder):
        (tmp_path / folder).mkdir()
        return check(tmp_path / folder, adapter, "-j2", *(f"--only={id}" for id in ids), env=env)

    def displaced():
        listing = ["images", "--quiet", "--filter=dangling=true", "--filter=label=fleetcheck.suite"]
        return set(engines.ask(env, name, *listing, check=True).stdout.split())

    before = displaced()
    started = engines.ask(env, name, "run", "--detach", "--network=none", image, "sleep", "1000")
    bystander = started.stdout.decode().strip()
    try:
        with ThreadPoolExecutor() as pool:
            for verdict in pool.map(run, "ab"):
                assert verdict.having("pass") == ids, verdict.output
        assert displaced() <= before
        state = engines.ask(env, name, "inspect", "--format={{.State.Running}}", bystander)
        assert state.stdout.strip() == b"true"
    finally:
        engines.ask(env, name, "kill", bystander)
        engines.ask(env, name, "rm", bystander)
