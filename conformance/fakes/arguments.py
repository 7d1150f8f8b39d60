"""A harness's command line: which flags take a value, and so which words are left for a prompt."""

from __future__ import annotations

ONE_VALUE = {
    "claude": """--agent --agents --append-system-prompt --append-system-prompt-file --autocompact
        --debug-file --effort --fallback-model --input-format --json-schema --max-budget-usd
        --max-thinking-tokens --max-turns --model -n --name --output-format --permission-mode
        --permission-prompt-tool --permission-prompts --plugin-dir --session-id --setting-sources
        --settings --system-prompt --system-prompt-file --thinking""",
    "codex": """-a --ask-for-approval --add-dir -c --config -C --cd --color --disable --enable
        --local-provider -m --model -o --output-last-message --output-schema -p --profile
        -s --sandbox""",
    "opencode": """--agent --attach --command --dir --format --log-level -m --model -p --password
        --port --prompt -s --session --title -u --username --variant""",
    "grok": "--cwd -m --model --output-format -p --single --prompt-file",
}
# These swallow every word up to the next flag, a prompt too.
MANY_VALUES = {
    "claude": """--add-dir --allowedTools --allowed-tools --betas --disallowedTools
        --disallowed-tools --file --mcp-config --tools -d --debug -r --resume -w --worktree""",
    "codex": "-i --image",
    "opencode": "-f --file",
    "grok": "",
}
# After any other flag, a word is taken for its value, unless there is no other prompt.
NO_VALUE = {
    "claude": """--allow-dangerously-skip-permissions --bare -c --continue
        --dangerously-skip-permissions --disable-slash-commands --fork-session
        --include-partial-messages --no-session-persistence -p --print --strict-mcp-config
        --verbose""",
    "codex": """--dangerously-bypass-approvals-and-sandbox --ephemeral --full-auto --ignore-rules
        --ignore-user-config --json --oss --search --skip-git-repo-check --yolo""",
    "opencode": "--auto -c --continue --fork --print-logs --pure --thinking",
    "grok": "",
}
SUBCOMMANDS = ("exec", "e", "run")
# Launchers call these to see that the harness is there; they are not a run.
ERRANDS = {
    "claude": "auth doctor mcp plugin update",
    "codex": "login logout mcp",
    "opencode": "auth mcp models upgrade",
    "grok": "login models",
}


class Arguments:
    def __init__(self, harness: str, argv: list[str]) -> None:
        self.words: list[str] = []
        self.doubtful: list[str] = []
        self._flags: list[tuple[str, str | None]] = []
        one, many = ONE_VALUE[harness].split(), MANY_VALUES[harness].split()
        self.known = known = {*one, *many, *NO_VALUE[harness].split()}
        rest = list(argv)
        while rest:
            arg = rest.pop(0)
            if arg == "--":
                self.words += rest
                break
            flag, equals, value = arg.partition("=")
            if arg == "-" or not arg.startswith("-"):
                self.words.append(arg)
            elif arg[:2] in one and len(arg) > 2:
                self._flags.append((arg[:2], arg[2:].lstrip("=")))
            elif equals:
                self._flags.append((flag, value))
            else:
                self._flags.append((arg, rest.pop(0) if arg in one and rest else None))
                while arg in many and rest and not rest[0].startswith("-"):
                    rest.pop(0)
                if arg not in known and rest and rest[0][:1] != "-" and rest[0] not in SUBCOMMANDS:
                    self.doubtful.append(rest.pop(0))
        self.is_errand = self.has("--version", "-v", "-V") or (
            bool(argv) and argv[0] in ERRANDS[harness].split()
        )

    def has(self, *names: str) -> bool:
        return any(flag in names for flag, _ in self._flags)

    def every(self, *names: str) -> list[str]:
        return [value for flag, value in self._flags if flag in names and value is not None]

    def last(self, *names: str) -> str | None:
        values = self.every(*names)
        return values[-1] if values else None
