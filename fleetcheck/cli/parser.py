"""The argument parser of the launcher's commands."""

import argparse
from typing import NoReturn

from ..rules.faults import Refused


class Parser(argparse.ArgumentParser):
    """Bad usage is a refusal like any other: one fault line, and status 2."""

    def __init__(self, command: str, description: str, usage: str | None = None) -> None:
        super().__init__(
            prog=f"fleetcheck {command}",
            usage=usage,
            description=description,
            allow_abbrev=False,
            # A fixed width spares every launch the import of shutil.
            formatter_class=lambda prog: argparse.HelpFormatter(prog, width=100),
        )

    def error(self, message: str) -> NoReturn:
        raise Refused(f"{message}; see {self.prog} --help")
