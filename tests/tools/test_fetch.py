import shutil
from urllib.parse import quote

import pytest

from fleetcheck.tools.answer import MAX_OUTPUT
from fleetcheck.tools.fetch import MAX_REDIRECTS

from ..egress.origins import Web, make_certificate, serving


@pytest.fixture
def web():
    with serving(Web) as origin:
        origin.address = f"127.0.0.1:{origin.port}"
        yield origin


@pytest.fixture
def fetch(call, web):
    def fetch(path, *options):
        url = f"http://{web.address}{path}"
        return call("http_fetch", f"--allow-host={web.address}", *options, url=url)

    return fetch


def test_a_redirect_is_followed_to_a_page(fetch, web, runtime):
    assert fetch("/redirect/%2Fmissing", *runtime) == {
        "ok": True,
        "url": f"http://{web.address}/missing",
        "status": 404,
        "content_type": None,
        "body": "hello",
        "truncated": False,
    }


@pytest.mark.parametrize(
    ("location", "word"),
    [
        ("http://localhost:{port}/", "--allow-host"),
        ("//localhost:{port}/", "--allow-host"),
        ("http://127.0.0.1:{port}@localhost:{port}/", "not a valid"),
        ("http://127.1:{port}/", "not a valid"),
        ("http://[/", "not a valid"),
        ("file:///dev/null", "not a valid"),
    ],
)
def test_each_redirect_is_checked(fetch, web, location, word):
    result = fetch("/redirect/" + quote(location.format(port=web.port), safe=""))
    assert (result["fault"], word in result["detail"]) == ("invalid-request", True)
    assert len(web.requests) == 1


def test_a_name_may_not_lead_to_loopback(call, web):
    host = f"localhost:{web.port}"
    result = call("http_fetch", f"--allow-host={host}", url=f"http://{host}/")
    assert "--allow-address" in result["detail"]
    assert not web.requests


def test_a_redirect_loop_ends(fetch, web):
    assert fetch("/redirect")["fault"] == "tool-failed"
    assert len(web.requests) == MAX_REDIRECTS + 1


def test_a_body_is_cut_at_the_cap(fetch):
    result = fetch(f"/bytes/{MAX_OUTPUT * 8}")
    assert (len(result["body"]), result["truncated"]) == (MAX_OUTPUT, True)


@pytest.mark.parametrize(
    "raw", ["", "junk\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nx"]
)
def test_a_broken_response_is_a_failure(fetch, raw):
    assert fetch(f"/raw/{quote(raw)}")["fault"] == "tool-failed"


def test_a_silent_server_times_out(fetch, web):
    assert fetch("/silent", "--timeout=3")["fault"] == "timeout"
    assert len(web.requests) == 1, "it was the fetch that timed out, not the runtime's start"


def test_https_verifies_the_certificate_and_its_name(call, tmp_path):
    certificate = make_certificate(tmp_path, "localhost")
    with serving(Web, certificate) as origin:

        def fetch(host, **env):
            allow = [f"--allow-host={host}:{origin.port}", "--allow-address=127.0.0.1"]
            return call("http_fetch", *allow, env=env, url=f"https://{host}:{origin.port}/")

        assert fetch("LOCALHOST.", SSL_CERT_FILE=str(certificate))["body"] == "hello"
        assert "mismatch" in fetch("127.0.0.1", SSL_CERT_FILE=str(certificate))["detail"]
        assert "verify failed" in fetch("localhost")["detail"]


@pytest.mark.skipif(
    not (shutil.which("bwrap") and shutil.which("curl")), reason="needs bwrap, curl"
)
def test_a_sandboxed_command_gets_the_same_verdicts(call, web):
    command = f"curl -sf --noproxy '' http://{web.address}/ http://denied.test/"
    result = call("shell", "--runtime=bwrap", f"--allow-host={web.address}", command=command)
    assert (result["stdout"], result["denied_hosts"]) == ("hello", ["denied.test"])
