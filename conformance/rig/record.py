"""What a fake is to do, and all that was seen of a launch. Plain data, which workers can share."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ..errors import NotRun, Violation
from .markers import Text
from .process import Identity

Action = tuple[Any, ...]  # a name from `fakes.actions` or `fakes.wire`, and its arguments
Child = Literal["plain", "setsid", "stubborn", "holds-stdout", "holds-stdout-setsid"]
Role = Literal["prompt", "charter", "secret"]
Texts = Mapping[Role, Text]


@dataclass(frozen=True)
class Script:
    """In the order in which the fake acts."""

    hold: Literal["start", "ready"] | None = "ready"  # where it waits for the suite
    flood: int = 0  # bytes to each stream, before it reads anything
    read_prompt: bool = True  # or it closes stdin unread
    children: Sequence[Child] = ()
    actions: Sequence[Action] = ()
    early_stdout: bytes = b""
    on_signal: Literal["die", "exit-0", "ignore", "default"] = "die"  # default: no handler
    tidy: Sequence[Action] | None = None  # done half a second after a signal
    stdout: bytes = b""
    bytewise: int = 0  # this much of stdout goes out a byte at a time
    stderr: bytes = b""
    die_of: int = 0
    status: int = 0


class Source(NamedTuple):
    """A file that the harness read, as it saw it."""

    path: str
    identity: Identity | None

    def is_inode(self, inode: int) -> bool:
        """A sandbox may show a file under another path, and on another device."""
        return self.identity is not None and self.identity[1] == inode

    @property
    def is_anonymous(self) -> bool:
        """A pipe, socket or piece of memory that was handed down, and is in no directory."""
        return bool(re.search(r"/(pipe|socket):\[\d+\]$|^/memfd:", self.path))


@dataclass
class Testimony:
    argv: list[str]
    env: dict[str, str]
    cwd: Source
    uids: tuple[int, int]  # real and effective
    gids: tuple[int, int]
    terminals: list[Identity]
    read_only: list[str]  # of its working directory and its HOME
    stdin: Source
    channel: str
    prompt: bytes
    prompt_file: Source | None
    instructions: list[tuple[bytes, Source | None]]

    @property
    def read(self) -> list[bytes]:
        """Each text that would reach the model."""
        return [self.prompt, *(text for text, _ in self.instructions)]


class Standing(NamedTuple):
    """Whom a member's harness proved to be, by what it could do."""

    uid: int | None  # the owner of a file that it made
    groups: list[int]  # of the launcher's, those whose files it could read


class Sighting(NamedTuple):
    role: Role
    where: Literal["argv", "env", "container"]
    detail: str


class FoundFile(NamedTuple):
    role: Role
    path: Path
    inode: int
    exposure: str | None  # who else can read it
    modes: tuple[int, int]  # its directory's and its own
    groups: tuple[int, int]

    def __str__(self) -> str:
        return f"{excerpt(str(self.path))}, with the {self.role}"


def excerpt(data: bytes | bytearray | str, most: int = 200) -> str:
    """Quoted, with control bytes escaped, and cut in the middle."""
    if len(data) > most:
        return f"{excerpt(data[: most // 2])} … {excerpt(data[-(most // 2) :])}"
    return repr(data if isinstance(data, str) else data.decode(errors="backslashreplace"))


def difference(expected: bytes, seen: bytes) -> str:
    low = len(os.path.commonprefix([expected, seen]))  # noqa: RUF071  (bytes, not paths)
    return (
        f"{len(seen):,} bytes, first differing at offset {low:,}: "
        f"{excerpt(seen[low : low + 32])} in place of {excerpt(expected[low : low + 32])}"
    )


def proved_nothing(why: str) -> NotRun:
    return NotRun(f"this check's launch proved nothing: {why}")


def expect(condition: object, expected: str, seen: str) -> None:
    if not condition:
        raise Violation(expected, seen)


def expect_none(findings: Sequence[str], expected: str) -> None:
    unique = list(dict.fromkeys(findings))
    more = f"; and {len(unique) - 3} more" if len(unique) > 3 else ""
    expect(not unique, expected, "; ".join(unique[:3]) + more)


def expect_same(what: str, expected: bytes, seen: bytes) -> None:
    if seen != expected:
        raise Violation(f"{what}, {len(expected):,} bytes, unchanged", difference(expected, seen))


@dataclass
class Run:
    """`told` and `status` raise if there is none: no check passes on a launch that never was."""

    harness: str
    texts: dict[Role, Text]
    workdir: Path
    workdir_inode: int
    arrived: bool = False
    refusal: str | None = None
    testimony: Testimony | None = None
    returncode: int | None = None
    gave_up: str | None = None  # why the suite stopped waiting
    stdout: bytes = b""
    stderr: bytes = b""
    printed: bytes = b""  # by the harness, on its stdout
    done: bool = False  # it has played its whole script
    write_failed: bool = False  # the suite's, to the launcher's stdin
    own_terminals: list[Identity] = field(default_factory=list)
    signals: list[int] = field(default_factory=list)
    tidied: bool = False
    unheeded: str | None = None  # how things stood when a signal to the launcher had not ended it
    evidence: Literal["traced", "sampled"] = "sampled"
    blind: str | None = None  # why processes could not be searched
    sightings: list[Sighting] = field(default_factory=list)
    files: list[FoundFile] = field(default_factory=list)
    saw_container: bool = False
    standing: Standing | None = None
    # After the launcher has returned:
    survivors: list[str] = field(default_factory=list)
    files_left: list[FoundFile] = field(default_factory=list)
    litter: list[str] = field(default_factory=list)

    @property
    def ending(self) -> str:
        said = f", with stderr {excerpt(self.stderr)}" if self.stderr else ""
        if self.returncode is None:
            return f"the launcher did not exit ({self.gave_up}){said}"
        if self.returncode < 0:
            return f"the launcher died of signal {-self.returncode}{said}"
        return f"the launcher exited {self.returncode}{said}"

    @property
    def mishap(self) -> str:
        if self.refusal:
            return f"{self.harness} refused to run, as the real one would: {self.refusal}"
        if self.arrived:
            return f"{self.harness} started but never got to the end of its input; {self.ending}"
        return f"{self.harness} never started; {self.ending}"

    @property
    def declined(self) -> bool:
        """The launcher returned without starting the harness; it did not just hang."""
        return not self.arrived and self.returncode is not None

    @property
    def told(self) -> Testimony:
        return self.require_started()

    @property
    def status(self) -> int:
        """As a shell would give it."""
        returncode = self.expect_exited()
        return 128 - returncode if returncode < 0 else returncode

    def require_started(self) -> Testimony:
        """For a check that is not about whether it does."""
        if self.testimony is None:
            raise proved_nothing(self.mishap)
        return self.testimony

    def expect_exited(self) -> int:
        if self.returncode is None:
            raise Violation("the launcher to exit", self.ending)
        return self.returncode

    def expect_started(self) -> Testimony:
        expect(self.testimony, f"{self.harness} to start and get its prompt", self.mishap)
        return self.told

    def expect_status(self, status: int) -> None:
        expect(self.status == status, f"status {status}", self.ending)

    def expect_failure(self) -> None:
        expect(self.status != 0, "a non-zero status", self.ending)

    def require_ended(self) -> None:
        """For checks of what is left afterwards."""
        self.require_started()
        if self.returncode is None:
            raise proved_nothing(self.ending)

    def copies(self, role: Role) -> list[FoundFile]:
        """Each file that held a text, during the launch or after it."""
        return [file for file in self.files + self.files_left if file.role == role]

    def received(self, role: Role) -> bool:
        told = self.told
        places = told.read
        if role == "secret":
            places = [value.encode(errors="replace") for value in told.env.values()]
        return any(map(self.texts[role].find, places))

    def leaks(self, role: Role, *places: str) -> list[str]:
        """Where a text was seen. Nowhere counts only if it travelled, and the suite could see."""
        found = [s.detail for s in self.sightings if s.role == role and s.where in places]
        if not found and not self.received(role):
            raise NotRun(
                f"the {role} never reached {self.harness}, so its route could not be watched"
            )
        if not found and self.blind:
            raise NotRun(self.blind)
        return found
