"""The file and shell tools: a few lines of shell each, launched like any other command.

A call's text is never part of a script. A path is an argument; content and commands are stdin.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from subprocess import PIPE
from typing import IO

from ..api import Launch
from ..rules.faults import Fault, Refused
from ..rules.request import Options, Request
from ..runtimes.spec import within
from .answer import MAX_OUTPUT, Answer, ToolFailed
from .signals import passed_on

# `walk` follows a path one step at a time, so that each directory is checked once it has been
# entered, and ends in the last of them at an entry that is not a link. `hold` opens that entry and,
# where there is a /proc, checks what was really opened, in case it was swapped. The variables have
# a prefix, since an assignment would change one of the caller's that has the same name.
# The first byte of stdout is the script's own: `-` if the path leads outside, `+` if it does not.
_PRELUDE = r"""
fail() { echo "$1" >&2; exit 1; }
inside() { case $1/ in "$_fc_root"/*) ;; *) printf %s -; exit 1;; esac; }
follow() {
  _fc_rest=$1
  case $1 in /*) inside "$1"; _fc_rest=.${1#"$_fc_root"}; cd -P "$_fc_root/" || exit;; esac
}
walk() {
  cd -P . || exit; _fc_root=${PWD%/} _fc_links=0
  follow "$1"
  while _fc_name=./${_fc_rest%%/*}; do
    if [ "$_fc_name" != "./$_fc_rest" ]; then
      [ -z "$2" ] || [ -e "$_fc_name" ] || mkdir "$_fc_name" || [ -d "$_fc_name" ] || exit
      cd -P "$_fc_name" 2>/dev/null || fail 'no such directory, or it cannot be entered'
      inside "$PWD"; _fc_rest=${_fc_rest#*/}
    elif [ -L "$_fc_name" ]; then
      [ $((_fc_links += 1)) -le 40 ] || fail 'too many symbolic links'
      _fc_link=$(readlink "$_fc_name" && echo .) || exit
      follow "${_fc_link%??}"
    else
      return
    fi
  done
}
hold() {
  [ -e "$_fc_name" ] || fail 'no such file'
  [ -f "$_fc_name" ] || fail 'not a regular file'
  exec 3<"$_fc_name"
  if [ -L /proc/self/fd/3 ]; then _fc_name=/proc/self/fd/3; inside "$(readlink $_fc_name)"; fi
}
"""
_READ = f'walk "$1"; hold; printf +; exec head -c {MAX_OUTPUT + 1} <&3'
_WRITE = """walk "$1" create
[ -e "$_fc_name" ] || (set -C; : >"$_fc_name") 2>/dev/null || [ -e "$_fc_name" ] ||
  fail 'the file cannot be created'
hold; printf +; exec cat >"$_fc_name" """
_SHELL = """walk "$1/"
exec /bin/sh -c '_fc_c=$(cat) || exit; printf +; eval "unset _fc_c; $_fc_c"' sh"""


class DryRun(Exception):
    """The launch printed its plan, and that is all the answer there is."""


def read_file(path: str, options: Options, answer: Answer) -> None:
    answer.add_output(content=_file_tool(_READ, path, b"", options))


def write_file(path: str, content: str, options: Options, answer: Answer) -> None:
    data = content.encode()
    _file_tool(_WRITE, path, data, options)
    answer.fields["bytes"] = len(data)


def shell(command: str, cwd: str, options: Options, answer: Answer) -> None:
    run = _Run(_SHELL, cwd, command.encode(), options)
    answer.denied_hosts += run.result.denied_hosts
    if run.started:
        answer.fields["status"] = answer.command_status = run.result.harness_status
        answer.add_output(stdout=run.stdout, stderr=run.stderr)
    run.check()


def prove_runtime(options: Options) -> None:
    """A runtime that cannot start is a fault for every tool, even one that needs nothing of it."""
    _Run("printf +", ".", b"", options).check()


def _file_tool(script: str, path: str, data: bytes, options: Options) -> bytes:
    run = _Run(script, path, data, options)
    run.check()
    if run.result.status:
        raise run.failure()
    return run.stdout


class _Run:
    def __init__(self, script: str, path: str, data: bytes, options: Options) -> None:
        argument = os.fsdecode(path.encode())  # UTF-8, whatever the caller's locale
        if options.workdir and os.path.isabs(options.workdir) and within(argument, options.workdir):
            argument = "." + argument.removeprefix(options.workdir.rstrip("/"))  # it may be a link
        request = Request(options, args=["/bin/sh", "-c", _PRELUDE + script, "sh", argument])
        stderr = None if options.debug else PIPE
        with ThreadPoolExecutor(2) as pool, Launch(request, PIPE, PIPE, stderr) as launch:
            with passed_on(launch):
                pool.submit(_feed, launch.stdin, data)
                errors = pool.submit(_drain, launch.stderr)
                stdout, self.stderr = _drain(launch.stdout), errors.result()
            self.result = launch.wait()
        if options.dry_run and not self.result.fault:
            raise DryRun(stdout.decode())
        self._path, self._verdict, self.stdout = path, stdout[:1], stdout[1:]
        self.started = self._verdict == b"+"

    def check(self) -> None:
        if self.result.fault:
            if not self.started:  # the engine's own complaint
                sys.stderr.buffer.write(self.stderr)
                sys.stderr.flush()
            raise Fault(self.result.fault, str(self.result.detail))
        if self._verdict == b"-":
            raise Refused(f"{self._path} leads outside the working directory")
        if not self.started or self.result.signal or self.result.harness_status is None:
            raise self.failure()

    def failure(self) -> ToolFailed:
        said = self.stderr[:500].decode(errors="replace").strip()
        why = self.result.detail or said or f"status {self.result.status}"
        return ToolFailed(f"{self._path}: {why}")


def _feed(stream: IO[bytes] | None, data: bytes) -> None:
    assert stream
    with suppress(BrokenPipeError), stream:  # a script that stops reading says why
        stream.write(data)


def _drain(stream: IO[bytes] | None) -> bytes:
    """Keeps the script's byte, the cap and one more, and lets the writer finish."""
    if stream is None:
        return b""
    kept = stream.read(MAX_OUTPUT + 2)
    while stream.read(MAX_OUTPUT):
        pass
    return kept
