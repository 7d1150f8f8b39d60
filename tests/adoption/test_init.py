import re

import pytest

from .project import SOUND


def test_one_edit_gives_a_verdict(project):
    assert "fleetcheck check 'my adapter.toml'" in project.shell(
        "fleetcheck init 'my adapter.toml'"
    )
    path = project.folder / "my adapter.toml"
    check = "fleetcheck check 'my adapter.toml' --only exit.signal"
    assert "my-launcher" in project.shell(check, status=2)
    path.write_text(re.sub(r"(?m)^command = .*", f"command = {SOUND}", path.read_text()))
    assert project.shell(check).splitlines()[-1].startswith("PASS")


def test_every_commented_key_is_one_that_the_suite_reads(project):
    project.adopt(SOUND)
    path = project.folder / "fleetcheck.toml"
    path.write_text(re.sub(r"(?m)^# (?=\w+ = |\[\w+\]$)", "", path.read_text()))
    for name in ("broker", "proxy", "toolkit"):
        (project.folder / name).symlink_to("/bin/sh")
    # Only an unclaimed family is selected, so the adapter is read and nothing is started.
    assert "not claimed: tool" in project.shell("fleetcheck check fleetcheck.toml --only tool", 3)


@pytest.mark.parametrize("make", ["echo mine >", "mkdir", "ln -s nowhere"])
def test_nothing_is_overwritten(project, make):
    project.shell(f"{make} fleetcheck.toml")
    before = project.contents()
    assert "already exists" in project.shell("fleetcheck init", status=2)
    assert project.contents() == before


def test_a_missing_folder_is_named(project):
    assert "cannot write 'no/such.toml'" in project.shell("fleetcheck init no/such.toml", status=2)
