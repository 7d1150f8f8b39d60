"""The real proxy with chosen limits and a resolver that only knows the test's own origin.

Every name resolves to `addresses`, on the origin's port. Lookups and denials go to `log`.
"""

import json
import socket
import sys

from fleetcheck.egress.gate import Gate
from fleetcheck.egress.limits import Limits
from fleetcheck.egress.server import Server
from fleetcheck.rules.addresses import parse_networks
from fleetcheck.rules.hosts import Rules


def main(listener, log, port, rules, addresses, networks, limits, platform):
    def record(kind, value):
        with open(log, "a") as file:
            file.write(json.dumps([kind, value]) + "\n")

    def getaddrinfo(host, *_, **__):
        record("lookup", host.decode())
        if not addresses:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (each, port)) for each in addresses]

    socket.getaddrinfo = getaddrinfo
    sys.platform = platform
    gate = Gate(Rules(rules), parse_networks(networks), lambda value: record("denied", value))
    Server(gate, Limits(**limits)).run(socket.socket(fileno=listener))


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
