"""How long the suite waits for a launcher, in seconds before `--time-scale`."""

from typing import NamedTuple


class LaunchLimits(NamedTuple):
    start: float  # for the harness to be ready
    finish: float  # for the launcher to return once the harness has exited
    stop: float  # the same after a signal or a timeout, on top of the adapter's `grace`
    settle: float  # for processes, files and containers to go once the launcher has returned


PLAIN = LaunchLimits(start=20, finish=10, stop=5, settle=3)
ON_AN_ENGINE = LaunchLimits(*(3 * seconds for seconds in PLAIN))  # a busy one is slow
START = PLAIN.start  # for a broker or proxy to answer
KILLED = 5  # for the harness to stop once the launcher has had SIGKILL
LIVE = 3  # for output to arrive while the harness waits
SLOW_TO_STOP = 2.5  # for a copy that does not wait for a harness which carries on after a signal
PROBE = 5  # for one answer from a proxy
SILENCE = 1  # for one answer past the proxy, the caller's write to end, or output before a signal
SETUP = 600  # for one `setup` or `teardown` command
TIMEOUTS = (1, 2, 4, 8, 16)  # the launcher is given each in turn, until the harness starts in time
