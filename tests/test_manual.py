"""The manual's commands work as printed, and its links lead somewhere.

Those of ci.md, harnesses.md and examples.md are run beside the tests of what they show.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from conformance.rig.adapter_file import read_adapter

from . import ROOT
from .report.manual import DOCS, code_blocks

PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
LAUNCHES = [
    line.removesuffix("…")
    for page in ("../README.md", "launcher.md")
    for block in code_blocks(page, "sh")
    for line in block.splitlines()
    if re.search(r"fleetcheck (run|exec)", line)
]


@pytest.fixture
def project(tmp_path, need):
    """Runs a command in a folder with the files that the manual names, and stand-in programs."""
    need("bwrap")
    folder, programs = tmp_path / "work", tmp_path / "bin"
    (folder / "project").mkdir(parents=True)
    programs.mkdir()
    for name in ("claude", "codex", "curl"):
        (programs / name).write_text("#!/bin/sh\ncat >/dev/null; echo ran\n")
        (programs / name).chmod(0o755)
    for name in ("rules.md", "prompt.md"):
        (folder / name).write_text("Be brief.\n")
    path = f"{programs}:{Path(sys.executable).parent}:{os.defpath}"
    env = {"PATH": path, "HOME": str(programs), "ANTHROPIC_API_KEY": "made-up"}

    def run(*argv):
        done = subprocess.run(argv, cwd=folder, env=env, input="x", capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize("line", LAUNCHES)
def test_a_launch(project, line):
    assert project("sh", "-c", line) == "ran\n"


def test_the_config_file_and_the_api(project, tmp_path):
    [config], [program] = code_blocks("launcher.md", "toml"), code_blocks("launcher.md", "python")
    (tmp_path / "config.toml").write_text(config)
    command = ["fleetcheck", "exec", "--config=../config.toml", "--", "sh", "-c", "echo $TZ"]
    assert project(*command) == "UTC\n"
    assert project(sys.executable, "-c", program + "print('done')") == "done\n"


def test_the_adapter_page_is_one_valid_adapter(tmp_path):
    for name in ("launch", "broker", "proxy", "toolkit"):
        (tmp_path / name).touch(0o755)
    (tmp_path / "adapter.toml").write_text("".join(code_blocks("adapters.md", "toml")))
    assert read_adapter(tmp_path / "adapter.toml").member.user == "agent"


def test_each_example_has_its_command():
    documented = re.findall(r"`fleetcheck check (\S+)`", (DOCS / "examples.md").read_text())
    adapters = [path for path in DOCS.glob("examples/*/*.toml") if path.name != "baseline.toml"]
    assert {ROOT / name for name in documented} == set(adapters)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
