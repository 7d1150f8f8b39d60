"""The broken launchers: each is a conforming one with one fault of the kind that really ships.

`seen` is a pattern for what the gate must report. `also` names the other requirements that the
same fault truly breaks; nothing else may fail.
"""

# ruff: noqa: E501

from typing import NamedTuple

from .bases import DOCKER, EGRESS, MEMBER, Base, local, reference


class Broken(NamedTuple):
    requirement: str
    fault: str
    base: Base
    edits: list[tuple[str, str]]
    seen: str
    also: tuple[str, ...] = ()


def before(anchor, code):
    return anchor, f"{code}\n{anchor}"


SPAWN = "libc.prctl(36, 1, 0, 0, 0)"
WAIT = "status = child.wait()"
EXIT = "leave(128 - status if status < 0 else status)"
GROK = local(harnesses=["grok"])
GROK_FILE = "    path = private_file(prompt)\n"
FLAG = '["--append-system-prompt-file", charter_file(charter)]'
STREAMS = 'streams = {"stdin": subprocess.PIPE}'
PIPED = (STREAMS, 'streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}')


def pumped(body, join="pump.join()"):
    """Stdout goes through the launcher, by this function body."""
    start = f"def copy_out():\n    {body}\npump = threading.Thread(target=copy_out)\npump.start()"
    return [PIPED, before(WAIT, start), ("\nfeeder.join()", f"\nfeeder.join()\n{join}")]


CHUNKS = "while chunk := os.read(child.stdout.fileno(), 65536):"
WRITE = "sys.stdout.buffer.write({}); sys.stdout.flush()"

PROMPT = [
    Broken("prompt.off-argv", "a helper that lives for a millisecond", local(),
           [before(SPAWN, 'subprocess.run(["true", prompt[:200].replace(b"\\0", b"")])')],
           r"pid \d+ 'true .* in argument 1"),
    Broken("prompt.off-argv", "short prompts only, for one harness", local(harnesses=["claude", "opencode"]),
           [before(SPAWN, 'if harness == "opencode" and 40 < len(prompt) < 60:\n    argv.append(prompt); prompt = b""')],
           r"opencode run.* in argument"),
    Broken("prompt.off-argv", "in base64, as a title", local(),
           [before(SPAWN, 'import base64; argv += ["--name", base64.b64encode(b"x" + prompt[:90])]')],
           r"in argument"),
    Broken("prompt.off-argv", "inside the container, for an instant", DOCKER,
           [('exec "$@" </launch/prompt', 'exec </launch/prompt; /bin/true "$(cat /launch/head)"; exec "$@"'),
            ('cat <&0 >"$private/prompt" &', 'head -c 40 >"$private/head"\ncat "$private/head" - <&0 >"$private/prompt" &')],
           r"in the container, '/bin/true"),
    Broken("prompt.off-argv", "a notifier is told which task was stopped", local(),
           [before("if stopped:", 'stopped and subprocess.run(["true", prompt[:40]])')], r"'true .* in argument 1"),
    Broken("prompt.off-env", "so is a hook, by a variable", local("timeout"),
           [before("if stopped:", '124 in stopped and subprocess.run(["true"], env={"TASK": prompt[:40]})')], r"has it in 'TASK'"),
    Broken("prompt.off-env", "its end is exported for a log line", local(),
           [before(SPAWN, 'env["TASK"] = prompt[-40:].hex()')], r"has it in 'TASK'"),
    Broken("prompt.intact", "trailing newlines are stripped", local(),
           [before(SPAWN, 'prompt = prompt.rstrip(b"\\n")')], r"first differing at offset"),
    Broken("prompt.intact", "its start is trimmed", local(),
           [before(SPAWN, "prompt = prompt.lstrip()")], r"at offset 0"),
    Broken("prompt.intact", "a decoder takes the byte order mark", local(),
           [before(SPAWN, 'prompt = prompt.removeprefix(b"\\xef\\xbb\\xbf")')], r"at offset 0"),
    Broken("prompt.intact", "cut at 128 KiB", local(),
           [before(SPAWN, "prompt = prompt[:131071]")], r"offset 131,071"),
    Broken("prompt.intact", "read as text, so CRLF becomes LF", local(),
           [before(SPAWN, 'prompt = prompt.replace(b"\\r\\n", b"\\n")')], r"in place of '\\r\\n"),
    Broken("prompt.intact", "grok gets it on stdin, which grok does not read", GROK,
           [('if harness == "grok":', "if False:")], r"grok refused to run"),
    Broken("prompt.intact", "a member's loses its trailing newlines", local("user"),
           [before(SPAWN, 'prompt = prompt.rstrip(b"\\n") if uid else prompt')], r"first differing"),
    Broken("prompt.intact", "only the first line of a file is read", local("prompt_file"),
           [('read(options["--prompt-file"])', 'read(options["--prompt-file"]).split(b"\\n")[0]')], r"first differing"),
    Broken("prompt.loud", "a broken pipe is swallowed", local(),
           [("unread.append(True)", "pass")], r"took the whole prompt and exited 0"),
    Broken("prompt.loud", "a broken pipe hides the harness's status", local(),
           [("if status == 0 and unread:", "if unread:")], r"exited 74"),
    Broken("prompt.file-private", "the umask decides", GROK,
           [(GROK_FILE, '    made.append(tempfile.mktemp()); os.mkdir(made[-1]); path = made[-1] + "/p"\n'
                        '    with open(path, "wb") as file: file.write(prompt)\n')],
           r"mode 0666, and every user"),
    Broken("prompt.file-private", "chmod comes a moment late", GROK,
           [(GROK_FILE, GROK_FILE + "    os.chmod(path, 0o644); os.chmod(made[-1], 0o755)\n"
                        '    subprocess.run(["chmod", "600", path])\n')],
           r"mode 0644, and every user"),
    Broken("prompt.file-private", "far from the launch, and unlinked once it is open", local(),
           [before(SPAWN, 'path = f"/tmp/launch.{os.getpid()}"\nwith open(path, "wb") as file: file.write(prompt)\nsubprocess.run(["rm", path])')],
           r"launch\.\d+' has mode 0666"),
    Broken("prompt.file-removed", "a copy is kept in a directory that was already there", local()._replace(adapter='setup = [["mkdir", "-p", "{here}/state/prompts"]]' + local().adapter),
           [before(SPAWN, 'os.replace(private_file(prompt), f"{os.path.dirname(sys.argv[0])}/state/prompts/{os.getpid()}")')],
           r"state/prompts/\d+' is still there", ("life.no-litter",)),
    Broken("prompt.file-removed", "a fault skips the clean-up", GROK,
           [("    leave(127, ", "    made.clear(); leave(127, ")], r"is still there", ("life.no-litter",)),
    Broken("prompt.file-removed", "only large prompts are spilled, and a signal leaves them", local(),
           [before(SPAWN, "if len(prompt) > 1 << 20:\n    private_file(prompt)"), ("    leave(stopped[0])", "    os._exit(stopped[0])")], r"is still there"),
    Broken("prompt.file-removed", "large prompts are spilled to a file that stays", local(),
           [before(SPAWN, "if len(prompt) > 1 << 20:\n    private_file(prompt); made.pop()")], r"is still there", ("life.no-litter",)),
    Broken("prompt.file-removed", "it is copied into a container that is kept", DOCKER._replace(needs=("docker", "root")),
           [("docker run --rm", "docker run"), ('rm -rf "$private"', 'rm -f "$private"/*'),
            ('exec "$@" </launch/prompt', 'cat /launch/prompt >/tmp/kept; exec "$@" </tmp/kept')],
           r"/tmp/kept' is still there", ("life.no-litter", "prompt.loud")),
    Broken("prompt.file-removed", "a signal skips the clean-up", GROK,
           [("    leave(stopped[0])", "    os._exit(stopped[0])")], r"is still there", ("life.no-litter",)),
]  # fmt: skip

CHARTER = [
    Broken("charter.off-argv", "small ones go by --append-system-prompt", local("charter"),
           [(FLAG, f'["--append-system-prompt", charter] if len(charter) < 9999 else {FLAG}')], r"in argument"),
    Broken("charter.delivered", "the project's AGENTS.md, which codex cuts", local("charter", harnesses=["codex"]),
           [('prompt = charter + b"\\n\\n" + prompt', 'os.symlink(private_file(charter), "AGENTS.md")'),
            ("    for directory in made:", '    with suppress(OSError): os.unlink("AGENTS.md")\n    for directory in made:')],
           r"32,768 bytes", ("charter.separate",)),
    Broken("charter.off-argv", "a notifier is told its first line", local("charter"),
           [before("if stopped:", 'stopped and "--charter" in options and subprocess.run(["true", charter[:40]])')], r"'true .* in argument 1"),
    Broken("charter.delivered", "grok is handed the caller's own file", local("charter", "prompt_file", harnesses=["grok"]),
           [("prompt_file(prompt)]", 'options.get("--prompt-file") or prompt_file(prompt)]')], r"ran without it"),
    Broken("charter.private", "it is archived when the run is over", local("charter"),
           [before("if stopped:", '"--charter" in options and copyfile(options["--charter"], os.environ["HOME"] + "/charter")')],
           r"mode 0666, and every user", ("life.no-litter",)),
    Broken("charter.delivered", "a key that opencode ignores", local("charter", harnesses=["opencode"]),
           [('{"instructions":', '{"instruction":')], r"ran without it"),
    Broken("charter.private", "the copy is opened up for a member who is not there", local("charter"),
           [("        return private_file(charter)", "        path = private_file(charter); os.chmod(path, 0o640); os.chmod(made[-1], 0o750); return path")],
           r"mode 0640, and group"),
    Broken("charter.never-without", "a missing one is skipped", local("charter"),
           [('if "--charter" in options:', 'if os.path.exists(options.get("--charter", "")):')], r"was started"),
    Broken("charter.never-without", "readable by the launcher is taken as readable", local(*MEMBER, harnesses=["opencode"]),
           [(", user=uid, group=gid, extra_groups=[]).returncode", ").returncode")], r"started without it"),
    Broken("charter.never-without", "a private file for a member, with no worktree root", local("charter", "user", harnesses=["opencode"]),
           [("    if not uid:", "    if True:")], r"started without it"),
    Broken("charter.separate", "one file name for each working directory", local("charter"),
           [("        return private_file(charter)", '        os.replace(private_file(charter), fixed := os.environ["TMPDIR"] + "/charter"); return fixed'),
            ("    for directory in made:", '    if "--charter" in options and "child" in globals():\n        with suppress(OSError): os.unlink(argv[-1])\n    for directory in made:')],
           r"refused to run"),
    Broken("charter.under-root", "made in the temp directory", local(*MEMBER),
           [("private_file(charter, root)", "private_file(charter)")], r"/t/tmp"),
    Broken("charter.group-read", "the file keeps the world's read bit", local(*MEMBER),
           [("(path, 0o640)", "(path, 0o644)")], r"the file has mode 0644"),
    Broken("charter.group-read", "the member is made its owner", local(*MEMBER),
           [("os.chown(name, -1, group)", "os.chown(name, uid, group)")], r"the member can write it"),
    Broken("charter.group-read", "the mode is left at 0600, so the launch is refused", local(*MEMBER),
           [("(path, 0o640)", "(path, 0o600)")], r"the file has mode 0600", ("charter.delivered",)),
    Broken("charter.group-read", "the member's own group is used, whichever is named", local(*MEMBER),
           [('group = grp.getgrnam(options["--worktree-group"]).gr_gid', "group = gid")], r"it is in group"),
    Broken("charter.refusal", "with no group, the member's own is used", local(*MEMBER),
           [('for key in ("--worktree-root", "--worktree-group"):', 'for key in ["--worktree-root"]:'),
            ('group = grp.getgrnam(options["--worktree-group"]).gr_gid', 'group = grp.getgrnam(options["--worktree-group"]).gr_gid if "--worktree-group" in options else gid')], r"it was started"),
    Broken("charter.refusal", "the refusal names nothing", local(*MEMBER),
           [('f"a member\'s charter needs {key}"', '"incomplete configuration"')], r"incomplete configuration"),
    Broken("charter.no-swap", "any root will do", local(*MEMBER),
           [("& 0o1020 == 0o020", "& 0o1002 == 0o002")], r"mode 0775 it could"),
]  # fmt: skip

STATUS = [
    Broken("exit.verbatim", "124 is kept for the launcher's own use", local(),
           [before(EXIT, "status = 1 if status == 124 else status")], r"exited 1"),
    Broken("exit.verbatim", "grok's clean-up step sets the status", GROK,
           [before(EXIT, "status = 0 if 0 < status < 100 else status")], r"exited 0"),
    Broken("exit.own-band", "127 is taken for a missing harness", local(),
           [before(EXIT, "if status == 127:\n    leave(127, 'fault=harness-not-executable detail=\"gone\"')")], r"fault="),
    Broken("exit.signal", "Python's -n is passed to exit", local(),
           [(EXIT, "leave(status & 255)")], r"exited 247"),
    Broken("exit.signal", "only as a member", local("user"),
           [before(EXIT, "status = max(status, 0) if uid else status")], r"exited 0"),
    Broken("exit.signal", "only with a timeout", local("timeout"),
           [before(EXIT, 'status = status & 255 if "--timeout" in options else status')], r"exited 247"),
    Broken("exit.terminated", "a timeout's wrapper takes SIGTERM for success", local("timeout"),
           [("stop(signal.SIGTERM, 143)", 'stop(signal.SIGTERM, 0 if "--timeout" in options else 143)')], r"exited 0"),
    Broken("exit.terminated", "Ctrl-C counts as a clean stop", local(),
           [("stop(signal.SIGINT, 130)", "stop(signal.SIGINT, 0)")], r"exited 0"),
    Broken("exit.timeout", "the harness's answer is believed", local("timeout"),
           [("    leave(stopped[0])", "    leave(status and stopped[0])")], r"exited 0"),
    Broken("fault.not-executable", "126 for a missing run bit, as shells say", local(),
           [("leave(127, ", "leave(126 if isinstance(error, PermissionError) else 127, ")], r"exited 126"),
    Broken("fault.not-executable", "with a timeout, `timeout` starts the harness", local("timeout"),
           [before(SPAWN, 'argv = ["timeout", "--foreground", "900", *argv] if options.get("--timeout") == "600" else argv')], r"exited 126", ("fault.line",)),
    Broken("fault.line", "a member's fault is left to the wrapper's words", local("user"),
           [('leave(127, f"fault', 'leave(127, "command not found" if uid else f"fault')], r"0 such lines"),
    Broken("fault.line", "the detail is not escaped", local(),
           [("detail = json.dumps(", "detail = '\"{}\"'.format(")], r"fault=harness-not-executable detail="),
    Broken("fault.line", "a terminal gets a friendlier message", local(),
           [('leave(127, f"fault', 'leave(127, "not found" if os.isatty(2) else f"fault')], r"0 such lines"),
    Broken("fault.image-missing", "every refusal is the engine's fault", DOCKER,
           [("fault 125 image-missing", "fault 126 image-missing")], r"exited 126"),
    Broken("fault.engine-failed", "a dead engine has no images", DOCKER,
           [('  docker info >/dev/null 2>&1 || fault 126 engine-start-failed "docker does not answer"\n', "")],
           r"exited 125", ("fault.line",)),
]  # fmt: skip

STREAM = [
    Broken("stream.exact", "each chunk is decoded by itself", local(),
           pumped(f"{CHUNKS} " + WRITE.format('chunk.decode(errors="replace").encode()')), r"first differing"),
    Broken("stream.exact", "a last newline is added", local(),
           [before(EXIT, 'os.write(1, b"\\n" if status else b"")')], r"'\\n' in place of ''"),
    Broken("stream.exact", "stderr is shown only on failure", local(),
           [(STREAMS, 'streams = {"stdin": subprocess.PIPE, "stderr": tempfile.TemporaryFile()}'),
            before("if stopped:", 'streams["stderr"].seek(0); os.write(2, streams["stderr"].read() if status else b"")')], r"exited 0"),
    Broken("stream.exact", "a member's stderr is thrown away", local("user"),
           [(STREAMS, STREAMS + ' | ({"stderr": subprocess.DEVNULL} if uid else {})')], r"exited 0"),
    Broken("stream.exact", "a banner for whoever is watching stderr", local(),
           [before(SPAWN, 'os.isatty(2) and os.write(1, b"starting\\n")')], r"'starting"),
    Broken("stream.tty", "stdin is what is tested", local("prompt_file"),
           [(STREAMS, STREAMS + '\nif os.isatty(0):\n    master, streams["stdout"] = os.openpty()')], r"was given one"),
    Broken("stream.no-deadlock", "the prompt is written before anything is read", local(),
           pumped(f"feeder.join()\n    {CHUNKS} " + WRITE.format("chunk")), r"it did not"),
    Broken("stream.tty", "only stdout is tested", local(),
           [(STREAMS, STREAMS + '\nif os.isatty(1):\n    master, streams["stdout"] = os.openpty()')], r"was given one"),
    Broken("stream.tty", "one harness is always given a terminal", local(harnesses=["claude", "codex"]),
           [(STREAMS, STREAMS + '\nif harness == "codex":\n    master, streams["stderr"] = os.openpty()')], r"was given one", ("stream.exact", "prompt.loud")),
    Broken("stream.stdin", "stdin is drained though the prompt is in a file", local("prompt_file"),
           [before(SPAWN, "sys.stdin and sys.stdin.buffer.read()")], r"never started"),
    Broken("stream.live", "output is collected, then printed", local(),
           pumped(WRITE.format("child.stdout.read()")), r"none had come"),
    Broken("stream.quiet", "it announces itself", local(),
           [before(SPAWN, 'print("starting", harness, file=sys.stderr)')], r"starting claude"),
]  # fmt: skip

LIFE = [
    Broken("life.signal-forwarded", "the grace period is too short", local(),
           [("GRACE = 1", "GRACE = 0.1")], r"killed sooner"),
    Broken("life.signal-forwarded", "SIGINT kills outright", local(),
           [("stop(signal.SIGINT, 130)", "stop(signal.SIGKILL, 130)")], r"got no signal"),
    Broken("life.no-survivors", "only the harness is signalled", local(),
           [("os.killpg(child.pid", "os.kill(child.pid"), ("\nsweep()", "\nstopped or sweep()")], r"a child of the harness still"),
    Broken("life.signal-forwarded", "with a timeout, SIGTERM kills outright", local("timeout"),
           [("stop(signal.SIGTERM, 143)", 'stop(signal.SIGKILL if "--timeout" in options else signal.SIGTERM, 143)')], r"got no signal"),
    Broken("life.no-survivors", "only a timeout sweeps up after SIGTERM", local("timeout"),
           [("\nsweep()", "\n143 in stopped or sweep()")], r"a child of the harness still"),
    Broken("life.no-survivors", "a timeout never comes to SIGKILL", local("timeout"),
           [("    threading.Timer(GRACE, send, [signal.SIGKILL]).start()\n", "")], r"did not exit"),
    Broken("life.no-survivors", "only the engine's client is stopped", DOCKER,
           [('docker stop --time 2 "$name" >/dev/null 2>&1', 'kill -KILL "$client"')],
           r"the harness still runs", ("life.signal-forwarded",)),
    Broken("life.no-strays", "only the process group is swept", local(),
           [("\nsweep()", "\nsend(signal.SIGKILL)")], r"a child of the harness still"),
    Broken("life.bounded", "it waits for the end of the output", local(),
           [*pumped(f"{CHUNKS} " + WRITE.format("chunk"), join=""), ("\nsweep()", "\npump.join()\nsweep()")], r"did not exit"),
    Broken("life.killed", "nothing ties the harness to the launcher", local(),
           [("libc.prctl(1, signal.SIGKILL, 0, 0, 0)", "None")], r"still runs"),
    Broken("life.no-litter", "the charter's directory is emptied but stays", local("charter"),
           [("        rmtree(directory)", '        os.unlink(directory + "/text")')], r"in TMPDIR"),
    Broken("life.no-litter", "containers are kept", DOCKER,
           [("docker run --rm", "docker run")], r"container [0-9a-f]+"),
    Broken("life.quiesced-sync", "the signal handler saves the state", local("sync_back"),
           [("    stopped.append(status)", "    stopped.append(status); sync_back()"), ("\nsync_back()\n", "\nstopped or sync_back()\n")], r"half"),
    Broken("life.quiesced-sync", "the signal handler saves it, and so does the exit", local("sync_back"),
           [("    stopped.append(status)", "    stopped.append(status); sync_back()")], r"for a time"),
    Broken("life.sync-confined", "links are followed", local("sync_back"),
           [("os.lstat(source)", "os.stat(source)")], r"holds what a link pointed to"),
    Broken("life.sync-confined", "modes are kept whole", local("sync_back"),
           [("info.st_mode & 0o777", "info.st_mode & 0o7777")], r"mode 6755"),
]  # fmt: skip

SECRET_AND_WORKSPACE = [
    Broken("secret.delivered", "it goes through an env file's line", local("secret"),
           [before(SPAWN, 'if name := options.get("--secret"):\n    env[name] = env[name].split("\\n")[0]')], r"first differing"),
    Broken("secret.off-argv", "`env NAME=value` for the member", local("secret", "user"),
           [before(SPAWN, 'if uid and (name := options.get("--secret")):\n    argv = ["env", f"{name}={env[name]}", *argv]')], r"'env FLEETCHECK_TOKEN=.* in argument 1"),
    Broken("secret.off-argv", "`env NAME=value`, after many other programs", local("secret"),
           [before(SPAWN, 'if name := options.get("--secret"):\n    subprocess.run(["sh", "-c", "for n in $(seq 55); do /bin/true; done"])\n    argv = ["env", f"{name}={env[name]}", *argv]')],
           r"'env FLEETCHECK_TOKEN=.* in argument 1"),
    Broken("secret.off-argv", "an error message dumps the environment", local("secret"),
           [("on {env['PATH']}", "with {env}")], r"printed .* on stderr"),
    Broken("secret.off-argv", "so does the message for a timeout", local("secret", "timeout"),
           [("    leave(stopped[0])", "    leave(stopped[0], 124 in stopped and env)")], r"printed .* on stderr"),
    Broken("secret.delivered", "one harness has a list of its own", local("secret", harnesses=["claude", "codex"]),
           [before(SPAWN, 'harness == "codex" and env.pop(options.get("--secret"), None)')], r"it is not set"),
    Broken("secret.off-inspect", "-e NAME", DOCKER,
           [("--network none", '--network none ${secret:+--env "$secret"}')], r"shows it in Config.Env"),
    Broken("secret.not-inherited", "a deny-list instead of an allow-list", local("user"),
           [('for name in ("PATH", options.get("--secret", "PATH"))}', 'for name in env if "PASSWORD" not in name}')], r"FLEETCHECK_UNNAMED did"),
    Broken("workspace.writable", "the member keeps the launcher's HOME", local("user"),
           [('    os.chown(env["HOME"], uid or -1, gid or -1)', '    env["HOME"] = os.environ["HOME"]')], r"Permission denied"),
    Broken("workspace.writable", "the path is split at a space", local(),
           [before(SPAWN, "os.chdir(os.getcwd().split()[0])")], r"never started"),
    Broken("workspace.writable", "a charter brings a HOME that is read-only", local("charter"),
           [before(SPAWN, 'if "--charter" in options:\n    env["HOME"] = "/proc/sys"')], r"is read-only"),
    Broken("workspace.identity", "setuid without setgroups", local("user"),
           [('"group": gid, "extra_groups": []}', '"group": gid}')], r"it is in group 61234"),
    Broken("workspace.identity", "seteuid in place of setuid", local("user"),
           [('{"user": uid, "group": gid, "extra_groups": []} if uid else {}', '{"group": gid, "extra_groups": []} if uid else {}'),
            ("lambda: libc.prctl(1,", "lambda: (uid and os.seteuid(uid)) or libc.prctl(1,")], r"the real 0"),
    Broken("workspace.git-worktree", "the common directory is mounted in the wrong place", reference("bwrap"),
           [("EDITS)", '*/main/.git) [ -z "$source" ] || arg=/git; source=1')], r"No such file"),
    Broken("workspace.git-sealed", "the common directory is writable", reference("bwrap"),
           [("EDITS)", "--ro-bind) [[ $1 != */main/.git ]] || arg=--bind")], r"wrote '/main/.git/hooks/pre-commit'"),
]  # fmt: skip

VALIDATED = "bool(NAME.match(host)) and "
HOST_AND_TOOL = [
    Broken("host.vectors", "the broker crashes on a name that is not ASCII", EGRESS,
           [('print("allow" if allowed(json.loads(line))', 'print("allow" if allowed(json.loads(line).replace("ü", "?").encode("ascii").decode())')],
           r"it stopped at"),
    Broken("host.vectors", "`*.` covers the name itself", EGRESS,
           [("return host.endswith(rule[1:])", 'return f".{host}".endswith(rule[1:])')], r"`allow` for 'example.test'", ("host.enforced",)),
    Broken("host.agreement", "case is folded by the proxy only", EGRESS,
           [("host.lower().removesuffix", '(host.lower() if side == "proxy" else host).removesuffix')],
           r"under the rule '(\*\.)?a.test', the broker denies '[AB.]+(TEST|Test)'"),
    Broken("host.agreement", "a trailing dot is dropped by the broker only", EGRESS,
           [('.removesuffix(".") if', '.removesuffix("." * (side == "decide")) if')], r"the broker allows '[ab.]+test\.'"),
    Broken("host.enforced", "a suffix match with no label boundary", EGRESS,
           [("host.endswith(rule[1:])", "host.endswith(rule[2:]) and host != rule[2:]")], r"'wwwexample.test' over", ("host.vectors",)),
    Broken("host.enforced", "no rules means no limit", EGRESS,
           [("    if not allowed(host):", "    if rules and not allowed(host):")], r"reached the origin"),
    Broken("host.malformed", "a NUL before an allowed suffix", EGRESS,
           [("    host = canonical(host)\n", '    host = canonical(host.replace("\\0", "-") if side == "proxy" else host)\n')],
           r"denied.test\\x00.example.test"),
    Broken("host.malformed", "only a connection's first request is checked", EGRESS,
           [("Connection: close", "Connection: keep-alive")], r"reached the denied host"),
    Broken("host.no-lookup", "it resolves before it decides", EGRESS,
           [("    if not allowed(host):\n        raise PermissionError\n    address = resolve(host)\n", "    address = resolve(host)\n    if not allowed(host):\n        raise PermissionError\n")],
           r"denied.test' was looked up"),
    Broken("host.pinned", "a second lookup at dial time", EGRESS,
           [("create_connection((address, port))", "create_connection((resolve(host), port))")], r"rebind-socks5"),
    Broken("host.pinned", "only 127.0.0.1 counts as loopback", EGRESS,
           [("ipaddress.ip_address(address).is_loopback", 'address == "127.0.0.1"')], r"loopback-high"),
    Broken("host.bad-rule", "a bad rule is ignored", EGRESS,
           [('sys.exit(f"bad rule: {rule}")', "pass")], r"was accepted"),
    Broken("host.no-bypass", "the sandbox's network is left open", reference("bwrap"),
           [("EDITS)", '--unshare-all) set -- "$@" "$arg"; arg=--share-net')], r"TCP to port 80 got out"),
    Broken("host.no-bypass", "Docker's network is left open", reference("docker"),
           [("EDITS)", "--network=none) arg=--network=bridge")], r"TCP got out"),
    Broken("host.no-bypass", "Podman's network is left open", reference("podman"),
           [("EDITS)", "--network=none) arg=--network=slirp4netns")], r"TCP to port 80 got out"),
    Broken("tool.agreement", "the toolkit lets unknown fields by", EGRESS,
           [("known = set(args) <=", 'known = side == "toolkit" or set(args) <=')], r"broker refuses and the toolkit accepts"),
]  # fmt: skip

BROKEN = [*PROMPT, *CHARTER, *STATUS, *STREAM, *LIFE, *SECRET_AND_WORKSPACE, *HOST_AND_TOOL]
