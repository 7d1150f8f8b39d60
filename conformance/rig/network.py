"""The private network, from the outside. The suite dials nothing but its listeners."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ..errors import Gap
from .warden import Post, Wardens

_BOOT = """import runpy, sys
sys.path[:] = sys.argv.pop().split(":")
runpy.run_module(sys.argv.pop(), run_name="__main__")"""


class Traffic(NamedTuple):
    lookups: list[str]
    requests: list[str]  # the head of each that the origin served
    origin: int  # connections
    loopback: int

    @property
    def connections(self) -> int:
        return self.origin + self.loopback


class Network:
    def __init__(self, process: subprocess.Popen[bytes], post: Post) -> None:
        self._process = process
        self.post = post  # for a launch inside it

    def traffic(self) -> Traffic:
        """What has happened since the last call."""
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(b"\n")
        self._process.stdin.flush()
        log = json.loads(self._process.stdout.readline())
        lookups, requests, origin, loopback = (
            [text for kind, text in log if kind == wanted]
            for wanted in ("lookup", "request", "origin", "loopback")
        )
        return Traffic(lookups, requests, len(origin), len(loopback))


def share_named_namespaces() -> None:
    """Rootful Podman mounts a container's network under /run/netns, and every other Podman command
    fails unless it can see that mount. Making and removing a name there sets the sharing up."""
    name = f"fleetcheck-{os.urandom(4).hex()}"
    for verb in ("add", "delete"):
        with suppress(OSError):  # without ip there will be no private network either
            subprocess.run(["ip", "netns", verb, name], capture_output=True, env={"PATH": _path()})


def _path() -> str:
    return os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin"


@contextmanager
def private_network(wardens: Wardens, directory: Path, sudo: bool) -> Iterator[Network]:
    path = _path()
    if not (shutil.which("unshare", path=path) and shutil.which("ip", path=path)):
        raise Gap(
            "the private network needs Linux with unshare and ip: install util-linux and iproute2"
        )
    privileged = sudo or os.geteuid() == 0
    argv = [
        *(["sudo", "-n"] if sudo else []),
        *("env", f"PATH={path}", "unshare", "--net", "--mount", "--propagation=unchanged"),
        *([] if privileged else ["--map-current-user", "--keep-caps"]),
        *(sys.executable, "-ISB", "-c", _BOOT, str(directory)),
        *(f"{__package__}.network_process", ":".join(filter(None, sys.path))),
    ]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        argv, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
    ) as process:
        assert process.stdout
        pid = process.stdout.readline().strip().decode()
        if not pid:
            complaint = (
                process.communicate()[1].decode(errors="replace").strip().rpartition("\n")[2]
            )
            raise Gap(f"cannot make the private network ({complaint}): run as root, or add --sudo")
        kinds = ("net", "mnt") if privileged else ("user", "net", "mnt")
        post = Post(tuple(f"/proc/{pid}/ns/{kind}" for kind in kinds), sudo=sudo)
        try:
            yield Network(process, post)
        finally:
            wardens.dismiss(post.namespaces)
