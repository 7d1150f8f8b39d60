import pytest

from . import bases
from .gate import check


@pytest.fixture
def judge(request, tmp_path, need):
    """The whole gate, under --strict, on a base launcher with these edits."""

    def run(base, edits=()):
        need(*(["bwrap"] if "bwrap" in base.needs else []), root="root" in base.needs)
        engines = [name for name in base.needs if name in ("docker", "podman")]
        env = request.getfixturevalue(f"{engines[0]}_env") if engines else {}
        adapter = bases.install(tmp_path, base, edits)
        return check(tmp_path, adapter, "--strict", "-j4", env=env)  # other tests share the cores

    return run
