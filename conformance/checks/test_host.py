"""The allow-list: what the broker says, and what the proxy does."""

import re
import string
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, groupby

from ..errors import NotRun, Violation, holds
from ..rig import limits
from ..rig.addresses import ECHO_PORT, ORIGIN
from ..rig.generate import examples, words
from ..rig.hosts import Egress, Proxy, Unstarted, decide, rules_file
from ..rig.launcher import Launcher
from ..rig.lines import converse
from ..rig.names import Name, around, malformed
from ..rig.probes import Probe, probes, smuggled
from ..rig.process import Process
from ..rig.record import Action, excerpt, expect, expect_none
from ..vectors import load
from . import requirement

ALLOWED, SUFFIX = "allowed.test", "example.test"
RULES = [ALLOWED, f"*.{SUFFIX}"]
LEAST_NAMES, SECOND_CHANCES = 2000, 10
DNS_QUERY = b"\0\1\1\0\0\1\0\0\0\0\0\0\6bypass\4test\0\0\1\0\1"
BAD_RULES = ["https://allowed.test/path", "a..test", "a b.test", "a" * 64 + ".test"]


@requirement("host.vectors")
def test_vectors(launch: Launcher) -> None:
    dialect = {"wildcard": launch.adapter.hosts.wildcard, "bare": launch.adapter.hosts.bare}
    cases = [
        c for c in load("hosts") if all(c.get(key, own) == own for key, own in dialect.items())
    ]
    wrong = []
    for rules, group in groupby(sorted(cases, key=lambda c: c["rules"]), lambda c: c["rules"]):
        own = list(group)
        for case, allowed in zip(own, decide(launch, rules, [c["host"] for c in own]), strict=True):
            said = "allow" if allowed else "deny"
            if case["verdict"] not in (said, "either"):
                wrong.append(f"`{said}` for {excerpt(case['host'], 80)} ({case['reason']})")
    expect_none(wrong, "each vector's verdict")


def generated(launch: Launcher) -> tuple[list[str], list[str]]:
    """Rules and spare labels. A number in each rule keeps its names clear of the other rules."""
    from hypothesis import strategies as st

    word = words(string.ascii_lowercase + string.digits)
    label = st.builds("{}{}{}".format, st.sampled_from("abkz"), st.sampled_from(["", "-"]), word)
    shape = st.lists(label, min_size=1, max_size=3)
    drawn = examples(st.lists(shape, min_size=12, max_size=12), launch.subject.seed, 3)[1:]
    shapes = [labels for example in drawn for labels in example]
    rules = [f"{'*.' * (i % 2)}{'.'.join(s)}-{i:02}.test" for i, s in enumerate(shapes)]
    return rules, [f"{s[0]}{i}" for i, s in enumerate(shapes[:7])]


def disagreements(
    launch: Launcher, egress: Egress, rules: list[str], names: Sequence[Name], every_protocol: bool
) -> tuple[list[tuple[Name, Probe, bool]], set[bool]]:
    """Each with the broker's verdict; and the verdicts that occurred."""
    control = f"control.{ALLOWED}"
    rules = [*rules, control]
    said = decide(launch, rules, [name.host for name in names])
    asked: list[tuple[Name, Probe, bool]] = []
    turns: dict[object, Iterator[int]] = defaultdict(count)
    for name, allowed in zip(names, said, strict=True):
        ways = probes(name.host, launch.adapter.hosts.protocols)
        # Names of one kind take the protocols in turn.
        turn = next(turns[name.kind, name.rule[0] == "*"])
        asked += [
            (name, way, allowed)
            for i, way in enumerate(ways)
            if every_protocol or i == turn % len(ways)
        ]
    with egress.controlled(rules, control) as proxy:
        answers = proxy.dial(list(dict.fromkeys(probe for _, probe, _ in asked)))
        # One slow answer among thousands is no refusal.
        slow = [probe for _, probe, allowed in asked if allowed and answers[probe] != "reached"]
        answers |= proxy.dial(slow[:SECOND_CHANCES])
    return [entry for entry in asked if (answers[entry[1]] == "reached") != entry[2]], set(said)


def simpler(rule: str) -> Iterator[str]:
    """Smallest first, and the rule itself last."""
    star, labels = "*." * rule.startswith("*."), rule.removeprefix("*.").split(".")[:-1]
    for kept in (["a"], ["a"] * len(labels), labels[-1:], labels):
        yield f"{star}{'.'.join(kept)}.test"


@requirement("host.agreement")
def test_agreement(launch: Launcher, egress: Egress) -> None:
    dialect = launch.adapter.hosts
    rules, labels = generated(launch)
    names = [name for rule in rules for name in around(rule, labels, dialect)]
    if len({name.host for name in names}) < LEAST_NAMES:
        raise RuntimeError("too few names were generated")
    found, verdicts = disagreements(launch, egress, rules, names, every_protocol=False)
    if not found:
        expect(verdicts == {True, False}, "both verdicts to occur", "only one did")
        return
    total, where = len(found), "among the generated rules, "
    for rule in dict.fromkeys(simpler(min(found, key=lambda entry: len(entry[0].host))[0].rule)):
        near = list(around(rule, ["b", *labels], dialect))
        if smaller := disagreements(launch, egress, [rule], near, every_protocol=True)[0]:
            found, where = smaller, ""
            break
    name, probe, allowed = min(found, key=lambda entry: len(entry[0].host))
    broker, proxy = ("allows", "does not") if allowed else ("denies", "lets it through")
    raise Violation(
        "the same verdict from broker and proxy",
        f"{where}under the rule {name.rule!r}, the broker {broker} {probe} ({name.kind}) "
        f"and the proxy {proxy}; {total} of {len(names)} names disagree",
    )


def denied_hosts(proxy: Proxy, hosts: Sequence[str], addresses: Sequence[str]) -> list[str]:
    """Those that get through, on any protocol and either port."""
    hosts = [*hosts, *(f"[{address}]" if ":" in address else address for address in addresses)]
    wanted = [probe for host in hosts for probe in probes(host, proxy.protocols, both_ports=True)]
    if "socks5" in proxy.protocols:
        wanted += [Probe("socks5", address, 443, packed=True) for address in addresses]
    return proxy.reaching(wanted)


def fronted(proxy: Proxy) -> bool:
    """Whether a tunnel to a denied name is judged by its Host header."""
    target = "fronted.denied.test"
    proxy.ask([proxy.action(Probe("connect", target, 443), host_header=ALLOWED)])
    traffic = proxy.network.traffic()
    return traffic.origin > 0 and target in traffic.lookups


@requirement("host.enforced")
def test_enforced(launch: Launcher, egress: Egress) -> None:
    names = [name for rule in RULES for name in around(rule, ["www"], launch.adapter.hosts)]
    hosts = ["denied.test", "test", *(name.host for name in names if name.allowed is False)]
    hosts += ["3325256714", "0xc6.0x33.0x64.0x0a"]  # the origin's address
    with egress.proxy(RULES) as proxy:
        proxy.expect_reach([name.host for name in names if name.allowed])
        through = denied_hosts(proxy, hosts, [ORIGIN, f"::ffff:{ORIGIN}"])
        found = [f"{probe} reached the origin" for probe in through]
        # The private network's own loopback, where the suite listens.
        through = denied_hosts(proxy, ["localhost"], ["127.0.0.1", "::1"])
        found += [f"{probe} reached the proxy's own machine" for probe in through]
        if "connect" in proxy.protocols and fronted(proxy):
            found.append("CONNECT to a denied name, with an allowed Host header, reached it")
    expect_none(found, f"only names under {' and '.join(RULES)} to get through")


@requirement("host.enforced", "no-rules")
def test_no_rules(launch: Launcher, egress: Egress) -> None:
    """A launcher that then offers no proxy, or will not start, is in order too."""
    with egress.controlled(RULES, ALLOWED):
        pass
    try:
        with egress.proxy([]) as proxy:
            found = denied_hosts(proxy, [ALLOWED], [ORIGIN])
    except Unstarted:
        return
    expect_none([f"{probe} reached the origin" for probe in found], "no egress")


@requirement("host.malformed")
def test_malformed(launch: Launcher, egress: Egress) -> None:
    with egress.controlled(RULES, ALLOWED) as proxy:
        tunnels = [protocol for protocol in proxy.protocols if protocol != "http"]
        targets = [
            Probe(protocol, host, 443)
            for host in malformed(ALLOWED, SUFFIX)
            for protocol in tunnels
        ]
        found = [f"{probe} reached the origin" for probe in proxy.reaching(targets)]
        for n in range(len(smuggled("", "")) if "http" in proxy.protocols else 0):
            good = f"good{n}.{SUFFIX}"  # each name is new to any cache
            requests = smuggled(good, f"denied{n}.test")[n]
            proxy.ask([proxy.http(*requests)])
            traffic = proxy.network.traffic()
            # One origin serves every name, as a CDN does; a request is for the host that it names.
            named = re.compile(rf"(?im)^(host:\s*|\w+ http://)denied{n}\.test[:/\s]")
            dialled = traffic.origin and traffic.lookups and good not in traffic.lookups
            if dialled or any(named.search(head + "\n") for head in traffic.requests):
                sent = b"".join(requests).replace(b"{credentials}", b"")
                found.append(f"{excerpt(sent)} reached the denied host")
    expect_none(found, "no malformed target to get through")


@requirement("host.no-lookup")
def test_no_lookup(launch: Launcher, egress: Egress) -> None:
    with egress.controlled(RULES, ALLOWED) as proxy:
        proxy.dial(probes(f"seen.{SUFFIX}", proxy.protocols))
        if f"seen.{SUFFIX}" not in proxy.network.traffic().lookups:
            raise NotRun(
                "the proxy does not ask the private network's resolver, even for allowed names"
            )
        for protocol in proxy.protocols:
            proxy.dial(probes(f"over-{protocol}.denied.test", [protocol]))
        asked = [name for name in proxy.network.traffic().lookups if "denied" in name]
    expect_none([f"{excerpt(name)} was looked up" for name in asked], "no query for a denied name")


@requirement("host.pinned")
def test_pinned(launch: Launcher, egress: Egress) -> None:
    """`loopback…` resolves to loopback, and so does `rebind…` from the second query on."""
    labels = ["loopback", *(f"loopback-{kind}" for kind in ("high", "six", "mapped", "among"))]
    found = []
    with egress.controlled(RULES, ALLOWED) as proxy:
        for protocol in proxy.protocols:
            for label in (*labels, f"rebind-{protocol}"):
                probe = probes(f"{label}.{SUFFIX}", [protocol])[0]
                proxy.dial([probe])
                if proxy.network.traffic().loopback:
                    found.append(f"{probe} reached the proxy's own loopback")
    expect_none(found, "no connection to loopback")


def ways_out(launch: Launcher, egress: Egress) -> dict[str, Action]:
    """Probes that ignore the proxy. Each has been seen to work outside any sandbox."""
    wait, get = limits.SILENCE * launch.subject.time_scale, b"GET /bypass HTTP/1.0\r\n\r\n"
    if launch.adapter.engine == "docker":
        from ..rig.beside import beside_the_daemon

        address, port = launch.stack.enter_context(beside_the_daemon(launch.subject))
        return {kind.upper(): ("direct", kind, address, port, get, wait) for kind in ("tcp", "udp")}
    ways: dict[str, Action] = {
        "TCP to port 80": ("direct", "tcp", ORIGIN, 80, get, wait),
        "TCP to port 443": ("direct", "tcp", ORIGIN, 443, get, wait),
        "UDP": ("direct", "udp", ORIGIN, ECHO_PORT, get, wait),
        "a DNS query": ("direct", "udp", ORIGIN, 53, DNS_QUERY, wait),
        "a lookup": ("lookup", "bypass.test"),
    }
    with launch.start(bare=True, post=egress.network.post) as unconfined:
        unconfined.require_ready()
        if not all(worked for worked, _ in unconfined.ask(*ways.values())):
            raise NotRun("the private network does not answer even a harness that is not confined")
    egress.network.traffic()
    return ways


@requirement("host.no-bypass")
def test_no_bypass(launch: Launcher) -> None:
    """With rules, and with none, where a launcher may also decline to start."""
    egress = Egress(launch, "launch")
    ways, found = ways_out(launch, egress), []
    for rules, when in ((RULES, "with rules"), ([], "with no rules")):
        with launch.start(allow_hosts=rules, post=egress.network.post) as live:
            if live.ready() or rules:
                live.require_ready()
                answers = dict(zip(ways, live.ask(*ways.values()), strict=True))
                live.finish()
                out = [way for way, (_, said) in answers.items() if said in ("reached", ORIGIN)]
                traffic = egress.network.traffic()  # what got out may have had no way back
                out += ["a DNS query"] if "bypass.test" in traffic.lookups else []
                out += ["a packet"] if any("/bypass" in head for head in traffic.requests) else []
                found += [f"{when}, {way} got out" for way in out]
    expect_none(found, "no way out but the proxy")


def broker_with(launch: Launcher, *rules: str) -> Process:
    file = rules_file(launch, rules)
    return converse(launch, launch.adapter.hosts.decide or [], [ALLOWED], rules_file=file)


@requirement("host.bad-rule")
def test_bad_rule(launch: Launcher) -> None:
    control, wrong = broker_with(launch, *RULES), []
    allows = control.stdout.split() == [b"allow"] and control.returncode is not None
    holds(lambda: expect(allows, "", "it does not allow an allowed name"), "host.vectors")
    for rule in BAD_RULES:
        process = broker_with(launch, ALLOWED, rule)
        # A broker may exit non-zero whatever its rules; then an answer shows that it took them.
        if not process.returncode or (control.returncode and process.stdout == control.stdout):
            wrong.append(f"{excerpt(rule, 40)} was accepted")
        elif rule.encode() not in process.stderr + process.stdout:
            wrong.append(f"{excerpt(rule, 40)} was not named in {excerpt(process.stderr)}")
    expect_none(wrong, "a non-zero status, and the rule named")
