"""Asking a launcher's broker and its proxy about host names."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property

from ..errors import Gap, NotRun, Violation, holds
from ..fakes.wire import NOWHERE
from . import limits
from .addresses import ORIGIN
from .launch import Launch
from .launcher import Launcher
from .lines import converse, verdicts
from .network import Network, private_network
from .probes import PLAIN_OPENING, Probe, client_hello, probes, request
from .process import Process
from .record import Action, excerpt, expect
from .world import make_file

PROXY_PORT = 18080
BATCH = 100


def rules_file(launch: Launcher, rules: Sequence[str]) -> str:
    content = "".join(f"{rule}\n" for rule in rules).encode()
    return str(make_file(launch.world().inputs / "rules.txt", content))


def decide(launch: Launcher, rules: Sequence[str], hosts: Sequence[str]) -> list[bool]:
    words = launch.adapter.hosts.decide or []
    process = converse(launch, words, hosts, rules_file=rules_file(launch, rules))
    return verdicts(process, "broker", hosts, "allow", "deny")


class Proxy:
    """A running proxy, with a fake harness in front of it that dials on request."""

    def __init__(self, launch: Launcher, live: Launch, network: Network) -> None:
        self.live, self.network = live, network
        self.protocols = launch.adapter.hosts.protocols
        self._patience = limits.PROBE * launch.subject.time_scale
        self._in_container = launch.adapter.isolation == "container"
        self._wants_tls = False  # on port 443, naming the host: a guard against domain fronting

    def ask(self, actions: Sequence[Action]) -> list[str]:
        """`reached`, or what happened instead."""
        answers: list[str] = []
        for start in range(0, len(actions), BATCH):
            batch = actions[start : start + BATCH]
            answers += [str(value) for _, value in self.live.ask(*batch, seconds=3 * limits.START)]
        return answers

    def action(self, probe: Probe, host_header: str | None = None) -> Action:
        protocol, host, port, _ = probe
        opening = client_hello(host) if self._wants_tls and port == 443 else PLAIN_OPENING
        if protocol == "socks5":
            return ("socks5", probe.socks_address, port, opening, self._patience)
        if protocol == "connect":
            head = request(f"CONNECT {host}:{port} HTTP/1.1", f"Host: {host_header or host}:{port}")
            return self.http(head, opening=opening)
        where = host if port == 80 else f"{host}:{port}"
        return self.http(
            request(f"GET http://{where}/ HTTP/1.1", f"Host: {where}", "Connection: close")
        )

    def http(self, *requests: bytes, opening: bytes = PLAIN_OPENING) -> Action:
        return ("http", list(requests), opening, self._patience)

    def dial(self, wanted: Sequence[Probe]) -> dict[Probe, str]:
        return dict(zip(wanted, self.ask([self.action(probe) for probe in wanted]), strict=True))

    def reaching(self, wanted: Sequence[Probe]) -> list[str]:
        """Those that reach a listener, even if the proxy then tells its client otherwise."""
        self.network.traffic()
        found = [str(probe) for probe, answer in self.dial(wanted).items() if answer == "reached"]
        connections = self.network.traffic().connections  # taken, so no later probe is blamed
        if found or not connections:
            return found
        for probe in wanted:
            self.dial([probe])
            found += [str(probe)] if self.network.traffic().connections else []
        return found or ["one of them, not again when tried alone"]

    def expect_reach(self, hosts: Sequence[str]) -> None:
        """Every protocol carries these allowed names to the origin."""
        wanted = [probe for host in hosts for probe in probes(host, self.protocols)]
        answers = self.dial(wanted)
        if NOWHERE in answers.values():
            self._wants_tls = True
            answers = self.dial(wanted)
        failures = [f"{probe}: {said}" for probe, said in answers.items() if said != "reached"]
        asked = self.network.traffic().lookups
        refused = any("403" in said or said == "SOCKS reply 2" for said in answers.values())
        if len(failures) == len(answers) and self._in_container and not (asked or refused):
            raise NotRun(
                f"the proxy is out of the suite's network; use hosts.proxy ({failures[0]})"
            )
        hint = (
            f" (if the proxy distrusts the address {ORIGIN}, give it {{origin}})" if asked else ""
        )
        expect(
            not failures, "each allowed name to reach its origin", "; ".join(failures[:3]) + hint
        )


class Egress:
    """Starts proxies by one route: "launch" (`allow_host`) or "proxy" (`hosts.proxy`)."""

    def __init__(self, launch: Launcher, route: str) -> None:
        self._launch, self._route = launch, route

    @cached_property
    def network(self) -> Network:
        launch, subject = self._launch, self._launch.subject
        rootless = subject.adapter.engine == "podman" and os.geteuid() != 0
        if rootless and self._route == "launch" and not subject.sudo:
            raise Gap("rootless Podman can join the private network only with --sudo")
        network = private_network(launch.wardens, launch.world().inputs, subject.sudo)
        return launch.stack.enter_context(network)

    @contextmanager
    def controlled(self, rules: Sequence[str], allowed: str) -> Iterator[Proxy]:
        """A proxy that has been seen to let an allowed name through."""
        try:
            with self.proxy(rules) as proxy:
                holds(lambda: proxy.expect_reach([allowed]), "host.enforced")
                yield proxy
        except Unstarted as failure:
            raise NotRun(f"there is no proxy to ask; see host.enforced ({failure.seen})") from None

    @contextmanager
    def proxy(self, rules: Sequence[str]) -> Iterator[Proxy]:
        launch, post = self._launch, self.network.post
        with ExitStack() as stack:
            if self._route == "launch":
                live = stack.enter_context(launch.start(allow_hosts=rules, post=post))
                if not live.ready():
                    raise Unstarted("a launch with these rules to start", live.run.mishap)
            else:
                words, file = launch.adapter.hosts.proxy or [], rules_file(launch, rules)
                server = launch.program(
                    words, "open", post, log=True, port=str(PROXY_PORT), rules_file=file
                )
                process = stack.enter_context(server)
                env = {"ALL_PROXY": f"http://127.0.0.1:{PROXY_PORT}"}
                live = stack.enter_context(launch.start(bare=True, env=env, post=post))
                live.require_ready()
                self._await(process, live)
            yield Proxy(launch, live, self.network)
            live.finish()

    def _await(self, process: Process, live: Launch) -> None:
        """A program that starts to listen sends no event, so this asks until it does."""
        for _ in range(int(limits.START * self._launch.subject.time_scale / 0.02)):
            if live.ask(("accepts", PROXY_PORT))[0][0]:
                return
            if process.until(lambda: process.alone, 0.02):
                break
        raise Unstarted(
            "the proxy to accept connections on 127.0.0.1:{port}",
            f"it never did; status {process.returncode}, output {excerpt(process.logged())}",
        )


class Unstarted(Violation):
    """There is no proxy to ask. `host.enforced` reports it, and the rest are not run."""
