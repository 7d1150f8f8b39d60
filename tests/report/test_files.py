import json
from importlib.metadata import distribution
from xml.etree import ElementTree

import jsonschema
import msgspec
import pytest
import xmlschema
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from conformance.errors import UsageError
from conformance.report import baseline
from conformance.report.files import add_step_summary
from conformance.report.model import Case, Report
from conformance.requirements import REQUIREMENTS

from . import samples
from .manual import DOCS, code_blocks
from .samples import comparison, failure, hostile_report, report_of, run_of, verdict_of, written

SCHEMA = json.loads((DOCS / "report.schema.json").read_bytes())
JUNIT_XSD = distribution("pyedaa-reports").locate_file("pyEDAA/Reports/Resources/Any-JUnit.xsd")
PASSED = Case("exit.verbatim", "pass")


def junit_of(folder, report, **options):
    path = written(folder, report, **options) / "junit.xml"
    xmlschema.validate(path, str(JUNIT_XSD))
    return ElementTree.parse(path).getroot()


def test_json_meets_the_published_schema_and_loses_nothing(tmp_path):
    data = json.loads((written(tmp_path, comparison()) / "report.json").read_bytes())
    jsonschema.validate(data, SCHEMA)
    report = msgspec.convert(data, Report)
    assert (report.runs, report.verdict) == (comparison().runs, verdict_of(comparison()))
    data["runs"][0]["results"][0]["cases"][0]["outcome"] = "passed"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(data, SCHEMA)


def test_the_manual_s_examples_are_valid(tmp_path):
    [report] = code_blocks("reports.md", "json")
    jsonschema.validate(json.loads(report), SCHEMA)
    [entries] = code_blocks("reports.md", "toml")
    (tmp_path / "baseline").write_text(entries)
    assert "prompt.off-argv[opencode]" in baseline.load(tmp_path / "baseline")["my-launcher"]


def test_junit_names_requirements(tmp_path):
    root = junit_of(tmp_path, comparison())
    assert [suite.get("name") for suite in root] == ["mine", "theirs"]
    totals = {key: root[0].get(key) for key in ("tests", "failures", "errors", "skipped")}
    assert totals == {"tests": "10", "failures": "2", "errors": "2", "skipped": "3"}
    case = root.find(".//testcase[failure]")
    assert case.get("classname") == "mine.prompt.off-argv"
    assert case.get("name") == "prompt.off-argv[opencode]"
    assert REQUIREMENTS["prompt.off-argv"].sentence in case[0].get("message")
    assert samples.RERUN in case[0].text


@pytest.mark.parametrize(
    "options", [{}, {"strict": True}, {"allow_not_run": ["life"]}, {"stale": ["an entry"]}]
)
@pytest.mark.parametrize("outcome", ["pass", "fail", "not-run", "error", "not-claimed"])
@pytest.mark.parametrize("others", [[], [PASSED]])
def test_junit_is_red_just_when_the_gate_is(tmp_path, others, outcome, options):
    report = report_of(*others, Case("life.killed", outcome))
    root = junit_of(tmp_path, report, **options)
    red = int(root.get("failures")) + int(root.get("errors"))
    assert bool(red) == bool(verdict_of(report, **options).status)
    assert ("an entry" in "".join(root.itertext())) == ("stale" in options)


def test_output_is_text_in_json_and_junit(tmp_path):
    assert samples.SPELT_OUT in junit_of(tmp_path, hostile_report()).find(".//failure").text
    report = msgspec.json.decode((tmp_path / "report.json").read_bytes(), type=Report)
    assert next(report.runs[0].cases()).seen.startswith(samples.SPELT_OUT)


def test_output_is_text_in_markdown(tmp_path):
    text = (written(tmp_path, hostile_report()) / "summary.md").read_text("utf-8")
    tokens = MarkdownIt().enable("table").parse(text)
    inline = [child for token in tokens for child in token.children or ()]
    assert not {"html_block", "html_inline", "link_open", "em_open"} & {
        token.type for token in tokens + inline
    }
    assert samples.HOSTILE_NAME in [token.content for token in inline]
    fences = [token.content for token in tokens if token.type == "fence"]
    assert len(fences) == 3
    assert all(samples.SPELT_OUT in fence and "# heading" in fence for fence in fences)


@settings(max_examples=30, deadline=None, database=None)
@given(st.text(st.characters(exclude_categories=())))
def test_any_text_leaves_every_file_printable(tmp_path_factory, text):
    folder = tmp_path_factory.mktemp("report")
    junit_of(folder, Report(seed=0, runs=[run_of(f"a{text}", failure(seen=text))]))
    for path in folder.iterdir():
        assert path.read_bytes().decode().replace("\n", "").isprintable()


def test_the_step_summary_is_appended_and_fits_github_s_limit(tmp_path, monkeypatch):
    path = tmp_path / "step"
    path.write_text("earlier")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(path))
    cases = [failure(id, "日" * 3000) for id in REQUIREMENTS]
    report = Report(seed=0, runs=[run_of(name, *cases) for name in "abcd"])
    add_step_summary(report, verdict_of(report))
    text = path.read_text("utf-8")
    assert text.startswith("earlier\n## fleetcheck")
    assert "more findings" in text and "| `tool.agreement` |" in text
    assert path.stat().st_size < 2**20


def test_places_that_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match="--report: cannot write"):
        written(tmp_path / "file", comparison())
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path))
    with pytest.raises(UsageError, match="GITHUB_STEP_SUMMARY"):
        add_step_summary(comparison(), verdict_of(comparison()))
