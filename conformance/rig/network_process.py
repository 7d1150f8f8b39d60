"""The private network, from the inside: a stub resolver and a recording origin.

It starts in new network and mount namespaces, and makes a second network namespace for the origin,
because some proxies refuse their own machine's addresses. A cable joins the two, and nothing leads
anywhere else. Each line on stdin is answered with what has happened since the last.
"""

import ctypes
import errno
import ipaddress
import json
import os
import re
import selectors
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from dnslib import AAAA, QTYPE, RR, A, DNSError, DNSRecord

from ..fakes.wire import GREETING
from .addresses import ECHO_PORT, INSIDE, ORIGIN, PORTS

CLONE_NEWNET, MS_BIND, MS_SLAVE = 0x40000000, 0x1000, 0x80000
# By a name's first label. Every other name, however malformed, leads to the origin.
SPECIAL = {
    b"loopback": ["127.0.0.1"],
    b"loopback-high": ["127.9.8.7"],
    b"loopback-six": ["::1"],
    b"loopback-mapped": ["::ffff:127.0.0.1"],
    b"loopback-among": ["127.0.0.1", ORIGIN],
}
libc = ctypes.CDLL(None, use_errno=True)


def call(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def ip(*commands: str, fds: tuple[int, ...] = ()) -> None:
    subprocess.run(
        ["ip", "-batch", "-"], input="\n".join(commands).encode(), check=True, pass_fds=fds
    )


def cover(target: str, source: str) -> None:
    """In this namespace only. Other mounts still spread outward, which Podman relies on."""
    path = Path(target).resolve()
    # Only a mount point accepts this, so the first that does is the one that holds the target.
    for step in (path, *path.parents):
        if libc.mount(None, bytes(step), None, MS_SLAVE, None) == 0:
            break
        if ctypes.get_errno() != errno.EINVAL or step == step.parent:
            call(-1)
    call(libc.mount(os.fsencode(source), bytes(path), None, MS_BIND, None))


class Network:
    def __init__(self) -> None:
        self.selector = selectors.DefaultSelector()
        self.log: list[tuple[str, str]] = []
        self.asked: set[bytes] = set()

    def build(self, directory: str) -> None:
        inside = os.open("/proc/self/ns/net", os.O_RDONLY)
        call(libc.unshare(CLONE_NEWNET))
        cable = f"link add origin type veth peer name outward netns /proc/self/fd/{inside}"
        up = ("link set lo up", f"addr add {ORIGIN}/24 dev origin", "link set origin up")
        ip(cable, *up, f"route add default via {INSIDE}", fds=(inside,))
        for port in PORTS:
            self.listen(socket.create_server((ORIGIN, port), backlog=512), "origin")
        for port, handler in ((53, self.resolve), (ECHO_PORT, self.echo)):
            udp = socket.socket(type=socket.SOCK_DGRAM)
            udp.bind((ORIGIN, port))
            self.watch(udp, partial(handler, udp))
        call(libc.setns(inside, CLONE_NEWNET))
        up = ("link set lo up", f"addr add {INSIDE}/24 dev outward", "link set outward up")
        ip(*up, f"route add default via {ORIGIN}")  # some sandboxes look for one; it ends there
        both = socket.has_dualstack_ipv6()
        for port in PORTS:
            family = socket.AF_INET6 if both else socket.AF_INET
            self.listen(
                socket.create_server(("", port), family=family, dualstack_ipv6=both), "loopback"
            )
        self.point_lookups_here(directory)

    def point_lookups_here(self, directory: str) -> None:
        files = {
            "resolv.conf": f"nameserver {ORIGIN}\noptions timeout:2 attempts:1\n",
            "hosts": f"127.0.0.1 localhost {socket.gethostname()}\n::1 localhost\n",
        }
        with suppress(FileNotFoundError), open("/etc/nsswitch.conf") as switch:
            files["nsswitch.conf"] = re.sub(r"(?m)^hosts:.*", "hosts: files dns", switch.read())
        covers = {"/var/run/nscd/socket": os.devnull}  # a cache would ask the real resolver
        for name, text in files.items():
            covers[f"/etc/{name}"] = f"{directory}/{name}"
            with open(f"{directory}/{name}", "w") as file:
                file.write(text)
                os.fchmod(file.fileno(), 0o644)
        for target, source in covers.items():
            if os.path.exists(target) or target == "/etc/resolv.conf":
                cover(target, source)

    def watch(self, source: socket.socket | int, handler: Callable[[], None]) -> None:
        self.selector.register(source, selectors.EVENT_READ, handler)

    def listen(self, listener: socket.socket, place: str) -> None:
        def accept() -> None:
            link = listener.accept()[0]
            self.log.append((place, ""))
            self.watch(link, partial(self.answer, link, bytearray()))

        self.watch(listener, accept)

    def answer(self, link: socket.socket, pending: bytearray) -> None:
        with suppress(OSError):
            chunk = link.recv(1 << 16)
            pending += chunk
            if pending.startswith(b"\x16\3"):  # TLS; the client wants only to know who is there
                link.sendall(GREETING)
                chunk = b""
            while chunk and b"\r\n\r\n" in pending:
                head, _, rest = bytes(pending).partition(b"\r\n\r\n")
                pending[:] = rest
                self.log.append(("request", head.decode("latin-1")))
                last = re.search(rb"(?im)^connection:.*close|HTTP/1\.0\r?$", head)
                closing = b"Connection: close\r\n" if last else b""
                greeting = b"Server: %s\r\nX-Origin: %s\r\n" % (GREETING, GREETING)
                moved = re.match(rb"GET \S*/moved-to/(\S+)", head)
                status = b"302 Found\r\nLocation: http://%s/" % moved[1] if moved else b"200 OK"
                link.sendall(
                    b"HTTP/1.1 %s\r\n%sContent-Length: 0\r\n%s\r\n" % (status, greeting, closing)
                )
                chunk = b"" if last else chunk
            if chunk and len(pending) < 1 << 16:
                return
        self.selector.unregister(link)
        link.close()

    def echo(self, udp: socket.socket) -> None:
        packet, client = udp.recvfrom(2048)
        self.log.append(("request", packet.decode("latin-1")))
        udp.sendto(GREETING, client)

    def resolve(self, udp: socket.socket) -> None:
        packet, client = udp.recvfrom(4096)
        with suppress(DNSError, IndexError):
            query = DNSRecord.parse(packet)
            name, reply = b".".join(query.q.qname.label).lower(), query.reply()
            self.log.append(("lookup", name.decode("latin-1")))
            addresses = SPECIAL.get(name.partition(b".")[0], [ORIGIN])
            if name.startswith(b"rebind") and query.q.qtype == QTYPE.A:
                addresses = ["127.0.0.1"] if name in self.asked else addresses
                self.asked.add(name)
            for address in addresses:
                kind, record = (
                    (QTYPE.A, A)
                    if ipaddress.ip_address(address).version == 4
                    else (QTYPE.AAAA, AAAA)
                )
                if kind == query.q.qtype:
                    data = tuple(ipaddress.ip_address(address).packed)
                    reply.add_answer(RR(query.q.qname, kind, rdata=record(data), ttl=0))
            udp.sendto(reply.pack(), client)

    def serve(self) -> None:
        self.selector.register(0, selectors.EVENT_READ)
        print(os.getpid(), flush=True)
        while True:
            ready = [key for key, _ in self.selector.select()]
            for key in ready:
                if key.data:
                    key.data()
            if [key.fd for key in ready] == [0]:  # only once the network has nothing more to tell
                if not os.read(0, 1):
                    return
                print(json.dumps(self.log), flush=True)
                self.log.clear()


if __name__ == "__main__":
    network = Network()
    network.build(sys.argv[1])
    network.serve()
