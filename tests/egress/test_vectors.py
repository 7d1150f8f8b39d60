import json
from itertools import product

import pytest

from . import vectors, wire
from .commands import decide

GROUPS = vectors.host_cases()


def test_each_dialect_has_200_cases_and_one_verdict_for_each():
    for dialect in product(["any-depth", "one-label"], ["exact", "subdomains"]):
        groups = vectors.host_cases(*dialect)
        questions = [(rules, case["host"]) for rules, cases in groups.items() for case in cases]
        assert len(set(questions)) == len(questions) >= 200
        assert len(groups) <= 6


@pytest.mark.parametrize("rules", GROUPS, ids=lambda rules: "+".join(rules[:2]) or "none")
def test_broker_and_proxy_give_the_published_verdicts(rules, start_proxy, web):
    cases = GROUPS[rules]
    questions = "".join(json.dumps(case["host"]) + "\n" for case in cases)
    verdicts = decide(questions, *(f"--allow-host={rule}" for rule in rules)).stdout.split()
    proxy = start_proxy(web.port, rules)
    for case, verdict in zip(cases, verdicts, strict=True):
        host = case["host"]
        assert case["verdict"] in (verdict, "either"), case
        for protocol in wire.PROTOCOLS:
            if protocol == "socks5" and len(host.encode()) > 255:
                continue  # it cannot be written
            granted = proxy.ask(protocol, host) == wire.GRANTED[protocol]
            assert granted == (verdict == "allow"), (protocol, case)
    assert len(proxy.logged("lookup")) == verdicts.count("allow") * len(wire.PROTOCOLS)
