"""What an isolated harness can see and change."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fleetcheck

from .caller import tree


def git(folder, *args):
    identity = [
        "-c",
        "user.name=a",
        "-c",
        "user.email=a@a.test",
        "-c",
        "protocol.file.allow=always",
    ]
    subprocess.run(["git", *identity, *map(str, args)], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def repository(local):
    path = local.file("repository/private", "private").parent
    git(path, "init")
    git(path, "commit", "--allow-empty", "-m", "first")
    return path


@pytest.fixture
def worktree(local, repository):
    git(repository, "worktree", "add", local.folder / "tree")
    return local.folder / "tree"


def test_the_defaults(isolated):
    private = isolated.file("home/private", "")
    script = f"""grep -E 'CapEff|NoNewPrivs' /proc/self/status
    tail -n +3 /proc/net/dev | grep -c eth
    ls -A ~ /run/*.sock /etc/shadow {private} 2>/dev/null
    [ "$(id -un)" = "$USER" ] && touch /tmp/a"""
    words = isolated.sh(script).output.split()
    assert words == ["CapEff:", "0" * 16, "NoNewPrivs:", "1", "0", "/.fleetcheck/home:"]


def test_a_mount_is_read_only(isolated):
    shared = isolated.file('shared, "a":b/file', "text")
    script = 'cat "$F"; ! touch "$F" 2>/dev/null'
    assert isolated.sh(script, "--mount", shared.parent, f"--env=F={shared}").output == "text"


def test_a_failure_names_the_flag_to_add(bwrap):
    assert "add --allow-host NAME" in bwrap.sh("exit 1").stderr
    result = bwrap.folder / "result"
    run = bwrap.sh("curl -sf http://denied.test:81/", "--allow-host=a.test", "--result", result)
    assert "add --allow-host denied.test:81" in run.stderr
    assert json.loads(result.read_text())["denied_hosts"] == ["denied.test:81"]


def test_the_proxy_is_quiet_beside_other_options(isolated):
    flags = ["--allow-host=a.test", "--sync-back=a:a", "--result=result"]
    assert isolated.sh("echo $HTTPS_PROXY", *flags).output == "http://127.0.0.1:3128\n"


def test_a_worktrees_metadata_is_read_only_and_its_sibling_unseen(isolated, repository, worktree):
    before = (worktree / ".git").read_text()
    script = f"""exec 2>/dev/null; cd {repository}; cat private .git/worktrees/tree/HEAD
    cd - >/dev/null
    for file in .git {repository}/.git/config; do (echo >>$file) || echo sealed; done
    ! mv .git a"""
    run = isolated.sh(script, "--workdir", worktree)
    assert run.output == "ref: refs/heads/tree\nsealed\nsealed\n"
    assert (worktree / ".git").read_text() == before


def test_git_write_allows_a_commit(bwrap, repository, worktree):
    commit = "git -c user.name=a -c user.email=a@a.test commit -q --allow-empty -m second"
    assert bwrap.sh(commit, "--workdir", worktree).status == 128
    assert bwrap.sh(commit, "--workdir", worktree, "--git=write").status == 0
    git(repository, "rev-parse", "tree~1")


def test_a_submodule(bwrap, repository):
    git(bwrap.workdir, "init")
    git(bwrap.workdir, "submodule", "add", repository, "inner")
    assert bwrap.sh("git log --format=%s", "--workdir=inner").output == "first\n"


def test_a_submodules_git_file_cannot_be_forged(isolated, repository):
    git(isolated.workdir, "init")
    git(isolated.workdir, "submodule", "add", repository, "lib/inner")
    forge = "(echo >lib/inner/.git) || rm lib/inner/.git || mv lib/inner lib/old || mv lib old"
    script = f"exec 2>/dev/null; {forge} || echo sealed; touch lib/a lib/inner/a"
    assert isolated.sh(script).output == "sealed\n"
    assert isolated.sh(script, "--git=write").output == ""


@pytest.mark.parametrize(
    "target",
    ["../repository/.git", "../repository/.git/worktrees/tree", "../home", "forged/a/b", "\0"],
)
def test_a_forged_git_file_is_refused(bwrap, repository, worktree, target):
    bwrap.file("work/forged/a/b/gitdir", str(bwrap.workdir / ".git"))
    bwrap.file("work/forged/a/b/commondir", str(repository / ".git"))
    bwrap.file("work/.git", f"gitdir: {target}\n")
    assert "does not point back" in bwrap.sh("true").detail


def test_a_git_link_is_refused(bwrap, repository):
    (bwrap.workdir / ".git").symlink_to(repository / ".git")
    assert "symbolic link" in bwrap.sh("true").detail


def test_a_program_in_the_home_runs_and_shows_nothing_else(bwrap):
    """Installed as npm does it under nvm, with its interpreter beside it."""
    bwrap.file("home/.nvm/private", "")
    bwrap.file("home/.nvm/lib/node_modules/tool/data", "data")
    script = '#!/usr/bin/env shell\ncd "$(dirname "$(realpath "$0")")"; cat data; ls ../../..'
    bwrap.file("home/.nvm/lib/node_modules/tool/cli", script).chmod(0o755)
    programs = bwrap.home / ".nvm/bin"
    programs.mkdir()
    (programs / "tool").symlink_to("../lib/node_modules/tool/cli")
    shutil.copy("/bin/sh", programs / "shell")
    run = bwrap.call("exec", "--", "tool", env={"PATH": f"{programs}:{bwrap.env['PATH']}"})
    assert run.output == "databin\nlib\n"


def test_a_program_behind_two_links_that_start_in_the_system(bwrap, need):
    need("unshare", root=True)
    bwrap.file("home/versions/1/tool", "#!/bin/sh\necho started").chmod(0o755)
    (bwrap.home / "current").symlink_to("versions/1")
    plant = 'mount -t tmpfs none /usr/src && ln -s "$0" /usr/src/tool && exec "$@"'
    bwrap.program[:0] = ["unshare", "-m", "sh", "-c", plant, bwrap.home / "current/tool"]
    assert bwrap.call("exec", "--", "/usr/src/tool").output == "started\n"


@pytest.mark.parametrize("variable", [None, "PYTHONPATH"])
def test_a_planted_module_is_not_imported(bwrap, variable):
    plant = f'echo \'open("{bwrap.home}/run", "w")\' | tee h11.py psutil.py idna.py >json.py'
    script = f"{plant}; curl -s -o /dev/null -w '%{{http_code}}' http://denied.test/"
    env = {variable: "."} if variable else {}
    assert bwrap.sh(script, "--allow-host=a.test", env=env).output == "403"
    assert tree(bwrap.home) == {}


def test_a_planted_runtime_is_not_run(isolated):
    isolated.install(isolated.runtime, "echo planted")
    path = f"{isolated.workdir}/bin:bin:{isolated.env['PATH']}"
    assert isolated.sh("echo real", env={"PATH": path}).output == "real\n"


def test_the_launchers_own_installation_is_sealed(isolated):
    venv = isolated.workdir / "tools/venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (site,) = venv.glob("lib/*/site-packages")
    shutil.copytree(Path(fleetcheck.__file__).parent, site / "fleetcheck")
    isolated.program[0] = venv / "bin/python"
    attempts = f"touch {site}/a.pth || mv tools/venv tools/old || mv tools old || touch tools/other"
    assert isolated.sh(f"exec 2>/dev/null; {attempts}; ls tools").output == "other\nvenv\n"


def test_a_mount_may_be_named_by_a_link_in_the_working_directory(isolated):
    (isolated.workdir / "link").symlink_to(isolated.file("work/file", "text").name)
    assert isolated.sh("cat link; ! printf new 2>/dev/null >link", "--mount=link").output == "text"
