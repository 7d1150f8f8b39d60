import os
import stat

import pytest

from conformance.errors import UsageError
from conformance.report import baseline
from conformance.report.model import Case, Report

from .samples import failure, report_of, run_of

CLAUDE, CODEX = "prompt.off-argv[claude]", "prompt.off-argv[codex]"
KNOWN = {"mine": [CLAUDE, CODEX, "exit.verbatim"]}
TEXT = f"""\
# Owned by the platform team.
version = 1

[launcher.mine]
# Both go with the rewrite.
"{CLAUDE}" = 'an old wrapper, café'  # see the tracker

[launcher."theirs 1.0"]
"exit.verbatim" = "theirs to fix"
"""
ENTRIES = {
    "mine": {CLAUDE: "an old wrapper, café"},
    "theirs 1.0": {"exit.verbatim": "theirs to fix"},
}


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "known failures.toml"
    path.write_text(TEXT, encoding="utf-8")
    return path


@pytest.mark.parametrize(
    "text", [TEXT, "\ufeff" + TEXT, TEXT.replace("\n", "\r\n"), TEXT.replace("\n", "\n\n").strip()]
)
def test_any_editor_s_file_loads_and_updates(path, text):
    path.write_bytes(text.encode())
    assert baseline.load(path) == ENTRIES
    baseline.update(path, report_of(failure(CODEX)), KNOWN)
    assert baseline.load(path) == ENTRIES | {"mine": ENTRIES["mine"] | {CODEX: "not fixed yet"}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "version = 1"),
        (b"version = true", "version = 1"),
        (b"version = 2", "upgrade"),
        (b"version = 1\n[mine]", "'mine': unknown key"),
        (b"version = 1\n[[launcher]]", "[launcher.NAME]"),
        (b'version = 1\n[launcher]\n"exit.signal" = "x"', "[launcher.NAME]"),
        (b'version = 1\n[launcher.a]\nexit.signal = "x"', "put quotes"),
        (b'version = 1\n[launcher.a]\nexit.signal[x] = "x"', "line 3"),
        (b'version = 1\n[launcher.a]\n"exit.signal" = " "', "'exit.signal': give the reason"),
        (b'version = 1\n[launcher.a]\n"exit.signal" = true', "give the reason"),
        pytest.param(b"a = " + b"[" * 5000, "not TOML", id="deep"),
        pytest.param(b"a = " + b"1" * 5000, "not TOML", id="long number"),
        (TEXT.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_file_is_named_with_its_fix_and_never_overwritten(path, content, message):
    path.write_bytes(content)
    with pytest.raises(UsageError) as caught:
        baseline.load(path)
    assert str(path) in str(caught.value) and message in str(caught.value)
    if content:
        with pytest.raises(UsageError):
            baseline.update(path, report_of(failure()), KNOWN)
        assert path.read_bytes() == content


def test_paths_that_cannot_be_used(path):
    with pytest.raises(UsageError, match="--update-baseline creates it"):
        baseline.load(path.with_name("absent"))
    with pytest.raises(UsageError, match="cannot read"):
        baseline.load(path.parent)
    with pytest.raises(UsageError, match="cannot write"):
        baseline.update(path / "below-a-file", report_of(), KNOWN)


def test_an_entry_excuses_one_case_of_one_launcher():
    runs = [run_of(name, failure(CLAUDE), failure(CODEX)) for name in ("mine", "other")]
    report, stale = baseline.apply(ENTRIES, Report(seed=0, runs=runs), KNOWN)
    cases = [case for run in report.runs for case in run.cases()]
    assert [case.outcome for case in cases] == ["expected-fail", "fail", "fail", "fail"]
    assert (cases[0].reason, cases[0].seen) == ("an old wrapper, café", "pid 42 held it")
    assert stale == []


@pytest.mark.parametrize(
    ("outcome", "becomes", "stale"),
    [
        ("fail", "expected-fail", []),
        ("error", "error", []),
        ("not-run", "not-run", []),
        ("pass", "pass", [f"mine: {CLAUDE} passes now"]),
        ("not-claimed", "not-claimed", [f"mine: {CLAUDE} is not claimed"]),
    ],
)
def test_an_update_drops_exactly_what_is_stale(path, outcome, becomes, stale):
    report, sentences = baseline.apply(ENTRIES, report_of(Case(CLAUDE, outcome)), KNOWN)
    assert (report.runs[0].results[0].outcome, sentences) == (becomes, stale)
    baseline.update(path, report, KNOWN)
    assert (CLAUDE in baseline.load(path)["mine"]) == (not stale)


@pytest.mark.parametrize(
    ("launcher", "id", "nearest"),
    [
        ("mine", "prompt.off-argv[cluade]", CLAUDE),
        ("mine", "prompt.off-argv", CODEX),
        ("elsewhere", "exit.sgnal", "exit.signal"),
    ],
)
def test_an_entry_that_names_nothing_is_stale_even_in_a_partial_run(launcher, id, nearest):
    _, stale = baseline.apply({launcher: {id: "why"}}, report_of(), KNOWN)
    assert stale == [f"{launcher}: {id} is no case; the nearest is {nearest}"]


def test_a_partial_run_does_not_touch_the_file(path):
    inode = path.stat().st_ino
    baseline.update(path, report_of(Case("exit.verbatim", "pass")), KNOWN)
    assert (path.read_text("utf-8"), path.stat().st_ino) == (TEXT, inode)


def test_an_update_keeps_comments_the_mode_and_a_link(path):
    path.chmod(0o640)
    link = path.with_name("link")
    link.symlink_to(path)
    baseline.update(link, report_of(failure(CLAUDE), failure(CODEX)), KNOWN)
    assert path.read_text("utf-8") == TEXT.replace(
        "tracker\n", f'tracker\n"{CODEX}" = "not fixed yet"\n'
    )
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert set(path.parent.iterdir()) == {path, link}


@pytest.mark.parametrize(
    "entries",
    [
        f'[launcher]\nmine = {{"{CLAUDE}" = "a", "exit.verbatim" = "b"}}',
        f'launcher = {{mine = {{"{CLAUDE}" = "a", "exit.verbatim" = "b"}}}}',
    ],
)
def test_other_spellings_of_the_tables_update_too(path, entries):
    path.write_text(f"version = 1\n{entries}\n")
    mine = run_of("mine", Case(CLAUDE, "pass"), failure(CODEX))
    baseline.update(path, Report(seed=0, runs=[mine, run_of("new", failure(CODEX))]), KNOWN)
    added = {CODEX: "not fixed yet"}
    assert baseline.load(path) == {"mine": {"exit.verbatim": "b"} | added, "new": added}


def test_a_layout_that_cannot_be_edited_is_left_alone(path):
    text = f'version = 1\nlauncher.a."{CLAUDE}" = "x"\nlauncher.a."{CODEX}" = "y"\n'
    path.write_text(text)
    with pytest.raises(UsageError, match="cannot edit this layout"):
        baseline.update(path, report_of(failure(CODEX)), KNOWN)
    assert path.read_text() == text


def test_the_last_entry_can_go(path):
    path.write_text(f'version = 1\n[launcher.mine]\n# a note\n"{CLAUDE}" = "x"\n')
    baseline.update(path, report_of(Case(CLAUDE, "pass")), KNOWN)
    assert path.read_text() == "version = 1\n[launcher.mine]\n# a note\n"


@pytest.mark.parametrize("cases", [[], [failure(CODEX)]])
def test_an_absent_file_is_created(tmp_path, cases):
    path = tmp_path / "ci" / "baseline.toml"
    baseline.update(path, report_of(*cases, Case(CLAUDE, "error")), KNOWN)
    assert baseline.load(path) == ({"mine": {CODEX: "not fixed yet"}} if cases else {})


def test_a_failed_write_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def disk_full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "replace", disk_full)
    with pytest.raises(UsageError, match="No space"):
        baseline.update(path, report_of(failure(CODEX)), KNOWN)
    assert (path.read_text("utf-8"), list(path.parent.iterdir())) == (TEXT, [path])


def test_an_entry_of_an_unclaimed_requirement_is_called_so():
    report = report_of(Case("prompt.off-argv", "not-claimed"))
    assert baseline.apply(ENTRIES, report, {"mine": []})[1] == [f"mine: {CLAUDE} is not claimed"]
