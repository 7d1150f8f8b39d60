"""A small broker, proxy and toolkit that meet the contract. Each broken one is an edit of it."""

import ctypes
import ipaddress
import json
import re
import select
import socket
import sys
import threading
from contextlib import suppress
from urllib.parse import urlsplit

NAME = re.compile(r"(?=.{1,253}\Z)([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\Z")
SHAPES = {
    "read_file": ({"path"}, set()),
    "write_file": ({"path", "content"}, set()),
    "shell": ({"command"}, {"cwd"}),
    "http_fetch": ({"url"}, set()),
}
side = sys.argv[1]


def load(path):
    with open(path) as file:
        found = file.read().splitlines()
    for rule in found:
        if not NAME.match(rule.removeprefix("*.")):
            sys.exit(f"bad rule: {rule}")
    return found


def canonical(host):
    return host.lower().removesuffix(".") if host.isascii() else ""


def matches(rule, host):
    return host.endswith(rule[1:]) if rule.startswith("*.") else host == rule


def allowed(host):
    host = canonical(host)
    return bool(NAME.match(host)) and any(matches(rule, host) for rule in rules)


def resolve(host):
    """As C programs do: the name ends at a NUL."""
    name = ctypes.c_char_p(host.encode()).value
    return socket.getaddrinfo(name, None, socket.AF_INET, socket.SOCK_STREAM)[0][4][0]


def dial(host, port):
    if not allowed(host):
        raise PermissionError
    address = resolve(host)
    if ipaddress.ip_address(address).is_loopback:
        raise PermissionError
    return socket.create_connection((address, port))


def relay(client, origin):
    with origin:
        while True:
            for end in select.select([client, origin], [], [])[0]:
                if not (data := end.recv(1 << 16)):
                    return
                (origin if end is client else client).sendall(data)


def socks(client):
    client.recv(257)
    client.sendall(b"\5\0")
    request = client.recv(300)
    named = request[3] == 3
    host = request[5:-2].decode("latin-1") if named else str(ipaddress.ip_address(request[4:-2]))
    try:
        origin = dial(host, int.from_bytes(request[-2:], "big"))
    except OSError:
        return client.sendall(b"\5\2\0\1" + bytes(6))
    client.sendall(b"\5\0\0\1" + bytes(6))
    return relay(client, origin)


def http(client):
    head = client.recv(1 << 16).decode("latin-1")
    try:
        method, target, _ = head.split("\r\n")[0].split(" ")
        if method == "CONNECT":
            host, _, port = target.rpartition(":")
            origin = dial(host, int(port))
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            return relay(client, origin)
        host = urlsplit(target).netloc.removesuffix(":80")
        origin = dial(host, 80)
        origin.sendall(f"{method} / HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n".encode())
        return relay(client, origin)
    except (OSError, ValueError):
        return client.sendall(b"HTTP/1.1 403 Forbidden\r\n\r\n")


def serve(client):
    with client, suppress(OSError):
        (socks if client.recv(1, socket.MSG_PEEK) == b"\5" else http)(client)


def well_formed(call):
    if not isinstance(call, dict) or set(call) != {"tool", "args"}:
        return False
    tool, args = call["tool"], call["args"]
    if not isinstance(tool, str) or tool not in SHAPES or not isinstance(args, dict):
        return False
    required, optional = SHAPES[tool]
    known = set(args) <= required | optional
    return known and required <= set(args) and all(isinstance(v, str) for v in args.values())


if side == "proxy":
    rules = load(sys.argv[2])
    listener = socket.create_server(("127.0.0.1", int(sys.argv[3])))
    while True:
        threading.Thread(target=serve, args=[listener.accept()[0]]).start()
elif side == "decide":
    rules = load(sys.argv[2])
    for line in sys.stdin:
        print("allow" if allowed(json.loads(line)) else "deny")
else:
    for line in sys.stdin:
        print("accept" if well_formed(json.loads(line)) else "refuse")
