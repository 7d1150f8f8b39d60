"""`--result`: the facts of a launch, written once the harness can no longer write anything."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress

from ..rules.faults import STATUSES, Refused
from ..rules.outcome import Result
from ..rules.request import Request, validate_shape
from ..runtimes.spec import within
from . import scratch
from .paths import resolve_beside
from .targets import target_of


def open_record(request: Request) -> "Record | None":
    """It comes before the other refusals, which it is to hold."""
    path, workdir = request.options.result, request.options.workdir
    if path is None:
        return None
    validate_shape("result", path)
    validate_shape("workdir", workdir)
    irregular = os.path.islink(path) or (os.path.exists(path) and not os.path.isfile(path))
    if irregular or path.endswith("/"):
        raise Refused(f"--result {path}: name a regular file")
    for other, role in _in_use(request):
        if within(os.path.realpath(path), os.path.realpath(other)):
            raise Refused(f"--result {path} would overwrite {other}, which {role}")
    return None if request.options.dry_run else Record(path, workdir)


def _in_use(request: Request) -> Iterator[tuple[str, str]]:
    """A value of the wrong shape is refused later."""
    for name in ("prompt_file", "charter"):
        with suppress(Refused):
            validate_shape(name, path := getattr(request, name))
            if path and os.path.isfile(path):
                yield path, "the launch reads"
    with suppress(Refused):
        validate_shape("sync_back", request.options.sync_back)
        for target in filter(None, map(target_of, request.options.sync_back)):
            yield target, "--sync-back replaces"


class Record:
    def __init__(self, path: str, workdir: str | None) -> None:
        """The directory is opened now, so a link that the harness plants redirects nothing."""
        self._path = path
        try:
            self._parent, self._name = os.path.split(os.path.abspath(path))
            real = resolve_beside(os.path.realpath(workdir or "."), "--result", self._parent)
            self._directory = os.open(real, os.O_RDONLY | os.O_DIRECTORY)
            self._write(b"", None)
            with suppress(FileNotFoundError):  # an old result must not pass for this launch's
                os.unlink(self._name, dir_fd=self._directory)
        except OSError as error:
            raise Refused(f"--result {path}: {error.strerror}") from None

    def write(self, result: Result) -> Result:
        content = json.dumps({"schema": 1, **result._asdict()}, indent=2).encode() + b"\n"
        try:
            if not os.path.samestat(os.stat(self._parent), os.fstat(self._directory)):
                raise OSError(0, "its directory was replaced, so whatever is there now is forged")
            self._write(content, self._name)
        except OSError as error:
            earlier = f"; before that, {result.fault}: {result.detail}" if result.fault else ""
            return result._replace(
                status=result.status or STATUSES["result-not-written"],
                fault="result-not-written",
                detail=f"cannot write {self._path}: {error.strerror}{earlier}",
            )
        return result

    def _write(self, content: bytes, name: str | None) -> None:
        """All at once. With no name, only to see that it can be done."""
        aside, here = "." + scratch.new_name(), self._directory
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        try:
            with open(os.open(aside, flags, 0o666, dir_fd=here), "wb") as file:
                file.write(content)
            if name:
                os.replace(aside, name, src_dir_fd=here, dst_dir_fd=here)
        finally:
            with suppress(OSError):
                os.unlink(aside, dir_fd=here)
