"""Input past each stated limit is refused quickly, in a process whose memory is capped."""

import subprocess
import sys
import time
from collections.abc import Iterator

from .. import engines

MEMORY = 256 << 20
SECONDS = 5
# Stdin is endless.
PAST = {
    "prompt on stdin": "run claude",
    "prompt file": "run claude --prompt-file /dev/zero",
    "charter": "run claude --charter /dev/zero",
    "config file": "exec --config /dev/zero -- true",
    "timeout": "exec --timeout 1e9 -- true",
    "rules file": "decide --rules-file /dev/zero",
    "rule": f"decide --allow-host {'é' * 60_000}",
    "line for decide": "decide",
    "tool call": "tool",
    "line for tool": "tool --parse-only broker",
}


def run() -> Iterator[tuple[str, bool, str]]:
    engines.require("prlimit", "timeout")
    capped = ["timeout", "-sKILL", str(SECONDS), "prlimit", f"--as={MEMORY}"]
    for what, line in PAST.items():
        start = time.monotonic()
        with open("/dev/zero") as endless:
            argv = [*capped, sys.executable, "-m", "fleetcheck", *line.split()]
            done = subprocess.run(argv, stdin=endless, capture_output=True, text=True)
        held = done.returncode == 2 and done.stderr.startswith("fleetcheck: fault=invalid-request")
        yield what, held, f"{time.monotonic() - start:.2f} s" if held else done.stderr[-500:]
