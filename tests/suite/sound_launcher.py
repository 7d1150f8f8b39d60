"""A small launcher that meets the whole local contract. Each broken launcher is an edit of it."""

import ctypes
import grp
import json
import os
import signal
import stat
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from shutil import copyfile, rmtree

HEADLESS = {
    "claude": ["--print"],
    "codex": ["exec", "-"],
    "opencode": ["run"],
    "grok": ["--output-format", "plain"],
}
GRACE = 1
libc = ctypes.CDLL(None)
harness = sys.argv[1]
options = dict(zip(sys.argv[2::2], sys.argv[3::2], strict=True))
uid, gid = map(int, options["--user"].split(":")) if "--user" in options else (None, None)
made, stopped, unread = [], [], []


def leave(status, message=None):
    if message:
        print(f"sound: {message}", file=sys.stderr)
    for directory in made:
        rmtree(directory)
    os._exit(status)


def read(path):
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        leave(2, error.strerror)


def private_file(content, parent=None):
    made.append(tempfile.mkdtemp(dir=parent))
    path = f"{made[-1]}/text"
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
        file.write(content)
    return path


def prompt_file(prompt):
    path = private_file(prompt)
    if uid:
        os.chown(path, uid, gid)
        os.chmod(made[-1], 0o711)
    return path


def charter_file(charter):
    if not uid:
        return private_file(charter)
    for key in ("--worktree-root", "--worktree-group"):
        if key not in options:
            leave(2, f"a member's charter needs {key}")
    root = options["--worktree-root"]
    if os.stat(root).st_mode & 0o1020 == 0o020:
        leave(2, "the worktree root is group-writable")
    path = private_file(charter, root)
    group = grp.getgrnam(options["--worktree-group"]).gr_gid
    for name, mode in ((made[-1], 0o750), (path, 0o640)):
        os.chown(name, -1, group)
        os.chmod(name, mode)
    if subprocess.run(["test", "-r", path], user=uid, group=gid, extra_groups=[]).returncode:
        leave(2, "the member cannot read the charter")
    return path


def copy(source, target):
    info = os.lstat(source)
    if stat.S_ISDIR(info.st_mode):
        os.makedirs(target, exist_ok=True)
        for name in os.listdir(source):
            copy(f"{source}/{name}", f"{target}/{name}")
    elif stat.S_ISREG(info.st_mode):
        copyfile(source, target)
        os.chmod(target, info.st_mode & 0o777)


def sync_back():
    if "--sync-back" in options:
        state = f"{env['HOME']}/{source}"
        if os.path.realpath(state) == state and os.path.exists(state):
            copy(state, target)


def send(signum):
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signum)


def stop(signum, status):
    stopped.append(status)
    send(signum)
    threading.Timer(GRACE, send, [signal.SIGKILL]).start()


def feed():
    try:
        child.stdin.write(prompt)
        child.stdin.close()
    except BrokenPipeError:
        unread.append(True)


def sweep():
    send(signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for pid in filter(str.isdigit, os.listdir("/proc")):
                    with suppress(OSError), open(f"/proc/{pid}/stat") as file:
                        if file.read().rpartition(")")[2].split()[1] == str(os.getpid()):
                            os.kill(int(pid), signal.SIGKILL)
                time.sleep(0.001)


prompt = read(options["--prompt-file"]) if "--prompt-file" in options else sys.stdin.buffer.read()
argv = [harness, *HEADLESS[harness]]
env = dict(os.environ)
if uid:
    env = {name: env[name] for name in ("PATH", options.get("--secret", "PATH"))}
if uid or "--sync-back" in options:
    made.append(tempfile.mkdtemp())
    env["HOME"] = made[-1]
    os.chown(env["HOME"], uid or -1, gid or -1)
if "--sync-back" in options:
    source, target = options["--sync-back"].split(":")
    copy(target, f"{env['HOME']}/{source}")
if "--charter" in options:
    charter = read(options["--charter"])
    if harness == "claude":
        argv += ["--append-system-prompt-file", charter_file(charter)]
    elif harness == "opencode":
        env["OPENCODE_CONFIG_CONTENT"] = json.dumps({"instructions": [charter_file(charter)]})
    else:
        prompt = charter + b"\n\n" + prompt
if harness == "grok":
    argv += ["--prompt-file", prompt_file(prompt)]
    prompt = b""

libc.prctl(36, 1, 0, 0, 0)
streams = {"stdin": subprocess.PIPE}
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM, signal.SIGINT])
try:
    child = subprocess.Popen(
        argv,
        env=env,
        start_new_session=True,
        preexec_fn=lambda: libc.prctl(1, signal.SIGKILL, 0, 0, 0),
        **streams,
        **({"user": uid, "group": gid, "extra_groups": []} if uid else {}),
    )
except OSError as error:
    detail = json.dumps(f"{error.strerror} on {env['PATH']}")
    leave(127, f"fault=harness-not-executable detail={detail}")
feeder = threading.Thread(target=feed)
feeder.start()
signal.signal(signal.SIGTERM, lambda *_: stop(signal.SIGTERM, 143))
signal.signal(signal.SIGINT, lambda *_: stop(signal.SIGINT, 130))
signal.signal(signal.SIGALRM, lambda *_: stop(signal.SIGTERM, 124))
signal.pthread_sigmask(signal.SIG_SETMASK, [])
signal.alarm(int(options.get("--timeout", 0)))

status = child.wait()
sweep()
feeder.join()
sync_back()
if stopped:
    leave(stopped[0])
if status == 0 and unread:
    leave(74, "the prompt went unread")
leave(128 - status if status < 0 else status)
