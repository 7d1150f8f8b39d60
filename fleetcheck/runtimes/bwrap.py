"""Bubblewrap: the host's programs, read-only, and nothing of its users'."""

import os
from typing import NamedTuple

from .spec import Mount, Spec, within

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


class Installation(NamedTuple):
    mounts: list[Mount]
    links: list[Mount]
    path: list[str]


def installation(program: str, path: str, workdir: str) -> Installation:
    """What a program installed outside the system's directories needs in order to start.

    That is the program, its npm packages and its interpreter, but no directory around them.
    """
    needs = Installation([], [], [])
    name: str | None = program
    while name and len(needs.path) < 4 and (found := _which(name, path, workdir)):
        real = os.path.realpath(found)
        needs.path.append(os.path.dirname(found))
        # The agent writes there: its links and `#!` lines must not choose the next launch's mounts.
        if within(found, workdir) or within(real, workdir):
            break
        packages, is_npm, _ = real.partition("/node_modules/")
        visible = packages + is_npm.rstrip("/") if is_npm else real
        if not any(within(visible, system) for system in SYSTEM):
            needs.mounts.append(Mount(visible, visible))
        if not any(within(found, shown) for shown in (*SYSTEM, visible)):
            needs.links.append(Mount(real, found))
        name = _interpreter(real)
    return needs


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
