"""Bubblewrap: the host's programs, read-only, and nothing of its users'."""

import os
from collections.abc import Sequence

from .spec import Mount, Spec, View, within

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store")
# Never all of /etc: a harness that runs as root could read its keys and password hashes.
ETC = (
    *("alternatives", "ld.so.cache", "localtime", "os-release", "protocols", "services"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies"),
    *("pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem", "terminfo", "mime.types"),
)


def command(spec: Spec) -> list[str]:
    argv = ["bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
    argv += [] if spec.terminal else ["--new-session"]
    argv += ["--hostname", "localhost"]
    for path in SYSTEM:
        if os.path.islink(path):
            argv += ["--symlink", os.readlink(path), path]
        elif os.path.isdir(path):
            argv += ["--ro-bind", path, path]
    for name in ETC:
        argv += ["--ro-bind-try", f"/etc/{name}", f"/etc/{name}"]
    argv += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    for mount in sorted(spec.mounts, key=lambda mount: mount.target.count("/")):
        argv += ["--bind" if mount.writable else "--ro-bind", mount.source, mount.target]
    for link in spec.links:
        argv += ["--symlink", link.source, link.target]
    # The new pseudo-terminal must be the harness's alone: Ctrl-C would kill bwrap itself.
    session = ["setsid", "-c"] if spec.terminal else []
    return [*argv, "--chdir", spec.workdir, "--", *session, *spec.command]


def installation(program: str, path: str, workdir: str) -> View:
    """What a program installed outside the system's directories needs in order to start.

    That is the program, its npm packages and its interpreter, but no directory around them.
    """
    mounts, links = [], []
    directories: list[str] = []
    name: str | None = program
    while name and len(directories) < 4 and (found := _which(name, path, workdir)):
        real = os.path.realpath(found)
        directories.append(os.path.dirname(found))
        # The agent writes there: its links and `#!` lines must not choose the next launch's mounts.
        if within(found, workdir) or within(real, workdir):
            break
        packages, is_npm, _ = real.partition("/node_modules/")
        visible = packages + is_npm.rstrip("/") if is_npm else real
        if not any(within(visible, system) for system in SYSTEM):
            mounts.append(Mount(visible, visible))
        if gap := _first_unseen(found, (*SYSTEM, "/etc/alternatives", visible)):
            links.append(Mount(real, gap))
        name = _interpreter(real)
    return View(mounts, links, directories)


def _first_unseen(path: str, shown: Sequence[str]) -> str | None:
    """Where a chain of symbolic links leaves the directories that are shown."""
    while any(within(path, directory) for directory in shown):
        if not os.path.islink(path):
            return None
        parent = os.path.realpath(os.path.dirname(path))
        path = os.path.normpath(os.path.join(parent, os.readlink(path)))
    return path


def _which(name: str, path: str, workdir: str) -> str | None:
    for directory in [""] if "/" in name else path.split(":"):
        found = os.path.normpath(os.path.join(workdir, directory, name))
        if os.path.isfile(found) and os.access(found, os.X_OK):
            return found
    return None


def _interpreter(script: str) -> str | None:
    if not os.access(script, os.R_OK):
        return None
    with open(script, "rb") as file:
        line = os.fsdecode(file.readline(256))
    words = line[2:].split() if line.startswith("#!") else []
    if words and os.path.basename(words[0]) == "env":
        words = [word for word in words[1:] if not word.startswith("-") and "=" not in word]
    return words[0] if words else None
