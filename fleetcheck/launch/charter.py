"""The routes by which a charter joins a harness's built-in instructions.

file: a flag names the charter's file.
instructions: one more layer of configuration, named by a variable, lists that file.
profile: a profile holds the text. It is linked into the harness's own directory for the length of
    the launch, so the login and settings beside it keep working.
prompt: the text goes in front of the prompt.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from ..rules.faults import Refused
from ..rules.harnesses import CharterRoute
from ..runtimes.spec import Account
from .accounts import run_as

TEXT, LAYER, PROFILE = "charter.md", "charter.json", "charter.toml"
SEPARATOR = b"\n\n"


def reference(route: CharterRoute, launch: str, directory: str) -> str:
    """What the harness's charter flag is given."""
    return launch if route == "profile" else f"{directory}/{TEXT}"


def variables(route: CharterRoute, directory: str, env: Mapping[str, str]) -> dict[str, str]:
    """Of opencode's two variables for a layer, take one that the user is not using."""
    if route != "instructions":
        return {}
    if not env.get("OPENCODE_CONFIG"):
        return {"OPENCODE_CONFIG": f"{directory}/{LAYER}"}
    return {"OPENCODE_CONFIG_CONTENT": layer(directory, env.get("OPENCODE_CONFIG_CONTENT") or "{}")}


def layer(directory: str, own: str = "{}") -> str:
    import json

    try:
        config = json.loads(own)
        config["instructions"] = [*config.get("instructions", ()), f"{directory}/{TEXT}"]
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise Refused("a charter needs OPENCODE_CONFIG_CONTENT to be a plain JSON object") from None
    return json.dumps(config)


def split_profile(args: Sequence[str]) -> tuple[str | None, list[str]]:
    """The profile that the user's arguments name, and the others. Codex takes only one profile."""
    rest = list(args)
    for index, arg in enumerate(rest):
        if arg in ("-p", "--profile") and index + 1 < len(rest):
            return rest[index + 1], rest[:index] + rest[index + 2 :]
        if arg.startswith(("--profile=", "-p")) and arg != "-p":
            name = arg.removeprefix("--profile=") if arg[1] == "-" else arg[2:].lstrip("=")
            return name, rest[:index] + rest[index + 1 :]
    return None, rest


def profile(charter: bytes, args: Sequence[str], read: Callable[[str], bytes]) -> bytes:
    """The user's own profile and instructions, with the charter after them.

    `read` gives a file of the harness's directory, or nothing.
    """
    key = "developer_instructions"
    name = split_profile(args)[0]
    try:
        config = _settings(f"{name}.config.toml", read) if name else {}
        own = config.get(key) or _settings("config.toml", read).get(key)
        config[key] = (f"{own}\n\n" if own else "") + charter.decode()
        return "".join(f"{_toml(k)} = {_toml(v)}\n" for k, v in config.items()).encode()
    except RecursionError:
        raise Refused("cannot add the charter: the harness's settings nest too deeply") from None


def _settings(name: str, read: Callable[[str], bytes]) -> dict[str, Any]:
    text = read(name)
    if not text:
        return {}
    import tomllib

    try:
        return tomllib.loads(text.decode("utf-8-sig"))
    except ValueError as error:
        raise Refused(f"cannot add the charter to the harness's {name}: {error}") from None


def _toml(value: object) -> str:
    import json

    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    if isinstance(value, str | bool):
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return str(value)


@contextmanager
def linked(source: str, directory: str, launch: str, owner: Account | None) -> Iterator[None]:
    link = f"{directory}/{launch}.config.toml"
    make = '[ -d "$1" ] || { (umask 077; mkdir -p "$1") && echo new; }; ln -s "$2" "$3"'
    # Twice, since another launch may just then remove the directory that it had made.
    made = run_as(owner, f"{{ {make}; }} 2>/dev/null || {{ {make}; }}", directory, source, link)
    if made.returncode:
        complaint = made.stderr.decode(errors="replace").strip()
        raise Refused(f"cannot link the charter's profile into {directory}: {complaint}")
    try:
        yield
    finally:
        run_as(owner, 'rm -f "$1"' + ('; rmdir "$2"' if made.stdout else ""), link, directory)
