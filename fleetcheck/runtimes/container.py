"""Docker and Podman: one argument builder, and what to ask the engine when a run goes wrong."""

import subprocess
import time

from ..rules.faults import Fault
from ..rules.request import Options
from .spec import Mount, Spec

ATTACH_FAILED = 126  # Podman's status when it cannot pass output on
ENGINE_PATIENCE = 20  # seconds for one question to an engine


def command(spec: Spec, options: Options, rootless: bool) -> list[str]:
    argv = [
        *(options.runtime, "run", "--rm", "--init", f"--name={spec.name}"),
        f"--pull={'missing' if options.pull else 'never'}",
        "--label=fleetcheck.launch=1",
        "--network=none",
        "--cap-drop=ALL",
        "--security-opt=no-new-privileges",
        "--log-driver=none",  # the default driver stores all output, where codex echoes the prompt
        "--no-healthcheck",
        f"--user={spec.account.uid}:{spec.account.gid}",
        *(f"--group-add={gid}" for gid in spec.account.groups),
        *(f"--mount={_mount(mount)}" for mount in spec.mounts),
        f"--workdir={spec.workdir}",
        "--tmpfs=/tmp:rw,exec,mode=1777",
    ]
    # The default detach keys swallow Ctrl-P. Podman can have none; Docker needs some.
    if options.runtime == "podman":
        argv += ["--http-proxy=false", "--security-opt=label=disable", "--detach-keys="]
        argv += ["--userns=keep-id"] if rootless else []
    else:
        argv += ["--detach-keys=ctrl-^,ctrl-],ctrl-^,ctrl-]"]
    argv += ["--interactive"] if spec.stdin else []
    argv += ["--tty"] if spec.terminal else []
    return [*argv, f"--entrypoint={spec.command[0]}", str(options.image), *spec.command[1:]]


def _mount(mount: Mount) -> str:
    """Both engines read `--mount` as one CSV record, so quoting carries any path through."""
    fields = ["type=bind", f"source={mount.source}", f"target={mount.target}"]
    fields += [] if mount.writable else ["readonly"]
    return ",".join('"' + f.replace('"', '""') + '"' if set(f) & set('",\n') else f for f in fields)


def diagnose(options: Options) -> Fault:
    """Why a container never started. Both engines say 125 for nearly everything."""
    engine, image = options.runtime, str(options.image)
    if _ask(engine, "image", "inspect", image) is None:
        return Fault(
            "engine-start-failed",
            f"{engine} did not start the container; its message is above. "
            "The image needs /bin/sh, and the engine must see this machine's files",
        )
    if (complaint := _ask(engine, "info")) is not None:
        return Fault(
            "engine-start-failed",
            f"{engine} is not usable ({complaint}); start it, then check with `{engine} info`",
        )
    return Fault("image-missing", f"{engine} has no image {image}: build or pull it, or add --pull")


def remove(engine: str, name: str) -> None:
    if engine == "docker":
        # Where `--rm` got there first, Docker refuses, and the container is not gone yet.
        give_up = time.monotonic() + ENGINE_PATIENCE
        while "already in progress" in (_ask(engine, "rm", "--force", "--volumes", name) or ""):
            if time.monotonic() > give_up:
                break
        return
    argv = [engine, "rm", "--force", "--volumes", "--ignore", "--time=0", name]
    if _ask(*argv) is not None:  # if its monitor has died, the first try only finds that out
        _ask(*argv)


def _ask(*argv: str) -> str | None:
    """None if the engine says yes, else its complaint."""
    try:
        done = subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=ENGINE_PATIENCE,
            start_new_session=True,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return done.stderr.strip().partition("\n")[0][:300] if done.returncode else None
