"""Reading an adapter. Every error names the file, the key and the fix."""

import os
import shutil
import sys
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

import msgspec
from msgspec import Struct, structs

from ..errors import UsageError, nearest
from ..requirements import CONTRACT, FAMILIES
from .adapter import (
    HARNESSES,
    PROTOCOLS,
    Adapter,
    Bare,
    EngineName,
    Hosts,
    Isolation,
    Member,
    Options,
    Tools,
    Wildcard,
    fill,
    placeholders,
)

LIMIT = 1 << 20
TABLES: dict[str, type[Struct]] = {
    "options": Options,
    "member": Member,
    "hosts": Hosts,
    "tools": Tools,
}
CHOICES = {
    "harnesses": HARNESSES,
    "claims": FAMILIES,
    "isolation": get_args(Isolation),
    "engine": get_args(EngineName),
    "hosts.protocols": PROTOCOLS,
    "hosts.wildcard": get_args(Wildcard),
    "hosts.bare": get_args(Bare),
}
EVERYWHERE = ("here", "python", "scratch", "origin")
IN_A_LAUNCH = (*EVERYWHERE, "harness", "harness_path", "workdir")
ELEMENTS = ("options", "harness_command")
# The placeholders that are a key's own; it must use at least one.
OWN = {
    "options.prompt_file": ("prompt_file",),
    "options.charter": ("charter_file",),
    "options.user": ("uid", "user", "gid"),
    "options.worktree_root": ("worktree_root",),
    "options.worktree_group": ("worktree_group",),
    "options.timeout": ("timeout",),
    "options.secret": ("name",),
    "options.allow_host": ("rule",),
    "options.image": ("image",),
    "options.sync_back": ("source", "target"),
    "hosts.decide": ("rules_file",),
    "hosts.proxy": ("rules_file", "port"),
}


class Named(NamedTuple):
    source: str  # how the command line named it
    path: Path
    adapter: Adapter


class _Wrong(Exception):
    """A key, and what to do about it."""


def constants(path: Path) -> dict[str, str]:
    return {"here": str(path.absolute().parent), "python": sys.executable}


def read_adapter(path: Path) -> Adapter:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LIMIT + 1)
        if len(text) > LIMIT:
            raise UsageError(f"{path}: larger than 1 MiB; is this the adapter?")
        raw = tomllib.loads(text)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}; `fleetcheck init` writes an adapter") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path}: not TOML in UTF-8: {error}") from None
    for key in ("setup", "teardown"):  # one command, or a list of them
        if isinstance(raw.get(key), list) and raw[key] and isinstance(raw[key][0], str):
            raw[key] = [raw[key]]
    try:
        _check_table(raw, Adapter, "")
        adapter = msgspec.convert(raw, Adapter)
        adapter.harnesses = list(dict.fromkeys(adapter.harnesses))
        _check_sense(adapter)
        for key, words in _templates(adapter):
            _check_placeholders(adapter, key, words)
        _check_programs(adapter, path)
    except _Wrong as wrong:
        raise UsageError(f"{path}: {wrong.args[0]}: {wrong.args[1]}") from None
    return adapter


def _check_table(raw: dict[str, Any], kind: type[Struct], prefix: str) -> None:
    fields = {field.name: field for field in structs.fields(kind)}
    for name, value in raw.items():
        key = prefix + name
        if name not in fields:
            if prefix and name in Adapter.__struct_fields__:
                raise _Wrong(key, f"unknown key; move `{name}` above the first [table]")
            if homes := [table for table, own in TABLES.items() if name in own.__struct_fields__]:
                raise _Wrong(key, f"unknown key; it belongs under [{homes[0]}]")
            raise _Wrong(key, f"unknown key; did you mean `{nearest(name, fields)}`?")
        if key in TABLES and isinstance(value, dict):
            _check_table(value, TABLES[key], f"{key}.")
        else:
            _check_value(key, value, fields[name].type)
    for name, field in fields.items():
        if field.required and name not in raw:
            raise _Wrong(prefix + name, "this key is required; add it")


def _check_value(key: str, value: object, kind: Any) -> None:
    for item in value if isinstance(value, list) else [value]:
        if key in CHOICES and isinstance(item, str) and item not in CHOICES[key]:
            advice = f"did you mean {nearest(item, CHOICES[key])!r}?"
            raise _Wrong(key, f"{item!r} is not one of {', '.join(CHOICES[key])}; {advice}")
    try:
        msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        advice = "docs/adapters.md has this key's form"
        if "`array" in str(error) and isinstance(value, str):
            advice = 'write a list with one string for each word, as in ["one", "two"]'
        elif "Expected `str`" in str(error):
            advice = "put the value in quotes"
        elif isinstance(value, str) and "got `str`" in str(error):
            advice = "write the value without quotes"
        raise _Wrong(key, f"{error}; {advice}") from None


def _check_sense(adapter: Adapter) -> None:
    if adapter.contract > CONTRACT:
        raise _Wrong("contract", f"this fleetcheck knows contract {CONTRACT}; upgrade fleetcheck")
    if not adapter.name.isprintable():
        raise _Wrong("name", "use printable characters only")
    if not all(name.isprintable() for name in structs.astuple(adapter.member) if name):
        raise _Wrong("member", "name existing accounts, in printable characters")
    if not (adapter.command or adapter.tools or adapter.hosts.decide or adapter.hosts.proxy):
        raise _Wrong("command", "nothing to check; add `command`, [hosts] or [tools]")
    if adapter.command is None and adapter.options != Options():
        raise _Wrong("options", "these are given to `command`; add it")
    if adapter.isolation == "container":
        if adapter.engine is None:
            raise _Wrong("engine", 'a container needs engine = "docker" or "podman"')
        if not (adapter.options.image or adapter.mentions("image")):
            raise _Wrong("options.image", 'the fakes come in an image; add ["--image", "{image}"]')
    else:
        container_keys = {"engine": adapter.engine, "base_image": adapter.base_image}
        for key in filter(container_keys.get, container_keys):
            raise _Wrong(key, 'it needs isolation = "container"; add that, or drop this key')
    for name in (*adapter.env, *adapter.pass_env):
        if not name or "=" in name or "\0" in name:
            raise _Wrong("env", f"{name!r} is not a variable's name; put values under [env]")


def _templates(adapter: Adapter) -> Iterator[tuple[str, Sequence[str]]]:
    yield from ((f"env.{name}", [value]) for name, value in adapter.env.items())
    for name, words in structs.asdict(adapter.options).items():
        if words:
            yield f"options.{name}", words
    yield from _programs(adapter)


def _programs(adapter: Adapter) -> Iterator[tuple[str, Sequence[str]]]:
    named = {"command": adapter.command}
    named |= {"hosts.decide": adapter.hosts.decide, "hosts.proxy": adapter.hosts.proxy}
    if adapter.tools:
        named |= {"tools.broker": adapter.tools.broker, "tools.toolkit": adapter.tools.toolkit}
    yield from ((key, words) for key, words in named.items() if words)
    yield from (("setup", words) for words in adapter.setup)
    yield from (("teardown", words) for words in adapter.teardown)


def _check_placeholders(adapter: Adapter, key: str, words: Sequence[str]) -> None:
    table, own = key.partition(".")[0], OWN.get(key, ())
    valid = [*(IN_A_LAUNCH if table in ("command", "env", "options") else EVERYWHERE), *own]
    valid += ["prompt", "prompt_file"] if table in ("command", "env") else []
    valid += ["image"] if adapter.isolation == "container" else []
    valid += ELEMENTS if key == "command" else ()
    for word in words:
        if "\0" in word:
            raise _Wrong(key, "an argument cannot hold NUL; remove it")
        for name in placeholders([word]):
            if name not in valid:
                advice = f"did you mean {{{nearest(name, valid)}}}? For plain braces, double them"
                raise _Wrong(key, f"unknown placeholder {{{name}}} here; {advice}")
            if name in ELEMENTS and word != f"{{{name}}}":
                raise _Wrong(key, f"{{{name}}} becomes several words; make it an element by itself")
    if own and not set(own) & set(placeholders(words)):
        raise _Wrong(key, f"it never uses {{{own[0]}}}; add that placeholder")


def _check_programs(adapter: Adapter, path: Path) -> None:
    known = constants(path)
    for key, (program, *_) in _programs(adapter):
        # Set-up may build the others.
        if not set(placeholders([program])) <= set(known) or (adapter.setup and key != "setup"):
            continue
        (program,) = fill([program], known)
        if "/" in program and not os.path.isabs(program):
            advice = f"write {{here}}/{os.path.normpath(program)}"
            raise _Wrong(key, f"{program} is relative, and launches start elsewhere; {advice}")
        if shutil.which(program) is None and ("/" in program or "PATH" not in adapter.env):
            if os.path.isfile(program) and "/" in program:
                raise _Wrong(key, f"{program} cannot be run; give it its run bit with chmod +x")
            advice = "check the path" if "/" in program else "install it, or write {here}/PROGRAM"
            raise _Wrong(key, f"{program} does not exist; {advice}")
