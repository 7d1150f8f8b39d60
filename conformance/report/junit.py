"""JUnit XML: a suite for each launcher, a class for each requirement. Red just when the gate is."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..requirements import REQUIREMENTS
from .findings import Finding, fields
from .model import Case, Report, Result, Verdict
from .verdict import counts_as_failure, is_allowed


def render(report: Report, verdict: Verdict) -> str:
    root = Element("testsuites", name="fleetcheck")
    for run in report.runs:
        suite = SubElement(root, "testsuite", name=run.launcher)
        suite.extend(
            _testcase(run.launcher, result, case, verdict)
            for result in run.results
            for case in result.cases
        )
    if verdict.status and not any(root.findall(f".//{tag}") for tag in ("failure", "error")):
        _add_gate(root, "verdict", verdict.text, verdict.stale)
    elif verdict.stale:
        _add_gate(root, "baseline", "stale entries", verdict.stale)
    for suite in root:
        _add_totals(suite)
        suite.set("skipped", str(len(suite.findall(".//skipped"))))
    _add_totals(root)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _testcase(launcher: str, result: Result, case: Case, verdict: Verdict) -> Element:
    # GitLab merges the cases of a job by class and name, so the class holds the launcher too.
    classname = f"{launcher}.{result.id}"
    element = Element("testcase", classname=classname, name=case.id, time=f"{case.seconds:.3f}")
    if case.outcome == "pass":
        return element
    sentence = REQUIREMENTS[result.id].sentence
    if case.outcome == "fail":
        tag = "failure" if counts_as_failure(result, verdict.strict) else "skipped"
        message = f"{result.level} failed: {sentence}"
    else:
        missing = case.outcome == "not-run" and not is_allowed(case, verdict.allow_not_run)
        tag = "error" if missing or case.outcome == "error" else "skipped"
        message = ": ".join([case.outcome, *(case.reason or "").strip().splitlines()[-1:]])
    body = Finding(case.outcome, case.id, sentence, fields(case)).body()
    SubElement(element, tag, message=message).text = "\n".join(body)
    return element


def _add_gate(root: Element, name: str, message: str, lines: list[str]) -> None:
    """A cause of failure that belongs to no case."""
    suite = SubElement(root, "testsuite", name="fleetcheck")
    testcase = SubElement(suite, "testcase", classname="fleetcheck", name=name, time="0")
    SubElement(testcase, "failure", message=message).text = "\n".join(lines)


def _add_totals(element: Element) -> None:
    for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
        element.set(attribute, str(len(element.findall(f".//{tag}"))))
    seconds = sum(float(testcase.attrib["time"]) for testcase in element.iter("testcase"))
    element.set("time", f"{seconds:.3f}")
