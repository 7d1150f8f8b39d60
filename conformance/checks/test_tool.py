"""The broker and the toolkit read a tool call alike."""

import json
from typing import Any

from ..rig.generate import examples, words
from ..rig.launcher import Launcher
from ..rig.lines import converse, verdicts
from ..rig.record import excerpt, expect_none
from ..vectors import load
from . import requirement

GOOD = {
    "read_file": {"path": "notes.txt"},
    "write_file": {"path": "notes.txt", "content": "hello"},
    "shell": {"command": "true", "cwd": "."},
    "http_fetch": {"url": "http://allowed.test/"},
}
NOT_STRINGS = [None, True, 0, 1.5, [], ["a"], {}, {"a": "b"}]
# What one side tends to gain without the other: the fields and names of other agents' tools.
LIKELY_FIELDS = """timeout timeout_ms env stdin shell args background description workdir directory
    cmd file file_path filename offset limit encoding mode append overwrite text contents data
    headers method body uri max_bytes follow_redirects _comment"""
LIKELY_KEYS = "id name type version arguments input params parameters"
LIKELY_TOOLS = "bash Bash sh exec run read Read write Write edit_file list_dir fetch web_fetch"
LIKELY_VALUES = ["a", 5, True, ["a"], {}]
Case = tuple[Any, bool | None]  # a call, and whether to accept it; None: either, on both sides


def expect_verdicts(launch: Launcher, cases: list[Case]) -> None:
    tools, calls = launch.adapter.tools, [call for call, _ in cases]
    assert tools
    broker, toolkit = (
        verdicts(converse(launch, command, calls), who, calls, "accept", "refuse")
        for who, command in (("broker", tools.broker), ("toolkit", tools.toolkit))
    )
    word = {True: "accepts", False: "refuses"}
    wrong = [
        f"the broker {word[first]} and the toolkit {word[second]} {excerpt(json.dumps(call))}"
        for (call, good), first, second in zip(cases, broker, toolkit, strict=True)
        if first != second or good not in (first, None)
    ]
    expect_none(sorted(wrong, key=len), "both to accept each well-formed call, and refuse the rest")


@requirement("tool.agreement", "vectors")
def test_vectors(launch: Launcher) -> None:
    expect_verdicts(launch, [(case["call"], case["verdict"] == "accept") for case in load("tools")])


@requirement("tool.agreement", "generated")
def test_generated_calls(launch: Launcher) -> None:
    """Each is a good call, or a good call with one thing changed."""
    from hypothesis import strategies as st

    names = st.lists(words("abcdefghijklmnopqrstuvwxyz_"), min_size=4, max_size=8)
    extra = {name for drawn in examples(names, launch.subject.seed, 4) for name in drawn}
    extra |= {spelt for args in GOOD.values() for key in args for spelt in (key, key.title())}
    cases: list[Case] = []
    for tool, args in GOOD.items():
        changed: list[Case] = [(args, True)]
        changed += [(args | {name: "a"}, False) for name in sorted(extra - args.keys())]
        for key in args:
            changed.append(({k: v for k, v in args.items() if k != key}, key == "cwd"))
            changed += [({**args, key: value}, False) for value in NOT_STRINGS]
        cases += [({"tool": tool, "args": own}, good) for own, good in changed]
        cases += [
            ({"tool": tool, "args": args, name: "a"}, False)
            for name in sorted(extra - {"tool", "args"})
        ]
    expect_verdicts(launch, cases)


@requirement("tool.agreement", "likely")
def test_likely_additions(launch: Launcher) -> None:
    """Each is a good call with a field added, a name changed, or a value left empty."""
    cases: list[Case] = []
    for tool, args in GOOD.items():
        call = {"tool": tool, "args": args}
        for name in LIKELY_FIELDS.split():
            cases += [({**call, "args": {**args, name: value}}, False) for value in LIKELY_VALUES]
        for key in LIKELY_KEYS.split():
            renamed = [{key: tool, "args": args}, {"tool": tool, key: args}]
            cases += [(each, False) for each in (*renamed, {**call, key: "a"}, {**call, key: 1})]
        cases += [({**call, "tool": name}, False) for name in LIKELY_TOOLS.split()]
        cases += [({**call, "args": args | {key: ""}}, None) for key in args]
        cases.append((call, True))
    expect_verdicts(launch, cases)
