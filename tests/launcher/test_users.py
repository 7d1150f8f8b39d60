"""Callers who are not root, and members."""

import os
from contextlib import ExitStack
from functools import cache

import pytest

from .. import engines
from ..egress.origins import Web, serving
from ..users import FLEET, IDS
from .caller import finish, outlive, tree

AGENT = IDS["agent"]
FETCH = """printf 'GET http://%s/ HTTP/1.0\\r\\n\\r\\n' "$1" >"$HOME/request"
busybox nc 127.0.0.1 3128 -e sh -c 'cat "$HOME/request"; cat >"$HOME/reply"'; cat "$HOME/reply" """


@pytest.fixture(scope="module")
def users(unprivileged, select_runtime):
    """A user for each runtime, with the rights that it takes, and how to select it."""

    @cache
    def user_for(name, sudo=False):
        if name == "podman":
            user = unprivileged()
            client = [*user.prefix, "podman"]
            return (
                user,
                name,
                stack.enter_context(engines.image(client, user.env, engines.busybox_tar())),
            )
        _, image, env = select_runtime(name)
        return unprivileged(sudo=sudo, docker=env if image else None), name, image

    with ExitStack() as stack:
        yield user_for


@pytest.fixture(params=["local", "bwrap", "docker", "podman"])
def plain(request, local, users):
    user, *runtime = users(request.param)
    return local.become(user).use(*runtime)


@pytest.fixture(params=["local", "bwrap", "docker"])
def sudoer(request, local, users):
    """Docker needs no sudo to run a member."""
    user, *runtime = users(request.param, sudo=request.param != "docker")
    root = user.mkdir(local.folder / "trees")
    local.flags += ["--user=agent", f"--worktree-root={root}", "--worktree-group=fleet"]
    return local.become(user).use(*runtime)


def test_a_whole_launch_without_root(plain):
    plain.install(
        "claude",
        'id -u; cat "$5" -; echo "$KEY" | tee made >~/.state/key; mkdir -p ~/a/b; chmod 0 ~/a',
    )
    flags = [
        "--charter",
        plain.file("charter", "charter "),
        "--secret=KEY",
        "--sync-back=.state:state",
    ]
    run = plain.run("claude", *flags, env={"KEY": "k"})
    assert run.output == f"{IDS['tester']}\ncharter a prompt"
    assert (plain.workdir / "made").stat().st_uid == IDS["tester"]
    assert tree(plain.workdir / "state") == {"key": "k\n"}


def test_nothing_outlives_a_killed_launcher(plain):
    with plain.started("trap '' TERM; setsid sh -c 'echo up; sleep 600' & wait") as process:
        running = plain.processes()
        process.kill()
    assert "sh" in [each.info["name"] for each in running]
    outlive(running)


def fetch(caller, *flags):
    caller.install("fetch", FETCH)
    with serving(Web) as origin:
        host = f"127.0.0.1:{origin.port}"
        return caller.sh(f"fetch {host}; fetch denied.test", f"--allow-host={host}", *flags).output


@pytest.mark.parametrize("plain", ["bwrap", "docker", "podman"], indirect=True)
def test_the_proxy_works_without_root(plain):
    allowed, denied = fetch(plain, "--sync-back=.state:state").split("HTTP/1.1 ")[1:]
    assert (allowed[:3], allowed[-5:], denied[:3]) == ("200", "hello", "403")


@pytest.mark.parametrize("sudoer", ["bwrap", "docker"], indirect=True)
def test_the_proxy_works_for_a_member(sudoer):
    assert "hello" in fetch(sudoer)


@pytest.mark.parametrize(
    ("harness", "script"),
    [
        ("claude", 'cat "$5" -'),
        ("codex", 'cat ~/.codex/"$4".config.toml -'),
        ("opencode", 'cat "${OPENCODE_CONFIG%.json}.md" -'),
        ("grok", 'cat "$4"'),
    ],
)
def test_a_member_gets_prompt_and_charter(sudoer, harness, script):
    sudoer.install(harness, f"{script}; echo; id -u; mkdir -p ~/a/b; touch ~/a/b/c made")
    output = sudoer.run(harness, "--charter", sudoer.file("charter", "Be brief.")).output
    assert "Be brief." in output
    assert output.endswith(f"a prompt\n{AGENT}\n")
    assert (sudoer.workdir / "made").stat().st_uid == AGENT


def test_a_member_is_stopped_with_all_that_it_started(sudoer):
    script = "trap 'echo heard; exit 0' TERM; (trap '' TERM; echo up; exec setsid sleep 600) & wait"
    with sudoer.started(script, "--grace=1") as process:
        process.terminate()
        run = finish(process)
    assert (run.status, run.stdout) == (143, "heard\n")


def test_a_member_outside_the_group_is_not_started(sudoer):
    sudoer.install("claude", "touch made")
    run = sudoer.run("claude", "--user=stranger", "--charter", sudoer.file("charter", "text"))
    assert (run.status, "cannot read the charter" in run.detail) == (2, True)
    assert not (sudoer.workdir / "made").exists()


def test_a_member_has_its_own_groups_and_not_the_callers(local, users):
    user, *_ = users("local")
    local.program[:0] = [*user.as_root, "setpriv", "--groups=4242"]
    assert (
        local.sh("id -G; echo ~", "--user=agent").output
        == f"{AGENT} {FLEET}\n{user.folder}/agent\n"
    )


@pytest.mark.parametrize(
    ("plain", "flags", "status", "words"),
    [
        ("local", [], 126, "no password"),
        ("local", ["--sync-back=a:b"], 2, "only root"),
        ("podman", [], 2, "rootless Podman"),
    ],
    indirect=["plain"],
)
def test_a_switch_that_cannot_work_says_why(plain, flags, status, words):
    run = plain.sh("echo started", "--user=agent", *flags)
    assert (run.status, words in run.detail, run.stdout) == (status, True, "")


def test_a_caller_without_the_docker_group(local, users, select_runtime):
    local.become(users("local")[0]).use(*select_runtime("docker"))
    run = local.sh("true")
    assert (run.status, "permission denied" in run.detail) == (126, True)


def test_a_member_could_swap_a_charter_in_its_own_root(local, need):
    need(root=True)
    os.chown(local.workdir, AGENT, AGENT)
    (local.workdir / "trees").mkdir()
    flags = [f"--user={AGENT}:{AGENT}", "--worktree-root=trees", f"--worktree-group={AGENT}"]
    assert "could swap" in local.run("claude", *flags, "--charter", local.file("c", "text")).detail
