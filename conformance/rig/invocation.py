"""What a check asks of one launch, and the command line and environment that this comes to."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from . import images
from .adapter import HEADLESS
from .markers import Text, marked
from .process import Stdin
from .record import Role
from .subject import Subject
from .warden import Post
from .world import STAGE, World, make_directory, make_file

SECRET_NAME = "FLEETCHECK_TOKEN"


@dataclass
class Ask:
    """The keywords of `launch(...)` and `launch.start(...)`."""

    harness: str
    prompt: Text = field(default_factory=marked)
    charter: Text | Path | None = None
    secret: Text | None = None
    timeout: int | None = None
    allow_hosts: Sequence[str] = ()
    sync_back: tuple[str, Path] | None = None
    omit: str | None = None  # an option that a member's charter needs
    # With the prompt in a file, what the launcher's stdin is.
    stdin: Literal["null", "closed", "open", "terminal"] | None = None
    terminals: Sequence[int] = ()
    into_files: bool = False  # its stdout and stderr
    umask: int = 0o022
    env: Mapping[str, str] = field(default_factory=dict)
    trace: bool = False
    breakage: str | None = None  # of the harness or, in a container, of the image
    fakes_directory: str = "bin"
    relative_first: bool = False  # on PATH
    bare: bool = False  # the harness by itself, as a control
    plainest: bool = False  # the control of every other launch, so it has none itself
    post: Post = field(default_factory=Post)

    @property
    def texts(self) -> dict[Role, Text]:
        given: dict[Role, object] = {
            "prompt": self.prompt,
            "charter": self.charter,
            "secret": self.secret,
        }
        return {role: text for role, text in given.items() if isinstance(text, Text)}


class Invocation(NamedTuple):
    argv: list[str]
    env: dict[str, str]
    stdin: Stdin


def invoke(subject: Subject, world: World, ask: Ask) -> Invocation:
    adapter = subject.adapter
    fakes = world.install_fakes(subject.fakes, ask.breakage, ask.fakes_directory)
    # The relative entry serves where a sandbox moves the directory, or its name has a colon.
    path = [str(fakes), *([] if ask.breakage else [str(subject.fakes)])]
    path = [*(entry for entry in path if ":" not in entry), str(fakes.relative_to(world.workdir))]
    path = path[::-1] if ask.relative_first else path
    in_image = subject.images is not None and not ask.bare
    values = subject.constants | {
        "harness": ask.harness,
        "harness_path": f"{images.BIN if in_image else fakes}/{ask.harness}",
        "workdir": str(world.workdir),
        "prompt": os.fsdecode(ask.prompt.data),
    }
    if subject.images:
        variant = ask.breakage or ("traced" if ask.trace else "")
        values["image"] = subject.images.variants.get(variant, subject.images.plain)
        if ask.breakage == "no-image":
            values["image"] = f"localhost/fleetcheck-absent:{world.root.name}"
    by_file = not ask.bare and (ask.stdin is not None or adapter.mentions("prompt_file"))
    if by_file:
        values["prompt_file"] = _give(world, "prompt", ask.prompt)
    by_argument = not ask.bare and adapter.mentions("prompt")
    stdin: Stdin = ask.stdin or ("null" if by_file or by_argument else ask.prompt.data)

    own = [ask.harness, *HEADLESS[ask.harness]]
    if ask.harness == "grok" and (ask.bare or adapter.mentions("harness_command")):
        # A relative path holds wherever a sandbox puts the working directory.
        own.append(f"{STAGE}/{world.launches}.prompt")
        make_file(world.workdir / own[-1], ask.prompt.data)
    argv = own if ask.bare else adapter.command_line(values, _options(subject, world, ask), own)

    env = subject.environment(world.home, world.temp, values) | {"PWD": str(world.workdir)}
    env["PATH"] = ":".join([*path, env["PATH"]])
    if ask.terminals or ask.stdin == "terminal":
        env["TERM"] = "xterm"
    if ask.secret:
        env[SECRET_NAME] = os.fsdecode(ask.secret.data)
    return Invocation(argv, env | dict(ask.env), stdin)


def _give(world: World, name: str, text: Text) -> str:
    """Each launch's has the same name, in a directory of its own."""
    directory = make_directory(world.inputs / f"{name}-{world.launches}")
    return str(make_file(directory / f"{name}.md", text.data))


def _options(subject: Subject, world: World, ask: Ask) -> list[tuple[str, dict[str, str]]]:
    given: list[tuple[str, dict[str, str]]] = [("image", {})] if subject.images else []
    if ask.stdin and not subject.adapter.mentions("prompt_file"):
        given.append(("prompt_file", {}))
    if ask.charter:
        file = (
            _give(world, "charter", ask.charter) if isinstance(ask.charter, Text) else ask.charter
        )
        given.append(("charter", {"charter_file": str(file)}))
    if world.people:
        member = world.people.member
        given += [
            ("user", {"user": member.name, "uid": str(member.uid), "gid": str(member.gid)}),
            ("worktree_root", {"worktree_root": str(world.worktree_root)}),
            ("worktree_group", {"worktree_group": world.people.group}),
        ]
    if ask.timeout:
        given.append(("timeout", {"timeout": str(ask.timeout)}))
    if ask.secret:
        given.append(("secret", {"name": SECRET_NAME}))
    given += [("allow_host", {"rule": rule}) for rule in ask.allow_hosts]
    if ask.sync_back:
        given.append(("sync_back", {"source": ask.sync_back[0], "target": str(ask.sync_back[1])}))
    declared = subject.adapter.options
    return [(name, own) for name, own in given if getattr(declared, name) and name != ask.omit]
