"""Each real harness behind `fleetcheck run`, with the commands in docs/harnesses.md."""

import json
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from .. import ROOT
from ..launcher.caller import PATIENCE, finish
from ..users import IDS
from .conftest import HARNESSES, KEYS, PACKAGES
from .model import ANSWER

PROMPT = "--not-a-flag $(true) 'é' \"漢\"\r\n" + "a line of the prompt\n" * 10_000 + "the end\n\n"
CHARTER = 'Standing orders: é "\\".\n' + "one more rule\n" * 4000 + "No more rules."
BUILT_IN = {
    "claude": "You are an agent working with the user",
    "codex": "You are Codex",
    "opencode": "You are OpenCode",
}


def documented(harness):
    """The launcher's flags, and the harness's own."""
    page = (ROOT / "docs/harnesses.md").read_text().replace("\\\n", " ")
    words = shlex.split(re.search(rf"^fleetcheck run {harness} (.*) < prompt.md$", page, re.M)[1])
    cut = words.index("--") if "--" in words else len(words)
    return words[:cut], words[cut:]


def prepare(caller, harness, place, request):
    """The documented command, moved to this place and pointed at the mock."""
    flags, own = documented(harness)
    pairs = list(zip(flags[::2], flags[1::2], strict=True))
    pairs += [("--env", f"{name}={value}") for name, value in caller.trust.items()]
    if place in ("local", "member"):
        pairs = [pair for pair in pairs if pair[0] not in ("--runtime", "--allow-host")]
    else:
        pairs.append(("--allow-address", "127.0.0.1"))
    if place == "member":
        pairs += [("--user", f"{IDS['agent']}:{IDS['agent']}"), ("--worktree-group", IDS["agent"])]
        pairs.append(("--worktree-root", caller.folder))
    if place == "docker":
        pairs += [("--runtime", "docker"), ("--image", request.getfixturevalue("image"))]
        pairs += [("--mount", PACKAGES), ("--env", f"PATH={PACKAGES}/.bin:/usr/bin:/bin")]
        caller.env |= request.getfixturevalue("docker_env")
    caller.flags += [word for pair in pairs for word in pair]
    caller.flags += ["--charter", caller.file("charter.md", CHARTER), "--timeout", PATIENCE - 20]
    return own


@pytest.mark.parametrize("place", ["local", "member", "bwrap", "docker"])
@pytest.mark.parametrize("harness", HARNESSES)
def test_prompt_and_charter_reach_the_model(sealed, model, harness, place, request):
    own = prepare(sealed, harness, place, request)
    run = sealed.run(harness, *own, prompt=PROMPT.encode())
    assert (run.status, run.stdout.strip()) == (0, ANSWER), run.stderr[-2000:]
    assert PROMPT in model.texts("user")
    standing = "\n".join(model.texts("system", "developer"))
    assert CHARTER in standing
    assert BUILT_IN[harness] in standing
    assert any(key in str(model.requests[0][0]) for key in KEYS.values())


@pytest.mark.parametrize(
    ("place", "signum"),
    [
        ("local", signal.SIGINT),
        ("member", signal.SIGTERM),
        ("bwrap", signal.SIGINT),
        ("docker", signal.SIGINT),
    ],
)
@pytest.mark.parametrize("harness", HARNESSES)
def test_a_run_cut_short_never_exits_zero(sealed, model, harness, place, signum, request):
    """While the request waits, the test also looks at what a sandbox shows of the home."""
    own = prepare(sealed, harness, place, request)
    sealed.file("home/.local/private", "")
    model.willing.clear()
    result = sealed.folder / "result.json"
    argv = sealed.argv(
        "run", harness, "--prompt-file", sealed.file("prompt", "hi"), "--result", result, *own
    )
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(argv, cwd=sealed.workdir, env=sealed.env, **pipes) as process:
        asked = model.asked.wait(PATIENCE)
        views = [Path(f"/proc/{each.pid}/root{sealed.home}/.local") for each in sealed.processes()]
        shown = {" ".join(sorted(os.listdir(view))) for view in views if view.exists()}
        process.send_signal(signum)
        run = finish(process)
    assert (asked, run.status) == (True, 128 + signum), run
    assert json.loads(result.read_text())["harness_status"] is not None
    assert ("bin lib" in shown) == (place == "bwrap")


@pytest.mark.parametrize("harness", HARNESSES)
def test_the_documented_command_lets_the_agent_write(sealed, model, harness, request):
    own, path = prepare(sealed, harness, "bwrap", request), sealed.workdir / "made"
    model.calls.append(
        {
            "claude": ("Write", {"file_path": str(path), "content": "text"}),
            "codex": ("exec_command", {"cmd": "printf text >made"}),
            "opencode": ("write", {"filePath": str(path), "content": "text"}),
        }[harness]
    )
    run = sealed.run(harness, *own)
    assert (run.status, path.exists()) == (0, True), model.requests[-1][1].get("input", [0])[-1]
    assert path.read_text() == "text"


OWN_SETTINGS = {
    "claude": {".claude/CLAUDE.md": "My own rule."},
    "codex": {".codex/config.toml": 'developer_instructions = "My own rule."'},
    "opencode": {
        ".config/opencode/opencode.json": '{"instructions": ["~/mine.md"]}',
        "mine.md": "My own rule.",
    },
}


@pytest.mark.parametrize("harness", HARNESSES)
def test_the_users_own_instructions_stay(sealed, model, harness, request):
    """The temp directory's name would be a pattern, if a harness took it for one."""
    own = prepare(sealed, harness, "local", request)
    for name, text in OWN_SETTINGS[harness].items():
        sealed.file(f"home/{name}", text)
    temp = sealed.file("tmp/a [1]*/file", "").parent
    assert sealed.run(harness, *own, env={"TMPDIR": str(temp)}).status == 0
    sent = "\n".join(model.texts("system", "developer", "user"))
    assert ("My own rule." in sent, CHARTER in sent) == (True, True)
