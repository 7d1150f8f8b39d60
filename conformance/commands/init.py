"""`fleetcheck init`: write an adapter to start from."""

import argparse
import shlex
from pathlib import Path

from ..report.text import visible


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "fleetcheck init", description="Write a commented adapter. No file is ever overwritten."
    )
    parser.add_argument(
        "file", nargs="?", default="fleetcheck.toml", metavar="FILE", help="default: %(default)s"
    )
    path = parser.parse_args(argv).file
    template = Path(__file__).with_name("init.toml").read_bytes()
    try:
        with open(path, "xb") as adapter:
            adapter.write(template)
    except FileExistsError:
        parser.error(f"{path!a} already exists; edit it, or name another file")
    except OSError as error:
        parser.error(f"cannot write {path!a}: {error.strerror}")
    quoted = visible(shlex.quote(path))
    print(f"Wrote {quoted}. Set `command` in it, then run:\n  fleetcheck check {quoted}")
    return 0
