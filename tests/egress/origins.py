"""Servers on loopback for the proxy and the tools to reach."""

import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote


class Origin(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.port = self.server_address[1]
        self.requests = []

    def handle_error(self, request, client_address):
        """Tests hang up on purpose."""


class Echo(socketserver.BaseRequestHandler):
    """Says `bye` after the end of input, which only a half-close lets the client hear."""

    def handle(self):
        while data := self.request.recv(1024 * 1024):
            self.request.sendall(data)
        self.request.sendall(b"bye")


class Web(BaseHTTPRequestHandler):
    """Answers with the request's body, or `hello`. A few paths do otherwise."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = self.read_body()
        self.server.requests.append((self.requestline, self.headers, body))
        action, _, value = unquote(self.path[1:]).partition("/")
        if action == "raw":
            self.wfile.write(value.encode("latin-1"))
            self.close_connection = True
        elif action == "redirect":
            self.answer(302, b"", Location=value or self.path)
        elif action == "bytes":
            self.answer(200, b"x" * int(value))
        elif action == "silent":
            self.rfile.read()
        else:
            self.answer(404 if action == "missing" else 200, body or b"hello")

    do_POST = do_HEAD = do_GET

    def read_body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def answer(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving(handler, certificate=None):
    with Origin(handler) as origin:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            origin.socket = context.wrap_socket(origin.socket, server_side=True)
        threading.Thread(target=origin.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield origin
        finally:
            origin.shutdown()


def make_certificate(folder, name):
    """A self-signed certificate and its key, in one file."""
    path = folder / f"{name}.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    subject = ["-subj", f"/CN={name}", "-addext", f"subjectAltName=DNS:{name}"]
    made = subprocess.run(
        [*request.split(), *subject, "-keyout", "-"], capture_output=True, check=True
    )
    path.write_bytes(made.stdout)
    return path


def read_to_end(sock: socket.socket):
    data = bytearray()
    with suppress(ConnectionResetError):
        while more := sock.recv(1024 * 1024):
            data += more
    return bytes(data)
