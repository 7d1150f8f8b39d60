"""The action and the GitLab job, as far as they can be run away from their runners."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from conformance.rig.accounts import can_sudo

from .. import ROOT
from ..report.manual import code_blocks
from .project import BASELINE, FLAWED, SOUND, succeed

ACTION = yaml.safe_load((ROOT / "action.yml").read_bytes())
WORKFLOW, GITLAB = code_blocks("ci.md", "yaml")


@pytest.fixture
def run_action(project, repository, tmp_path):
    """The action's last step, with its expressions filled in as a runner would."""

    def run(status, **inputs):
        inputs = {name: spec["default"] for name, spec in ACTION["inputs"].items()} | inputs
        values = {f"inputs.{name}": value for name, value in inputs.items()}
        values["steps.python.outputs.python-path"] = sys.executable
        step = ACTION["runs"]["steps"][-1]
        return project.shell(
            step["run"],
            status,
            **{name: values[expression.strip("${ }")] for name, expression in step["env"].items()},
            GITHUB_ACTION_PATH=str(repository),
            GITHUB_STEP_SUMMARY=str(tmp_path / "step summary"),
            RUNNER_TEMP=str(tmp_path),
            PATH=os.defpath,
        )

    return run


def test_actionlint_accepts_the_action_and_the_manual_s_workflow(tmp_path, need, monkeypatch):
    monkeypatch.setenv("PATH", f"{ROOT}/build/actionlint/bin:{os.environ['PATH']}")
    need("actionlint", "git")
    succeed("git", "init", tmp_path)
    shutil.copy(ROOT / "action.yml", tmp_path)
    workflows = tmp_path / ".github/workflows"
    workflows.mkdir(parents=True)
    assert "OWNER/fleetcheck@COMMIT" in WORKFLOW
    (workflows / "manual.yml").write_text(WORKFLOW.replace("OWNER/fleetcheck@COMMIT", "./"))
    # actionlint reads an action's inputs but not its steps, so those go into a workflow too.
    as_workflow = {
        "on": {
            "workflow_call": {"inputs": {name: {"type": "string"} for name in ACTION["inputs"]}}
        },
        "jobs": {"action": {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}},
    }
    (workflows / "steps.yml").write_text(yaml.safe_dump(as_workflow))
    assert succeed("actionlint", cwd=tmp_path) == ""


def test_the_action_gates_and_reports(project, run_action, tmp_path, need):
    need(root=not can_sudo())
    project.adopt(SOUND)
    adapter = project.folder / "fleetcheck.toml"
    (project.folder / "a $b.toml").write_text(adapter.read_text().replace("my-launcher", "sound"))
    project.set_command(FLAWED)
    inputs = {"adapters": "fleetcheck.toml\r\n\n  a $b.toml\n", "args": "--only\nexit.signal -j 1"}

    assert "FAIL  exit.signal" in run_action(1, **inputs)
    outcomes = project.outcomes("fleetcheck-report")
    assert {(launcher, outcome) for (launcher, _), outcome in outcomes.items()} == {
        ("my-launcher", "fail"),
        ("sound", "pass"),
    }
    summary = (project.folder / "fleetcheck-report/summary.md").read_text("utf-8")
    assert (tmp_path / "step summary").read_text("utf-8").strip() == summary.strip()

    project.shell(
        "fleetcheck check fleetcheck.toml --only exit.signal --baseline 'b c' --update-baseline"
    )
    assert "excused by the baseline" in run_action(0, **inputs, baseline="b c", report="")


def test_the_action_never_falls_back_to_the_reference_launcher(run_action):
    assert "'adapters' is empty" in run_action(2, adapters=" \n")


def test_the_gitlab_job_installs_checks_and_leaves_its_artifacts(
    project, repository, python, tmp_path
):
    project.adopt(SOUND)
    (project.folder / BASELINE).write_text("version = 1\n")
    job = yaml.safe_load(GITLAB)["fleetcheck"]
    script = (
        "\n".join(job["script"])
        .replace("/tmp/fleetcheck", shlex.quote(str(tmp_path / "venv")))
        .replace("https://git.example.com/OWNER/fleetcheck.git@COMMIT", repository.as_uri())
    )
    assert "example.com" not in script
    image_python = Path(python(job["image"].removeprefix("python:")))
    project.shell(script, PATH=f"{image_python.parent}:{os.defpath}")
    assert (project.folder / job["artifacts"]["reports"]["junit"]).is_file()
