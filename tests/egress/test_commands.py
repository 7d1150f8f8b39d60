"""`fleetcheck decide` and `fleetcheck proxy`, as a user runs them."""

import socket

import pytest

from .commands import assert_refused, decide, proxy_command, run, running


def test_decide_answers_each_line_before_the_next():
    with running("decide", "--allow-host", "a.test") as broker:
        for line, answer in [(b'"a.test"\n', b"allow\n"), (b'"\\ud800"\r\n', b"deny\n")]:
            broker.stdin.write(line)
            broker.stdin.flush()
            assert broker.stdout.readline() == answer


def test_decide_keeps_lines_whole_across_reads():
    text = "\ufeff" + '"a.test"\n"bücher.test"\n' * 20_000 + '\r\n \n"b.test"'
    result = decide(text, "--allow-host", "bücher.test")
    assert result.stdout.split() == ["deny", "allow"] * 20_000 + ["deny"]


@pytest.mark.parametrize(("port", "answer"), [([], "deny\n"), (["--port", "8080"], "allow\n")])
def test_decide_is_asked_about_one_port(port, answer):
    assert decide('"a.test"\n', "--allow-host", "a.test:8080", *port).stdout == answer


@pytest.mark.parametrize(
    "line", ["a.test", "1", "[" * 100_000, f'"{"a" * 2_000_000}"'], ids=lambda line: line[:6]
)
def test_decide_stops_at_a_line_that_is_no_question(line):
    result = decide(f'"a.test"\n{line}\n"a.test"\n', "--allow-host", "a.test")
    assert_refused(result, "line 2")
    assert result.stdout == "allow\n"


@pytest.mark.parametrize(
    "content",
    [
        "a.test\n*.b.test\n",
        "\ufeffa.test\r\n*.b.test",
        "a.test\r*.b.test\r",
        "# c.test\n\n  a.test\t# c.test\n \n*.b.test\u00a0\n#c.test\n",
    ],
)
def test_rules_files_as_people_save_them(tmp_path, content):
    (tmp_path / "rules").write_bytes(content.encode())
    questions = '"a.test"\n"x.b.test"\n"c.test"\n"d.test"\n'
    result = decide(questions, "--rules-file", tmp_path / "rules", "--allow-host", "d.test")
    assert result.stdout.split() == ["allow", "allow", "deny", "allow"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"a.test\n\nb..test\n", ["line 3", "b..test"]),
        (b"a.test#b.test\n", ["line 1", "a.test#b.test"]),
        (b"\x1b[2J.test\n", ["\\u001b[2J.test"]),
        ("a.test\n".encode("utf-16"), ["UTF-8"]),
    ],
)
def test_a_bad_rules_file_is_refused_with_the_place(tmp_path, content, words):
    (tmp_path / "rules").write_bytes(content)
    assert_refused(decide("", "--rules-file", tmp_path / "rules"), str(tmp_path), *words)


@pytest.mark.parametrize("path", ["/no/such/file", "/", "/dev/zero"])
def test_an_unreadable_or_endless_rules_file_is_refused(path):
    assert_refused(decide("", "--rules-file", path), path)


@pytest.mark.parametrize("listen", ["3128", "127.0.0.1", "127.0.0.1:99999", ":3128"])
def test_proxy_refuses_a_bad_listen_address(listen):
    assert_refused(run("proxy", "--listen", listen), listen)


def test_proxy_says_when_its_port_is_taken():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert_refused(run("proxy", "--listen", f"127.0.0.1:{taken.getsockname()[1]}"), "in use")


def test_proxy_with_the_real_resolver(web):
    """`localhost` is a name like any other; an address needs only its own rule."""
    rules = [f"--allow-host=localhost:{web.port}", f"--allow-host=127.0.0.1:{web.port}"]
    with proxy_command(*rules) as (proxy, log):
        assert proxy.ask("http", "localhost", web.port) == 403
        assert log.readline().startswith(b"fleetcheck: denied localhost (")
        assert not web.requests
        assert proxy.ask("http", "127.0.0.1", web.port) == 200
    with proxy_command(*rules, "--allow-address=127.0.0.1") as (proxy, _):
        assert proxy.ask("http", "localhost", web.port) == 200


def test_proxy_keeps_serving_when_nobody_reads_its_log():
    name = ".".join(["a" * 60] * 4)
    with proxy_command() as (proxy, _):
        assert {proxy.ask("socks5", name) for _ in range(400)} == {2}
