"""The pure rules of a launch."""

import json
import pickle
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetcheck.launch.charter_staging import charter_files
from fleetcheck.launch.plan import make_plan
from fleetcheck.launch.site import survey
from fleetcheck.rules.faults import STATUSES, Fault, Refused
from fleetcheck.rules.harnesses import HARNESSES, CharterRoute
from fleetcheck.rules.outcome import Ending, Result, classify, network_hint, shell_status
from fleetcheck.rules.request import LONGEST_WAIT, Options, Request, split_sync, validate

from .caller import FAULT_LINE

TIMEOUT, SYNC = Fault("timeout", "late"), Fault("sync-failed", "full")
seeded = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("ending", "status", "fault"),
    [
        (Ending(), 0, None),
        (Ending(0), 0, None),
        (Ending(127), 127, None),
        (Ending(0, unread=1), 74, "prompt-not-delivered"),
        (Ending(3, unread=1), 3, None),
        (Ending(0, fault=TIMEOUT, unread=1), 124, "timeout"),
        (Ending(143, fault=TIMEOUT), 124, "timeout"),
        (Ending(0, signal=2, fault=TIMEOUT, unread=1), 130, None),
        (Ending(0, sync_fault=SYNC), 74, "sync-failed"),
        (Ending(3, sync_fault=SYNC), 3, "sync-failed"),
        (Ending(0, signal=15, sync_fault=SYNC), 143, "sync-failed"),
    ],
)
def test_classify(ending, status, fault):
    assert classify(ending)[:4] == (status, ending.harness_status, ending.signal, fault)


def test_a_failed_sync_is_told_beside_another_fault():
    result = classify(Ending(0, fault=TIMEOUT, sync_fault=SYNC, denied_hosts=("a.test",)))
    assert result == Result(124, 0, None, "timeout", "late; also, full", ["a.test"])


@seeded
@given(
    st.builds(
        Ending,
        st.integers(0, 255),
        st.none() | st.integers(1, 64),
        st.sampled_from([None, TIMEOUT]),
        st.integers(0, 2),
        st.sampled_from([None, SYNC]),
    )
)
def test_only_a_launch_where_nothing_went_wrong_exits_zero(ending):
    assert bool(classify(ending).status) == any(ending[:5])


def test_the_published_statuses():
    assert {
        status: sorted(r for r in STATUSES if STATUSES[r] == status) for status in STATUSES.values()
    } == {
        1: ["tool-failed"],
        2: ["invalid-request"],
        74: ["prompt-not-delivered", "result-not-written", "staging-failed", "sync-failed"],
        124: ["timeout"],
        125: ["image-missing"],
        126: ["engine-lost", "engine-start-failed", "proxy-lost"],
        127: ["harness-not-executable"],
    }
    assert [shell_status(code) for code in (-9, -1, 0, 1)] == [137, 129, 0, 1]


@seeded
@given(st.text(st.characters()))
def test_a_fault_line_is_one_line_of_ascii(detail):
    line = str(Refused(detail))
    reason, quoted = FAULT_LINE.fullmatch(line).groups()
    assert (reason, json.loads(quoted), line.isascii()) == ("invalid-request", detail, True)


def test_network_hints():
    failed, sealed = Result(1, 1, None, None, None, []), Options(runtime="bwrap")
    assert "--allow-host NAME" in network_hint(failed, sealed)
    for quiet in ({"status": 0}, {"status": 141}, {"harness_status": None}, {"signal": 15}):
        assert network_hint(failed._replace(**quiet), sealed) is None
    assert network_hint(Result(74, 0, None, "sync-failed", "", []), sealed) is None
    assert "--allow-host" in network_hint(Result(124, 0, None, "timeout", "", []), sealed)
    for options in (Options(), sealed._replace(allow_host=["a.test"])):
        assert network_hint(failed, options) is None
    denied = failed._replace(denied_hosts=["a.test:81", "b.test (10.0.0.1)", "c.test (10.0.0.1)"])
    assert network_hint(denied, sealed).endswith(
        "add --allow-host a.test:81 --allow-address 10.0.0.1"
    )
    many = failed._replace(denied_hosts=[f"{n}.test" for n in range(20)])
    assert network_hint(many, sealed).count("--allow-host") == 10


def request(harness="claude", args=(), charter=None, prompt_file=None, **options):
    return Request(Options(**options), harness, args, None, prompt_file, charter)


MEMBER = {"user": "a", "charter": "c"}


@pytest.mark.parametrize(
    ("good", "change", "words"),
    [
        ({"harness": None, "args": ["true"]}, {"args": []}, "no command"),
        ({}, {"harness": "other"}, "unknown harness"),
        ({"args": [""]}, {"args": "ab"}, "list of strings"),
        ({"args": ("a",)}, {"args": ["a", 1]}, "args takes a list of strings"),
        ({"secret": []}, {"secret": None}, "secret takes a list of strings"),
        ({"debug": True}, {"debug": "no"}, "debug takes True or False"),
        ({"timeout": 1}, {"timeout": "1"}, "timeout takes a number"),
        ({"grace": 1}, {"grace": None}, "grace takes a number"),
        ({"user": "1"}, {"user": 1}, "user takes a string"),
        ({"args": ["a"]}, {"args": ["a\0"]}, "NUL"),
        ({"user": "a"}, {"user": "a\0"}, "NUL"),
        ({"worktree_root": "a"}, {"worktree_root": ""}, "--worktree-root is empty"),
        ({"charter": "a"}, {"charter": ""}, "is empty"),
        ({"prompt_file": "a"}, {"prompt_file": ""}, "is empty"),
        ({"prompt_file": "a"}, {"prompt_file": "a\0"}, "NUL"),
        ({"runtime": "bwrap"}, {"runtime": "lxc"}, "unknown runtime"),
        ({"git": "write"}, {"git": "none"}, "read or write"),
        ({"git": "read", "runtime": "bwrap"}, {"runtime": "local"}, "enforce --git read"),
        ({"mount": ["a"], "runtime": "bwrap"}, {"runtime": "local"}, "enforce --mount:"),
        ({"allow_host": ["a"], "runtime": "bwrap"}, {"runtime": "local"}, "enforce --allow-host:"),
        ({"runtime": "podman", "image": "a"}, {"image": None}, "needs --image"),
        (
            {"runtime": "docker", "image": "a", "pull": True},
            {"image": "--privileged"},
            "needs --image",
        ),
        ({"runtime": "bwrap"}, {"pull": True}, "docker or podman"),
        ({"runtime": "bwrap"}, {"image": "a"}, "docker or podman"),
        (
            {"runtime": "bwrap", "allow_host": ["a"], "allow_address": ["b"]},
            {"allow_host": []},
            "nothing",
        ),
        ({"timeout": 0.001}, {"timeout": 0}, "--timeout must"),
        ({"grace": LONGEST_WAIT}, {"grace": 365 * 86400 + 1}, "--grace must"),
        ({"grace": 365 * 86400}, {"grace": float("inf")}, "--grace"),
        ({"secret": ["_A1"]}, {"secret": ["É"]}, "--secret"),
        ({"env": ["A=b=c", "B="]}, {"env": ["A"]}, "--env"),
        ({}, {"env": ["1A=b"]}, "--env"),
        ({"sync_back": ["a/b:x", "a/c:y", "ab:z"]}, {"sync_back": ["a/b:x", "./a/:y"]}, "overlaps"),
        ({}, {"sync_back": ["a:x", "a/b:y"]}, "overlaps"),
        *(
            ({}, {"sync_back": [pair]}, "SRC:DST")
            for pair in ("a", ".:x", "/a:x", "~/a:x", "a/../b:x")
        ),
        (
            MEMBER | {"worktree_root": "r", "worktree_group": "g"},
            {"worktree_root": None},
            "worktree_root",
        ),
        ({"user": "a", "worktree_root": "r"}, MEMBER, "needs --worktree-group"),
        ({"args": ["--append-system-prompt=a"]}, {"charter": "c"}, "displace"),
        *(
            (
                {"harness": "codex", "charter": "c", "args": ["-cmodel=a"]},
                {"args": [arg]},
                "displace",
            )
            for arg in (
                "-cdeveloper_instructions=a",
                "--config=developer_instructions=a",
                "--ignore-user-config",
            )
        ),
    ],
)
def test_one_change_makes_a_good_request_bad(good, change, words):
    validate(request(**good))
    with pytest.raises(Refused, match=words):
        validate(request(**good | change))


def test_a_sync_target_may_hold_a_colon():
    assert split_sync("./a//b/:c:d") == (["a", "b"], "c:d")


@pytest.mark.parametrize(
    ("harness", "command", "prompt", "files"),
    [
        (
            "claude",
            "--print --output-format text --append-system-prompt-file FILES/charter.md -x",
            "stdin",
            ["charter.md"],
        ),
        ("codex", "exec --skip-git-repo-check --profile NAME -x -", "stdin", ["charter.toml"]),
        ("opencode", "run --format default -x", "stdin", ["charter.md", "charter.json"]),
        ("grok", "--output-format plain --prompt-file FILES/prompt -x", "file", None),
    ],
)
def test_each_harnesss_command(harness, command, prompt, files):
    asked = request(harness, ["-x"], charter="charter", prompt_file="prompt")
    plan = make_plan(asked, survey(asked))
    shown = " ".join(plan.command).replace(plan.files.seen, "FILES").replace(plan.site.name, "NAME")
    assert (shown, plan.prompt) == (f"{harness} {command}", prompt)
    assert (plan.charter and charter_files(plan)) == files


def test_every_charter_route_is_in_use():
    assert {harness.charter_route for harness in HARNESSES.values()} == set(get_args(CharterRoute))


def test_no_switch_is_on_by_default():
    assert not any(value is True for value in Options())


def test_a_fault_can_cross_processes():
    assert str(pickle.loads(pickle.dumps(Fault(reason="timeout", detail="late")))) == str(TIMEOUT)


@pytest.mark.parametrize("given", [{"charter": "c"}, {"prompt": b"p"}, {"prompt_file": "p"}])
def test_a_command_takes_no_prompt_and_no_charter(given):
    with pytest.raises(Refused, match="needs a harness"):
        validate(Request(Options(), args=["true"], **given))


@pytest.mark.parametrize("word", ["A=" + "x" * (2**17 - 2), "A=" + "é" * (2**16 - 1)], ids=len)
def test_the_longest_variable_and_argument(word):
    def asking(text):
        return Request(Options(env=[text]), "claude"), Request(Options(), args=[text])

    assert [validate(each) for each in asking(word[:-1])] == [None, None]
    for each in asking(word):
        with pytest.raises(Refused, match="128 KiB"):
            validate(each)


def test_a_prompt_is_bytes():
    with pytest.raises(Refused, match="prompt takes bytes"):
        validate(Request(Options(), "claude", prompt="text"))


def test_an_argument_need_not_be_text():
    assert validate(Request(Options(), args=["echo", "\udcff"])) is None
