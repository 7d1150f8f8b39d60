"""From what happened in a launch to its exit status."""

from collections.abc import Sequence
from typing import NamedTuple

from .faults import Fault
from .request import Options

_READER_LEFT = 141  # SIGPIPE


class Ending(NamedTuple):
    """What the launcher saw. Real harnesses answer a signal with 0, so it keeps its own record."""

    harness_status: int | None = None  # None: it never ran, or its status was lost
    signal: int | None = None  # the first one sent to the launcher
    fault: Fault | None = None  # what stopped the launch, or kept it from starting
    unread: int = 0  # bytes of the prompt
    sync_fault: Fault | None = None
    denied_hosts: Sequence[str] = ()


class Result(NamedTuple):
    """How a launch ended. `--result` holds the same fields."""

    status: int
    harness_status: int | None
    signal: int | None
    fault: str | None
    detail: str | None
    denied_hosts: list[str]


def shell_status(returncode: int) -> int:
    """Death by signal n, which Python gives as -n, is 128+n."""
    return 128 - returncode if returncode < 0 else returncode


def classify(ending: Ending) -> Result:
    fault = None if ending.signal else ending.fault
    if ending.signal:
        status = 128 + ending.signal
    elif fault:
        status = fault.status
    elif ending.harness_status:
        status = ending.harness_status
    elif ending.unread:
        detail = f"the harness exited 0 with {ending.unread} bytes of the prompt unread"
        fault = Fault("prompt-not-delivered", detail)
        status = fault.status
    else:
        status = ending.sync_fault.status if ending.sync_fault else 0
    if fault and ending.sync_fault:
        fault = Fault(fault.reason, f"{fault.detail}; also, {ending.sync_fault.detail}")
    fault = fault or ending.sync_fault
    return Result(
        status,
        ending.harness_status,
        ending.signal,
        fault.reason if fault else None,
        fault.detail if fault else None,
        list(ending.denied_hosts),
    )


def network_hint(result: Result, options: Options) -> str | None:
    """Which flag to add, when the network may be why the harness failed."""
    if result.status in (0, _READER_LEFT) or result.harness_status is None or result.signal:
        return None
    if result.harness_status == 0 and result.fault != "timeout":  # the fault is not the harness's
        return None
    if result.denied_hosts:
        flags = dict.fromkeys(
            f"--allow-address {address[:-1]}" if address else f"--allow-host {host}"
            for host, _, address in (entry.partition(" (") for entry in result.denied_hosts[:10])
        )
        return f"the proxy denied some hosts; if they are needed, add {' '.join(flags)}"
    if options.isolated and not options.allow_host:
        return "this launch had no network; if it needs a host, add --allow-host NAME"
    return None
