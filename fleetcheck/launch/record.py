"""`--result`: the facts of a launch, written once the harness can no longer write anything."""

import json
import os
from contextlib import suppress

from ..rules.faults import STATUSES, Refused
from ..rules.outcome import Result
from . import scratch


class Record:
    def __init__(self, path: str) -> None:
        """The directory is opened now, so a link that the harness plants redirects nothing."""
        self._path = path
        directory, self._name = os.path.split(os.path.abspath(path))
        if os.path.islink(path) or (os.path.exists(path) and not os.path.isfile(path)):
            raise Refused(f"--result {path}: name a regular file")
        try:
            self._directory = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
            os.unlink(self._write_aside(b""), dir_fd=self._directory)
            with suppress(FileNotFoundError):  # an old result must not pass for this launch's
                os.unlink(self._name, dir_fd=self._directory)
        except OSError as error:
            raise Refused(f"--result {path}: {error.strerror}") from None

    def write(self, result: Result) -> Result:
        content = json.dumps({"schema": 1, **result._asdict()}, indent=2).encode() + b"\n"
        try:
            aside = self._write_aside(content)
            os.replace(aside, self._name, src_dir_fd=self._directory, dst_dir_fd=self._directory)
        except OSError as error:
            return result._replace(
                status=result.status or STATUSES["result-not-written"],
                fault="result-not-written",
                detail=f"cannot write {self._path}: {error.strerror}",
            )
        return result

    def _write_aside(self, content: bytes) -> str:
        name = "." + scratch.new_name()
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        try:
            with open(os.open(name, flags, 0o666, dir_fd=self._directory), "wb") as file:
                file.write(content)
        except OSError:
            with suppress(OSError):
                os.unlink(name, dir_fd=self._directory)
            raise
        return name
