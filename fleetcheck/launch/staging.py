"""The files of one launch. The exit stack owns each from the moment that it exists."""

import os
from contextlib import ExitStack
from functools import partial

from ..rules.faults import Refused
from ..runtimes.spec import Account, within
from . import accounts, scratch
from .plan import Place, Plan, host_command


def make_directories(plan: Plan, stack: ExitStack) -> None:
    site = plan.site
    for directory in filter(None, (site.temp, site.worktree_root)):
        scratch.remove_stranded(directory)
    if plan.stage is None:
        return
    stack.enter_context(scratch.claim(plan.stage))
    os.mkdir(plan.files.host, 0o700)
    for directory in (plan.stage, plan.files.host):
        accounts.grant(directory, site.member, 1)
    if plan.home:
        os.mkdir(plan.home.host, 0o700)
        if site.member and site.caller.uid:
            stack.callback(_wipe_home, plan, plan.home)


def write_files(plan: Plan, prompt: bytes | None, charter: bytes | None, stack: ExitStack) -> None:
    member = plan.site.member
    files: dict[str, bytes] = {}
    if plan.prompt == "file" and prompt:
        files["prompt"] = prompt
    if plan.options.isolated and plan.home:
        files |= _etc(plan.spec.account, plan.home.seen)
    for name, content in files.items():
        _write((plan.files / name).host, content)
        accounts.grant((plan.files / name).host, member, 4)
    if plan.charter and charter:
        _stage_charter(plan, plan.charter, charter, stack)
    if plan.home and member:
        accounts.grant(plan.home.host, member, 7)
        for parent, directories, names in os.walk(plan.home.host):
            for name in directories + names:
                accounts.grant(os.path.join(parent, name), member, 7)


def charter_files(plan: Plan) -> list[str]:
    """The names in the charter's directory that the harness will open."""
    from .charter import LAYER, PROFILE, TEXT

    route = plan.harness.charter_route if plan.harness else None
    return {"profile": [PROFILE], "instructions": [TEXT, LAYER]}.get(str(route), [TEXT])


def _stage_charter(plan: Plan, directory: Place, text: bytes, stack: ExitStack) -> None:
    from . import charter

    gid = plan.site.worktree_gid
    if gid is not None:
        try:
            fd = stack.enter_context(scratch.claim(directory.host))
            os.fchown(fd, -1, gid)
        except PermissionError as error:
            raise Refused(
                f"cannot make {directory.host} in group {plan.options.worktree_group} "
                f"({error.strerror}): the caller needs write access, and to be in that group"
            ) from None
        os.fchmod(fd, 0o750)
    for name in charter_files(plan):
        content = text
        if name == charter.LAYER:
            content = charter.layer(directory.seen).encode()
        elif name == charter.PROFILE:
            own, owner = _profile_directory(plan)
            content = charter.profile(text, plan.request.args, partial(_read, plan, own, owner))
            stack.enter_context(charter.linked((directory / name).seen, own, plan.site.name, owner))
        _write((directory / name).host, content, gid)


def _profile_directory(plan: Plan) -> tuple[str, Account | None]:
    """Where codex looks for profiles, on the host, and in whose name to touch it."""
    seen = plan.env.get("CODEX_HOME") or plan.env.get("HOME", os.path.expanduser("~")) + "/.codex"
    seen = os.path.normpath(os.path.join(plan.site.workdir, seen))
    if plan.home and within(seen, plan.home.seen):
        return plan.home.host + seen.removeprefix(plan.home.seen), None
    if plan.options.isolated:
        raise Refused(
            "a charter needs CODEX_HOME unset here; bring it in with --sync-back .codex:DIR"
        )
    return seen, plan.site.member


def _read(plan: Plan, directory: str, owner: Account | None, name: str) -> bytes:
    path = f"{directory}/{name}"
    if plan.shimmed and not owner and not within(os.path.realpath(path), str(plan.stage)):
        return b""  # a link in synced state must not fetch what the harness could not read
    return accounts.run_as(owner, '[ ! -f "$1" ] || cat "$1"', path).stdout


def _write(path: str, content: bytes, gid: int | None = None) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        if gid is not None:
            os.fchown(file.fileno(), -1, gid)
            os.fchmod(file.fileno(), 0o640)
        file.write(content)


def _etc(account: Account, home: str) -> dict[str, bytes]:
    name, uid, gid = account[:3]
    passwd = f"{name}:x:{uid}:{gid}::{home}:/bin/sh\n"
    passwd += "root:x:0:0::/root:/bin/sh\n" if uid else ""
    group = f"{name}:x:{gid}:\n" + ("root:x:0:\n" if gid else "")
    hosts = "127.0.0.1 localhost\n::1 localhost\n"
    return {"passwd": os.fsencode(passwd), "group": os.fsencode(group), "hosts": hosts.encode()}


def _wipe_home(plan: Plan, home: Place) -> None:
    """A caller who is not root cannot remove what the member made, so the member does."""
    if os.listdir(home.host):
        script = 'cd "$0" || exit; chmod -R u+rwX .; rm -rf ./* ./.[!.]* ./..?*'
        command = ["/bin/sh", "-c", script, home.seen]
        spec = plan.spec._replace(command=command, stdin=False, terminal=False)
        mounts = [mount for mount in spec.mounts if os.path.exists(mount.source)]
        argv = host_command(spec._replace(mounts=mounts), plan.options, plan.site)
        accounts.run_quietly([*accounts.sudo(plan.switch_to), *argv], plan.switch_to)
