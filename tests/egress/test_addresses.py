"""The pure function alone: nothing here is dialled."""

from ipaddress import ip_address

import pytest

from fleetcheck.rules.addresses import parse_networks, refusal
from fleetcheck.rules.faults import Refused

KINDS = {
    "unspecified": "0.0.0.0 0.255.255.255 ::",
    "loopback": "127.0.0.1 127.255.255.255 ::1",
    "link-local": "169.254.0.0 169.254.169.254 fe80::1 febf::1",
    "private": "10.0.0.0 10.255.255.255 172.16.0.0 172.31.255.255 192.168.255.255 fc00::"
    " fd00:ec2::254 fec0::1 64:ff9b:1::1",
    "shared": "100.64.0.0 100.100.100.200 100.127.255.255",
    "multicast": "224.0.0.0 239.255.255.255 ff02::1",
    "reserved": "192.0.0.192 240.0.0.0 255.255.255.255 168.63.129.16",
    None: "192.0.2.1 198.51.100.1 203.0.113.1 2001:db8::1 198.18.0.1 1.0.0.0 9.255.255.255 11.0.0.0"
    " 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255",
}
CASES = [(text, kind) for kind, texts in KINDS.items() for text in texts.split()]


def carried(text):
    """An IPv4 address in every IPv6 form that leads to it."""
    high, low = divmod(int(ip_address(text)), 1 << 16)
    forms = ["::ffff:{}", "::ffff:0:{}", "::{}", "64:ff9b::{}", "2002:{}::1"]
    return [ip_address(form.format(f"{high:x}:{low:x}")) for form in forms]


@pytest.mark.parametrize(("text", "kind"), CASES)
def test_kinds(text, kind):
    forms = [ip_address(text), *([] if ":" in text else carried(text))]
    assert {refusal(form, (), ()) for form in forms} == {kind}


def test_the_machines_own_address_is_refused_in_every_form():
    own = ip_address("192.0.2.1")
    kinds = {refusal(form, (), {own}) for form in [own, *carried("192.0.2.1")]}
    assert kinds == {"this machine's own"}
    assert refusal(own + 1, (), {own}) is None
    assert refusal(own, parse_networks(["192.0.2.1"]), {own}) is None


def test_allow_address_lifts_only_what_it_covers():
    allowed = parse_networks(["10.1.0.0/16", "fd00::/64"])
    texts = ["10.1.2.3", "::ffff:10.1.2.3", "fd00::1", "10.2.0.0", "fd01::1"]
    kinds = [refusal(ip_address(text), allowed, ()) for text in texts]
    assert kinds == [None, None, None, "private", "private"]


@pytest.mark.parametrize("cidr", ["", "a.test", "10.0.0.1/8", "10.0.0.0/33", "10/8"])
def test_a_bad_range_is_refused_by_name(cidr):
    with pytest.raises(Refused) as refused:
        parse_networks([cidr])
    assert f"'{cidr}'" in refused.value.detail


def test_ipv6_loopback_carries_no_ipv4_address_and_its_neighbour_does():
    assert refusal(ip_address("::1"), parse_networks(["0.0.0.1"]), ()) == "loopback"
    assert refusal(ip_address("::2"), (), ()) == "unspecified"
