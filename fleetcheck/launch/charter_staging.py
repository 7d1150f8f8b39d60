"""Puts a charter's files where its harness will look, for the length of the launch."""

import os
from contextlib import ExitStack
from functools import partial

from ..rules.faults import Refused
from ..runtimes.spec import Account, within
from . import accounts, charter, scratch
from .charter import LAYER, PROFILE, TEXT
from .plan import Place, Plan


def charter_files(plan: Plan) -> list[str]:
    """The names in the charter's directory that the harness will open."""
    route = plan.harness.charter_route if plan.harness else None
    return {"profile": [PROFILE], "instructions": [TEXT, LAYER]}.get(str(route), [TEXT])


def stage_charter(plan: Plan, directory: Place, text: bytes, stack: ExitStack) -> None:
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
        if name == LAYER:
            content = charter.layer(directory.seen).encode()
        elif name == PROFILE:
            own, owner = _profile_directory(plan)
            content = charter.profile(text, plan.request.args, partial(_read, plan, own, owner))
            stack.enter_context(charter.linked((directory / name).seen, own, plan.site.name, owner))
        scratch.write((directory / name).host, content, gid)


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
