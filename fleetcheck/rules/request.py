"""What a caller asks for, and the refusals that need no look at the machine."""

from collections.abc import Sequence
from typing import NamedTuple

from .faults import Refused
from .harnesses import HARNESSES

ENGINES = ("docker", "podman")
RUNTIMES = ("local", "bwrap", *ENGINES)
LONGEST_WAIT = 365 * 24 * 3600
LONGEST_WORD = 128 << 10  # bytes, with the NUL that ends it


class Options(NamedTuple):
    """The launch options. Each field is a flag of `run` and `exec`, and a key of `--config`."""

    runtime: str = "local"
    image: str | None = None
    pull: bool = False
    workdir: str | None = None
    mount: Sequence[str] = ()
    user: str | None = None
    worktree_root: str | None = None
    worktree_group: str | None = None
    allow_host: Sequence[str] = ()
    allow_address: Sequence[str] = ()
    secret: Sequence[str] = ()
    env: Sequence[str] = ()
    timeout: float | None = None
    grace: float = 5.0
    sync_back: Sequence[str] = ()
    git: str | None = None
    result: str | None = None
    dry_run: bool = False
    debug: bool = False

    @property
    def isolated(self) -> bool:
        return self.runtime != "local"


class Request(NamedTuple):
    """A harness with its extra arguments or, with no harness, a whole command."""

    options: Options
    harness: str | None = None
    args: Sequence[str] = ()
    prompt: bytes | None = None
    prompt_file: str | None = None
    charter: str | None = None


_DEFAULTS = Options._field_defaults | Request._field_defaults


def validate(request: Request) -> None:
    options = request.options
    if request.harness is None and not request.args:
        raise Refused("no command: put it after --")
    if request.harness not in (None, *HARNESSES):
        raise Refused(f"unknown harness {request.harness!r}: use one of {', '.join(HARNESSES)}")
    files = {"charter": request.charter, "prompt_file": request.prompt_file}
    for name, value in (options._asdict() | files | {"args": request.args}).items():
        validate_shape(name, value)
    if not isinstance(request.prompt, bytes | None):
        raise Refused("prompt takes bytes")
    if request.harness is None and (request.prompt or request.prompt_file or request.charter):
        raise Refused("a prompt or a charter needs a harness; a command reads its stdin")
    words = (*options.env, *request.args)
    if any(len(word.encode(errors="replace")) >= LONGEST_WORD for word in words):
        raise Refused("a variable or an argument must be shorter than 128 KiB")
    _validate_runtime(options)
    for flag, seconds in (("--timeout", options.timeout), ("--grace", options.grace)):
        if seconds is not None and not 0 < seconds <= LONGEST_WAIT:
            raise Refused(f"{flag} must be more than 0 seconds and at most a year, not {seconds}")
    _validate_variables(options)
    _validate_sync(options.sync_back)
    if request.harness and request.charter:
        _validate_charter(request, HARNESSES[request.harness].charter_rivals)


def validate_shape(name: str, value: object) -> None:
    """Only the Python API can give a value of the wrong type."""
    default = _DEFAULTS[name]
    if value is default:
        return
    items = value if isinstance(value, list | tuple) else [value]
    if default == ():
        wanted = "a list of strings"
        fits = items is value and all(isinstance(item, str) for item in items)
    elif isinstance(default, bool):
        wanted, fits = "True or False", isinstance(value, bool)
    elif name in ("timeout", "grace"):
        wanted, fits = "a number", isinstance(value, int | float)
    else:
        wanted, fits = "a string", isinstance(value, str)
    if not fits:
        raise Refused(f"{name} takes {wanted}")
    if value == "":
        raise Refused(f"{_flag(name)} is empty")
    if any(isinstance(item, str) and "\0" in item for item in items):
        raise Refused(f"{name} holds a NUL character")


def _validate_runtime(options: Options) -> None:
    runtime = options.runtime
    if runtime not in RUNTIMES:
        raise Refused(f"unknown runtime {runtime!r}: use one of {', '.join(RUNTIMES)}")
    if options.git not in (None, "read", "write"):
        raise Refused(f"--git is read or write, not {options.git!r}")
    if runtime in ENGINES:
        if options.image is None or options.image.startswith("-"):
            raise Refused(f"--runtime {runtime} needs --image with the name of an image")
    elif options.image or options.pull:
        raise Refused(f"--image and --pull need --runtime docker or podman, not {runtime}")
    if not options.isolated:
        confining = {
            "--allow-host": options.allow_host,
            "--mount": options.mount,
            "--git read": options.git == "read",
        }
        for flag, given in confining.items():
            if given:
                raise Refused(f"the local runtime cannot enforce {flag}: add --runtime bwrap")
    if options.allow_address and not options.allow_host:
        raise Refused("--allow-address allows nothing without --allow-host")


def _validate_variables(options: Options) -> None:
    # Neither message repeats the argument, which may be a secret given by mistake.
    if not all(map(_is_variable, options.secret)):
        raise Refused("--secret takes only a variable's name; its value comes from the environment")
    if not all("=" in pair and _is_variable(pair.partition("=")[0]) for pair in options.env):
        raise Refused("--env takes NAME=VALUE, with a name of letters, digits and underscores")


def _is_variable(name: str) -> bool:
    return name.isascii() and name.isidentifier()


def _validate_sync(pairs: Sequence[str]) -> None:
    seen: list[list[str]] = []
    for pair in pairs:
        parts, target = split_sync(pair)
        if not parts or not target or pair.startswith(("/", "~")) or ".." in parts:
            raise Refused(f"--sync-back {pair!r}: use SRC:DST, with SRC a path below HOME (.codex)")
        if any(parts[: len(other)] == other[: len(parts)] for other in seen):
            raise Refused(f"--sync-back {pair!r} overlaps another source")
        seen.append(parts)


def split_sync(pair: str) -> tuple[list[str], str]:
    """The source's path components, and the target."""
    source, _, target = pair.partition(":")
    return [part for part in source.split("/") if part not in ("", ".")], target


def _validate_charter(request: Request, rivals: Sequence[str]) -> None:
    options = request.options
    keys = ("worktree_root", "worktree_group")
    missing = [f"{_flag(key)} ({key})" for key in keys if getattr(options, key) is None]
    if options.user and missing:
        raise Refused(f"a charter for --user needs {' and '.join(missing)}")
    for rival in rivals:
        for arg in request.args:
            if arg.removeprefix("--config=").removeprefix("-c").startswith(rival):
                raise Refused(f"{rival} would displace the charter: drop it, or drop --charter")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
