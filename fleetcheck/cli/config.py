"""`--config`: launch options in a TOML file. Only a file that is named is ever read."""

import difflib
import os
import tomllib
from typing import Any

import msgspec

from ..rules.faults import Refused
from ..rules.request import Options
from .text_file import read_text

PATHS = ("workdir", "worktree_root", "result")


def read_config(path: str) -> dict[str, Any]:
    try:
        raw = tomllib.loads(read_text("config file", path, 1 << 20))
    except (ValueError, RecursionError) as error:
        raise Refused(f"{path} is not TOML: {error}") from None
    if isinstance(raw.get("env"), dict):
        table = _convert(path, "env", raw["env"], dict[str, str])
        if any("=" in name for name in table):
            raise Refused(f"{path}: env: a variable's name cannot hold =")
        raw["env"] = [f"{name}={value}" for name, value in table.items()]
    values = {}
    for key, value in raw.items():
        name = key.replace("-", "_")
        if name not in Options._fields:
            nearest = difflib.get_close_matches(name, Options._fields, 1, 0)[0]
            raise Refused(f"{path}: unknown key {key!r}; the nearest is {nearest!r}")
        if name in values:
            raise Refused(f"{path}: {key} is given twice, in two spellings")
        values[name] = _convert(path, key, value, Options.__annotations__[name])
    return _anchored(values, os.path.dirname(os.path.abspath(path)))


def _convert(path: str, key: str, value: object, kind: Any) -> Any:
    try:
        return _native(msgspec.convert(value, kind))
    except msgspec.ValidationError as error:
        raise Refused(f"{path}: {key}: {error}") from None


def _native(value: Any) -> Any:
    """Text reaches the system as the UTF-8 that the file holds, whatever the locale."""
    if isinstance(value, list):
        return [_native(item) for item in value]
    return os.fsdecode(value.encode()) if isinstance(value, str) else value


def _anchored(values: dict[str, Any], here: str) -> dict[str, Any]:
    """Paths in the file are relative to the file, and may start with `~`."""

    def anchor(path: str) -> str:
        if not path or "\0" in path:  # refused later, like the same flag
            return path
        return os.path.join(here, os.path.expanduser(path))

    pairs = (pair.partition(":") for pair in values.get("sync_back", ()))
    return values | {
        **{name: anchor(values[name]) for name in PATHS if name in values},
        "mount": [anchor(path) for path in values.get("mount", ())],
        "sync_back": [source + colon + anchor(target) for source, colon, target in pairs],
    }
