"""`pytest -p fleetcheck.pytest --adapter=FILE`: the `launch` fixture, for your own tests."""

from importlib import import_module

from .cli import suite_package

pytest_plugins = [f"{suite_package()}.plugin"]
Script = import_module(f"{suite_package()}.rig.record").Script
