"""Both ends of a benchmark's tunnels. Standard library only, so it runs inside a sandbox too.

A client sends a count in eight bytes, and the origin sends that many bytes back.
"""

import base64
import os
import socket
import sys
import threading
import time
from urllib.parse import unquote, urlsplit

HOST, PORT = "a.test", 443
BLOCK = 1024 * 1024


def origin():
    block = memoryview(os.urandom(BLOCK))

    def serve(sock):
        with sock:
            while left := int.from_bytes(sock.recv(8, socket.MSG_WAITALL), "big"):
                while left:
                    left -= sock.send(block[:left])

    listener = socket.create_server(("127.0.0.1", PORT), backlog=2048)
    while True:
        threading.Thread(target=serve, args=(listener.accept()[0],), daemon=True).start()


def counted(text):
    return bytes([len(text)]) + text.encode()


def tunnel(proxy_url, protocol):
    proxy = urlsplit(proxy_url)
    user, password = unquote(proxy.username or ""), unquote(proxy.password or "")
    sock = socket.create_connection((proxy.hostname, proxy.port))
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    if protocol == "SOCKS5":
        sock.sendall(b"\5\1\2" if user else b"\5\1\0")
        sock.recv(2, socket.MSG_WAITALL)
        if user:
            sock.sendall(b"\1" + counted(user) + counted(password))
            sock.recv(2, socket.MSG_WAITALL)
        sock.sendall(b"\5\1\0\3" + counted(HOST) + PORT.to_bytes(2, "big"))
        assert sock.recv(10, socket.MSG_WAITALL)[1] == 0
    elif protocol == "CONNECT":
        login = base64.b64encode(f"{user}:{password}".encode()).decode()
        head = f"CONNECT {HOST}:{PORT} HTTP/1.1\r\nHost: {HOST}:{PORT}\r\n"
        head += f"Proxy-Authorization: Basic {login}\r\n" if user else ""
        sock.sendall(f"{head}\r\n".encode())
        answer = b""
        while not answer.endswith(b"\r\n\r\n"):
            more = sock.recv(4096)
            assert more
            answer += more
        assert answer.split()[1] == b"200", answer
    return sock


def download(sock, count):
    sock.sendall(count.to_bytes(8, "big"))
    buffer = bytearray(min(count, BLOCK))
    while count:
        received = sock.recv_into(buffer)
        assert received
        count -= received


def throughput(proxy_url, protocol, count=1024 * BLOCK):
    """In MB a second."""
    with tunnel(proxy_url, protocol) as sock:
        start = time.perf_counter()
        download(sock, count)
        return count / (time.perf_counter() - start) / 1e6


def connection_rate(proxy_url, protocol, count=500):
    """Tunnels opened, used for one byte and closed, one after another, in a second."""
    start = time.perf_counter()
    for _ in range(count):
        with tunnel(proxy_url, protocol) as sock:
            download(sock, 1)
    return count / (time.perf_counter() - start)


if __name__ == "__main__":
    if sys.argv[1] == "origin":
        origin()
    print(throughput(os.environ["HTTPS_PROXY"], sys.argv[1]))
