import pytest

from ..engines import public_folder
from .caller import Caller


@pytest.fixture
def local():
    """After every test, no process and no directory of a launch may be left."""
    with public_folder() as folder:
        caller = Caller(folder)
        yield caller
        assert (caller.survivors(), caller.litter()) == ([], [])


@pytest.fixture
def each(local, runtime):
    return local.use(*runtime)


@pytest.fixture(params=["bwrap", "docker", "podman"])
def isolated(local, request, select_runtime):
    return local.use(*select_runtime(request.param))


@pytest.fixture(params=["docker", "podman"])
def engine(local, request, select_runtime):
    return local.use(*select_runtime(request.param))


@pytest.fixture
def bwrap(local, select_runtime):
    return local.use(*select_runtime("bwrap"))
