"""The suite proves itself: each fault is caught, for its own reason, and blamed on nothing else."""

import re

import pytest

from conformance.requirements import REQUIREMENTS

from . import bases
from .broken import BROKEN
from .gate import check, write_adapter


def test_every_requirement_has_a_broken_launcher():
    assert {broken.requirement for broken in BROKEN} == set(REQUIREMENTS)


@pytest.mark.parametrize("broken", BROKEN, ids=lambda b: f"{b.requirement}: {b.fault}")
def test_a_fault_fails_its_own_requirement(judge, broken):
    verdict = judge(broken.base, broken.edits)
    failed = verdict.having("fail") - broken.base.known
    assert failed == {broken.requirement, *broken.also}, verdict.output
    assert any(re.search(broken.seen, seen) for seen in verdict.seen(broken.requirement)), (
        verdict.output
    )
    assert verdict.status == 1
    assert not [case for case in verdict.cases.values() if case["outcome"] == "error"]


@pytest.mark.parametrize(
    "base",
    [bases.local(*bases.OPTIONS, harnesses=["claude", "codex", "opencode", "grok"]), bases.EGRESS],
    ids=["local", "egress"],
)
def test_without_its_fault_it_passes(judge, base):
    verdict = judge(base)
    assert verdict.status == 0, verdict.output


def test_a_prompt_after_an_unknown_flag_is_still_seen(tmp_path):
    adapter = write_adapter(tmp_path, 'exec "$@" --some-new-flag "$(cat)"')
    verdict = check(tmp_path, adapter, "--only=prompt.off-argv[claude]")
    assert verdict.having("fail") == {"prompt.off-argv"}, verdict.output


@pytest.mark.parametrize("status", [0, 1, 127])
def test_doing_nothing_passes_nothing(tmp_path, status):
    """It claims all that a local launcher can, and stands in for broker, proxy and toolkit too."""
    options = "".join(f"{name} = {words}\n" for name, words in bases.OPTIONS.items())
    egress = bases.EGRESS.adapter.replace('"{python}", "-IS", ', "")
    verdict = check(
        tmp_path, write_adapter(tmp_path, f"exit {status}", f"[options]\n{options}{egress}")
    )
    assert verdict.status == 1
    assert not [id for id, case in verdict.cases.items() if case["outcome"] in ("pass", "error")]
    # That the harness never started is said by one requirement, not by twenty.
    of_launches = {id for id in verdict.having("fail") if not id.startswith(("host.", "tool."))}
    assert of_launches == {"prompt.intact"}, verdict.output
