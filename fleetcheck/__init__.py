"""The reference launcher. Programs use `fleetcheck.api`; people use the `fleetcheck` command."""
