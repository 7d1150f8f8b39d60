"""The commands of the suite, one module each, with `main(argv) -> int`."""
