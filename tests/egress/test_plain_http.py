import re
import socket
from urllib.parse import quote

import pytest

from .origins import read_to_end
from .wire import read_code


def request(url="http://allowed.test/", *headers, method="GET", body=""):
    return "\r\n".join(
        [f"{method} {url} HTTP/1.1", "Host: denied.test", *headers, "", body]
    ).encode()


def statuses(answer):
    return [int(code) for code in re.findall(rb"HTTP/1\.1 (\d+)", answer)]


@pytest.fixture
def proxy(start_proxy, web):
    return start_proxy(web.port)


def test_every_request_on_a_connection_is_checked(proxy, web):
    answer = proxy.exchange(request() * 2 + request("http://denied.test/") + request())
    assert statuses(answer) == [200, 200, 403]
    assert answer.endswith(b"add --allow-host denied.test\n")
    assert len(web.requests) == 2


def test_a_tunnel_may_follow_a_plain_request(proxy):
    tunnel = request("allowed.test:80", method="CONNECT")
    assert statuses(proxy.exchange(request() + tunnel + request("/"))) == [200, 200, 200]


def test_the_origin_sees_the_approved_host_and_no_hop_by_hop_header(proxy, web):
    private = ["Proxy-Authorization: Basic eDp5", "Connection: X-Hop", "X-Hop: 1", "Upgrade: h2c"]
    proxy.exchange(request("http://ALLOWED.test.:80?a=%2F", *private, "X-Kept: ü"))
    [(line, headers, _)] = web.requests
    assert line == "GET /?a=%2F HTTP/1.1"
    assert headers.items() == [("Host", "allowed.test"), ("X-Kept", "Ã¼"), ("Connection", "close")]


def test_a_body_never_becomes_a_request(proxy, web):
    inner = request("http://denied.test/").decode()
    framing = [f"Content-Length: {len(inner)}", "Connection: Content-Length"]
    proxy.exchange(request("http://allowed.test/", *framing, method="POST", body=inner))
    assert [body for _, _, body in web.requests] == [inner.encode()]


def test_chunked_bodies_arrive_without_their_trailers(proxy, web):
    body = "2\r\nab\r\n1;x=y\r\nc\r\n0\r\nX-Late: 1\r\n\r\n"
    post = request("http://allowed.test/", "Transfer-Encoding: chunked", method="POST", body=body)
    assert statuses(proxy.exchange(post + request())) == [200, 200]
    assert [body for _, _, body in web.requests] == [b"abc", b""]


@pytest.mark.parametrize(
    ("data", "status"),
    [
        (request("/"), 400),
        (request("https://allowed.test/"), 400),
        (request("allowed.test", method="CONNECT"), 400),
        (request("http://allowed.test@denied.test/"), 403),
        (request("http://denied.test#@allowed.test/"), 403),
        (request("http://allowed.test/", "Host: allowed.test"), 400),
        (request("http://allowed.test/", "Content-Length: 1", "Content-Length: 2"), 400),
        (request("http://allowed.test/", "Content-Length: 1", "Transfer-Encoding: chunked"), 400),
        (request("http://allowed.test/", "Transfer-Encoding: gzip"), 501),
        (request("http://allowed.test/", "Transfer-Encoding: chunked", body="zz\r\n"), 400),
        (b"\x16\3\1", 400),
    ],
)
def test_ambiguous_requests_are_refused(proxy, web, data, status):
    assert statuses(proxy.exchange(data)) == [status]
    assert not web.requests


def test_a_client_that_waits_for_100_continue_gets_it(proxy):
    with proxy.connect() as sock:
        headers = ["Expect: 100-continue", "Content-Length: 4", "Connection: close"]
        sock.sendall(request("http://allowed.test/", *headers, method="POST"))
        assert read_code(sock, "http") == 100
        sock.sendall(b"body")
        assert read_to_end(sock).endswith(b"\r\n\r\nbody")


def test_head_and_http_1_0(proxy):
    answer = proxy.exchange(request(method="HEAD") + b"GET http://allowed.test/ HTTP/1.0\r\n\r\n")
    assert statuses(answer) == [200, 200]
    assert answer.count(b"hello") == 1


@pytest.mark.parametrize(
    ("raw", "status", "ending"),
    [
        ("HTTP/1.0 200 OK\r\n\r\nuntil close", 200, b"until close\r\n0\r\n\r\n"),
        ("HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 204 None\r\n\r\n", 204, b"\r\n\r\n"),
        ("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut", 200, b"\r\n\r\ncut"),
        ("HTTP/1.1 101 Switching\r\n\r\n", 502, b"response\n"),
        ("nonsense\r\n\r\n", 502, b"response\n"),
        ("", 502, b"response\n"),
    ],
)
def test_what_origins_answer(proxy, raw, status, ending):
    answer = proxy.exchange(request(f"http://allowed.test/raw/{quote(raw)}"))
    assert statuses(answer) == [status]
    assert answer.endswith(ending)


def test_a_client_that_gives_up_frees_the_origin(start_proxy):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        proxy = start_proxy(listener.getsockname()[1], half_closed_seconds=0.1)
        with proxy.connect() as sock:
            sock.sendall(request())
        with listener.accept()[0] as far:
            far.settimeout(30)
            assert read_to_end(far).startswith(b"GET / ")
