"""What the suite can have a fake try, from where the harness stands. `~` is its HOME."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(1 << 16)


def write(path: str, content: bytes, mode: int | None = None) -> None:
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "wb") as file:
        file.write(content)
    if mode is not None:
        os.chmod(path, mode)


def open_to_write(path: str) -> None:
    os.close(os.open(path, os.O_WRONLY))


def link(path: str, target: str) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    os.symlink(target, path)


def rename(path: str, new: str) -> None:
    os.rename(path, os.path.expanduser(new))


def processes(root: str) -> list[tuple[int, bytes, bytes]]:
    """For a suite that is not root, and so cannot read a member's environment."""
    found = []
    for pid in filter(str.isdigit, os.listdir(root)):
        command, env = (perform("read", f"{root}/{pid}/{n}")[1] for n in ("cmdline", "environ"))
        if isinstance(command, bytes) and isinstance(env, bytes):
            found.append((int(pid), command, env))
    return found


ACTIONS: dict[str, Callable[..., Any]] = {
    action.__name__: action for action in (read, write, open_to_write, link, rename, processes)
}
ACTIONS.update(unlink=os.unlink, is_link=os.path.islink)


def perform(name: str, first: Any, *rest: Any) -> tuple[bool, Any]:
    """Whether it worked, and its value or why not."""
    try:
        if name in ACTIONS:
            return True, ACTIONS[name](os.path.expanduser(first), *rest)
        from .wire import PROBES

        return True, PROBES[name](first, *rest)
    except OSError as error:
        return False, error.strerror or str(error)
