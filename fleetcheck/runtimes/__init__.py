"""Runtimes turn a `Spec` into the command line that the launcher starts on the host."""
