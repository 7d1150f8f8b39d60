"""The adapter: what it may say, and the command lines that follow from it."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct, field, structs

from ..requirements import CONTRACT, FAMILIES, NEEDS, Requirement

# Each harness's own headless command line, for `{harness_command}`.
HEADLESS = {
    "claude": ("--print", "--output-format", "text"),
    "codex": ("exec", "--skip-git-repo-check", "-"),
    "opencode": ("run", "--format", "default"),
    "grok": ("--output-format", "plain", "--prompt-file"),
}
HARNESSES = tuple(HEADLESS)
STDIN_HARNESSES = tuple(name for name in HARNESSES if name != "grok")
WRAPPING_OPTIONS = ("prompt_file", "timeout", "secret", "allow_host", "sync_back")
PROTOCOLS = ("socks5", "connect", "http")
# `${name}` is a shell's, and `{{name}}` stands for `{name}`.
PLACEHOLDER = re.compile(r"\{(\{[A-Za-z][\w-]*\})\}|(?<!\$)\{([A-Za-z][\w-]*)\}")

Command = Annotated[list[str], Meta(min_length=1)]
Wildcard = Literal["any-depth", "one-label"]
Bare = Literal["exact", "subdomains"]
Isolation = Literal["none", "sandbox", "container"]
EngineName = Literal["docker", "podman"]


class Options(Struct):
    prompt_file: Command | None = None
    charter: Command | None = None
    user: Command | None = None
    worktree_root: Command | None = None
    worktree_group: Command | None = None
    timeout: Command | None = None
    secret: list[str] | None = None  # empty, for a launcher that passes every variable on
    allow_host: Command | None = None
    image: Command | None = None
    sync_back: Command | None = None


class Member(Struct):
    user: str | None = None
    group: str | None = None
    stranger: str | None = None


class Hosts(Struct):
    decide: Command | None = None
    proxy: Command | None = None
    protocols: Command = field(default_factory=lambda: list(PROTOCOLS))
    wildcard: Wildcard = "any-depth"
    bare: Bare = "exact"


class Tools(Struct):
    broker: Command
    toolkit: Command


class Adapter(Struct):
    name: Annotated[str, Meta(min_length=1, max_length=100)]
    command: Command | None = None
    contract: Annotated[int, Meta(ge=1)] = CONTRACT
    harnesses: Command = field(default_factory=lambda: list(HARNESSES))
    isolation: Isolation = "none"
    engine: EngineName | None = None
    base_image: str | None = None
    claims: Command = field(default_factory=lambda: list(FAMILIES))
    pass_env: list[str] = []
    env: dict[str, str] = {}
    grace: Annotated[float, Meta(ge=0, le=3600)] = 10
    detached: bool = False
    setup: list[Command] = []
    teardown: list[Command] = []
    options: Options = field(default_factory=Options)
    member: Member = field(default_factory=Member)
    hosts: Hosts = field(default_factory=Hosts)
    tools: Tools | None = None

    @property
    def styles(self) -> list[str]:
        """One harness of each kind: a launcher has one path for stdin, and one for a file."""
        on_stdin = [name for name in self.harnesses if name in STDIN_HARNESSES]
        return on_stdin[:1] + [name for name in self.harnesses if name not in on_stdin]

    def mentions(self, placeholder: str) -> bool:
        """Whether `command` or `[env]` holds this placeholder."""
        return placeholder in placeholders([*(self.command or ()), *self.env.values()])

    def declares(self, need: str) -> bool:
        options = {name: value is not None for name, value in structs.asdict(self.options).items()}
        in_launch = options["allow_host"] and self.command is not None
        return (
            options
            | {
                "launch": self.command is not None,
                "attached": not self.detached,
                "isolation": self.isolation != "none",
                "container": self.isolation == "container",
                "docker": self.engine == "docker",
                "confinement": self.isolation != "none" or options["user"],
                "stdin_harness": any(name in STDIN_HARNESSES for name in self.harnesses),
                "prompt_file": options["prompt_file"] or self.mentions("prompt_file"),
                "proxy": in_launch or self.hosts.proxy is not None,
                "decide": self.hosts.decide is not None,
                "options": any(options[name] for name in WRAPPING_OPTIONS),
                "wrapper": options["timeout"] or options["user"],
                "tools": self.tools is not None,
            }
        )[need]

    def why_unclaimed(self, requirement: Requirement) -> str | None:
        if requirement.since > self.contract:
            return f"it is newer than contract {self.contract}"
        if requirement.family not in self.claims:
            return f"`claims` leaves out {requirement.family}"
        missing = [NEEDS[need] for need in requirement.needs if not self.declares(need)]
        return f"it needs {', '.join(missing)}" if missing else None

    def command_line(
        self,
        values: Mapping[str, str],
        options: Sequence[tuple[str, Mapping[str, str]]],
        harness_command: Sequence[str],
    ) -> list[str]:
        """`options` names each option to give, with the values of its own placeholders."""
        given = [
            word
            for name, own in options
            for word in fill(getattr(self.options, name), {**values, **own})
        ]
        template = self.command or []
        spliced = {"{options}": given, "{harness_command}": list(harness_command)}
        return [
            word
            for element in (template if "{options}" in template else [*template, "{options}"])
            for word in (spliced[element] if element in spliced else fill([element], values))
        ]


def placeholders(words: Sequence[str]) -> list[str]:
    return [match[2] for word in words for match in PLACEHOLDER.finditer(word) if match[2]]


def fill(words: Sequence[str], values: Mapping[str, str]) -> list[str]:
    """One pass, so that braces in a value stay as they are."""
    return [PLACEHOLDER.sub(lambda m: m[1] or values[m[2]], word) for word in words]
