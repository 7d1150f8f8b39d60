"""Start the plan's process, and see it and all that it started to their end.

Stopping always means the signal, the grace period, then SIGKILL.
"""

import os
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from ..rules.faults import Fault
from ..rules.outcome import Ending, shell_status
from ..rules.request import ENGINES
from . import accounts, shim, strays, system
from .events import Events, has_reader
from .plan import Plan

if TYPE_CHECKING:
    from .gateway import Gateway

LAST_WORDS = 1.0  # seconds between SIGTERM and SIGKILL for what the harness left behind
CLIENT_PATIENCE = 5.0  # seconds for an engine's client to notice that the harness was killed
# A client that is killed while it creates a container strands parts that no `rm` can find.
CREATION_PATIENCE = 30.0


class Supervisor:
    def __init__(self, plan: Plan, events: Events, gateway: "Gateway | None") -> None:
        self._plan, self._events, self._gateway = plan, events, gateway
        self._engine = plan.options.runtime in ENGINES
        self._shim: shim.Shim | None = None
        self._fault: Fault | None = None
        self._returncode: int | None = None
        self._kill_at: float | None = None

    def run(self, prompt: bytes | None, deadline: float | None) -> Ending:
        plan, events = self._plan, self._events
        if not plan.shimmed:
            system.adopt_orphans()
        with ExitStack() as stack:
            if self._gateway:
                self._gateway.start(plan.files.host, plan.site.member, events, self._proxy_lost)
                stack.callback(self._gateway.stop)
            if plan.shimmed:
                from .preamble import steps

                first, group = steps(plan, self._gateway), not plan.spec.terminal
                self._shim = shim.Shim(events, plan.files.host, plan.site.member, first, group)
                stack.callback(self._shim.close)
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL if plan.prompt else None}
            delivery = None
            if plan.prompt == "stdin" and prompt:
                from .delivery import Delivery

                delivery = Delivery(plan, events, prompt)
                streams |= {} if plan.shimmed else {"stdin": delivery.reader}
            if plan.terminal == "relayed":
                from .terminal import Relay

                relay = Relay(events)
                stack.callback(relay.close)
                streams = dict.fromkeys(("stdin", "stdout", "stderr"), relay.slave)
            elif plan.terminal == "shared" and plan.site.in_foreground:
                from .terminal import guarded

                stack.enter_context(guarded(lambda: self._kill_at or self._fault))
            self._start(streams)
            # A shim is still waiting for its line. An engine's helpers are not ours to stop.
            if plan.shimmed and not self._engine:
                system.adopt_orphans()
            try:
                self._wait(deadline)
            finally:
                events.on_signal = lambda signum: None
                denied = self._gateway.stop() if self._gateway else []
                status = self._finish()
            unread = delivery.unread() if delivery else 0
        return Ending(status, self._signal(), self._fault, unread, denied_hosts=denied)

    def _start(self, streams: dict[str, Any]) -> None:
        plan = self._plan
        env = plan.env
        if self._engine:
            env = {k: v for k, v in os.environ.items() if k not in plan.options.secret}
        elif plan.shimmed:
            env = {"PATH": os.environ.get("PATH", os.defpath)}

        try:
            self._process = subprocess.Popen(
                plan.argv,
                env=env,
                cwd=None if self._engine else plan.site.workdir,
                start_new_session=plan.terminal != "shared",
                preexec_fn=self._last_step(),
                **streams,
                **accounts.credentials(plan.switch_to),
            )
        except OSError as error:
            from .blame import not_spawned

            raise not_spawned(plan, error) from None
        self._events.shares_terminal = plan.terminal == "shared"
        self._events.on_signal = self._stop

    def _last_step(self) -> Callable[[], None] | None:
        """What the child does before its exec. With nothing to do, it can be a vfork."""
        plan = self._plan
        if not plan.shimmed:  # or else the shim's watcher notices the launcher's death
            return partial(system.die_with, os.getpid())
        if plan.terminal == "relayed" and not plan.options.isolated:
            from .terminal import take_control

            return take_control
        return None

    def _wait(self, deadline: float | None) -> None:
        killed = False
        while not self._exited():
            if self._events.wait(self._kill_at or deadline) or self._exited():
                continue
            if self._kill_at is None:
                timeout = self._plan.options.timeout
                self._fail(Fault("timeout", f"stopped after {timeout:g} seconds (--timeout)"))
            elif killed:
                return
            else:
                killed = True
                self._send(signal.SIGKILL)
                self._kill_at = time.monotonic() + self._patience()

    def _patience(self) -> float:
        """How long what was started has, once the harness has been killed or called off."""
        if not self._engine:
            return 0.1
        creating = self._shim and not self._shim.up and not self._plan.options.pull
        return CREATION_PATIENCE if creating else CLIENT_PATIENCE

    def _exited(self) -> bool:
        for pid, returncode in strays.reap():
            if pid == self._process.pid:
                self._returncode = self._process.returncode = returncode
        return self._returncode is not None

    def _proxy_lost(self) -> None:
        self._fail(Fault("proxy-lost", "the egress proxy died, so the harness was stopped"))

    def _fail(self, fault: Fault) -> None:
        self._fault = self._fault or fault
        self._stop(signal.SIGTERM)

    def _stop(self, signum: int) -> None:
        grace = self._plan.options.grace
        if signum == signal.SIGKILL:  # the front is dead, and whoever killed it is not waiting
            signum, grace = signal.SIGTERM, min(grace, LAST_WORDS)
        kill_at = time.monotonic() + grace
        self._kill_at = min(self._kill_at or kill_at, kill_at)
        self._send(signum)

    def _send(self, signum: int) -> None:
        if self._shim:
            self._shim.signal(signum)
        else:
            with suppress(OSError):
                (os.kill if self._plan.terminal else os.killpg)(self._process.pid, signum)

    def _finish(self) -> int | None:
        """Leave nothing running. The harness's status, if it has one."""
        plan, link, returncode = self._plan, self._shim, self._returncode
        if link:
            link.listen()
        if self._engine and link:
            returncode = self._finish_container(link)
        else:
            if link:
                link.dismiss()
            if plan.options.isolated and returncode is not None:
                # The sandbox is ending with bwrap, and to wait is cheaper than to search.
                strays.outwait(self._events, time.monotonic() + 0.05)
            stopping = self._kill_at is not None
            strays.sweep(
                self._events,
                self._kill_at or time.monotonic() + min(plan.options.grace, LAST_WORDS),
                signalled=stopping,
                group=None if plan.terminal == "shared" else self._process.pid,
                member=plan.switch_to,
            )
        if link and (link.complaint or not link.started):
            if not self._fault and not self._signal():
                from .blame import not_started

                self._fault = not_started(plan, link.complaint)
            return None
        return None if returncode is None else shell_status(returncode)

    def _finish_container(self, link: shim.Shim) -> int | None:
        from ..runtimes import container

        returncode, engine = self._returncode, self._plan.options.runtime
        # The client's status is the harness's only if the container ended first.
        orphaned = returncode is None or returncode < 0 or link.is_watching()
        link.kill(CLIENT_PATIENCE)
        if returncode is None:
            self._process.kill()
            self._process.wait()
        if orphaned or not link.started:
            container.remove(engine, self._plan.site.name)
        if (orphaned or returncode == container.ATTACH_FAILED) and not has_reader(1):
            return -signal.SIGPIPE  # as after `| head`
        if not orphaned:
            return returncode
        if link.started:
            lost = f"{engine} lost the container, so the harness was killed; check `{engine} info`"
            self._fault = self._fault or Fault("engine-lost", lost)
        return None

    def _signal(self) -> int | None:
        """A harness that ends soon after Ctrl-C was cut short; one that carries on was not."""
        key = self._events.last_key
        if key and not self._events.signal and time.monotonic() - key[1] < self._plan.options.grace:
            return key[0]
        return self._events.signal
