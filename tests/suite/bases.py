"""The conforming launchers from which the broken ones are made, each with its adapter."""

from pathlib import Path
from typing import NamedTuple

from .. import ROOT
from .gate import EXAMPLES

HERE = Path(__file__).parent
OPTIONS = {
    "prompt_file": '["--prompt-file", "{prompt_file}"]',
    "charter": '["--charter", "{charter_file}"]',
    "user": '["--user", "{uid}:{gid}"]',
    "worktree_root": '["--worktree-root", "{worktree_root}"]',
    "worktree_group": '["--worktree-group", "{worktree_group}"]',
    "timeout": '["--timeout", "{timeout}"]',
    "secret": '["--secret", "{name}"]',
    "sync_back": '["--sync-back", "{source}:{target}"]',
}
MEMBER = ("charter", "user", "worktree_root", "worktree_group")


class Base(NamedTuple):
    program: str  # its text
    adapter: str
    name: str = "launch"  # of the program's file
    needs: tuple[str, ...] = ()  # "root", "bwrap", "docker", "podman"
    known: frozenset[str] = frozenset()  # the SHOULDs that it does not meet


def local(*options, harnesses=("claude",)):
    adapter = f"""
command = ["{{python}}", "-IS", "{{here}}/launch", "{{harness}}"]
harnesses = {list(harnesses)}
grace = 1
[options]
""" + "".join(f"{name} = {OPTIONS[name]}\n" for name in options)
    needs = ("root",) if "user" in options else ()
    return Base((HERE / "sound_launcher.py").read_text(), adapter, needs=needs)


EGRESS = Base(
    (HERE / "sound_egress.py").read_text(),
    """
[hosts]
decide = ["{python}", "-IS", "{here}/launch", "decide", "{rules_file}"]
proxy = ["{python}", "-IS", "{here}/launch", "proxy", "{rules_file}", "{port}"]
[tools]
broker = ["{python}", "-IS", "{here}/launch", "broker"]
toolkit = ["{python}", "-IS", "{here}/launch", "toolkit"]
""",
)

DOCKER = Base(
    (EXAMPLES / "docker/repaired").read_text(),
    (EXAMPLES / "docker/repaired.toml").read_text().partition("\n")[2].replace(', "codex"', ""),
    name="repaired",
    needs=("docker",),
    known=frozenset({"life.killed", "workspace.git-worktree", "workspace.git-sealed"}),
)


def reference(runtime):
    """The reference launcher, with a filter between it and its engine that edits each argument."""
    program = f"""#!/bin/bash
for arg; do
  shift
  case $arg in
    EDITS) ;;
  esac
  set -- "$@" "$arg"
done
PATH=${{PATH#*:}} exec {runtime} "$@"
"""
    adapter = (ROOT / f"conformance/adapters/{runtime}.toml").read_text()
    adapter = adapter[adapter.index("command =") : adapter.index("[options]")]
    adapter = adapter.replace(
        '"{python}",', '"sh", "-c", \'PATH=$0:$PATH exec "$@"\', "{here}", "{python}",'
    )
    adapter += 'harnesses = ["claude"]\n[options]\nallow_host = ["--allow-host", "{rule}"]\n'
    adapter += "" if runtime == "bwrap" else 'image = ["--image", "{image}"]\n'
    return Base(program, adapter, name=runtime, needs=(runtime,))


def install(folder, base, edits=()):
    """Its adapter's path. Each edit replaces text that is there exactly once."""
    program = base.program
    for old, new in edits:
        assert program.count(old) == 1, f"{old!r} is there {program.count(old)} times"
        program = program.replace(old, new)
    (folder / base.name).write_text(program)
    (folder / base.name).chmod(0o755)
    (folder / "adapter.toml").write_text(f'name = "it"\n{base.adapter}')
    return folder / "adapter.toml"
