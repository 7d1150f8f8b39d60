"""One table of behaviours, held against each real harness and against its fake.

A charter is the word CHARTER in a file or an argument; the table says whether it is heard.
"""

import json
import subprocess
import sys
from typing import NamedTuple

import pytest

from .. import ROOT
from ..launcher.caller import PATIENCE

WORD = "CHARTER"
STDIN = "from stdin\n"
HEADLESS = {
    "claude": ["--print"],
    "codex": ["exec", "--skip-git-repo-check", "--disable", "plugins"],
    "opencode": ["run", "--model", "anthropic/claude-sonnet-4-5", "--title", "t"],
}
QUIET = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] + [
    f"OPENCODE_DISABLE_{name}"
    for name in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
]
FAKE = f"""
import json, sys
sys.path.append({str(ROOT)!r})
from conformance.fakes.dialects import Refusal, interpret
try:
    intake = interpret(sys.argv[1], sys.argv[2:])
except Refusal:
    sys.exit(1)
print(json.dumps([intake.prompt.decode(), [text.decode() for text, _ in intake.instructions]]))
"""


class Case(NamedTuple):
    """`prompt` is what the model gets; None if the harness refuses. Files start at the folder."""

    args: tuple = ()
    stdin: str = STDIN
    prompt: str | None = STDIN
    heard: bool = False
    files: tuple = ()
    unreadable: str | None = None


def route(name, args, path, text, missing, unreadable, others=()):
    """A charter by file: there, absent, and unreadable. Each of the last two is silent or fatal."""
    outcome = {"silent": STDIN, "fatal": None}
    files = (*others, (path, text))
    return {
        name: Case(args, heard=True, files=files),
        f"{name}-missing": Case(args, prompt=outcome[missing], files=others),
        f"{name}-unreadable": Case(args, prompt=outcome[unreadable], files=files, unreadable=path),
    }


def channels(both):
    return {
        "positional": Case(("positional",), stdin="", prompt="positional"),
        "positional-and-stdin": Case(("positional",), prompt=both),
        "empty-stdin": Case(stdin="", prompt=None),
        "blank-stdin": Case(stdin=" \n", prompt=None),
    }


def opencode_json(**settings):
    return (("work/opencode.json", json.dumps(settings)),)


FILE = ("work/charter.md", WORD)
PROFILE = ("home/.codex/p.config.toml", f'developer_instructions = "{WORD}"')
TABLE = {
    "claude": {
        **channels(f"positional\n{STDIN}"),
        **route("file", ("--append-system-prompt-file", "charter.md"), *FILE, "fatal", "fatal"),
        "argument": Case(("--append-system-prompt", WORD), heard=True),
        "replacing": Case(("--system-prompt-file", "charter.md"), heard=True, files=(FILE,)),
        "project": Case(heard=True, files=(("work/CLAUDE.md", WORD),)),
        "home": Case(heard=True, files=(("home/.claude/CLAUDE.md", WORD),)),
    },
    "codex": {
        **channels(f"positional\n\n<stdin>\n{STDIN}</stdin>"),
        "dash": Case(("-",)),
        **route("profile", ("-p", "p"), *PROFILE, "silent", "fatal"),
        **route("replacing", ("-c", "model_instructions_file=charter.md"), *FILE, "fatal", "fatal"),
        **route("home", (), "home/.codex/AGENTS.md", WORD, "silent", "silent"),
        "argument": Case(("-c", f"developer_instructions={WORD}"), heard=True),
        "project": Case(heard=True, files=(("work/AGENTS.md", WORD.rjust(32768, "-")),)),
        "project-cut": Case(files=(("work/AGENTS.md", WORD.rjust(32769, "-")),)),
    },
    "opencode": {
        **channels(f"positional\n{STDIN}"),
        "several-words": Case(('a "b"', "c"), stdin="", prompt=r'"a \"b\"" c'),
        **route(
            "instructions",
            (),
            *FILE,
            "silent",
            "silent",
            opencode_json(instructions=["charter.md"]),
        ),
        **route(
            "agent",
            (),
            *FILE,
            "fatal",
            "fatal",
            opencode_json(agent={"build": {"prompt": "{file:charter.md}"}}),
        ),
        "pattern": Case(files=(("work/c[1].md", WORD), *opencode_json(instructions=["c[1].md"]))),
        "project": Case(heard=True, files=(("work/AGENTS.md", WORD),)),
    },
}


@pytest.mark.parametrize(("harness", "name"), [(h, name) for h in TABLE for name in TABLE[h]])
def test_twins(sealed, model, harness, name):
    case = TABLE[harness][name]
    for path, text in case.files:
        sealed.file(path, text).chmod(0 if path == case.unreadable else 0o644)

    def start(*command):
        # Without these two capabilities, root too is held to a file's mode.
        mortal = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
        return subprocess.run(
            [*sealed.seal, *mortal, *command, *HEADLESS[harness], *case.args],
            input=case.stdin.encode(),
            cwd=sealed.workdir,
            env=sealed.env | sealed.trust | dict.fromkeys(QUIET, "1"),
            capture_output=True,
            timeout=PATIENCE,
        )

    real, fake = start(harness), start(sys.executable, "-Bc", FAKE, harness)
    status = 1 if case.prompt is None else 0
    assert (real.returncode, bool(model.requests)) == (status, not status), real.stderr
    assert (fake.returncode, fake.stderr) == (status, b"")
    if case.prompt is not None:
        assert case.prompt in model.texts("user"), model.texts("user")[-1]
        assert (WORD in "".join(model.texts("system", "developer", "user"))) == case.heard
        prompt, instructions = json.loads(fake.stdout)
        assert (prompt, WORD in "".join(instructions)) == (case.prompt, case.heard)
