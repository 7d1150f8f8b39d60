import pytest

from conformance.report.model import Case, Report

from .samples import failure, report_of, run_of, verdict_of

PASSED = Case("exit.verbatim", "pass")
SHOULD = failure("exit.own-band")
NOT_RUN = Case("host.enforced[http]", "not-run", reason="no namespaces")
ERROR = Case("host.enforced[socks5]", "error", reason="boom")


@pytest.mark.parametrize(
    ("cases", "options", "status"),
    [
        ([PASSED], {}, 0),
        ([PASSED, failure()], {}, 1),
        ([PASSED, SHOULD], {}, 0),
        ([PASSED, SHOULD], {"strict": True}, 1),
        ([Case("exit.signal", "expected-fail")], {"strict": True}, 0),
        ([PASSED], {"stale": ["an entry"]}, 1),
        ([PASSED, NOT_RUN], {}, 3),
        ([SHOULD, NOT_RUN], {}, 3),
        ([SHOULD, Case("exit.own-band[126]", "error")], {}, 3),
        ([failure(), NOT_RUN, ERROR], {}, 1),
        ([PASSED, NOT_RUN], {"allow_not_run": ["host"]}, 0),
        ([PASSED, NOT_RUN], {"allow_not_run": ["host.enforced"]}, 0),
        ([PASSED, NOT_RUN], {"allow_not_run": ["host.enforced[http]"]}, 0),
        ([PASSED, NOT_RUN], {"allow_not_run": ["host.enforced[socks5]", "host.enf"]}, 3),
        ([PASSED, ERROR], {"allow_not_run": ["host"]}, 3),
        ([NOT_RUN], {"allow_not_run": ["host"]}, 3),
        ([Case("tool.agreement", "not-claimed")], {}, 3),
        ([], {}, 3),
    ],
)
def test_status(cases, options, status):
    verdict = verdict_of(report_of(*cases), **options)
    assert verdict.status == status
    assert verdict.text.startswith({0: "PASS", 1: "FAIL", 3: "INCOMPLETE"}[status])


def test_partial_is_said_only_where_a_case_was_let_off():
    assert "partial" in verdict_of(report_of(PASSED, NOT_RUN), allow_not_run=["host"]).text
    assert "partial" not in verdict_of(report_of(PASSED), allow_not_run=["host"]).text


def test_only_wholly_unclaimed_families_are_named():
    unclaimed = [Case(id, "not-claimed") for id in ("exit.timeout", "tool.agreement")]
    text = verdict_of(report_of(PASSED, *unclaimed)).text
    assert text == "PASS: 1 requirement passed; not claimed: tool"


def test_launchers_that_claim_differently_are_told_apart():
    runs = [
        run_of("a", PASSED, Case("tool.agreement", "not-claimed")),
        run_of("b", PASSED, Case("tool.agreement", "pass")),
    ]
    assert verdict_of(Report(seed=0, runs=runs)).text.endswith("passed; not claimed by a: tool")


def test_a_family_is_not_judged_by_the_part_that_was_selected():
    report = report_of(Case("stream.live", "pass"), Case("exit.timeout", "not-claimed"))
    assert verdict_of(report).text == "PASS: 1 requirement passed"
