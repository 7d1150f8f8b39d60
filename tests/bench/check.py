"""`fleetcheck check`, from its start to its verdict."""

import sys
from functools import partial
from pathlib import Path

from ..engines import busybox
from .containers import BARE
from .timing import FLEETCHECK, PYTHON, command, in_turns, ratio

CHECK = [*FLEETCHECK, "check", "--runtime"]


def typical(contender, rounds):
    """A short floor is repeated within each turn of a long contender."""
    return lambda: in_turns({"floor": contender}, rounds)["floor"]


def local():
    Path("test_empty.py").write_text("def test_empty():\n    pass\n")
    # With plugins loaded the floor would depend on what else is installed.
    pytest = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload", "test_empty.py"]
    one = command(*CHECK, "local", "--only", "exit.signal[claude-SIGKILL]")
    times = in_turns({"check": one, "pytest": command(*pytest)}, 7)
    yield ratio("check, one case, over an empty pytest run", times, "check", "pytest", "<= 3")
    times = in_turns({"check": command(*CHECK, "local"), "python": typical(command(*PYTHON), 15)})
    yield ratio("check, local, over python -c pass", times, "check", "python", "<= 1000")


def docker():
    with busybox("docker") as (env, image):
        run = partial(command, env=env)
        bare = typical(run("docker", *BARE, image, "true"), 5)
        times = in_turns({"check": run(*CHECK, "docker"), "bare": bare})
    yield ratio("check, docker, over one bare run", times, "check", "bare", "<= 150")
