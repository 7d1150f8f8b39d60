import pytest
from markdown_it import MarkdownIt

from conformance.commands.explain import main
from conformance.requirements import REQUIREMENTS

from .manual import DOCS


def test_with_no_id_every_requirement_is_listed(capsys):
    assert main([]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(REQUIREMENTS)


@pytest.mark.parametrize(
    ("name", "count"), [("exit.signal", 1), ("exit.signal[SIGKILL]", 1), ("exit", 5)]
)
def test_a_requirement_a_case_or_a_family_is_explained(capsys, name, count):
    assert main([name]) == 0
    text, requirement = capsys.readouterr().out, REQUIREMENTS["exit.signal"]
    assert all(part in text for part in (requirement.sentence, requirement.why, requirement.fix))
    assert text.count("  needs  ") == count


@pytest.mark.parametrize("name", ["exit.sgnal", "EXIT.SIGNAL"])
def test_a_misspelt_id_gets_the_nearest(capsys, name):
    with pytest.raises(SystemExit, match="2"):
        main([name])
    assert "the nearest is exit.signal" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flag", "file"), [("--markdown", "contract.md"), ("--schema", "report.schema.json")]
)
def test_the_generated_docs_are_current(capsys, flag, file):
    main([flag])
    fix = f"run: fleetcheck explain {flag} > docs/{file}"
    assert (DOCS / file).read_text("utf-8") == capsys.readouterr().out, fix


def test_the_contract_renders_each_sentence_as_it_is_written(capsys):
    main(["--markdown"])
    tokens = MarkdownIt().enable("table").parse(capsys.readouterr().out)
    inline = (child for token in tokens for child in token.children or ())
    text = "".join(child.content for child in inline if child.type in ("text", "code_inline"))
    for each in REQUIREMENTS.values():
        assert all(part.replace("`", "") in text for part in (each.sentence, each.why, each.fix))
