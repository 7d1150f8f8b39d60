"""A baseline's life, through the command line."""

import re

import pytest

from ..report.manual import code_blocks
from .project import BASELINE, FLAWED, SOUND

GATE = f"fleetcheck check fleetcheck.toml --baseline {BASELINE}"
ONLY = "--only exit.signal"


@pytest.fixture
def recorded(project):
    project.adopt(FLAWED)
    project.shell(f"{GATE} {ONLY} --update-baseline")
    return project.folder / BASELINE


def test_a_fixed_launcher_is_red_until_its_entries_go(project, recorded):
    project.shell(f"{GATE} {ONLY}")
    project.set_command(SOUND)
    assert "passes now" in project.shell(f"{GATE} {ONLY}", status=1)
    project.shell(f"{GATE} {ONLY} --update-baseline")
    assert "exit.signal" not in recorded.read_text()


def test_a_new_failure_is_red_and_its_rerun_command_shows_it_again(project, recorded):
    output = project.shell(f"{GATE} {ONLY} --only exit.verbatim", status=1)
    [case] = re.findall(r"(?m)^FAIL  (\S+)", output)
    [rerun] = re.findall(r"(?m)^  rerun +(.*)", output)
    assert case.startswith("exit.verbatim")
    assert re.findall(r"(?m)^FAIL  (\S+)", project.shell(rerun, status=1)) == [case]


def test_a_partial_update_keeps_other_entries_and_their_reasons(project, recorded):
    text = recorded.read_text().replace('"not fixed yet"', '"ours"  # and a comment')
    recorded.write_text("\ufeff" + text, encoding="utf-8", newline="\r\n")
    project.shell(f"{GATE} --only exit.verbatim --update-baseline")
    assert recorded.read_text().startswith(text)
    assert "exit.verbatim" in recorded.read_text()


def test_a_misspelt_case_is_red_though_it_was_not_selected(project, recorded):
    recorded.write_text(recorded.read_text() + '"exit.verbatim[typo]" = "ours"\n')
    assert "exit.verbatim[typo] is no case" in project.shell(f"{GATE} {ONLY}", status=1)


@pytest.mark.parametrize("update", ["", "--update-baseline"])
def test_a_bad_baseline_is_refused_before_any_launch(project, update):
    project.adopt(["touch", "{here}/launched"])
    (project.folder / BASELINE).write_text("version = 2\n")
    assert f"{BASELINE}: version" in project.shell(f"{GATE} {ONLY} {update}", status=2)
    assert "launched" not in project.contents()


def test_an_empty_file_can_be_updated(project):
    project.adopt(FLAWED)
    project.shell(f": >{BASELINE}; {GATE} {ONLY} --update-baseline; {GATE} {ONLY}")
    assert "exit.signal" in (project.folder / BASELINE).read_text()


def test_the_manuals_baseline_names_real_cases(project):
    (project.folder / "fleetcheck.toml").write_text(f'name = "my-launcher"\ncommand = {SOUND}')
    (project.folder / BASELINE).write_text(*code_blocks("reports.md", "toml"))
    assert "STALE" not in project.shell(f"{GATE} --only 'exit.verbatim[1]'")


def test_a_misspelt_selector_launches_nothing(project):
    project.adopt(["touch", "{here}/launched"])
    line = f"fleetcheck check fleetcheck.toml {ONLY} --skip 'exit.signal[typo]'"
    assert "no such case" in project.shell(line, status=2)
    assert "launched" not in project.contents()


def test_the_rerun_of_a_should_is_strict_too(project):
    project.adopt(FLAWED)
    output = project.shell("fleetcheck check fleetcheck.toml --only exit.own-band --strict", 1)
    [rerun] = re.findall(r"(?m)^  rerun +(.*)", output)
    assert "FAIL  exit.own-band" in project.shell(rerun, status=1)
