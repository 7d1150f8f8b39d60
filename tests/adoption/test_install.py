"""Installed as a user would install it, and used in a project that has Python habits of its own."""

import shutil

import pytest
from uv import find_uv_bin

from ..report.manual import code_blocks
from .project import BASELINE, FLAWED, Project, succeed

pytestmark = pytest.mark.xdist_group("install")  # or each worker repeats the installs

CHECK = "fleetcheck check fleetcheck.toml --only exit.verbatim"
BOOBY_TRAP = "raise SystemExit('the project was imported')\n"
HABITS = {
    "conftest.py": BOOBY_TRAP,
    "conformance/__init__.py": BOOBY_TRAP,
    "conformance/conftest.py": BOOBY_TRAP,
    "pytest.py": BOOBY_TRAP,
    "random.py": BOOBY_TRAP,
    "test_project.py": BOOBY_TRAP,
    "pytest.ini": "[pytest]\naddopts = --no-such-flag -x\nfilterwarnings = error\n",
    "pyproject.toml": "[tool.pytest.ini_options]\naddopts = '-p no_such_plugin'\n",
}
HABITS_ENV = {"PYTEST_ADDOPTS": "--collect-only -k nothing", "PYTEST_PLUGINS": "no_such_plugin"}
# Every pair of installer, source and Python is here once.
INSTALLS = ["pip wheel 3.11", "pip git 3.13", "uv wheel 3.13", "uv git 3.11"]


@pytest.fixture(scope="module", params=INSTALLS)
def venv(request, tmp_path_factory, python, repository, wheel):
    installer, source, version = request.param.split()
    folder = tmp_path_factory.mktemp("installed") / ".venv"
    what = wheel if source == "wheel" else f"git+{repository.as_uri()}"
    if installer == "pip":
        succeed(python(version), "-m", "venv", folder)
        succeed(folder / "bin/pip", "install", what)
    else:
        succeed(find_uv_bin(), "venv", "--python", python(version), folder)
        succeed(find_uv_bin(), "pip", "install", "--compile-bytecode", "--python", folder, what)
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize("venv", INSTALLS[:1], indirect=True)
def test_five_commands_and_one_edit_give_a_green_gate(venv, tmp_path):
    """The install was the first."""
    project = Project(tmp_path / "empty", venv / "bin")
    [block] = code_blocks("ci.md", "sh")
    init, first_verdict, record, gate = (x for x in block.splitlines() if not x.startswith("#"))
    project.shell(init)
    project.set_command(FLAWED)
    assert "FAIL  exit.verbatim" in project.shell(first_verdict, status=1)
    project.shell(record)
    assert "excused by the baseline" in project.shell(gate).splitlines()[-1]
    assert set(project.contents()) == {"fleetcheck.toml", BASELINE}


def test_the_reference_launcher_and_the_contract_are_installed_too(venv, tmp_path):
    project = Project(tmp_path / "empty", venv / "bin")
    verdict = project.shell("fleetcheck check --runtime local --only exit.signal").splitlines()[-1]
    assert verdict.startswith("PASS: 1 requirement passed")
    assert "`exit.signal`" in project.shell("fleetcheck explain --markdown")
    assert "No module named conformance" in project.shell("python -m conformance", status=1)


def test_a_project_s_habits_change_nothing_and_nothing_is_written_there(venv, tmp_path):
    plain = Project(tmp_path / "plain", venv / "bin")
    plain.adopt(FLAWED)
    plain.shell(f"{CHECK} --report report", status=1)
    expected = plain.outcomes("report")
    assert {"pass", "fail"} <= set(expected.values())

    # The environment lies inside the project, where pytest's upward search would find its files.
    project = Project(venv.parent, venv / "bin")
    for name, text in HABITS.items():
        (project.folder / name).parent.mkdir(exist_ok=True)
        (project.folder / name).write_text(text)
    shutil.copy(plain.folder / "fleetcheck.toml", project.folder)
    before = project.contents()
    for jobs in (1, 2):
        report = tmp_path / f"report-{jobs}"
        project.shell(f"{CHECK} -j {jobs} --report {report}", status=1, **HABITS_ENV)
        assert project.outcomes(report) == expected
    assert project.contents() == before
