import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetcheck.rules.faults import Refused
from fleetcheck.rules.hosts import Rules, parse_authority, parse_host, parse_port, rule_for
from fleetcheck.rules.urls import Url, parse_url

quick = settings(derandomize=True, database=None, deadline=None, max_examples=200)
labels = st.text("abc019", min_size=1, max_size=5)
names = st.lists(labels, min_size=1, max_size=3).map(lambda parts: ".".join([*parts, "test"]))
awkward = st.text("aA1.-_:[]%@/\\#?*\0\n xüß。１\u00ad\ud800", max_size=12) | st.text(max_size=12)


@pytest.mark.parametrize(
    ("text", "host"),
    [
        ("A.Test.", "a.test"),
        ("_dmarc.a.test", "_dmarc.a.test"),
        ("BÜCHER。test。", "xn--bcher-kva.test"),
        ("straße.test", "xn--strae-oqa.test"),
        ("1.2.3.test", "1.2.3.test"),
        ("192.0.2.1.", "192.0.2.1"),
        ("１９２.0.2.1", "192.0.2.1"),
        ("[2001:DB8:0::1]", "2001:db8::1"),
        ("2001:db8::1", "2001:db8::1"),
    ],
)
def test_a_host_has_one_spelling(text, host):
    assert parse_host(text) == host


@pytest.mark.parametrize(
    "text",
    [
        *["", ".", "a..test", "a.test..", "-a.test", "a-.test", "a b.test", "a.test\n", "\ud800"],
        *["127.1", "0x7f000001", "2130706433", "0177.0.0.1", "a.0x", "a.1", "256.0.0.1"],
        *["[192.0.2.1]", "[a.test]", "[::1", "::1]", "fe80::1%eth0", "a.test:80"],
        pytest.param("a." * 125 + "test", id="254 characters"),
        pytest.param("\u00ad" * 1024 + "a.test", id="padded past the limit"),
    ],
)
def test_invalid_hosts(text):
    with pytest.raises(Refused):
        parse_host(text)


@pytest.mark.parametrize(
    "rule",
    [
        *["", "*", "*.", "*a.test", "a.*.test", "*.*.test", ".a.test", "a..test", "a.test b.test"],
        *["https://a.test", "a.test/path", "192.0.2.0/24", "*.192.0.2.1", "*.[::1]", "*.1", "::1"],
        *["a.test:", "a.test:0", "a.test:65536", "a.test:+80", "a.test:８０", "a.test:80:443"],
    ],
)
def test_a_bad_rule_is_refused_by_name(rule):
    with pytest.raises(Refused) as refusal:
        Rules(["good.test", rule])
    assert f"'{rule}'" in refusal.value.detail


@pytest.mark.parametrize(
    ("rules", "host", "ports"),
    [
        (["a.test"], "a.test", [80, 443]),
        (["a.test:443"], "a.test", [443]),
        (["a.test", "A.TEST.:65535"], "a.test", [80, 443, 65535]),
        (["*.a.test:1", "a.test"], "b.a.test", [1]),
        (["*.bücher.test"], "b.xn--bcher-kva.test", [80, 443]),
        (["192.0.2.1:1"], "192.0.2.1", [1]),
        (["192.0.2.1"], "::ffff:192.0.2.1", []),
        (["[2001:db8:0::1]:1", "[2001:db8::1]"], "2001:db8::1", [1, 80, 443]),
    ],
)
def test_ports(rules, host, ports):
    allows = Rules(rules).allows
    assert [port for port in (1, 80, 443, 65535) if allows(parse_host(host), port)] == ports


@quick
@given(names, labels, labels)
def test_matching_stops_at_label_boundaries(name, one, two):
    hosts = [name, f"{one}.{name}", f"{two}.{one}.{name}", f"{one}{name}", f"{name}.z{one}"]
    exact, below = Rules([name]), Rules([f"*.{name}"])
    assert [exact.allows(host, 443) for host in hosts] == [True, False, False, False, False]
    assert [below.allows(host, 443) for host in hosts] == [False, True, True, False, False]


@quick
@given(awkward | names | st.ip_addresses().map(str), st.sampled_from([80, 443, 8080]))
def test_a_host_is_refused_or_can_be_allowed_as_reported(text, port):
    try:
        host = parse_host(text)
    except Refused:
        return
    rule = rule_for(host, port)
    assert rule.isascii() and rule.isprintable()
    assert parse_authority(rule)[0] == host
    assert Rules([rule]).allows(host, port)


def test_ordinary_rules_import_nothing_heavy():
    code = (
        "import sys; before = set(sys.modules);"
        "from fleetcheck.launch import gateway; from fleetcheck.rules import addresses, hosts;"
        "hosts.Rules(['a.test', '*.b.test:8080']); addresses.parse_networks([]);"
        "print(*set(sys.modules) - before)"
    )
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "fleetcheck.launch.gateway" in imported
    assert not {"idna", "ipaddress", "h11", "psutil", "dataclasses"} & set(imported)


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("http://a.test", Url("http", "a.test", 80, "/")),
        ("HTTPS://A.test.?q=%2f#@b.test", Url("https", "a.test", 443, "/?q=%2f")),
        ("http://[::1]:8/a b/ü", Url("http", "::1", 8, "/a%20b/%C3%BC")),
        ("http://a.test/@b.test", Url("http", "a.test", 80, "/@b.test")),
    ],
)
def test_urls(text, url):
    assert parse_url(text) == url


@pytest.mark.parametrize(
    "text",
    [
        *["a.test", "//a.test", "http:a.test", "http:///a.test", "file:///etc", "httpſ://a.test"],
        *["http://a.test@b.test", "http://a.test\\@b.test", "http://a.test\\.b.test"],
        *["http://%61.test", "http://a\t.test", "http://a.test/\r\nX: y", " http://a.test"],
    ],
)
def test_urls_that_parsers_disagree_on_are_refused(text):
    with pytest.raises(Refused):
        parse_url(text)


@quick
@given(awkward, names, awkward)
def test_a_url_is_refused_or_means_the_same_when_written_out(before, name, after):
    try:
        url = parse_url(f"http://{before}{name}{after}")
    except Refused:
        return
    assert all("!" <= character <= "~" for character in str(url))
    assert parse_url(str(url)) == url


def test_the_limits_are_exact():
    longest = ".".join(["a" * 63] * 3 + ["a" * 61])
    padded = "a.test".ljust(1024, "\u00ad")  # IDNA drops soft hyphens
    assert (parse_host(longest), parse_host(padded)) == (longest, "a.test")
    assert parse_authority("a.test:00001") == ("a.test", parse_port("1"))
    for text in (longest + "a", padded + "\u00ad", "a.test:000001"):
        with pytest.raises(Refused, match=r"at most|too long|a port is"):
            parse_authority(text)


@pytest.mark.parametrize(
    ("rule", "advice"),
    [("a.test/x", "no scheme"), ("a.*.test", "only wildcard"), ("2001:db8::1:80", "brackets")],
)
def test_a_bad_rule_gets_advice_that_fits(rule, advice):
    with pytest.raises(Refused, match=advice):
        Rules([rule])


def test_a_usual_port_goes_without_saying():
    assert [rule_for("a.test", port) for port in (443, 444)] == ["a.test", "a.test:444"]


def test_a_path_keeps_its_visible_characters_and_has_no_others():
    assert parse_url("http://a.test/!~ ").path == "/!~%20"
    with pytest.raises(Refused):
        parse_url("http://a.test/\r")
