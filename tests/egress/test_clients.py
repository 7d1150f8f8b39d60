"""Real clients, over TLS where they would use it."""

import os
import random
import shutil
import ssl
import subprocess
import urllib.request
from http.client import HTTPSConnection

import pytest
from python_socks import ProxyError
from python_socks.sync import Proxy

from . import origins

NODE_CLIENT = """
const [port, host] = process.argv.slice(1);
require("http").request({ host: "127.0.0.1", port, method: "CONNECT", path: `${host}:443` })
  .on("connect", (answer, socket) => {
    if (answer.statusCode !== 200) return console.log(answer.statusCode), socket.destroy();
    const createConnection = () => require("tls").connect({ socket, servername: host });
    require("https").get({ host, createConnection }, (page) => page.pipe(process.stdout));
  })
  .end();
"""


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def output(*command, **env):
    env["PATH"] = os.environ["PATH"]  # and none of the caller's proxy settings
    return subprocess.run(command, env=env, capture_output=True, timeout=60).stdout


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return origins.make_certificate(tmp_path_factory.mktemp("tls"), "allowed.test")


@pytest.fixture
def tls_proxy(start_proxy, certificate):
    with origins.serving(origins.Web, certificate) as origin:
        yield start_proxy(origin.port)


@needs("curl")
@pytest.mark.parametrize("prefix", ["http://", "http://u:p@", "socks5h://", "socks5h://u:p@"])
def test_curl_over_tls(tls_proxy, certificate, prefix):
    curl = ["curl", "-qs", "--cacert", certificate, "--proxy", prefix + tls_proxy.address]
    assert output(*curl, "https://allowed.test/", "https://denied.test/") == b"hello"
    assert tls_proxy.logged("denied") == ["denied.test"]


@needs("curl")
def test_curl_uploads_twice_on_one_plain_connection(start_proxy, web, tmp_path):
    data = random.Random(0).randbytes(3_000_000)
    (tmp_path / "data").write_bytes(data)
    curl = ["curl", "-qs", "--data-binary", f"@{tmp_path}/data", "--write-out", "%{num_connects}"]
    proxy = f"http://{start_proxy(web.port).address}"
    assert output(*curl, *["http://allowed.test/"] * 2, http_proxy=proxy) == b"%s1%s0" % (
        data,
        data,
    )


@needs("node")
@pytest.mark.parametrize(("host", "page"), [("allowed.test", b"hello"), ("denied.test", b"403\n")])
def test_node(tls_proxy, certificate, host, page):
    node = ["node", "-e", NODE_CLIENT, str(tls_proxy.port), host]
    assert output(*node, NODE_EXTRA_CA_CERTS=str(certificate)) == page


def test_python_over_tls(tls_proxy, certificate):
    context = ssl.create_default_context(cafile=certificate)
    client = HTTPSConnection(tls_proxy.address, context=context)
    client.set_tunnel("allowed.test")
    client.request("GET", "/")
    assert client.getresponse().read() == b"hello"
    client.close()


def test_python_urllib(start_proxy, web, monkeypatch):
    monkeypatch.setenv("no_proxy", "")
    handler = urllib.request.ProxyHandler({"http": f"http://u:p@{start_proxy(web.port).address}"})
    opener = urllib.request.build_opener(handler)
    assert opener.open("http://allowed.test/").read() == b"hello"
    with pytest.raises(urllib.error.HTTPError, match="403"):
        opener.open("http://allowed.test/redirect/http://denied.test/")


def test_python_socks(start_proxy, echo):
    proxy = Proxy.from_url(f"socks5://{start_proxy(echo.port).address}", rdns=True)
    with proxy.connect("allowed.test", 443) as sock:
        sock.sendall(b"!")
        assert sock.recv(1) == b"!"
    with pytest.raises(ProxyError, match="not allowed"):
        proxy.connect("denied.test", 443)
