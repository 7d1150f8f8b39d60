"""Pure rules: tables and functions with no I/O, cheap to import."""
