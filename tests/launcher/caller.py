"""Someone who uses the launcher: a working directory, a home, and the command line."""

import json
import os
import re
import select
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

from .. import engines

PATIENCE = 120  # seconds; only a test that has already failed waits this long
FAULT_LINE = re.compile(r'^fleetcheck: fault=(\S+) detail=(".*")$', re.MULTILINE)


class Run:
    def __init__(self, status, stdout, stderr):
        self.status, self.stdout = status, stdout.decode(errors="surrogateescape")
        self.stderr = stderr.decode(errors="replace")
        assert "Traceback" not in self.stderr, self.stderr
        faults = FAULT_LINE.findall(self.stderr)
        self.fault, self.detail = (
            (faults[-1][0], json.loads(faults[-1][1])) if faults else (None, "")
        )

    def __repr__(self):
        return f"Run({self.status}, stdout={self.stdout[:2000]!r}, stderr={self.stderr[:2000]!r})"

    @property
    def output(self):
        """The stdout of a launch that must have gone well, and quietly."""
        assert (self.status, self.stderr) == (0, ""), self
        return self.stdout


class Caller:
    """`flags` go on every launch. Harnesses are shell scripts, so that busybox can run them."""

    def __init__(self, folder):
        self.folder = folder
        self.workdir, self.home, self.temp = folder / "work", folder / "home", folder / "tmp"
        for path in (self.workdir, self.home, self.temp, self.workdir / "bin"):
            path.mkdir()
        self.workdir.chmod(0o777)
        self.program = [sys.executable, "-m", "fleetcheck"]
        self.runtime, self.flags = "local", []
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "TMPDIR": str(self.temp)}
        if os.geteuid() != 0:  # a rootless engine keeps its images there
            data = os.environ.get("XDG_DATA_HOME", os.path.expanduser("~/.local/share"))
            self.env["XDG_DATA_HOME"] = data
            self.env |= {k: v for k, v in os.environ.items() if k == "XDG_RUNTIME_DIR"}

    def use(self, runtime, image=None, env=()):
        self.runtime = runtime
        self.flags += [f"--runtime={runtime}", *([f"--image={image}"] if image else [])]
        self.env |= dict(env)
        return self

    def become(self, user):
        self.program = [*user.prefix, "fleetcheck"]
        self.env |= user.env
        self.home = user.home
        for path in (self.workdir, self.temp):
            os.chown(path, user.uid, user.gid)
        return self

    def install(self, name, script):
        program = self.workdir / "bin" / name
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        self.flags.append(f"--env=PATH={program.parent}:/usr/bin:/bin")

    def file(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def argv(self, command, *args):
        return [*self.program, command, *map(str, [*self.flags, *args])]

    def call(self, *args, input=b"", env=(), **options):
        options = {"cwd": self.workdir, "timeout": PATIENCE} | options
        env = self.env | dict(env)
        done = subprocess.run(
            self.argv(*args), input=input, env=env, capture_output=True, **options
        )
        return Run(done.returncode, done.stdout, done.stderr)

    def run(self, harness, *args, prompt=b"a prompt", **options):
        return self.call("run", harness, *args, input=prompt, **options)

    def sh(self, script, *args, **options):
        return self.call("exec", *args, "--", "sh", "-c", script, **options)

    @contextmanager
    def started(self, script, *args):
        """A launch whose script has printed its first line. Its stdin is a pipe."""
        argv = self.argv("exec", *args, "--", "sh", "-c", script)
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(argv, cwd=self.workdir, env=self.env, bufsize=0, **pipes) as process:
            try:
                assert process.stdout.readline(), process.stderr.read()
                yield process
            finally:
                process.kill()

    def processes(self):
        """Whatever stands in the working directory, in a container or not."""
        found = []
        for process in psutil.process_iter(["name"]):
            with suppress(psutil.Error):
                if process.cwd() == str(self.workdir):
                    found.append(process)
        return found

    def survivors(self):
        """What outlasts a launch. Only Podman's own exit hook is given time to end."""
        found = self.processes()
        if all(map(_is_exit_hook, found)):
            outlive(found)
            return self.processes()
        return found

    def containers(self):
        if self.runtime not in engines.ENGINES:
            return []
        listing = [self.runtime, "ps", "--all", "--quiet", f"--filter=volume={self.workdir}"]
        return engines.ask(self.env, *listing, check=True).stdout.split()

    def litter(self):
        return sorted(self.folder.rglob("*fleetcheck-launch-*"))


def _is_exit_hook(process):
    """conmon runs `podman container cleanup` once a container has ended, even a removed one."""
    with suppress(psutil.NoSuchProcess):
        line = [process, *process.parents()]
        hooks = (each for each in line if each.name() == "podman" and "cleanup" in each.cmdline())
        return process.name() == "conmon" or any(hooks) or process.status() == psutil.STATUS_ZOMBIE
    return True


def finish(process, input=b""):
    stdout, stderr = process.communicate(input, timeout=PATIENCE)
    return Run(process.returncode, stdout, stderr)


def keeper_of(process):
    (keeper,) = psutil.Process(process.pid).children()
    return keeper


def outlive(processes):
    """Wait for processes that need not be children. The caller's fixture reports any that stay."""
    deadline = time.monotonic() + PATIENCE / 2
    for process in processes:
        with suppress(ProcessLookupError):
            fd = os.pidfd_open(process.pid)
            select.select([fd], [], [], max(0, deadline - time.monotonic()))
            os.close(fd)


def tree(path):
    """Each file's text and each link's target, by relative name."""
    return {
        str(each.relative_to(path)): f"-> {each.readlink()}"
        if each.is_symlink()
        else each.read_text()
        for each in path.rglob("*")
        if each.is_symlink() or not each.is_dir()
    }
