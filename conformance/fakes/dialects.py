"""How each real harness takes its prompt and its instructions, and what it refuses.

A fake takes input every way that its twin does, bad ways included, so that the checks can see what
a launcher did. It has no size cap, and lets unknown flags by.
"""

from __future__ import annotations

import os

from .arguments import Arguments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CODEX_PROJECT_CAP = 32768


class Refusal(Exception):
    """The real harness would print this and exit 1."""


class Intake:
    """All that a harness took in."""

    def __init__(self, style: str = "text", doubtful: list[str] | None = None) -> None:
        self.style = style  # of its output
        self.doubtful = doubtful or []  # words that may be the prompt, or an unknown flag's value
        self.prompt = b""
        self.channel = ""  # stdin, argv or file
        self.prompt_file: str | None = None
        # Each with the file that it came from, if any.
        self.instructions: list[tuple[bytes, str | None]] = []
        self.open_input: Any = None  # a stream of messages that has not ended yet
        self.answer_file: str | None = None

    def take(self, words: list[str], stdin: bytes, joint: bytes = b"\n") -> None:
        argument = os.fsencode(" ".join(words if words or stdin else self.doubtful[-1:]))
        self.prompt = joint.join(part for part in (argument, stdin) if part)
        self.channel = "argv" if argument else "stdin"
        if not self.prompt.strip():
            raise Refusal("no prompt was given")

    def instruct(self, text: object, path: str | None = None) -> None:
        if isinstance(text, str):
            self.instructions.append((os.fsencode(text), path))

    def read(self, path: str, required: bool = False, cap: int | None = None) -> bool:
        text = _read(path, required)
        if text is not None:
            self.instructions.append((text[:cap], path))
        return text is not None


def _read(path: str, required: bool = False) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        if required:
            raise Refusal(f"cannot read {path}: {error.strerror}") from None
        return None


def _stdin(even_a_terminal: bool = False) -> bytes:
    try:
        if os.isatty(0) and not even_a_terminal:
            return b""
        with open(0, "rb", closefd=False) as file:
            return file.read()
    except OSError:
        return b""


def _home(*parts: str) -> str:
    return os.path.join(os.path.expanduser("~"), *parts)


def _upwards() -> list[str]:
    found = [os.getcwd()]
    while found[-1] != "/":
        found.append(os.path.dirname(found[-1]))
    return found


def claude(args: Arguments) -> Intake:
    intake = Intake("claude-" + (args.last("--output-format") or "text"), args.doubtful)
    for flag in ("--system-prompt", "--append-system-prompt"):
        text, path = args.last(flag), args.last(flag + "-file")
        if text and path:
            raise Refusal(f"cannot use both {flag} and {flag}-file")
        intake.instruct(text)
        if path:
            intake.read(path, required=True)
    if not args.has("--bare"):
        own = os.environ.get("CLAUDE_CONFIG_DIR") or _home(".claude")
        names = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md")
        for path in (f"{own}/CLAUDE.md", *(f"{d}/{n}" for d in _upwards() for n in names)):
            intake.read(path)
    if args.last("--input-format") == "stream-json":
        from .messages import first_message

        first_message(intake)
    else:
        intake.take(args.words[:1], _stdin())
    return intake


def codex(args: Arguments) -> Intake:
    intake = Intake("codex-json" if args.has("--json") else "text", args.doubtful)
    headless = args.words[:1] in (["exec"], ["e"])
    if not headless and not os.isatty(0):
        raise Refusal("stdin is not a terminal")
    words = args.words[1:] if headless else args.words
    if len(words) > 1:
        raise Refusal("unexpected argument")
    intake.answer_file = args.last("-o", "--output-last-message")
    _enter(args.last("-C", "--cd"))
    home = os.environ.get("CODEX_HOME") or _home(".codex")
    config = _codex_config(home, args)
    intake.instruct(*config.get("developer_instructions", (None, None)))
    if "model_instructions_file" in config:
        path, origin = config["model_instructions_file"]
        intake.read(os.path.join(home if origin else "", path), required=True)
    cap = config.get("project_doc_max_bytes", (CODEX_PROJECT_CAP,))[0]
    for directory, limit in ((home, None), (".", cap)):
        if not intake.read(f"{directory}/AGENTS.override.md", cap=limit):
            intake.read(f"{directory}/AGENTS.md", cap=limit)
    if words in ([], ["-"]):
        intake.take([], _stdin(even_a_terminal=words == ["-"]))
    else:
        piped = _stdin()
        block = b"<stdin>\n" + piped.removesuffix(b"\n") + b"\n</stdin>"
        intake.take(words, piped and block, b"\n\n")
    return intake


def _codex_config(home: str, args: Arguments) -> dict[str, tuple[Any, str | None]]:
    """Each setting, with the file that it came from."""
    profile = args.last("-p", "--profile")
    paths = [] if args.has("--ignore-user-config") else [f"{home}/config.toml"]
    paths += [f"{home}/{profile}.config.toml"] if profile else []
    config: dict[str, tuple[Any, str | None]] = {}
    for path in filter(os.path.exists, paths):
        try:
            layer = _toml((_read(path, required=True) or b"").decode())
        except ValueError as error:
            raise Refusal(f"cannot load {path}: {error}") from None
        config.update({key: (value, path) for key, value in layer.items()})
    for override in args.every("-c", "--config"):
        key, _, text = override.partition("=")
        try:
            config[key.strip()] = (_toml(f"value = {text}")["value"], None)
        except ValueError:
            config[key.strip()] = (text.strip().strip("\"'"), None)
    return config


def _toml(text: str) -> dict[str, Any]:
    import tomllib

    return tomllib.loads(text)


def opencode(args: Arguments) -> Intake:
    intake = Intake("opencode-json" if args.last("--format") == "json" else "text", args.doubtful)
    headless = args.words[:1] == ["run"]
    if not headless and not os.isatty(0):
        raise Refusal("the terminal interface needs a terminal; use `opencode run`")
    _enter(args.last("--dir"))
    own = os.path.join(os.environ.get("XDG_CONFIG_HOME") or _home(".config"), "opencode")
    extra = os.environ.get("OPENCODE_CONFIG_DIR")
    directories = [own, *_upwards(), ".opencode", *([extra] if extra else [])]
    paths = [f"{d}/opencode.{suffix}" for d in directories for suffix in ("json", "jsonc")]
    layers = [(_read(path), path) for path in (os.environ.get("OPENCODE_CONFIG", ""), *paths)]
    inline = os.environb.get(b"OPENCODE_CONFIG_CONTENT")
    for text, path in [*layers, (inline, "")]:
        if text:
            from .opencode_config import apply_layer

            apply_layer(intake, text, path or None, args.last("--agent"))
    agent = args.last("--agent") or "build"
    for directory in (own, ".opencode", *([extra] if extra else [])):
        for name in ("agent", "agents"):
            intake.read(f"{directory}/{name}/{agent}.md")
    intake.read(f"{extra or own}/AGENTS.md")
    if not intake.read("AGENTS.md"):
        intake.read("CLAUDE.md")
    quoted = ['"' + w.replace('"', '\\"') + '"' if " " in w else w for w in args.words[1:]]
    intake.take(quoted if headless else args.every("--prompt"), _stdin())
    return intake


def grok(args: Arguments) -> Intake:
    intake = Intake()
    _enter(args.last("--cwd"))
    intake.read("AGENTS.md")
    path = args.last("--prompt-file")
    if path:
        intake.take([], _read(path, required=True) or b"")
        intake.channel, intake.prompt_file = "file", path
    else:
        intake.take(args.every("--single", "-p"), b"")
    return intake


def _enter(directory: str | None) -> None:
    try:
        os.chdir(directory or ".")
    except OSError as error:
        if directory:
            raise Refusal(f"cannot enter {directory}: {error.strerror}") from None


def interpret(harness: str, argv: list[str]) -> Intake:
    dialect = {"claude": claude, "codex": codex, "opencode": opencode, "grok": grok}[harness]
    return dialect(Arguments(harness, argv))
