"""Real users who are not root, without touching this machine's accounts.

Each command runs in a mount namespace of its own, over which lie another passwd, group, subuid,
subgid and sudoers. There `tester` and `agent` are in the group `fleet`, and `stranger` is not.
"""

import os
import shutil
import subprocess
import sysconfig
from contextlib import contextmanager
from pathlib import Path

from . import ROOT
from .engines import ask, configure_podman, public_folder, require

IDS = {"tester": 61001, "agent": 61002, "stranger": 61003}  # each also has a group of that name
FLEET = 61010
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@contextmanager
def installation():
    """A virtual environment on the system's Python, with a copy of both packages, for any user.

    Its dependencies appear only inside a `User`'s commands, which mount them there.
    """
    require("/usr/bin/python3", "unshare", "setpriv", root=True)
    with public_folder() as folder:
        subprocess.run(["/usr/bin/python3", "-m", "venv", "--without-pip", folder], check=True)
        (site,) = folder.glob("lib/*/site-packages")
        for package in ("fleetcheck", "conformance"):
            shutil.copytree(ROOT / package, site / package, ignore=lambda *_: ["__pycache__"])
        subprocess.run([folder / "bin/python", "-m", "compileall", "-qq", site], check=False)
        (folder / "dependencies").mkdir()
        (site / "dependencies.pth").write_text(f"{folder}/dependencies\n")
        script = folder / "bin/fleetcheck"
        script.write_text(f"#!{folder}/bin/python\nfrom fleetcheck.cli import script\nscript()\n")
        script.chmod(0o755)
        subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
        yield folder


class User:
    """`tester`, with `fleetcheck` and `python` on its PATH and rootless Podman set up.

    `prefix` goes before a command to run it as this user, and `as_root` to run it as root among
    the same accounts. `env` is the whole environment. `folder` holds the homes; anyone can enter.
    """

    name, uid, gid = "tester", IDS["tester"], IDS["tester"]

    def __init__(self, folder, venv, sudo, docker):
        self.folder, self.home = folder, folder / "tester"
        for name, number in IDS.items():
            (folder / name).mkdir(0o700)
            os.chown(folder / name, number, number)
        groups = [FLEET]
        if docker is not None:
            socket = docker.get("DOCKER_HOST", "/var/run/docker.sock").removeprefix("unix://")
            groups.append(os.stat(socket).st_gid)
        mount = 'mount --all --fstab "$0" && exec "$@"'
        self.as_root = ["unshare", "--mount", "sh", "-c", mount, _fstab(folder, venv, sudo)]
        identity = [f"--reuid={self.uid}", f"--regid={self.gid}"]
        identity.append("--groups=" + ",".join(map(str, groups)))
        self.prefix = [*self.as_root, "setpriv", *identity]
        self.env = {
            "PATH": f"{venv}/bin:{SYSTEM_PATH}",
            "HOME": str(self.home),
            "USER": self.name,
            "LANG": "C.UTF-8",
            "XDG_RUNTIME_DIR": str(self.mkdir(folder / "runtime")),
            **configure_podman(self.mkdir(folder / "podman")),
            **(docker or {}),
        }

    def mkdir(self, path):
        """A new directory that belongs to this user."""
        path.mkdir()
        os.chown(path, self.uid, self.gid)
        return path

    def run(self, *argv, env=(), **options):
        options = {"cwd": self.home, "capture_output": True, "timeout": 600} | options
        return subprocess.run([*self.prefix, *argv], env=self.env | dict(env), **options)


@contextmanager
def unprivileged(venv, sudo=False, docker=None):
    """`sudo`: passwordless, as anyone. `docker`: the variables of a daemon that it may use."""
    require(*(["sudo"] if sudo else []))
    with public_folder() as folder:
        user = User(folder, venv, sudo, docker)
        try:
            yield user
        finally:
            # Rootless Podman leaves a process to hold its user namespace open.
            if pauses := [
                *folder.glob("podman/tmp/pause.pid"),
                *folder.glob("runtime/**/pause.pid"),
            ]:
                user.run("podman", "rm", "--all", "--force", "--time=0")
                ask({}, "kill", "-KILL", *(pause.read_text() for pause in pauses))


def _fstab(folder, venv, sudo):
    def without_ours(name):
        lines = Path("/etc", name).read_text().splitlines(keepends=True)
        return "".join(line for line in lines if line.split(":")[0] not in (*IDS, "fleet"))

    files = {
        "passwd": without_ours("passwd")
        + "".join(f"{name}:*:{n}:{n}::{folder}/{name}:/bin/sh\n" for name, n in IDS.items()),
        "group": without_ours("group")
        + "".join(f"{name}:*:{n}:\n" for name, n in IDS.items())
        + f"fleet:*:{FLEET}:tester,agent\n",
        "subuid": "tester:3000000:65536\n",
        "subgid": "tester:3000000:65536\n",
        "sudoers": "Defaults env_reset, use_pty, !fqdn, !log_allowed, !log_denied, !pam_session\n"
        + f'Defaults secure_path="{SYSTEM_PATH}"\nroot ALL=(ALL:ALL) ALL\n'
        + ("tester ALL=(ALL:ALL) NOPASSWD: ALL\n" if sudo else ""),
    }
    binds = {sysconfig.get_path("purelib"): venv / "dependencies"}
    for name, text in files.items():
        if Path("/etc", name).exists():
            (folder / name).write_text(text)
            (folder / name).chmod(0o440 if name == "sudoers" else 0o644)
            binds[str(folder / name)] = f"/etc/{name}"
    rows = (source.replace(" ", r"\040") + f" {to} none bind\n" for source, to in binds.items())
    (folder / "fstab").write_text("".join(rows))
    return str(folder / "fstab")
