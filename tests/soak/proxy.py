"""`fleetcheck proxy` serves good clients among slow, half-open, oversized and garbage ones."""

import random
import socket
import struct
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil

from ..egress.commands import proxy_command
from ..egress.origins import Echo, serving

SECONDS = 25  # well past the handshake's time limit
HELD_OPEN = 200


def run() -> Iterator[tuple[str, bool, str]]:
    with serving(Echo) as origin:
        target = f"127.0.0.1:{origin.port}"
        with proxy_command(f"--allow-host={target}") as (proxy, stderr):
            head = f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n\r\n".encode()
            process = psutil.Process(proxy.pid)
            yield from siege(process, ("127.0.0.1", proxy.port), head)
            process.kill()
            log = stderr.read()
    yield "no traceback", b"Traceback" not in log, f"{len(log)} bytes of log"


def siege(proxy, address, head):
    resting = proxy.num_fds()
    until = time.monotonic() + SECONDS
    kinds = {
        "slow": lambda choose: head[: choose.randrange(len(head))],
        "half-open": lambda choose: head + b"never read" * choose.randrange(5000),
        "oversized": lambda choose: head[:-2] + b"X: " + b"x" * 200_000,
        "garbage": lambda choose: choose.choice([b"", b"\5"]) + choose.randbytes(300),
    }
    with ThreadPoolExecutor(len(kinds)) as pool:
        pests = [pool.submit(pester, address, make, until) for make in kinds.values()]
        served = []
        while time.monotonic() < until:
            served.append(is_served(address, head))
    detail = (
        f"{sum(served)} of {len(served)}, among {sum(pest.result() for pest in pests)} bad ones"
    )
    yield "good clients are served", all(served), detail
    while (extra := proxy.num_fds() - resting) > 0 and time.monotonic() < until + 30:
        time.sleep(0.1)
    yield "no descriptor leaks", extra <= 0, f"{extra} more than at rest"


def pester(address, make, until):
    choose, held, count = random.Random(0), deque(), 0
    while time.monotonic() < until:
        count += 1
        held.append(socket.create_connection(address, timeout=5))
        if choose.random() < 0.5:  # it will leave with a reset
            held[-1].setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        with suppress(OSError):
            held[-1].sendall(make(choose))
        if len(held) > HELD_OPEN:
            held.popleft().close()
        time.sleep(0.01)
    for sock in held:
        sock.close()
    return count


def is_served(address, head):
    time.sleep(0.01)
    with suppress(OSError), socket.create_connection(address, timeout=5) as sock:
        sock.sendall(head + b"ping")
        sock.shutdown(socket.SHUT_WR)
        return sock.makefile("rb").read().endswith(b"\r\n\r\npingbye")
    return False
