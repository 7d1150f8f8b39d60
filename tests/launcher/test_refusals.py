"""A bad request gets status 2 and one line that names the cause, and starts nothing."""

import pytest

REFUSALS = {
    "Claude": "unknown harness",
    "claude --model x": "after --",
    "claude --runtime lxc": "unknown runtime",
    "claude --runtime docker": "--image",
    "claude --image bb": "--runtime docker",
    "claude --allow-host a.test": "cannot enforce",
    "claude --runtime bwrap --allow-host http://a.test": "bad host rule",
    "claude --runtime bwrap --allow-host a.test --allow-address x": "'x'",
    "claude --runtime bwrap --workdir /": "home directory",
    "claude --runtime bwrap --workdir ../home": "home directory",
    "claude --runtime bwrap --workdir ..": "home directory",
    "claude --runtime bwrap --mount absent": "absent",
    "claude --runtime bwrap --mount /tmp": "other launches",
    "claude --runtime bwrap --mount ../tmp": "other launches",
    "claude --runtime bwrap --workdir /var/tmp": "other launches",
    "claude --sync-back x:bin --result bin/result": "--sync-back replaces",
    "claude --workdir absent": "no such directory",
    "claude --timeout soon": "--timeout",
    "claude --timeout nan": "--timeout",
    "claude --secret UNSET": "not set",
    "claude --user no-such-user": "no such user",
    "claude --user 0:no-such-group": "no such group",
    "claude --user 0 --charter bin/claude": "--worktree-root",
    "claude --charter absent": "absent",
    "claude --charter /dev/null": "empty",
    "claude --charter /dev/zero": "larger than 64 MiB",
    "claude --charter bin/claude -- --append-system-prompt x": "displace",
    "claude --prompt-file /dev/null": "empty",
    "claude --prompt-file /dev/zero": "larger than 64 MiB",
    "claude --prompt-file bin": "directory",
    "claude --sync-back ../x:y": "below HOME",
    "claude --sync-back x:.": "working",
    "claude --sync-back x:absent/y": "absent",
    "claude --sync-back x:absent/y --dry-run": "absent",
    "claude --sync-back x:bin --sync-back y:bin/sub": "overlaps another DST",
    "claude --sync-back x:bin/sub --sync-back y:bin": "overlaps another DST",
    "claude --result new/": "regular file",
    "claude --result absent/result": "No such",
    "claude --result bin": "regular file",
    "claude --config absent": "cannot read",
    "claude --config /dev/zero": "more than 1048576 characters",
}


@pytest.mark.parametrize("line", REFUSALS)
def test_refused(local, line):
    local.install("claude", "echo started")
    run = local.run(*line.split())
    assert (run.status, run.fault, run.stdout) == (2, "invalid-request", "")
    assert REFUSALS[line] in run.detail
    assert run.stderr.count("\n") == 1


@pytest.mark.parametrize(
    "args",
    [
        ["private"],
        ["- a private task"],
        ["--secret", "KEY=private"],
        ["--env", "private"],
        ["--key=private"],
    ],
)
def test_a_refusal_does_not_repeat_what_may_be_private(local, args):
    run = local.run("claude", *args)
    assert (run.status, "private" in run.stderr) == (2, False)


@pytest.mark.parametrize(
    "flag", ["--prompt-file=../state/file", "--charter=../state/file", "--sync-back=x:../state"]
)
def test_a_result_does_not_replace_what_the_launch_needs(local, flag):
    file = local.file("state/file", "precious")
    run = local.run("claude", flag, f"--result={file}")
    assert (run.status, "would overwrite" in run.detail, file.read_text()) == (2, True, "precious")


def test_exec_needs_its_command_after_the_dashes(local):
    assert "after --" in local.call("exec").detail
    assert "after --" in local.call("exec", "true").detail


def test_a_deleted_current_directory(local):
    local.program[:0] = ["sh", "-c", 'mkdir gone; cd gone; rmdir ../gone; exec "$@"', "sh"]
    assert "no such directory" in local.sh("true").detail


def test_a_charter_must_be_text(local):
    (local.folder / "charter").write_bytes("é".encode("latin-1"))
    assert "not UTF-8" in local.run("claude", "--charter=../charter").detail


@pytest.mark.parametrize("name", ["bwrap", "docker", "podman"])
def test_a_missing_runtime_never_falls_back(local, name):
    local.use(name, image=None if name == "bwrap" else "any")
    run = local.call("exec", "--", "/bin/echo", "started", env={"PATH": str(local.home)})
    assert (run.status, run.fault, run.stdout) == (126, "engine-start-failed", "")
    assert "install it" in run.detail
