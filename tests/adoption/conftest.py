import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
from uv import find_uv_bin

from .. import ROOT
from ..conftest import needed
from ..engines import Unavailable
from .project import Project, succeed


@pytest.fixture
def project(tmp_path):
    """An empty folder, with the fleetcheck that runs these tests on its PATH."""
    return Project(tmp_path / "my project", sysconfig.get_path("scripts"))


@pytest.fixture(scope="session")
def repository(tmp_path_factory, need):
    """The work tree as it stands, committed to a repository of its own."""
    need("git")
    folder = tmp_path_factory.mktemp("repository")
    listing = succeed(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT
    )
    for name in listing.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.test"]
    for step in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
        succeed(*git, *step, cwd=folder, env=env)
    return folder


@pytest.fixture(scope="session")
def wheel(tmp_path_factory, repository):
    folder = tmp_path_factory.mktemp("wheel")
    succeed(find_uv_bin(), "build", "--wheel", "--out-dir", folder, repository)
    [path] = folder.glob("*.whl")
    return path


@pytest.fixture(scope="session")
def python():
    """`python("3.13")` is that interpreter, from PATH or pyenv."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv")).glob("versions/3*/bin")
    env = os.environ | {"PATH": os.pathsep.join([*map(str, pyenv), os.environ["PATH"]])}

    @needed()
    def find(version):
        argv = [find_uv_bin(), "python", "find", "--system", "--no-project", version]
        found = subprocess.run(argv, env=env, capture_output=True, text=True)
        if found.returncode:
            raise Unavailable(f"Python {version} is not on PATH")
        return found.stdout.strip()

    return find
