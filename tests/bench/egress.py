"""The proxy and the broker beside their peers: tinyproxy, microsocks and srt."""

import json
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import psutil

from fleetcheck.rules.hosts import Rules, parse_host

from ..engines import require
from . import tunnel_load as load
from .timing import FLEETCHECK, PYTHON, SRT, command, in_turns, listed, sealed

ALLOW = ["--allow-host", load.HOST, "--allow-address", "127.0.0.1"]
PEERS = {"CONNECT": ["tinyproxy", "srt"], "SOCKS5": ["microsocks", "srt"]}

# srt's proxy by itself, without the two socat hops that it puts in a sandbox's way.
SRT_PROXY = f"""
import {{ SandboxManager as srt }} from {json.dumps(str(SRT / "dist/index.js"))};
await srt.initialize({{
  network: {{ allowedDomains: ["{load.HOST}", "127.0.0.1:{load.PORT}"], deniedDomains: [] }},
  filesystem: {{ denyRead: [], allowWrite: [], denyWrite: [] }},
}});
console.log(`http://srt:${{srt.getProxyAuthToken()}}@127.0.0.1:${{srt.getProxyPort()}}`);
setInterval(() => {{}}, 1e6);
"""


def start(argv, port):
    """It ends with the namespace."""
    process = subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return process
        time.sleep(0.02)
    raise SystemExit(f"{argv[0]} did not start")


def proxy():
    require("tinyproxy", "microsocks", "bwrap", str(SRT / "dist/cli.js"))
    return sealed(beside_peers)


def beside_peers():
    config = Path.home() / "tinyproxy.conf"
    config.write_text("Port 3001\nListen 127.0.0.1\nTimeout 60\nMaxClients 100\nLogLevel Error\n")
    start([sys.executable, load.__file__, "origin"], load.PORT)
    ours = start([*FLEETCHECK, "proxy", "--listen", "127.0.0.1:3000", *ALLOW], 3000)
    start(["tinyproxy", "-d", "-c", config], 3001)
    start(["microsocks", "-i", "127.0.0.1", "-p", "3002"], 3002)
    srt = subprocess.Popen(["node", "--input-type=module", "-e", SRT_PROXY], stdout=subprocess.PIPE)
    urls = {
        "fleetcheck": "http://127.0.0.1:3000",
        "tinyproxy": "http://127.0.0.1:3001",
        "microsocks": "http://127.0.0.1:3002",
        "srt": srt.stdout.readline().decode().strip(),
    }
    if not urls["srt"]:
        raise SystemExit(f"srt did not start from {SRT}")
    yield from throughput(urls)
    yield from connection_rate(urls)
    yield memory(urls["fleetcheck"], ours.pid)


def throughput(urls):
    peers = {
        f"{name} {protocol}": partial(load.throughput, urls[name], protocol)
        for protocol, names in PEERS.items()
        for name in names
    }
    ours = {}
    for protocol in PEERS:
        ours[protocol] = partial(load.throughput, urls["fleetcheck"], protocol)
        ours[f"{protocol} from bwrap"] = partial(throughput_from_bwrap, protocol)
    direct = partial(load.throughput, f"//127.0.0.1:{load.PORT}", None)
    figures = in_turns({**ours, **peers, "direct": direct})
    others = {name: figures[name] for name in [*peers, "direct"]}
    fastest = max(figures[name] for name in peers)
    for name in ours:
        raw = listed({"fleetcheck": figures[name], **others}, "MB/s")
        yield (
            f"tunnel throughput, {name}, over the fastest peer",
            figures[name] / fastest,
            ">= 2",
            raw,
        )


def throughput_from_bwrap(protocol):
    with tempfile.TemporaryDirectory() as workdir:
        script = shutil.copy(load.__file__, workdir)
        launch = [*FLEETCHECK, "exec", "--runtime", "bwrap", "--workdir", workdir, *ALLOW]
        return float(subprocess.check_output([*launch, "--", "/usr/bin/python3", script, protocol]))


def connection_rate(urls):
    for protocol, peers in PEERS.items():
        names = ["fleetcheck", *peers]
        rates = in_turns({n: partial(load.connection_rate, urls[n], protocol) for n in names})
        ratio = rates["fleetcheck"] / rates["srt"]
        yield f"new connections, {protocol}, over srt", ratio, ">= 1", listed(rates, "a second")


def memory(url, pid):
    with ExitStack() as tunnels:
        for _ in range(1000):
            load.download(tunnels.enter_context(load.tunnel(url, "CONNECT")), 256 * 1024)
        megabytes = psutil.Process(pid).memory_info().rss / 1e6
    raw = f"{megabytes:.0f} MB resident, after 256 KiB through each"
    return "proxy memory at 1,000 open tunnels, MB", megabytes, "<= 100", raw


def rule_list(count):
    return [f"{'*.' * (number % 2)}host{number}.test" for number in range(count)]


NAMES = ["host0.test", "a.b.host1.test", "a.b.denied.test", "HOST2.test."]


def decision_cost():
    def nanoseconds(rules):
        def decide_all():
            return [rules.allows(parse_host(name), 443) for name in NAMES]

        return timeit.timeit(decide_all, number=200) / 200 / len(NAMES) * 1e9

    costs = in_turns(
        {f"{n:,} rules": partial(nanoseconds, Rules(rule_list(n))) for n in (10, 10_000)}, 101
    )
    ratio = costs["10,000 rules"] / costs["10 rules"]
    return "a decision with 10,000 rules, over 10", ratio, "<= 1.2", listed(costs, "ns")


def decide():
    yield decision_cost()
    with tempfile.TemporaryDirectory() as folder:

        def run(rules, hosts):
            path = Path(folder, str(rules))
            path.write_text("\n".join(rule_list(rules)))
            text = "".join(f'"a{number}.host{number % 20}.test"\n' for number in range(hosts))
            return command(*FLEETCHECK, "decide", "--rules-file", path, input=text.encode())

        floor = command(*PYTHON)
        small = in_turns({"one host": run(10, 1), "python -c pass": floor}, 15)
        large = in_turns(
            {
                "1,000 rules and 20,000 hosts": run(1_000, 20_000),
                "10,000 rules and 200,000 hosts": run(10_000, 200_000),
            }
        )
    ours, python = small.values()
    yield "decide, one host, over python -c pass", ours / python, "<= 4", listed(small, "ms")
    usual, tenfold = large.values()
    yield "decide, ten times the input", tenfold / usual, "<= 10", listed(large, "ms")
