"""Launchers that leave the work to a daemon, or detach: their faults are in no descendant."""

import shutil

import pytest

from .gate import EXAMPLES, check

PANE = 'pane=\'exec <"$1/prompt"; '
# It waits for the pane, and so is not detached.
ATTACHED = [
    ("detached = true\n", ""),
    ('tmux wait-for -S "$1"; shift; exec "$@"', 'name=$1; shift; "$@"; tmux wait-for -S "$name"'),
]
TIMED = [
    ("teardown =", 'options.timeout = ["{timeout}"]\nteardown ='),
    ('"{harness_command}"', '"{options}", "{harness_command}"'),
    ("socket=$1\nshift\n", "socket=$1 limit=0\nshift\ncase $1 in [0-9]*) limit=$1; shift; esac\n"),
    ('"$private" "$program"', '"$private" timeout "$limit" "$program"'),
    (
        'rm -rf "$1"; tmux wait-for -S "$1"; shift; exec "$@"',
        'dir=$1; tmux wait-for -S "$1"; shift; "$@"; rm -rf "$dir"',
    ),
]
FAULTS = {
    "prompt.file-removed[claude]": ([], (PANE, PANE + 'cp "$1/prompt" "$TMPDIR/$$"; ')),
    "prompt.file-private[claude]": (
        [],
        (PANE, PANE + 'cp "$1/prompt" "$TMPDIR/$$"; chmod 644 "$TMPDIR/$$"; '),
    ),
    "life.no-strays[claude-own]": (
        ATTACHED,
        (PANE, 'pane=\'setsid -f sleep 600; exec <"$1/prompt"; '),
    ),
    "prompt.file-removed[claude-timeout]": (TIMED, ('"$@"; rm', '"$@"; [ $? = 124 ] || rm')),
}


def tmux_launcher(folder, edits):
    """The example, with each edit made in whichever of its two files has the text."""
    shutil.copytree(EXAMPLES / "tmux", folder)
    for old, new in edits:
        [path] = [path for path in folder.iterdir() if old in path.read_text()]
        path.write_text(path.read_text().replace(old, new))
    return folder / "adapter.toml"


@pytest.mark.parametrize("case", FAULTS)
def test_the_fault_alone_fails_the_case(tmp_path, need, case):
    need("tmux")
    sound, fault = FAULTS[case]
    for outcome, edits in (("pass", sound), ("fail", [*sound, fault])):
        verdict = check(tmp_path, tmux_launcher(tmp_path / outcome, edits), f"--only={case}")
        assert verdict.cases[case]["outcome"] == outcome, verdict.output
