"""The private network's addresses, from a range that is reserved for documentation."""

INSIDE = "198.51.100.1"
ORIGIN = "198.51.100.10"
PORTS = (80, 443)
ECHO_PORT = 7
