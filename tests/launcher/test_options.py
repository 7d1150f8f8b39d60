"""--config, --result, --dry-run and --debug."""

import json

import pytest

from .caller import finish

CONFIG = """timeout = 30
workdir = "project"
sync-back = [".state:~/state"]
secret = ["KEY"]
[env]
GREETING = "héllo"
"""


@pytest.mark.parametrize("text", [CONFIG, "\ufeff" + CONFIG.replace("\n", "\r\n")])
def test_a_config_is_read_relative_to_itself(local, text):
    config = local.file("settings/launch.toml", text)
    (config.parent / "project").mkdir()
    script = 'pwd; echo "$GREETING $KEY" >~/.state/file'
    run = local.sh(script, "--config", config, env={"KEY": "k"})
    assert run.output == f"{config.parent}/project\n"
    assert (local.home / "state/file").read_text() == "héllo k\n"


def test_a_config_is_utf8_in_any_locale(local):
    config = local.file("c.toml", 'env = {A = "é"}')
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0"}
    assert local.sh("echo $A", "--config", config, env=ascii_only).output == "é\n"


def test_a_flag_overrides_a_value_and_adds_to_a_list(local):
    config = local.file("c.toml", 'timeout = 1\nenv = ["A=1", "B=1"]')
    flags = ["--config", config, "--timeout=99", "--env=B=2"]
    assert local.sh("echo $A$B", *flags).output == "12\n"
    assert json.loads(local.sh("true", *flags, "--dry-run").output)["timeout"] == 99


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("alow_hosts = []", "'allow_host'"),
        ('secret = "KEY"', "secret: Expected `array`"),
        ('timeout = "5"', "timeout: Expected"),
        ("env = {A = 1}", "env: Expected `str`"),
        ("runtime: bwrap", "not TOML"),
        ("dry-run = true\ndry_run = false", "twice"),
        ('workdir = "~a\\u0000"', "NUL"),
        ('result = "a\\u0000"', "NUL"),
        ('workdir = ""', "empty"),
    ],
)
def test_a_bad_config_is_refused(local, text, words):
    run = local.sh("true", "--config", local.file("c.toml", text))
    assert (run.status, words in run.detail) == (2, True), run


def test_nothing_in_the_working_directory_configures_a_launch(local):
    for name in ("fleetcheck.toml", ".fleetcheck.toml", "pyproject.toml"):
        local.file(f"work/{name}", 'env = ["A=1"]')
    assert local.sh("echo ${A-unset}").output == "unset\n"


def facts(path):
    found = json.loads(path.read_text())
    return [found[key] for key in ("status", "harness_status", "signal", "fault")]


def test_the_result_tells_the_launchers_status_from_the_harnesss(local):
    result = local.folder / "result.json"
    local.flags += ["--result", result]
    local.sh("exit 124")
    assert json.loads(result.read_text()) == {
        "schema": 1,
        "status": 124,
        "harness_status": 124,
        "signal": None,
        "fault": None,
        "detail": None,
        "denied_hosts": [],
    }
    local.sh("exec sleep 600", "--timeout=0.2")
    assert facts(result) == [124, 143, None, "timeout"]
    local.sh("true", "--secret=UNSET")
    assert facts(result) == [2, None, None, "invalid-request"]
    with local.started("trap 'exit 0' TERM; echo up; read -r line") as process:
        assert not result.exists()
        process.terminate()
        process.wait()
    assert facts(result) == [143, 0, 15, None]


def test_the_result_is_written_though_the_launcher_is_killed(local):
    result = local.folder / "result.json"
    with local.started("echo up; exec sleep 600", "--result", result) as process:
        process.kill()
        finish(process)
    assert facts(result) == [137, 143, 9, None]


def test_the_harness_cannot_redirect_the_result(local):
    victim = local.file("outside/result.json", "mine")
    (local.workdir / "out").mkdir()
    local.flags.append("--result=out/result.json")
    assert local.sh(f"ln -s {victim} out/result.json").status == 0
    assert facts(local.workdir / "out/result.json")[0] == 0
    assert local.sh("mkdir out/result.json").fault == "result-not-written"
    (local.workdir / "out/result.json").rmdir()
    moved = local.sh(f"mv out old; ln -s {victim.parent} out")
    assert (moved.status, moved.fault) == (74, "result-not-written")
    assert "leads out" in local.sh("true").detail
    assert victim.read_text() == "mine"


def test_an_unwritten_result_keeps_the_earlier_fault(local):
    local.install("claude", "mkdir result")
    run = local.run("claude", "--result=result")
    assert (run.fault, "prompt-not-delivered" in run.detail) == ("result-not-written", True)


def test_a_dry_run_leaves_the_last_result_alone(local):
    result = local.file("result.json", "the last one")
    flags = ["--dry-run", "--result", result]
    assert local.sh("true", *flags).status == 0
    assert local.call("tool", *flags, input=b'{"tool":"shell","args":{"command":""}}').status == 0
    assert result.read_text() == "the last one"


def test_a_full_disk_behind_stdout_is_one_line(local):
    local.program[:0] = ["sh", "-c", 'exec "$@" >/dev/full', "sh"]
    run = local.call("decide", input=b'"a.test"\n')
    assert (run.status, "No space" in run.stderr, run.stderr.count("\n")) == (74, True, 1)


def test_a_dry_run_shows_the_plan_and_starts_nothing(each):
    each.install("claude", "touch started")
    flags = ["--secret=KEY", "--env=A=private", "--charter", each.file("charter", "private")]
    output = each.run("claude", "--dry-run", *flags, env={"KEY": "private"}).output
    plan = json.loads(output)
    assert (plan["runtime"], plan["prompt"], plan["secrets"]) == (each.runtime, "stdin", ["KEY"])
    assert plan["command"][:2] == ["claude", "--print"]
    assert "private" not in output
    assert not (each.workdir / "started").exists()


def test_debug_goes_to_stderr_and_holds_nothing_private(each):
    each.install("claude", "cat >/dev/null; echo answer")
    run = each.run("claude", "--debug", "--secret=KEY", prompt=b"private", env={"KEY": "private"})
    assert (run.status, run.stdout) == (0, "answer\n")
    assert [line[:22] for line in run.stderr.splitlines()] == [
        "fleetcheck: debug: pla",
        "fleetcheck: debug: Res",
    ]
    assert "private" not in run.stderr
