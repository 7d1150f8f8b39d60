"""The real harnesses, sealed in: their network is a loopback on which only the mock listens.

There the makers' API hosts name that loopback, and a certificate authority made for the test
vouches for them, so each harness runs with its default provider and a made-up key.
"""

import ctypes
import io
import os
import re
import shutil
import socket
import ssl
import subprocess
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from .. import ROOT, engines
from ..launcher.caller import Caller
from ..users import SYSTEM_PATH
from .model import Model

PACKAGES = ROOT / "build/harnesses/node_modules"
HARNESSES = ("claude", "codex", "opencode")
HOSTS = ("api.anthropic.com", "api.openai.com", "chatgpt.com", "ab.chatgpt.com")
KEYS = {"ANTHROPIC_API_KEY": "made-up-anthropic", "CODEX_API_KEY": "made-up-openai"}
_CLONE_NEWNET = 0x40000000


@pytest.fixture(scope="session", autouse=True)
def installed(need):
    need(
        "node",
        "openssl",
        "nsenter",
        "ip",
        *(str(PACKAGES / ".bin" / h) for h in HARNESSES),
        root=True,
    )


@pytest.fixture(scope="session")
def certificates():
    with engines.public_folder() as folder:
        new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        names = ",".join(f"DNS:{host}" for host in HOSTS)
        for rest in (
            "-subj /CN=authority -keyout ca.key -out ca.pem",
            "-subj /CN=mock -keyout mock.key -out mock.pem -CA ca.pem -CAkey ca.key"
            f" -addext basicConstraints=CA:FALSE -addext subjectAltName={names}",
        ):
            engines.ask({}, *f"{new} {rest}".split(), cwd=folder, check=True)
        (folder / "ca.pem").chmod(0o644)
        yield folder


def _new_network():
    """Runs in a thread of its own, since the namespace becomes that thread's."""
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "cannot make a network namespace")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    return open("/proc/thread-self/ns/net"), socket.create_server(("127.0.0.1", 443))


@pytest.fixture
def model(certificates):
    with ThreadPoolExecutor(1) as thread:
        namespace, listener = thread.submit(_new_network).result()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificates / "mock.pem", certificates / "mock.key")
    secured = context.wrap_socket(listener, server_side=True, do_handshake_on_connect=False)
    with namespace, Model(secured) as server:
        server.namespace = f"/proc/{os.getpid()}/fd/{namespace.fileno()}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.willing.set()
        server.shutdown()


@pytest.fixture
def sealed(model, certificates):
    """A caller whose harnesses are installed in its home, as by `npm install --global`."""
    with engines.public_folder() as folder:
        caller = Caller(folder)
        modules, programs = caller.home / ".local/lib/node_modules", caller.home / ".local/bin"
        modules.mkdir(parents=True)
        programs.mkdir()
        for name in HARNESSES:
            inner = (PACKAGES / ".bin" / name).resolve().relative_to(PACKAGES.resolve())
            (programs / name).symlink_to(f"../lib/node_modules/{inner}")
        (programs / "node").symlink_to(os.path.realpath(shutil.which("node")))
        hosts = caller.file("hosts", f"127.0.0.1 localhost {' '.join(HOSTS)}\n")
        mounts = (
            'mount --bind "$1" /etc/hosts && mount -o bind,ro "$2" "$3" && shift 3 && exec "$@"'
        )
        caller.seal = ["nsenter", f"--net={model.namespace}", "unshare", "--mount", "sh", "-c"]
        caller.seal += [mounts, "sh", str(hosts), str(PACKAGES), str(modules)]
        caller.program[:0] = caller.seal
        authority = shutil.copy(certificates / "ca.pem", caller.workdir)
        caller.trust = dict.fromkeys(("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"), authority)
        caller.env |= KEYS | {"PATH": f"{programs}:{SYSTEM_PATH}"}
        yield caller
        assert (caller.survivors(), caller.litter()) == ([], [])


@pytest.fixture(scope="session")
def image(docker_env):
    """Busybox, Node, and the libraries of Node and the harnesses. Those are mounted."""
    node = shutil.which("node")
    linked = engines.ask(
        {}, "ldd", node, *(PACKAGES / ".bin" / name for name in HARNESSES), text=True
    )
    archive = io.BytesIO(engines.busybox_tar())
    with tarfile.open(fileobj=archive, mode="a", dereference=True) as tar:
        for library in set(re.findall(r"(/\S+) \(0x", linked.stdout)):
            tar.add(library)
        tar.add(node, "usr/bin/node")
        tar.add(shutil.which("busybox"), "usr/bin/env")
    with engines.image(["docker"], docker_env, archive.getvalue()) as name:
        yield name
