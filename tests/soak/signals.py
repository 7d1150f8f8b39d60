"""Launches, 32 at a time, each signalled at a random moment from start-up to clean-up.

The harness answers every signal with 0, and leaves a child in a session of its own. SEED repeats
the choices.
"""

import os
import random
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from functools import partial

from .. import engines
from ..launcher.caller import PATIENCE, Caller, outlive, tree

LAUNCHES = {"local": 500, "bwrap": 300, "docker": 100, "podman": 100}
AT_ONCE = 32
SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGKILL)
MARKER = "k3Jq9-private-Zx7"
HARNESS = """trap 'exit 0' TERM INT HUP; exec 2>/dev/null
cat >/dev/null; setsid sleep 600 &
printf new >~/state/file; sleep 2 && : >"finished-$NUMBER" """


def run() -> Iterator[tuple[str, bool, str]]:
    seed = int(os.environ.get("SEED", random.randrange(1 << 32)))
    for runtime, count in LAUNCHES.items():
        with engines.public_folder() as folder, engines.busybox(runtime) as (env, image):
            caller = Caller(folder).use(runtime, image, env | {"KEY": MARKER})
            for what, problems, detail in trial(caller, count, seed):
                yield (
                    f"{runtime}: {what}",
                    not problems,
                    str(problems)[:2000] if problems else detail,
                )


def trial(caller, count, seed):
    for harness in ("claude", "codex", "grok"):
        caller.install(harness, HARNESS)
    state = caller.file("state/file", "old").parent
    caller.flags += ["--secret=KEY", f"--sync-back=state:{state}"]
    caller.flags += [
        "--charter",
        caller.file("charter", MARKER),
        "--prompt-file",
        caller.file("prompt", MARKER),
    ]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        calm = list(pool.map(partial(launch, caller, seed, None), range(-AT_ONCE, 0)))
        yield "unsignalled, each exits 0", [each for each in calm if each[1]], f"{AT_ONCE} launches"
        span = max(seconds for *_, seconds in calm)
        ended = list(pool.map(partial(launch, caller, seed, span), range(count)))
    tally = dict(Counter(status for _, status, _, _ in ended))
    early = [
        n
        for n, status, _, _ in ended
        if status == 0 and not (caller.workdir / f"finished-{n}").exists()
    ]
    yield "none cut short exits 0", early, f"{count} launches, seed {seed}, statuses {tally}"
    # Until the launcher's first line runs, Ctrl-C is Python's to report.
    noisy = [text for _, _, text, _ in ended if text and "KeyboardInterrupt" not in text]
    yield "nothing on stderr", noisy, "but for Python's own start-up"
    outlive(caller.processes())
    yield "no process or container survives", caller.processes() + caller.containers(), "none"
    files = [
        path for path in caller.folder.rglob("*") if path.is_file() and path.parent != caller.folder
    ]
    left = caller.litter() + [path for path in files if MARKER.encode() in path.read_bytes()]
    yield "nothing private is left", left, "even before another launch"
    yield "the state is whole", tree(state) != {"file": "new"} and tree(state), "one file"


def launch(caller, seed, span, number):
    choose = random.Random(f"{seed} {number}")
    flags = [f"--env=NUMBER={number}"]
    flags += ["--allow-host=a.test"] if caller.runtime != "local" and number % 2 else []
    start = time.monotonic()
    with subprocess.Popen(
        caller.argv("run", choose.choice(["claude", "codex", "grok"]), *flags),
        cwd=caller.workdir,
        env=caller.env,
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
    ) as process:
        with suppress(subprocess.TimeoutExpired) if span else nullcontext():
            process.wait(choose.uniform(0, span) if span else PATIENCE)
        if process.returncode is None:
            choose.choice([os.kill, os.killpg])(process.pid, choose.choice(SIGNALS))
        stderr = process.communicate(timeout=PATIENCE)[1]
    return number, process.returncode, stderr, time.monotonic() - start
