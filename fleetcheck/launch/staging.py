"""The files of one launch. The exit stack owns each from the moment that it exists."""

import os
from contextlib import ExitStack

from ..runtimes.spec import Account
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
        scratch.write((plan.files / name).host, content)
        accounts.grant((plan.files / name).host, member, 4)
    if plan.charter and charter:
        from .charter_staging import stage_charter

        stage_charter(plan, plan.charter, charter, stack)
    if plan.home and member:
        accounts.grant(plan.home.host, member, 7)
        for parent, directories, names in os.walk(plan.home.host):
            for name in directories + names:
                accounts.grant(os.path.join(parent, name), member, 7)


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
