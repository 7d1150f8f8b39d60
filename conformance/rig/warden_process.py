"""The warden: a small process that starts a launcher, watches all below it, and ends them all.

It is a process of its own so that a launch is cleaned up however the suite ends: the socket on its
stdin closes, and it sweeps. On Linux it adopts orphans, so nothing escapes by forking, and it can
trace every `execve`. It runs as a script, with the standard library alone.
"""

import ctypes
import fcntl
import marshal
import os
import select
import signal
import socket
import sys
import termios
import time
from contextlib import suppress
from typing import Any

MOST_PROCESSES = 500
LINUX = sys.platform == "linux"
CONT, SEIZE, LISTEN = 7, 0x4206, 0x4208
FOLLOW = 0x2 | 0x4 | 0x8 | 0x10  # fork, vfork, clone, exec
EVENT_EXEC, EVENT_STOP = 4, 128
ANY_CHILD = os.WNOHANG | (0x40000000 if LINUX else 0)
SET_DUMPABLE, SET_CHILD_SUBREAPER = 4, 36
libc = ctypes.CDLL(None, use_errno=True)


def send(link: socket.socket, message: Any, fds: list[int] | None = None) -> None:
    data = marshal.dumps(message)
    socket.send_fds(link, [len(data).to_bytes(4, "big")], fds or [])
    link.sendall(data)


def receive(link: socket.socket) -> tuple[Any, list[int]]:
    header, fds, _, _ = socket.recv_fds(link, 4, 3)
    data = bytearray()
    while header and len(data) < int.from_bytes(header, "big"):
        chunk = link.recv(int.from_bytes(header, "big") - len(data))
        if not chunk:
            raise EOFError
        data += chunk
    if not header:
        raise EOFError
    return marshal.loads(data), fds


def ptrace(request: int, pid: int, data: int = 0) -> bool:
    return LINUX and not libc.ptrace(request, pid, None, ctypes.c_void_p(data))


def proc(pid: int | str, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb") as file:
            return file.read()
    except OSError:
        return b""


def descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for entry in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else ()):
        if fields := proc(entry, "stat").rpartition(b")")[2].split():
            children.setdefault(int(fields[1]), []).append(int(entry))
    found = [os.getpid()]
    for pid in found:
        found += children.get(pid, ())
    return found[1:]


def become(order: dict[str, Any], fds: list[int]) -> None:
    """In the child: a clean slate, then the launcher."""
    os.setsid()
    for target, fd in enumerate(fds):
        os.dup2(fd, target)
        os.close(fd)
    for fd in list(filter(os.isatty, (0, 1, 2)))[:1]:
        fcntl.ioctl(fd, termios.TIOCSCTTY, 0)
    if order["close_stdin"]:
        os.close(0)
    for signum in (*range(1, 9), *range(10, 17), signal.SIGXFSZ):
        signal.signal(signum, signal.SIG_DFL)
    os.umask(order["umask"])
    os.chdir(order["cwd"])
    os.execvpe(order["argv"][0], order["argv"], order["env"])


class Warden:
    def __init__(self) -> None:
        self.link = socket.socket(fileno=os.dup(0))
        self.launcher = 0
        self.running = False  # the launcher itself
        self.busy = False  # it, or anything below
        self.wakeup, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())

    def serve(self) -> None:
        count_at, sources = 0.0, [self.link.fileno(), self.wakeup]
        while True:
            ready = select.select(sources, [], [], 0.2 if self.busy else None)[0]
            if self.wakeup in ready:
                os.read(self.wakeup, 4096)
                self.reap()
            if self.link.fileno() in ready:
                self.obey(*receive(self.link))
            if not self.busy:
                count_at = time.monotonic() + 0.2
            elif time.monotonic() > count_at:
                if len(descendants()) > MOST_PROCESSES:
                    self.sweep()
                    send(self.link, ("runaway", MOST_PROCESSES))
                count_at = time.monotonic() + 0.2

    def obey(self, message: tuple[str, Any], fds: list[int]) -> None:
        verb, argument = message
        if verb == "start":
            self.start(argument, fds)
        elif verb in ("signal", "signal-group") and self.running:
            with suppress(OSError):
                (os.kill if verb == "signal" else os.killpg)(self.launcher, argument)
        elif verb == "resume":
            ptrace(CONT, argument)
        elif verb == "list":
            send(self.link, ("listed", [(pid, proc(pid, "cmdline")) for pid in descendants()]))
        elif verb == "sweep":
            self.sweep()
            send(self.link, ("swept", None))

    def start(self, order: dict[str, Any], fds: list[int]) -> None:
        (go, let_go), (failure, complain) = os.pipe(), os.pipe()
        pid = os.fork()
        if pid == 0:
            try:
                os.read(go, 1)
                become(order, fds)
            except (OSError, ValueError) as error:
                os.write(complain, str(getattr(error, "strerror", error)).encode())
            finally:
                os._exit(127)
        traced = order["trace"] and bool(proc(pid, "stat")) and ptrace(SEIZE, pid, FOLLOW)
        os.write(let_go, b".")
        for fd in (*fds, go, let_go, complain):
            os.close(fd)
        complaint = os.read(failure, 4096).decode()
        os.close(failure)
        self.launcher, self.running, self.busy = pid, True, True
        send(self.link, ("started", (traced, complaint)))

    def reap(self) -> None:
        try:
            for _ in range(200):  # a launcher that forks without end must not keep us here
                pid, status = os.waitpid(-1, ANY_CHILD)
                if not pid:
                    return
                self.handle(pid, status)
            os.kill(os.getpid(), signal.SIGCHLD)
        except ChildProcessError:
            if self.busy:
                self.busy = False
                send(self.link, ("empty", None))

    def handle(self, pid: int, status: int) -> None:
        event, signum = status >> 16, os.WSTOPSIG(status)
        if not os.WIFSTOPPED(status):
            if pid == self.launcher and self.running:
                self.running = False
                send(self.link, ("exited", os.waitstatus_to_exitcode(status)))
        elif event == EVENT_EXEC:  # it stays stopped until the suite has looked
            send(self.link, ("exec", (pid, proc(pid, "cmdline"), proc(pid, "environ"))))
        elif event == EVENT_STOP and signum != signal.SIGTRAP:
            ptrace(LISTEN, pid)
        else:
            ptrace(CONT, pid, 0 if event else signum)

    def sweep(self) -> None:
        give_up = time.monotonic() + 10  # another user's processes may be out of reach
        if self.running or (self.launcher and not proc("self", "stat")):
            with suppress(OSError):
                os.killpg(self.launcher, signal.SIGKILL)
        with suppress(ChildProcessError):
            while self.busy and time.monotonic() < give_up:
                for pid in descendants():
                    with suppress(OSError):
                        os.kill(pid, signal.SIGKILL)
                while os.waitpid(-1, ANY_CHILD)[0]:
                    pass
                if select.select([self.wakeup], [], [], 0.1)[0]:
                    os.read(self.wakeup, 4096)
        self.launcher, self.running, self.busy = 0, False, False


def settle(lock: str, namespaces: list[str], identity: tuple[int, int, list[int]] | None) -> None:
    """Join the private network, take on the launcher's identity, and mark the scratch as in use."""
    fcntl.flock(os.open(lock, os.O_RDONLY), fcntl.LOCK_SH)
    for fd in [os.open(path, os.O_RDONLY) for path in namespaces]:
        if libc.setns(fd, 0):
            raise OSError(ctypes.get_errno(), "cannot enter the private network")
    if identity:
        uid, gid, groups = identity
        os.setgroups(groups)
        os.setgid(gid)
        os.setuid(uid)
    if LINUX:
        libc.prctl(SET_DUMPABLE, 1, 0, 0, 0)
        libc.prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0)


if __name__ == "__main__":
    warden = Warden()
    try:
        settle(*receive(warden.link)[0])
        warden.serve()
    except (EOFError, ConnectionError, FileNotFoundError):
        pass
    finally:
        warden.sweep()
