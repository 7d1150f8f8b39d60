"""A listener for Docker's containers, which live on the daemon's network and not the suite's."""

import ipaddress
from collections.abc import Iterator
from contextlib import contextmanager

from docker.errors import NotFound

from ..errors import NotRun
from .images import BIN
from .subject import Subject


@contextmanager
def beside_the_daemon(subject: Subject) -> Iterator[tuple[str, int]]:
    """On the default bridge's gateway. A container with an open network is seen to reach it."""
    engine, images = subject.engine, subject.images
    assert engine and images
    try:
        [settings, *_] = engine.api.inspect_network("bridge")["IPAM"]["Config"]
    except (NotFound, ValueError):
        raise NotRun("the engine has no default bridge on which the suite could listen") from None
    gateway = settings.get("Gateway") or str(ipaddress.ip_network(settings["Subnet"])[1])
    fake = [f"{BIN}/claude", "--fleetcheck"]
    with engine.side_container(
        images.plain, [*fake, "listen", gateway], "host", subject.scratch
    ) as line:
        port = line.strip().decode()
        if not port.isdigit():
            raise NotRun(f"the suite cannot listen on the default bridge's gateway, {gateway}")
        with engine.side_container(
            images.plain, [*fake, "dial", gateway, port], "bridge", subject.scratch
        ) as said:
            if said.split() != [b"reached", b"reached"]:
                raise NotRun("even a container with an open network cannot reach the engine's host")
        yield gateway, int(port)
