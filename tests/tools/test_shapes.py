"""Which texts are tool calls."""

import json

import pytest

from fleetcheck.rules.faults import Refused
from fleetcheck.rules.tools import MAX_CALL, parse_call

from ..egress import vectors

READ = b'{"tool": "read_file", "args": {"path": "a"}}'


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(b"", id="empty"),
        pytest.param(READ + READ, id="two calls"),
        pytest.param(READ[:-1], id="cut short"),
        pytest.param(READ.replace(b'"a"', b'"\xff"'), id="not UTF-8"),
        pytest.param(READ.replace(b'"a"', b'"\\ud800"'), id="half a surrogate pair"),
        pytest.param(READ[:-1] + b', "tool": "shell"}', id="two tools"),
        pytest.param(b'{"args": ' + b"[" * 1_000_000, id="deep"),
        pytest.param(READ + b" " * MAX_CALL, id="too long"),
    ],
)
def test_text_that_is_no_call_is_refused(text):
    with pytest.raises(Refused):
        parse_call(text)


def test_a_call_may_be_saved_by_any_editor():
    assert parse_call(b"\xef\xbb\xbf" + READ.replace(b" ", b"\r\n")) == parse_call(READ)


def test_each_published_call_is_refused_or_keeps_its_arguments():
    for case in vectors.load("tools"):
        text = json.dumps(case["call"]).encode()
        if case["verdict"] == "refuse":
            with pytest.raises(Refused):
                parse_call(text)
            continue
        call, given = parse_call(text), case["call"]["args"]
        assert {name: getattr(call.args, name) for name in given} == given
        assert call in {call}, "a vetted call is frozen"


def test_the_limit_and_the_default():
    assert parse_call(READ.ljust(16 * 1024 * 1024)) == parse_call(READ)
    with pytest.raises(Refused):
        parse_call(READ.ljust(16 * 1024 * 1024 + 1))
    assert parse_call(b'{"tool": "shell", "args": {"command": ""}}').args.cwd == "."
