"""From a request and the facts of the site to a plan. Nothing is made or started here."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from ..rules.faults import Refused
from ..rules.harnesses import HARNESSES, Harness
from ..rules.request import ENGINES, Options, Request
from ..runtimes.spec import INSIDE, Account, Mount, Spec
from . import accounts, shim
from .environment import environment
from .site import Site


class Place(NamedTuple):
    """A file's path on the host, and as the harness sees it."""

    host: str
    seen: str

    def __truediv__(self, name: str) -> "Place":
        return Place(f"{self.host}/{name}", f"{self.seen}/{name}")


class Plan(NamedTuple):
    request: Request
    site: Site
    harness: Harness | None
    prompt: Literal["stdin", "file"] | None  # None: the caller's stdin passes through
    # shared: the harness is in the caller's process group. relayed: it has a new pseudo-terminal.
    terminal: Literal["shared", "relayed"] | None
    stage: str | None  # a private directory for all that follows
    files: Place  # read-only to the harness
    home: Place | None  # a fresh one
    charter: Place | None  # its directory
    shimmed: bool
    command: Sequence[str]
    env: Mapping[str, str]  # the harness's
    argv: Sequence[str]  # what is started on the host
    switch_to: Account | None  # who it is started as
    spec: Spec

    @property
    def options(self) -> Options:
        return self.request.options


def make_plan(request: Request, site: Site) -> Plan:
    options, member = request.options, site.member
    harness = HARNESSES[request.harness] if request.harness else None
    no_prompt = request.prompt is None and request.prompt_file is None and site.stdin_terminal
    prompt: Literal["stdin", "file"] | None = None
    if harness and not no_prompt:
        prompt = "stdin" if harness.reads_stdin else "file"

    stage = f"{site.temp}/{site.name}"
    root = Place(stage, INSIDE if options.isolated else stage)
    files = root / "files"
    fresh_home = options.isolated or options.sync_back or (member and not member.home)
    home = root / "home" if fresh_home else None
    charter = _charter_directory(request, site, files, prompt is not None)
    shimmed = options.isolated or member is not None

    command = _command(request, site.name, prompt is not None, files, charter)
    engine = options.runtime in ENGINES
    terminal: Literal["shared", "relayed"] | None = None
    if prompt is None and site.stdin_terminal:
        if engine or not shimmed:
            terminal = "shared"
        elif site.output_terminal and site.in_foreground:
            terminal = "relayed"  # on the caller's own terminal it could type into the shell
    stdin = prompt is None and site.stdin_connected
    wants_terminal = prompt is None and site.output_terminal and (not stdin or site.stdin_terminal)
    spec = Spec(
        name=site.name,
        command=shim.command(files.seen, command) if shimmed else command,
        workdir=site.workdir,
        account=member or site.caller,
        mounts=_mounts(request, site, files, home, charter) if options.isolated else (),
        links=site.view.links,
        stdin=stdin,
        terminal=wants_terminal if engine else terminal == "relayed",
    )
    switch_to = None if engine else member
    return Plan(
        request=request,
        site=site,
        harness=harness,
        prompt=prompt,
        terminal=terminal,
        stage=stage if shimmed or home or charter or prompt == "file" else None,
        files=files,
        home=home,
        charter=charter,
        shimmed=shimmed,
        command=command,
        env=environment(
            request, site, home.seen if home else None, charter.seen if charter else None
        ),
        argv=[*accounts.sudo(switch_to), *host_command(spec, options, site)],
        switch_to=switch_to,
        spec=spec,
    )


def host_command(spec: Spec, options: Options, site: Site) -> Sequence[str]:
    if options.runtime in ENGINES:
        from ..runtimes import container

        return container.command(spec, options, rootless=site.caller.uid != 0)
    if options.runtime == "bwrap":
        from ..runtimes import bwrap

        return bwrap.command(spec)
    return spec.command


def _charter_directory(request: Request, site: Site, files: Place, headless: bool) -> Place | None:
    if request.charter is None or request.harness is None:
        return None
    if HARNESSES[request.harness].charter_route == "prompt":
        if not headless:
            raise Refused(f"{request.harness} takes a charter only with a prompt: pipe one in")
        return None
    if site.worktree_root is None:
        return files
    directory = f"{site.worktree_root}/{site.name}"
    return Place(directory, f"{INSIDE}/charter" if request.options.isolated else directory)


def _command(
    request: Request, name: str, headless: bool, files: Place, charter: Place | None
) -> list[str]:
    if request.harness is None:
        return list(request.args)
    harness = HARNESSES[request.harness]
    values = {"{prompt_file}": (files / "prompt").seen}
    ours, theirs = list(harness.headless if headless else ()), list(request.args)
    if charter:
        from .charter import reference, split_profile

        values["{charter}"] = reference(harness.charter_route, name, charter.seen)
        ours += harness.charter_args
        if harness.charter_route == "profile":
            theirs = split_profile(theirs)[1]
    last = harness.last if headless else ()
    return [request.harness, *(values.get(arg, arg) for arg in ours), *theirs, *last]


def _mounts(
    request: Request, site: Site, files: Place, home: Place | None, charter: Place | None
) -> list[Mount]:
    etc = ["passwd", "group", *(["hosts"] if request.options.runtime == "bwrap" else [])]
    mounts = [
        *site.view.mounts,
        Mount(*files),
        *(Mount((files / n).host, f"/etc/{n}") for n in etc),
    ]
    if home:
        mounts.append(Mount(*home, writable=True))
    if charter and charter != files:
        mounts.append(Mount(*charter))
    if request.options.allow_host:
        from . import gateway

        mounts += gateway.mounts(request.options, site.member, files.host)
    return list({mount.target: mount for mount in mounts}.values())
