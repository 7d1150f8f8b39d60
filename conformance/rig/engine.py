"""A container engine, as the suite sees it: through the Docker API, which Podman serves too."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import NotRun

if TYPE_CHECKING:
    from docker import APIClient

PATIENCE = 120
PASSED_ON = {
    "docker": ("DOCKER_HOST", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH", "DOCKER_API_VERSION"),
    "podman": (
        *("CONTAINERS_CONF", "CONTAINERS_STORAGE_CONF", "CONTAINERS_REGISTRIES_CONF"),
        *("XDG_RUNTIME_DIR", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "DBUS_SESSION_BUS_ADDRESS"),
    ),
}


def ask(argv: list[str], env: Mapping[str, str] | None = None) -> str:
    """An engine's answer, through its own client."""
    if shutil.which(argv[0]) is None:
        raise NotRun(f"{argv[0]} is not installed; install it")
    try:
        done = subprocess.run(
            argv,
            capture_output=True,
            errors="replace",
            timeout=20,
            env=os.environ | dict(env or {}),
        )
    except subprocess.TimeoutExpired:
        raise NotRun(f"{argv[0]} does not answer; check `{argv[0]} info`") from None
    if done.returncode:
        complaint = done.stderr.strip().partition("\n")[0][:200]
        raise NotRun(f"{argv[0]} is not usable ({complaint}); start it, and check `{argv[0]} info`")
    return done.stdout.strip()


def locate(name: str, overrides: Mapping[str, str]) -> dict[str, str]:
    """The variables that lead a launcher to the caller's engine, in spite of its scratch HOME."""
    given = {**os.environ, **overrides}
    env = {key: given[key] for key in PASSED_ON[name] if key in given}
    if name == "docker":
        if "DOCKER_HOST" not in env:
            template = "--format={{.Endpoints.docker.Host}}"
            env["DOCKER_HOST"] = ask(["docker", "context", "inspect", template])
        ask(["docker", "version"], env)
        return env
    # This also starts rootless Podman's shared helper, where no launch will be blamed for it.
    run_root = ask(["podman", "info", "--format={{.Store.RunRoot}}"], env)
    if os.geteuid() == 0:
        return env
    defaults = {"XDG_DATA_HOME": "~/.local/share", "XDG_CONFIG_HOME": "~/.config"}
    defaults["XDG_RUNTIME_DIR"] = os.path.dirname(run_root)
    return {key: os.path.expanduser(path) for key, path in defaults.items()} | env


def try_out(name: str) -> None:
    """Podman answers `info` even where it can start nothing, so it has to start something."""
    locate(name, {})
    if name == "podman":
        ranges = ask(["podman", "info", "--format={{len .Host.IDMappings.UIDMap}}"])
        if os.geteuid() != 0 and ranges in ("0", "1"):
            raise NotRun(
                "rootless podman needs ranges for this user in /etc/subuid and /etc/subgid"
            )
        # Its own init program is static, so an empty directory will do for an image.
        with tempfile.TemporaryDirectory(prefix="fleetcheck-trial-") as empty:
            ask(
                [
                    "podman",
                    "run",
                    "--rm",
                    "--init",
                    "--network=none",
                    "--rootfs",
                    empty,
                    "/run/podman-init",
                    "--version",
                ]
            )


@cache
def _api(url: str) -> "APIClient":
    import docker

    api = docker.from_env(environment=os.environ | {"DOCKER_HOST": url}, timeout=PATIENCE).api
    api.trust_env = False  # the engine is on this machine, so no request looks for a proxy
    return api


@dataclass(frozen=True)
class Engine:
    name: str
    url: str
    env: Mapping[str, str]  # for the launcher

    @property
    def api(self) -> "APIClient":
        return _api(self.url)

    def broken_env(self, directory: Path) -> dict[str, str]:
        """Variables under which the engine cannot work."""
        if self.name == "docker":
            return {"DOCKER_HOST": f"unix://{directory}/no-engine"}
        config = directory / "storage.conf"
        roots = (f'{key} = "/dev/null/{key}"\n' for key in ("graphroot", "rootless_storage_path"))
        config.write_text(
            f'[storage]\ndriver = "vfs"\nrunroot = "{directory}/run"\n{"".join(roots)}'
        )
        return {"CONTAINERS_STORAGE_CONF": str(config)}

    def has_image(self, tag: str) -> bool:
        return self._inspect("image", tag) is not None

    def user_of(self, image: str) -> str:
        return str((self._inspect("image", image) or {})["Config"].get("User") or "")

    def describe_base(self, image: str, default_path: str) -> tuple[str, str]:
        """Its ID, and its PATH."""
        found = self._inspect("image", image)
        if found is None:
            raise NotRun(f"{self.name} has no image {image}; build or pull the `base_image` first")
        env = dict(entry.split("=", 1) for entry in found["Config"].get("Env") or ())
        return found["Id"], env.get("PATH", default_path)

    @contextmanager
    def _testcontainers(self) -> Iterator[None]:
        """Testcontainers takes its engine from the environment. Its reaper needs a registry."""
        from unittest.mock import patch

        with patch.dict(os.environ, DOCKER_HOST=self.url, TESTCONTAINERS_RYUK_DISABLED="true"):
            yield

    def build(self, context: str, tag: str) -> None:
        with self._testcontainers():
            from testcontainers.core.image import DockerImage

            with DockerImage(context, tag=tag, clean_up=False, network_mode="none", forcerm=True):
                pass

    @contextmanager
    def side_container(
        self, image: str, argv: list[str], network: str, owner: Path
    ) -> Iterator[bytes]:
        """Its first line of output. Its name lets the run's last clean-up find it."""
        with self._testcontainers():
            from testcontainers.core.container import DockerContainer

            container = DockerContainer(image).with_kwargs(entrypoint=argv, network_mode=network)
            with container.with_name(f"{owner.name}-{os.urandom(4).hex()}"):
                yield next(container.get_wrapped_container().logs(stream=True), b"")

    def _inspect(self, kind: str, name: str) -> dict[str, Any] | None:
        from docker.errors import APIError

        try:
            found: dict[str, Any] = getattr(self.api, f"inspect_{kind}")(name)
        except APIError:  # gone, or going
            return None
        return found

    def _listing(self) -> list[dict[str, Any]]:
        from docker.errors import APIError

        for _ in range(10):  # Podman's listing fails if a container is removed under it
            with suppress(APIError):
                return list(self.api.containers(all=True))
        return list(self.api.containers(all=True))

    def containers(self, token: str, since: float) -> list[dict[str, Any]]:
        """The `inspect` output of each container that mentions a launch's directory."""
        recent = (entry for entry in self._listing() if entry["Created"] >= since - 2)
        # A listing has mounts, command and labels; only Podman's may leave the mounts out.
        likely = (entry for entry in recent if token in json.dumps(entry) or self.name == "podman")
        found = filter(None, (self._inspect("container", entry["Id"]) for entry in likely))
        return [details for details in found if token in json.dumps(details)]

    def belongings(self, container: dict[str, Any], since: float) -> set[tuple[str, str]]:
        """The container, and the volumes, networks and side containers that were made for it."""
        owned = {("container", container["Id"])}
        volumes = [("volume", m["Name"]) for m in container["Mounts"] if m["Type"] == "volume"]
        networks = [
            ("network", name) for name in container["NetworkSettings"].get("Networks") or ()
        ]
        modes = (container["HostConfig"].get(f"{kind}Mode") for kind in ("Network", "Pid", "Ipc"))
        joined = [("container", m[10:]) for m in modes if m and m.startswith("container:")]
        for kind, name in volumes + networks + joined:
            details = (
                None if name in ("none", "host", "bridge", "podman") else self._inspect(kind, name)
            )
            # A name that is not unique to the launch is a lasting one, which others may be using.
            if details and _made_since(details, since) and _looks_unique(details["Name"]):
                owned |= {
                    (kind, name),
                    *(("container", id) for id in details.get("Containers") or ()),
                }
        return owned

    def state(self, kind: str, name: str) -> str | None:
        """`running`, `left` or None."""
        details = self._inspect(kind, name)
        if details is None:
            return None
        return "running" if kind == "container" and details["State"]["Running"] else "left"

    def storage(self, kind: str, name: str) -> str | None:
        """Where this machine keeps what was written in a container or a volume.

        The API could copy files out, but a named pipe among them locks Docker 20.10's container.
        """
        details = self._inspect(kind, name) or {}
        layer = (details.get("GraphDriver") or {}).get("Data") or {}
        return details.get("Mountpoint") or layer.get("UpperDir")

    def remove(self, things: set[tuple[str, str]]) -> None:
        from docker.errors import APIError

        for kind, name in sorted(things):  # containers first
            with suppress(APIError):
                if kind == "container":
                    with suppress(APIError):
                        self.api.kill(name)
                    self.api.remove_container(name, v=True, force=True)
                else:
                    getattr(self.api, f"remove_{kind}")(name)


def _made_since(details: dict[str, Any], since: float) -> bool:
    from datetime import datetime

    made = details.get("Created") or details["CreatedAt"]
    return datetime.fromisoformat(made).timestamp() >= int(since)


def _looks_unique(name: str) -> bool:
    return any(character.isdigit() for character in name)
