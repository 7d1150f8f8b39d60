"""Engines, images and users. What this machine lacks skips a test, except on CI, where it fails.

Under xdist each worker has its own.
"""

import os
from contextlib import ExitStack, contextmanager
from functools import cache

import pytest

from . import engines, users


@contextmanager
def needed():
    try:
        yield
    except engines.Unavailable as missing:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(missing))


@pytest.fixture(scope="session")
def need():
    """`need("bwrap", root=True)`: the test cannot go on without these."""
    return needed()(engines.require)


@pytest.fixture(scope="session")
def docker_env():
    with needed(), engines.docker() as env:
        yield env


@pytest.fixture(scope="session")
def podman_env():
    with needed(), engines.podman() as env:
        yield env


@pytest.fixture(scope="session")
def busybox_image(request):
    """`busybox_image("docker")` is the name of an image there that holds only busybox."""

    @cache
    def image(engine):
        env = request.getfixturevalue(f"{engine}_env")
        with needed():
            stack = ExitStack()
            request.node.addfinalizer(stack.close)  # added after the engine's, so it runs first
            return stack.enter_context(engines.image([engine], env, engines.busybox_tar()))

    return image


@pytest.fixture(scope="session")
def unprivileged():
    """`unprivileged(sudo=False, docker=None)` is a new `users.User`; `docker` is `docker_env`."""
    with ExitStack() as stack:
        with needed():
            venv = stack.enter_context(users.installation())
        yield needed()(lambda **rights: stack.enter_context(users.unprivileged(venv, **rights)))


@pytest.fixture(scope="session")
def select_runtime(request, need, busybox_image):
    """`select_runtime(name)` is that name, an image if it takes one, and its engine's variables."""

    def select(name):
        if name in engines.ENGINES:
            return name, busybox_image(name), request.getfixturevalue(f"{name}_env")
        need(*(["bwrap"] if name == "bwrap" else []))
        return name, None, {}

    return select


@pytest.fixture(params=["local", "bwrap", "docker", "podman"])
def runtime(request, select_runtime):
    return select_runtime(request.param)
