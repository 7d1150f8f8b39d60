"""The harnesses, one row each. A row names its charter route; the launcher has code per route."""

from typing import Literal, NamedTuple

CharterRoute = Literal["file", "profile", "instructions", "prompt"]


class Harness(NamedTuple):
    """How to start one coding-agent CLI.

    In the argument lists, `{prompt_file}` is a private file that holds the prompt; a harness
    without it reads the prompt on stdin. `{charter}` is what the charter route yields: a file's
    path, or a profile's name. Every route adds to the built-in instructions.
    """

    headless: tuple[str, ...]
    charter_route: CharterRoute
    charter_args: tuple[str, ...] = ()
    # Harness arguments that would silently take the charter's place.
    charter_rivals: tuple[str, ...] = ()
    # Follows the user's arguments in a headless run.
    last: tuple[str, ...] = ()

    @property
    def reads_stdin(self) -> bool:
        return "{prompt_file}" not in self.headless


HARNESSES = {
    "claude": Harness(
        headless=("--print", "--output-format", "text"),
        charter_route="file",
        charter_args=("--append-system-prompt-file", "{charter}"),
        charter_rivals=("--append-system-prompt",),
    ),
    "codex": Harness(
        headless=("exec", "--skip-git-repo-check"),
        charter_route="profile",
        charter_args=("--profile", "{charter}"),
        charter_rivals=("developer_instructions", "--ignore-user-config"),
        last=("-",),
    ),
    "opencode": Harness(headless=("run", "--format", "default"), charter_route="instructions"),
    "grok": Harness(
        headless=("--output-format", "plain", "--prompt-file", "{prompt_file}"),
        charter_route="prompt",
    ),
}
