"""`run`, `exec`, `tool` and the Python API, on the runtimes that need no engine."""

import json
import os
import subprocess
from functools import partial
from pathlib import Path

import psutil

from fleetcheck import api

from ..engines import require
from .timing import FLEETCHECK, PYTHON, SRT, command, in_turns, milliseconds, ratio, sealed

MIB = 1 << 20
FLOOR = "python -c pass"


def harness():
    """The variable that finds a `claude` that only reads its prompt."""
    Path("claude").write_text("#!/bin/sh\nexec cat >/dev/null\n")
    Path("claude").chmod(0o755)
    return f"PATH={Path.cwd()}:/usr/bin:/bin"


def local():
    path = harness()
    Path("charter").write_text("Be brief.\n" * 100)
    run = partial(command, *FLEETCHECK, "run", "claude", "--env", path)

    def call(prompt):
        assert api.run("claude", prompt, api.Options(env=[path])).result.status == 0

    contenders = {
        "exec": command(*FLEETCHECK, "exec", "--", "true"),
        "run, 1 KB prompt and a charter": run("--charter=charter", input=b"x" * 1000),
        "run, 4 MiB prompt": run(input=b"x" * 4 * MIB),
        "API, 1 KB prompt": partial(milliseconds, partial(call, "x" * 1000)),
        "API, 4 MiB prompt": partial(milliseconds, partial(call, "x" * 4 * MIB)),
    }
    times = in_turns(contenders | {FLOOR: command(*PYTHON)}, 25)
    for name in contenders:
        yield ratio(f"{name}, local, over {FLOOR}", times, name, FLOOR, "<= 4" * (name == "exec"))


def bwrap():
    require("bwrap", "socat", "rg", str(SRT / "dist/cli.js"))
    return sealed(beside_srt)


def beside_srt():
    workdir = Path.home() / "work"
    workdir.mkdir()
    settings = {
        "network": {"allowedDomains": ["a.test"], "deniedDomains": []},
        "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []},
    }
    (Path.home() / ".srt-settings.json").write_text(json.dumps(settings))
    ours = [*FLEETCHECK, "exec", "--runtime=bwrap"]
    contenders = {
        "srt": [SRT / "dist/cli.js", "true"],
        "fleetcheck": [*ours, "--allow-host=a.test", "--", "true"],
        "no network": [*ours, "--", "true"],
        FLOOR: PYTHON,
    }
    times = in_turns({name: command(*argv, cwd=workdir) for name, argv in contenders.items()}, 15)
    yield ratio("srt, over exec on bwrap with an allow-list", times, "srt", "fleetcheck", ">= 4")
    yield ratio(f"exec, bwrap, over {FLOOR}", times, "no network", FLOOR)


def tool():
    def call(name, **args):
        return command(*FLEETCHECK, "tool", input=json.dumps({"tool": name, "args": args}).encode())

    Path("small").write_text("x")
    Path("large").write_text("x" * MIB)
    contenders = {
        "tool, shell": call("shell", command="true"),
        "tool, read 1 byte": call("read_file", path="small"),
        "tool, read 1 MiB": call("read_file", path="large"),
        "tool, write 8 MiB": call("write_file", path="new", content="x" * 8 * MIB),
    }
    times = in_turns(contenders | {FLOOR: command(*PYTHON)}, 7)
    for name in contenders:
        yield ratio(f"{name}, over {FLOOR}", times, name, FLOOR)


def scaling():
    require("bwrap")
    path = harness()

    def prompt(times):
        return command(*FLEETCHECK, "run", "claude", "--env", path, input=b"x" * 4 * MIB * times)

    def output(times):
        argv = [*FLEETCHECK, "exec", "--", "head", "-c", str(100 * MIB * times), "/dev/zero"]
        # A pipe's speed changes severalfold with whether its two ends happen to share a core.
        core = str(min(os.sched_getaffinity(0)))
        return command("taskset", "--cpu-list", core, "sh", "-c", '"$@" | cat', "sh", *argv)

    def rules(times):
        config = Path(f"{times}.toml")
        config.write_text(f"allow_host = {[f'host{n}.test' for n in range(1000 * times)]}")
        return command(*FLEETCHECK, "exec", "--runtime=bwrap", "--config", config, "--", "true")

    def files(times):
        os.mkdir(f"state{times}")
        for number in range(200 * times):
            Path(f"state{times}/{number}").write_text("x" * 4000)
        sync = f"--sync-back=state:state{times}"
        return command(*FLEETCHECK, "exec", sync, "--", "sh", "-c", "touch ~/state/*")

    usual = {"4 MiB prompt": prompt, "100 MiB of output": output, "1,000 rules": rules}
    for name, make in (usual | {"200 changed files to sync": files}).items():
        times = in_turns({"ten times": make(10), "once": make(1)})
        yield ratio(f"{name}, ten times over once", times, "ten times", "once", "<= 10")
    small, large = resident(MIB), resident(1024 * MIB)
    raw = f"after 1 GiB {large:.1f}, after 1 MiB {small:.1f} MB, both processes summed"
    yield "launcher memory with 1 GiB of output, MB", large, "<= 40", raw
    yield "launcher memory, 1 GiB of output over 1 MiB", large / small, "<= 1.1", raw


def resident(count):
    """The peak of each of the launcher's processes, once this much has passed."""
    argv = [*FLEETCHECK, "exec", "--", "sh", "-c", f"head -c {count} /dev/zero; cat"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        while count:
            count -= len(process.stdout.read(min(count, MIB)))
        pids = [process.pid, *(child.pid for child in psutil.Process(process.pid).children())]
        statuses = [Path(f"/proc/{pid}/status").read_text() for pid in pids]
    return sum(int(text.partition("VmHWM:")[2].split()[0]) for text in statuses) * 1024 / 1e6
