"""The contract: the one table from which the docs, `explain` and every failure are worded."""

from typing import Literal, NamedTuple

CONTRACT = 1

# What an adapter must declare for a requirement to be claimed.
NEEDS = {
    "launch": "`command`",
    "attached": "not `detached`",
    "isolation": '`isolation` other than "none"',
    "container": '`isolation = "container"`',
    "confinement": "`isolation` or `options.user`",
    "stdin_harness": "a harness that reads stdin",
    "proxy": "`options.allow_host` or `hosts.proxy`",
    "decide": "`hosts.decide`",
    "tools": "`[tools]`",
} | {
    option: f"`options.{option}`"
    for option in (
        *("prompt_file", "charter", "user", "worktree_root", "worktree_group"),
        *("timeout", "secret", "allow_host", "sync_back"),
    )
}


class Requirement(NamedTuple):
    id: str
    level: Literal["MUST", "SHOULD"]
    needs: tuple[str, ...]
    sentence: str
    why: str
    fix: str
    since: int = 1  # the contract that introduced it

    @property
    def family(self) -> str:
        return self.id.partition(".")[0]


_ANY = ("launch",)
_ATTACHED = ("launch", "attached")
_CHARTER = ("launch", "charter")
_MEMBER_CHARTER = (*_CHARTER, "user", "worktree_root", "worktree_group")

_TABLE = [
    Requirement(
        "prompt.off-argv", "MUST", _ANY,
        "No process of the launch, however short-lived, has the prompt in its arguments.",
        "every local user can read it with ps, and Linux refuses an argument over 128 KiB",
        "write the prompt to the harness's stdin, or for grok to a private file",
    ),
    Requirement(
        "prompt.off-env", "MUST", _ANY,
        "The prompt is in no process's environment and in no container's configuration.",
        "every command that the agent runs inherits it, and the engine stores it",
        "write the prompt to the harness's stdin; do not export the variable that holds it",
    ),
    Requirement(
        "prompt.intact", "MUST", _ANY,
        "Each harness gets the prompt byte for byte, by a channel it reads, then end of input.",
        "an agent works just as confidently on a prompt that was cut or rewritten",
        "copy bytes, not text: no $(...), echo, newline translation or terminal; then close stdin",
    ),
    Requirement(
        "prompt.loud", "MUST", (*_ATTACHED, "stdin_harness"),
        "A prompt that goes unread fails the launch or the caller's write; "
        "a harness that fails keeps its status and stderr.",
        "otherwise a harness that never saw its task is recorded as a success",
        "treat a broken pipe as a failure, but first wait for the harness and prefer its status",
    ),
    Requirement(
        "prompt.file-private", "MUST", _ANY,
        "A file that holds the prompt is readable only by the launcher's user and the member, "
        "whatever the umask.",
        "temp directories are shared with every local user",
        "create it with mode 0600 (mktemp, mkstemp); a later chmod is too late",
    ),
    Requirement(
        "prompt.file-removed", "MUST", _ANY,
        "That file is gone after success, failure, timeout and SIGTERM.",
        "prompts hold source code and customer data, and they pile up",
        "remove it on one clean-up path that signals reach too; do not exec past that path",
    ),
    Requirement(
        "charter.off-argv", "MUST", _CHARTER,
        "The charter is in no process's arguments or environment.",
        "every local user can read arguments, and Linux caps each at 128 KiB, variables too",
        "pass a file's path, such as claude's --append-system-prompt-file",
    ),
    Requirement(
        "charter.delivered", "MUST", _CHARTER,
        "The harness receives the whole charter, at 200,000 bytes too, by a route that it honours.",
        "codex and opencode run on in silence with a charter that is missing or cut short",
        "use a file route that the harness reads; codex cuts a project's AGENTS.md at 32 KiB",
    ),
    Requirement(
        "charter.private", "MUST", _CHARTER,
        "With no member, a copy of the charter is readable by the launcher's user alone, "
        "whatever the umask.",
        "a charter describes the fleet's systems and rules to anyone who can read it",
        "create the copy with mode 0600, or inside a 0700 directory",
    ),
    Requirement(
        "charter.never-without", "MUST", _CHARTER,
        "If the charter is missing, or the member cannot reach it, the harness is never started. "
        "A missing one gives a non-zero status.",
        "an agent without its charter runs unattended with none of its rules",
        "stop on a read error, and open the file as the member before starting the harness",
    ),
    Requirement(
        "charter.separate", "MUST", _CHARTER,
        "Concurrent launches in one working directory each get their own charter.",
        "with a fixed file name, one agent runs under another's rules",
        "make a new file or directory for each launch",
    ),
    Requirement(
        "charter.under-root", "MUST", (*_CHARTER, "user", "worktree_root"),
        "With a member, the charter's file is in a directory made for this launch under the "
        "worktree root, never in the launcher's temp directory.",
        "the launcher's temp directory is often closed to other users",
        "make a new directory under the worktree root for each launch",
    ),
    Requirement(
        "charter.group-read", "MUST", (*_CHARTER, "user", "worktree_group"),
        "That directory is 0750 and the file 0640, in the worktree group: the member reads it and "
        "cannot write it, and a stranger cannot read it.",
        "any tighter and the member runs without it; any looser and others read or rewrite it",
        "set the group and both modes outright; trust neither the umask nor a directory's group",
    ),
    Requirement(
        "charter.refusal", "MUST", _MEMBER_CHARTER,
        "With a member and a charter but no worktree root or no group, the launch is refused, "
        "naming the missing key, and nothing starts.",
        "a fallback puts the charter where the member cannot read it, or where everyone can",
        "check both keys first, and name the missing one on stderr",
    ),
    Requirement(
        "charter.no-swap", "SHOULD", _MEMBER_CHARTER,
        "A member cannot rename that directory away; a root that would allow it is refused.",
        "one agent could put its own rules in place of another's",
        "refuse a worktree root that is group-writable without the sticky bit",
    ),
    Requirement(
        "exit.verbatim", "MUST", _ATTACHED,
        "The harness's status 0-124 or 128-255 is the launcher's, with no fault line; "
        "125-127 never become 0.",
        "callers retry, alert and merge on that number",
        "exit with the harness's status, not that of a pipeline's end or a clean-up step",
    ),
    Requirement(
        "exit.own-band", "SHOULD", _ATTACHED,
        "A harness's own 125, 126 or 127 passes through, with no fault line.",
        "a command that the agent could not find is not a broken launcher",
        "learn whether the harness started from something other than its status",
    ),
    Requirement(
        "exit.signal", "MUST", _ATTACHED,
        "A harness killed by signal n gives 128+n, or the launcher dies of the same signal.",
        "the caller must be able to tell a crash or the out-of-memory killer from a result",
        "map it to 128+n: Python gives -n, Node gives null, and a pipeline hides it",
    ),
    Requirement(
        "exit.terminated", "MUST", _ATTACHED,
        "A launch cut short by SIGTERM or SIGINT never exits 0.",
        "half-done work would be recorded as done",
        "remember the signal, and exit 128+n after cleaning up",
    ),
    Requirement(
        "exit.timeout", "MUST", (*_ATTACHED, "timeout"),
        "A launch that timed out never exits 0, even if the harness answers the signal with 0.",
        "real harnesses do answer a signal with 0",
        "remember that the timer fired, and exit 124",
    ),
    Requirement(
        "fault.image-missing", "MUST", ("launch", "container"),
        "An absent image gives 125.",
        "the cure is to build or pull it, so it must not look like any other failure",
        "run with --pull=never, and ask `image inspect` when the container did not start",
    ),
    Requirement(
        "fault.engine-failed", "MUST", ("launch", "container"),
        "An engine that is unreachable, or that rejects the run, gives 126; "
        "it is never reported as a missing image.",
        "engines say 125 for both, and `image inspect` fails on a dead engine too",
        "ask `info` before blaming the image, and translate the engine's 125",
    ),
    Requirement(
        "fault.not-executable", "MUST", _ANY,
        "A harness that is absent, lacks its run bit or has a missing interpreter gives 127.",
        "a broken install must not look like an agent that failed its task",
        "catch the failure to start and exit 127; shells and engines say 126 for some of these",
    ),
    Requirement(
        "fault.line", "MUST", _ANY,
        'Each fault prints exactly one line `<label>: fault=<reason> detail="<text>"` on stderr, '
        "terminal or not, with the detail escaped as a JSON string.",
        "a status alone cannot tell the launcher's 127 from the harness's",
        "print it once; the reason is image-missing, engine-start-failed or harness-not-executable",
    ),
    Requirement(
        "stream.exact", "MUST", _ATTACHED,
        "Redirected stdout is exactly the harness's stdout, and its stderr reaches stderr.",
        "callers parse that output",
        "let the harness inherit both streams, or copy bytes; send your own messages to stderr",
    ),
    Requirement(
        "stream.no-deadlock", "MUST", _ATTACHED,
        "A harness that writes 1 MiB to each stream before it reads a large prompt finishes.",
        "a launcher that writes first and reads later hangs once both pipes are full",
        "write the prompt and drain both streams at the same time",
    ),
    Requirement(
        "stream.tty", "MUST", _ATTACHED,
        "The harness gets a new pseudo-terminal only when stdout and stderr are both terminals, "
        "and the prompt arrives intact in all four combinations.",
        "a pseudo-terminal merges the streams, adds CR, and cuts input lines at 4,096 bytes",
        "test both descriptors before asking for one, and never send the prompt through it",
    ),
    Requirement(
        "stream.stdin", "MUST", (*_ANY, "prompt_file"),
        "With the prompt in a file, the launch finishes whether the caller's stdin is closed, "
        "/dev/null or a pipe that stays open.",
        "cron, CI runners and ssh each leave stdin differently, and harnesses wait for its end",
        "do not read the caller's stdin, and do not hand it to the harness",
    ),
    Requirement(
        "stream.live", "SHOULD", _ATTACHED,
        "Output arrives while the harness still runs.",
        "an hour of silence looks like a hang, and a killed run loses all its output",
        "let the harness inherit both streams, or flush after each read",
    ),
    Requirement(
        "stream.quiet", "SHOULD", _ATTACHED,
        "A successful launch adds nothing to stderr unless asked.",
        "noise buries the harness's own warnings, and debug output leaks",
        "put your messages behind a flag that is off by default",
    ),
    Requirement(
        "life.signal-forwarded", "MUST", _ATTACHED,
        "SIGTERM or SIGINT sent to the launcher alone reaches the harness, which gets at least "
        "half a second to clean up.",
        "supervisors signal one process, and a harness must save its session",
        "pass both signals on, wait, and only then use SIGKILL",
    ),
    Requirement(
        "life.no-survivors", "MUST", _ATTACHED,
        "After SIGTERM or a timeout no descendant and no container still runs, even if the harness "
        "left children or, with a timeout, ignores SIGTERM.",
        "a survivor goes on spending tokens and changing the worktree",
        "signal the process group or the container, and follow with SIGKILL after a grace period",
    ),
    Requirement(
        "life.no-strays", "SHOULD", _ATTACHED,
        "Nothing still runs after a normal exit either, even a child that called setsid.",
        "agents start servers and watchers, which then hold ports for the next launch",
        "use a subreaper, a cgroup or a PID namespace, and end what is left in it",
    ),
    Requirement(
        "life.bounded", "MUST", _ATTACHED,
        "The launcher returns when the harness has exited, though a grandchild still holds stdout.",
        "one background server would hang the launch for ever",
        "wait for the process, not for the end of its output",
    ),
    Requirement(
        "life.killed", "SHOULD", _ATTACHED,
        "If the launcher gets SIGKILL, the harness stops within 5 seconds.",
        "CI runners and the out-of-memory killer give no warning",
        "use PR_SET_PDEATHSIG, or a watcher on a pipe that only the launcher holds open",
    ),
    Requirement(
        "life.no-litter", "SHOULD", _ANY,
        "After exit no temp file, charter directory, stopped container, network or volume is left, "
        "and the working directory holds only what the harness wrote.",
        "a fleet fills its disk, and agents commit what they find",
        "remove all that you made on one clean-up path; run containers with --rm",
    ),
    Requirement(
        "life.quiesced-sync", "MUST", (*_ATTACHED, "sync_back"),
        "State is copied out only after the harness has stopped, also on a signal or a timeout.",
        "a half-written snapshot corrupts the session that the next launch resumes",
        "stop the harness, wait until it is gone, then copy",
    ),
    Requirement(
        "life.sync-confined", "MUST", (*_ATTACHED, "sync_back"),
        "A symlink that the harness planted is followed on neither side; setuid bits are dropped.",
        "the copy runs outside the sandbox, with the launcher's rights",
        "copy into a fresh directory, follow no link on the way, and mask files' modes with 0777",
    ),
    Requirement(
        "secret.delivered", "MUST", (*_ANY, "secret"),
        "A named variable reaches the harness unchanged, newlines and = included.",
        "keys in PEM or base64 hold both, and env files carry neither reliably",
        "pass it by name through the environment, or quote it into a private file",
    ),
    Requirement(
        "secret.off-argv", "MUST", (*_ANY, "secret"),
        "A secret is in no process's arguments, the engine client's included, and in nothing that "
        "the launcher prints.",
        "every local user can read arguments, and logs are kept",
        "never build NAME=value for env, sudo or -e; pass the name alone",
    ),
    Requirement(
        "secret.off-inspect", "SHOULD", (*_ANY, "secret", "container"),
        "A secret is not in the engine's inspect output.",
        "the engine stores it on disk, and monitoring agents collect it",
        "hand it in through a mounted pipe or private file, and export it inside",
    ),
    Requirement(
        "secret.not-inherited", "SHOULD", (*_ANY, "confinement"),
        "A variable that was not named does not reach the harness.",
        "the caller's environment holds every other credential",
        "start from an empty environment, and add what was asked for",
    ),
    Requirement(
        "workspace.writable", "MUST", _ANY,
        "The harness starts in the working directory and can write there and in $HOME; its files "
        "belong to the caller, or the member. Spaces, commas, colons and non-ASCII letters work.",
        "codex and opencode exit on a read-only HOME, and root's files block the next checkout",
        "set HOME and the user, quote paths, and use --mount with CSV quoting rather than -v",
    ),
    Requirement(
        "workspace.identity", "MUST", (*_ANY, "user"),
        "The harness has the member's uid, and no group of the launcher's that was not asked for.",
        "a leftover group such as docker or root undoes the change of user",
        "set the supplementary groups, then the group, then the user",
    ),
    Requirement(
        "workspace.git-worktree", "SHOULD", (*_ANY, "isolation"),
        "In a linked git worktree, the git directory that .git points to can be read.",
        "fleets work in linked worktrees, where every git command fails without it",
        "check that it points back, then mount the common git directory at its own path",
    ),
    Requirement(
        "workspace.git-sealed", "SHOULD", (*_ANY, "isolation"),
        "By default the harness cannot change what git will run on the host: hooks, config, "
        "commondir, the .git file.",
        "the next git command on the host would run the agent's code outside the sandbox",
        "mount .git, and the directory that it points to, read-only",
    ),
    Requirement(
        "host.vectors", "MUST", ("decide",),
        "The broker gives the published vectors' verdicts. A crash is not a denial.",
        "each vector is a way in which allow-lists go wrong",
        "canonicalise the name once, refuse what is no host name, and match whole labels",
    ),
    Requirement(
        "host.agreement", "MUST", ("decide", "proxy"),
        "Broker and proxy give the same verdict on generated rules and names, over each protocol.",
        "where they differ, what was approved is not what is enforced",
        "have both call one function, on one canonical form of the name",
    ),
    Requirement(
        "host.enforced", "MUST", ("proxy",),
        "An allowed name reaches its origin; a denied name, a near miss or an unlisted IP literal "
        "does not. No rules means no egress.",
        "the allow-list is all that stands between an agent and sending your data anywhere",
        "deny by default, and match at label boundaries on every protocol",
    ),
    Requirement(
        "host.malformed", "MUST", ("proxy",),
        "A target with NUL or control bytes, userinfo, percent escapes, or an empty or over-long "
        "label reaches no origin; no spelling of a plain HTTP request reaches a denied host.",
        "the matcher and the resolver read such a name differently",
        "validate the name before matching, dial exactly that name, check every request, and set "
        "its Host header from its URL",
    ),
    Requirement(
        "host.no-bypass", "MUST", (*_ANY, "allow_host", "isolation"),
        "Ignoring the proxy gets the harness nowhere: TCP, UDP or DNS.",
        "proxy variables are only advice",
        "give the sandbox no network but its loopback, and bring the proxy in",
    ),
    Requirement(
        "host.no-lookup", "SHOULD", ("proxy",),
        "A denied name causes no DNS query.",
        "the name itself carries data to whoever runs its name server",
        "decide first, and resolve afterwards",
    ),
    Requirement(
        "host.pinned", "SHOULD", ("proxy",),
        "An allowed name that resolves to loopback is refused, and the address that was checked is "
        "the one dialled.",
        "whoever controls an allowed name's DNS could reach the proxy's own machine",
        "resolve once, check that address, and connect to it by number",
    ),
    Requirement(
        "host.bad-rule", "SHOULD", ("decide",),
        "A rule that can match nothing is refused, naming it.",
        "a typo otherwise shows up as an outage, far from its cause",
        "validate each rule as it is loaded, and exit non-zero",
    ),
    Requirement(
        "tool.agreement", "MUST", ("tools",),
        "Broker and toolkit accept and refuse the same argument shapes; unknown fields, missing "
        "fields and wrong types are refused.",
        "a field that only the toolkit reads is one that the broker never vetted",
        "decode on both sides with one strict type",
    ),
]  # fmt: skip

REQUIREMENTS = {requirement.id: requirement for requirement in _TABLE}
FAMILIES = tuple(dict.fromkeys(requirement.family for requirement in _TABLE))
