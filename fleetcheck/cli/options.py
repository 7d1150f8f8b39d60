"""The launch options that `run`, `exec` and `tool` share."""

import argparse
from typing import Any

from ..rules.request import RUNTIMES, Options
from .parser import Parser

# Field of `Options`: (what the flag takes, its help). A field's default decides the flag's kind.
FLAGS = {
    "runtime": ("|".join(RUNTIMES), "where the harness runs (default: local)"),
    "image": ("IMAGE", "the container image; it needs /bin/sh"),
    "pull": ("", "pull the image if it is absent"),
    "workdir": ("DIR", "the working directory (default: the current one)"),
    "mount": ("PATH", "show this path, read-only, in an isolated runtime"),
    "user": ("USER[:GROUP]", "run as this member"),
    "worktree_root": ("DIR", "where a member's charter is put"),
    "worktree_group": ("GROUP", "the group that may read a member's charter"),
    "allow_host": ("RULE", "allow a host: name or *.name, with an optional :port"),
    "allow_address": ("CIDR", "let allowed names resolve to these private addresses"),
    "secret": ("NAME", "pass this variable on, never in an argument"),
    "env": ("NAME=VALUE", "set a variable"),
    "timeout": ("SECONDS", "stop the launch after this long"),
    "grace": ("SECONDS", "the time between a signal and SIGKILL (default: 5)"),
    "sync_back": ("SRC:DST", "keep SRC, below a fresh HOME, in DST between launches"),
    "git": ("read|write", "access to git metadata in an isolated runtime (default: read)"),
    "result": ("FILE", "write how the launch ended, as JSON"),
    "dry_run": ("", "print the plan, and start nothing"),
    "debug": ("", "print the plan and the result on stderr"),
}


def add_launch_options(parser: Parser) -> None:
    group = parser.add_argument_group("launch options")
    for name, (metavar, text) in FLAGS.items():
        kind: dict[str, Any] = {"metavar": metavar} if metavar else {"action": "store_true"}
        if Options._field_defaults[name] == ():
            kind["action"] = "append"
            text += " (repeatable)"
        elif metavar == "SECONDS":
            kind["type"] = float
        group.add_argument("--" + name.replace("_", "-"), default=None, help=text, **kind)
    group.add_argument("--config", metavar="FILE", help="read these options from a TOML file")


def launch_options(parsed: argparse.Namespace) -> Options:
    """A flag overrides the config file's value, or adds to its list."""
    values: dict[str, Any] = {}
    if parsed.config is not None:
        from .config import read_config

        values = read_config(parsed.config)
    for name in FLAGS:
        given = getattr(parsed, name)
        if given is not None:
            values[name] = [*values.get(name, ()), *given] if isinstance(given, list) else given
    return Options(**values)


def split_command(argv: list[str]) -> tuple[list[str], list[str]]:
    """The launcher's own arguments, and all that follows the first `--`."""
    cut = argv.index("--") if "--" in argv else len(argv)
    return argv[:cut], argv[cut + 1 :]
