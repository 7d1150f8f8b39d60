"""A client that sends exactly the bytes it is told to."""

import json
import socket

from .origins import read_to_end

PATIENCE = 30  # seconds; reached only when a test fails
GRANTED = {"socks5": 0, "connect": 200, "http": 200}
DENIED = {"socks5": 2, "connect": 403, "http": 403}
PROTOCOLS = list(GRANTED)
TUNNELS = ["socks5", "connect"]


def handshake(protocol, host, port=443):
    name = host.encode()
    if protocol == "socks5":
        return b"\5\1\0\5\1\0\3" + bytes([len(name)]) + name + port.to_bytes(2)
    if protocol == "connect":
        return b"CONNECT %s:%d HTTP/1.1\r\nHost: x\r\n\r\n" % (name, port)
    return b"GET http://%s:%d/ HTTP/1.1\r\nHost: x\r\n\r\n" % (name, port)


def read_code(sock, protocol):
    """The SOCKS reply or the HTTP status, leaving whatever follows unread."""
    with sock.makefile("rb", buffering=0) as stream:
        if protocol == "socks5":
            return [stream.read(1) for _ in range(12)][3][0]
        status = int(stream.readline().split()[1])
        while stream.readline().strip():
            pass
        return status


class Proxy:
    def __init__(self, port, pid, log):
        self.port, self.pid, self._log = port, pid, log
        self.address = f"127.0.0.1:{port}"

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), PATIENCE)

    def ask(self, protocol, host, port=443):
        with self.connect() as sock:
            sock.sendall(handshake(protocol, host, port))
            return read_code(sock, protocol)

    def tunnel(self, protocol="connect"):
        sock = self.connect()
        sock.sendall(handshake(protocol, "allowed.test"))
        assert read_code(sock, protocol) == GRANTED[protocol]
        return sock

    def exchange(self, data):
        """Everything that the proxy says to a client who sends this and no more."""
        with self.connect() as sock:
            sock.sendall(data)
            sock.shutdown(socket.SHUT_WR)
            return read_to_end(sock)

    def logged(self, kind):
        entries = map(json.loads, self._log.read_text().splitlines())
        return [value for each, value in entries if each == kind]
