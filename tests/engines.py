"""Real container engines for tests and benchmarks.

Each context manager yields the variables that select its engine: the one that the environment
names, if it answers, or else a private one that is gone afterwards.
"""

import io
import os
import shutil
import subprocess
import tarfile
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from conformance.adapters import obstacle

# crun refuses hybrid cgroups, and a sandboxed machine may not raise its limits.
PODMAN_CONF = """[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
tmp_dir = "{folder}/tmp"
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
"""
PODMAN_STORAGE = """[storage]
driver = "overlay"
runroot = "{folder}/run"
graphroot = "{folder}/store"
rootless_storage_path = "{folder}/store"
"""


class Unavailable(Exception):
    """This machine cannot provide it. The message says what is missing."""


def require(*programs, root=False):
    if missing := [program for program in programs if not shutil.which(program)]:
        raise Unavailable(f"needs {', '.join(missing)}")
    if root and os.geteuid() != 0:
        raise Unavailable("needs root")


def ask(env, *argv, **options):
    return subprocess.run(argv, env=os.environ | env, capture_output=True, timeout=120, **options)


@contextmanager
def public_folder():
    """Any user can pass through it, and its path is short enough for a socket."""
    folder = Path(tempfile.mkdtemp(prefix="fc-", dir="/tmp"))
    try:
        folder.chmod(0o755)
        yield folder
    finally:
        mounts = [line.split()[1] for line in Path("/proc/self/mounts").read_text().splitlines()]
        for mount in reversed(mounts):
            if mount.startswith(f"{folder}/"):
                ask({}, "umount", "--lazy", mount)
        shutil.rmtree(folder, ignore_errors=True)


def _named(*names):
    return {name: os.environ[name] for name in names if name in os.environ}


@contextmanager
def docker():
    require("docker")
    env = _named("DOCKER_HOST")
    if (env or os.geteuid() != 0) and ask(env, "docker", "info").returncode == 0:
        yield env
    else:
        with private_docker() as (env, _):
            yield env


@contextmanager
def private_docker():
    """Its variables and its process. It has a network namespace of its own, with no way out."""
    require("docker", "dockerd", "unshare", "ip", root=True)
    with public_folder() as folder, (folder / "log").open("w") as log:
        env = {"DOCKER_HOST": f"unix://{folder}/sock"}
        (folder / "daemon.json").write_text("{}")
        daemon = subprocess.Popen(
            [
                *("unshare", "--net", "sh", "-c", 'ip link set lo up; exec dockerd "$@"', "sh"),
                *("--iptables=false", f"--host={env['DOCKER_HOST']}", f"--pidfile={folder}/pid"),
                *(f"--data-root={folder}/data", f"--exec-root={folder}/x"),
                f"--config-file={folder}/daemon.json",
            ],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            deadline = time.monotonic() + 60
            while ask(env, "docker", "info").returncode:
                if daemon.poll() is not None or time.monotonic() > deadline:
                    raise Unavailable(f"dockerd failed: {(folder / 'log').read_text()[-500:]}")
                time.sleep(0.05)
            yield env, daemon
        finally:
            daemon.terminate()
            daemon.wait()
            for process in psutil.process_iter(["cmdline"]):  # what a killed daemon leaves
                if any(arg.startswith(f"{folder}/x/") for arg in process.info["cmdline"] or ()):
                    with suppress(psutil.NoSuchProcess):
                        process.kill()


def configure_podman(folder):
    """The variables for a Podman that keeps everything in this folder."""
    (folder / "containers.conf").write_text(PODMAN_CONF.format(folder=folder))
    (folder / "storage.conf").write_text(PODMAN_STORAGE.format(folder=folder))
    return {
        "CONTAINERS_CONF": f"{folder}/containers.conf",
        "CONTAINERS_STORAGE_CONF": f"{folder}/storage.conf",
    }


@contextmanager
def podman():
    require("podman")
    env = _named("CONTAINERS_CONF", "CONTAINERS_STORAGE_CONF")
    if env or os.geteuid() != 0:
        if (problem := obstacle("podman")) is None:
            yield env
            return
        if os.geteuid() != 0:
            raise Unavailable(problem)
    require("runc", root=True)
    with public_folder() as folder:
        env = configure_podman(folder)
        if (info := ask(env, "podman", "info", text=True)).returncode:
            raise Unavailable(f"podman failed: {info.stderr}")
        try:
            yield env
        finally:
            ask(env, "podman", "rm", "--all", "--force", "--time=0")


ENGINES = {"docker": docker, "podman": podman}


def busybox_tar():
    """A root file system with Debian's static busybox, and nothing else."""
    require("busybox")
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", dereference=True) as tar:
        tar.add("/usr", "bin", recursive=False)
        tar.add(shutil.which("busybox"), "bin/busybox")
        for applet in set(ask({}, "busybox", "--list", text=True).stdout.split()) - {"busybox"}:
            link = tarfile.TarInfo(f"bin/{applet}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            tar.addfile(link)
    return archive.getvalue()


@contextmanager
def image(client, env, tar):
    """An image made from a tar, under a new name. `client` is the engine's command, as a list."""
    name = f"localhost/fleetcheck-test:{os.urandom(6).hex()}"
    options = ["--change", "ENV PATH=/usr/local/bin:/usr/bin:/bin", "--message", name]
    made = ask(env, *client, "import", *options, "-", name, input=tar)
    if made.returncode:
        raise RuntimeError(f"cannot import an image: {made.stderr.decode()}")
    try:
        yield name
    finally:
        ask(env, *client, "rmi", name)


@contextmanager
def busybox(runtime):
    """A runtime's variables and, if it takes one, a busybox image."""
    if runtime not in ENGINES:
        yield {}, None
        return
    with ENGINES[runtime]() as env, image([runtime], env, busybox_tar()) as name:
        yield env, name
