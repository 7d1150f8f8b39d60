"""The egress proxy: SOCKS5, HTTP CONNECT and plain HTTP on one port."""
