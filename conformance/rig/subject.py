"""A launcher under test, with all that was prepared for it before the first check."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import Gap
from .accounts import People
from .adapter import Adapter, fill, placeholders
from .engine import Engine
from .images import Images


@dataclass
class Subject:
    adapter: Adapter
    source: str  # how the command line named it
    scratch: Path
    own: Path  # its part of the scratch directory
    fakes: Path
    path: str
    constants: dict[str, str]  # the placeholders that are the same in every launch
    seed: int
    time_scale: float
    sudo: bool
    people: People | None = None
    engine: Engine | None = None
    images: Images | None = None
    obstacle: str | None = None  # why nothing can be checked

    def environment(self, home: Path, temp: Path, values: dict[str, str]) -> dict[str, str]:
        """Only what the launcher was promised."""
        adapter = self.adapter
        env = {"HOME": str(home), "TMPDIR": str(temp), "LANG": "C.UTF-8"}
        env |= self.engine.env if self.engine else {}
        env |= {name: os.environ[name] for name in adapter.pass_env if name in os.environ}
        for name, template in adapter.env.items():
            if set(placeholders([template])) <= values.keys():
                env[name] = fill([template], values)[0]
        return env | {"PATH": self.path}  # an adapter's own has been made harmless too

    @property
    def setup_places(self) -> tuple[Path, Path]:
        """The HOME and the TMPDIR of `setup`, and so of a daemon that it starts."""
        return self.own / "home", self.own / "t"

    @property
    def launchers_places(self) -> list[str]:
        """Where it may keep files from one launch to the next."""
        return [self.constants["scratch"], self.constants["here"], *map(str, self.setup_places)]

    @property
    def has_people(self) -> bool:
        with suppress(Gap):
            return bool(self.require_people())
        return False

    def require_people(self) -> People:
        if os.geteuid() != 0 and not self.sudo:
            raise Gap("running as a member needs root: run as root, or add --sudo")
        if self.people is None:
            raise Gap("no unprivileged accounts were found: name two under [member]")
        return self.people
