"""`exec` in a container, beside the bare engine."""

from functools import partial

from .. import engines
from .timing import FLEETCHECK, command, in_turns, milliseconds, ratio

BARE = ["run", "--rm", "--init", "--network", "none"]
DATA = 64 << 20


def measure(engine, target):
    with engines.busybox(engine) as (env, image):
        ours = [*FLEETCHECK, "exec", "--runtime", engine, "--image", image]
        contenders = {
            "fleetcheck": command(*ours, "--", "true", env=env),
            "allow-list": command(*ours, "--allow-host=a.test", "--", "true", env=env),
            "bare": command(engine, *BARE, image, "true", env=env),
        }
        times = in_turns(contenders, 15)
        yield ratio(f"exec, {engine}, over the bare engine", times, "fleetcheck", "bare", target)
        yield ratio(f"exec, {engine}, with an allow-list", times, "allow-list", "bare", "<= 1.6")

        def echo(*argv):
            script = f'head -c {DATA} /dev/zero | "$@" | wc -c'
            assert int(engines.ask(env, "sh", "-c", script, "sh", *argv).stdout) == DATA

        streams = {
            "fleetcheck": [*ours, "--", "cat"],
            "bare": [engine, *BARE, "--log-driver", "none", "--interactive", image, "cat"],
        }
        times = in_turns(
            {name: partial(milliseconds, partial(echo, *argv)) for name, argv in streams.items()}, 7
        )
        yield ratio(
            f"64 MiB in and out, {engine}, speed over bare", times, "bare", "fleetcheck", ">= 0.9"
        )


docker = partial(measure, "docker", "<= 1.25")
podman = partial(measure, "podman", "<= 1.35")
