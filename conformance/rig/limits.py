"""Every time limit of the suite, in seconds before `--time-scale`. Only a failure waits one out."""

START = 20  # for the harness to be ready, or a broker or proxy to answer
FINISH = 10  # for the launcher to return once the harness has exited
STOP = 5  # the same after a signal or a timeout, on top of the adapter's `grace`
SETTLE = 3  # for processes, files and containers to go once the launcher has returned
ENGINE = 3  # those four are this many times as long for a container: a busy engine is slow
KILLED = 5  # for the harness to stop once the launcher has had SIGKILL
LIVE = 3  # for output to arrive while the harness waits
PROBE = 5  # for one answer from a proxy
SILENCE = 1  # for one answer past the proxy, and for the caller's write to end
SETUP = 600  # for one `setup` or `teardown` command
TIMEOUTS = (1, 2, 4, 8, 16)  # the launcher is given each in turn, until the harness starts in time
