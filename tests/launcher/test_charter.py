"""The charter joins the user's own harness configuration, and leaves it as it was."""

import json
import tomllib

import pytest

from .caller import tree

CHARTER = 'Say "é".\n\\ \x7f \U0001f600\r\n'
SHOW_PROFILE = 'cat >/dev/null; echo "# $*"; cat "${CODEX_HOME:-$HOME/.codex}/$4.config.toml"'


@pytest.fixture(autouse=True)
def charter(local):
    local.flags += ["--charter", local.file("charter.md", CHARTER)]


def test_codex_keeps_the_users_instructions_and_profile(local):
    local.install("codex", SHOW_PROFILE)
    local.file("home/.codex/config.toml", 'developer_instructions = "Mine."')
    fast = 'model = "m"\nn = 1.5\n[servers."a.b"]\nargs = ["x", true]'
    local.file("home/.codex/fast.config.toml", fast)
    before = tree(local.home)
    expected = {"developer_instructions": f"Mine.\n\n{CHARTER}"}
    assert tomllib.loads(local.run("codex").output) == expected
    for spelling in (["-p", "fast"], ["-pfast"], ["--profile=fast"]):
        output = local.run("codex", "--", *spelling).output
        assert tomllib.loads(output) == tomllib.loads(fast) | expected
        assert "fast" not in output
    assert tree(local.home) == before


def test_codex_home_is_respected_and_not_left_behind(local):
    local.install("codex", SHOW_PROFILE)
    run = local.run("codex", env={"CODEX_HOME": str(local.home / "elsewhere")})
    assert tomllib.loads(run.output) == {"developer_instructions": CHARTER}
    assert list(local.home.iterdir()) == []


def test_a_broken_codex_config_is_named(local):
    local.file("home/.codex/config.toml", "not toml")
    assert "config.toml" in local.run("codex").detail


@pytest.mark.parametrize("text", ["a = " + "[" * 5000, "a." * 2000 + "b = 1"], ids=["list", "key"])
def test_codex_settings_that_nest_too_deeply_are_refused(local, text):
    local.file("home/.codex/deep.config.toml", text)
    assert "cannot add the charter" in local.run("codex", "--", "-pdeep").detail


def test_a_codex_profile_that_does_not_exist_is_no_obstacle(local):
    local.install("codex", SHOW_PROFILE)
    assert "developer_instructions" in local.run("codex", "--", "-p", "absent").output


def test_synced_codex_state_is_used_and_gains_no_charter(each):
    each.install("codex", SHOW_PROFILE)
    state = each.file("state/config.toml", 'developer_instructions = "Mine."').parent
    assert "Mine." in each.run("codex", f"--sync-back=.codex:{state}").output
    assert list(tree(state)) == ["config.toml"]


def test_a_link_in_synced_state_fetches_nothing_from_the_host(bwrap):
    bwrap.install("codex", SHOW_PROFILE)
    (bwrap.workdir / "state").mkdir()
    private = bwrap.file("home/private.toml", 'token = "private"')
    (bwrap.workdir / "state/fast.config.toml").symlink_to(private)
    assert "private" not in bwrap.run("codex", "--sync-back=.codex:state", "--", "-pfast").output


def test_opencode_keeps_the_users_layers(local):
    local.install("opencode", 'cat >/dev/null; echo "$OPENCODE_CONFIG $OPENCODE_CONFIG_CONTENT"')
    env = {"OPENCODE_CONFIG": "mine.json", "OPENCODE_CONFIG_CONTENT": '{"instructions": ["a.md"]}'}
    path, content = local.run("opencode", env=env).output.split(" ", 1)
    first, second = json.loads(content)["instructions"]
    assert (path, first, second.endswith("/charter.md")) == ("mine.json", "a.md", True)
    assert (
        "JSON object" in local.run("opencode", env=env | {"OPENCODE_CONFIG_CONTENT": "[]"}).detail
    )


def test_grok_gets_it_in_front_of_the_prompt(local):
    local.install("grok", 'cat "$4"')
    assert local.run("grok").output == f"{CHARTER}\n\na prompt"
