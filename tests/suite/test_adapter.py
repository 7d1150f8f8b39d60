"""Adapters as people write them."""

import pytest

from conformance.errors import UsageError
from conformance.rig.adapter import fill
from conformance.rig.adapter_file import read_adapter

from .gate import check, write_adapter

GOOD = 'name = "a"\ncommand = ["sh", "{harness}"]\n'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (GOOD + "harneses = []", ["harneses", "did you mean `harnesses`"]),
        (GOOD + "[options]\ntimout = []", ["options.timout", "`timeout`"]),
        (GOOD + "[options]\ngrace = 3", ["options.grace", "above the first [table]"]),
        (GOOD + 'charter = ["{charter_file}"]', ["charter", "under [options]"]),
        (GOOD + 'harnesses = ["cluade"]', ["harnesses", "'claude'"]),
        (GOOD + "harnesses = []", ["harnesses", "length >= 1"]),
        (GOOD + 'claims = ["promt"]', ["claims", "'prompt'"]),
        (GOOD + "contract = 2", ["contract", "upgrade"]),
        (GOOD + 'isolation = "container"', ["engine", '"docker"']),
        (GOOD + 'isolation = "container"\nengine = "docker"', ["options.image", "{image}"]),
        (GOOD + 'engine = "docker"', ["engine", 'isolation = "container"']),
        (GOOD + "[env]\nA = 1", ["env", "quotes"]),
        (GOOD + '[options]\ncharter = ["--charter"]', ["options.charter", "{charter_file}"]),
        (GOOD + '[tools]\nbroker = ["sh"]', ["tools.toolkit", "required"]),
        ('name = "a"\ncommand = "sh x"', ["command", "a list"]),
        ('name = "a"\ncommand = ["sh", "{work_dir}"]', ["command", "{workdir}"]),
        ('name = "a"\ncommand = ["sh", "-c {options}"]', ["command", "by itself"]),
        ('name = "a"\ncommand = ["./launch"]', ["command", "{here}/launch"]),
        ('name = "a"\ncommand = ["{here}/absent"]', ["command", "does not exist"]),
        ('name = "a"\ncommand = ["{here}/adapter.toml"]', ["command", "chmod +x"]),
        ('name = "a"', ["command", "nothing to check"]),
        ('command = ["sh"]', ["name", "required"]),
        ("name = ", ["not TOML"]),
        pytest.param("#" * (2 << 20), ["1 MiB"], id="huge"),
    ],
)
def test_an_error_names_the_file_the_key_and_the_fix(tmp_path, text, words):
    path = tmp_path / "adapter.toml"
    path.write_text(text)
    with pytest.raises(UsageError) as caught:
        read_adapter(path)
    assert [word for word in (str(path), *words) if word not in str(caught.value)] == []


def test_a_file_from_windows_reads_like_a_clean_one(tmp_path):
    clean, saved = tmp_path / "clean.toml", tmp_path / "saved.toml"
    clean.write_text(GOOD)
    saved.write_bytes(b"\xef\xbb\xbf\r\n" + GOOD.replace("\n", "\r\n\r\n").encode())
    assert read_adapter(saved) == read_adapter(clean)


def test_only_placeholders_are_filled():
    words = ["${HOME}", "{{print}}", '{"a": 1}', "{prompt}"]
    assert fill(words, {"prompt": "{here}"}) == ["${HOME}", "{print}", '{"a": 1}', "{here}"]


def test_a_bad_adapter_is_said_once_with_status_2(tmp_path):
    verdict = check(tmp_path, write_adapter(tmp_path))
    assert verdict.status == 2
    assert len(verdict.output.splitlines()) == 1


@pytest.mark.parametrize(
    ("selector", "hint"),
    [("exit.signl", "exit.signal"), ("exit.signal[claude-KILL]", "exit.signal[claude-SIGKILL]")],
)
def test_a_selector_that_names_nothing_is_refused(tmp_path, selector, hint):
    verdict = check(tmp_path, write_adapter(tmp_path, 'exec "$@"'), "--only", selector)
    assert verdict.status == 2
    assert f"did you mean {hint}?" in verdict.output


def test_a_folder_with_spaces_and_claims(tmp_path):
    folder = tmp_path / "my launcher"
    folder.mkdir()
    adapter = write_adapter(folder, 'exec "$@"', 'harnesses = ["codex"]\nclaims = ["workspace"]')
    verdict = check(tmp_path, adapter)
    assert verdict.status == 0, verdict.output
    assert verdict.having("pass") == {"workspace.writable"}
    assert "not claimed: prompt, charter, exit" in verdict.output


def test_a_prompt_in_the_command_fails_only_what_it_must(tmp_path):
    adapter = tmp_path / "adapter.toml"
    adapter.write_text(
        'name = "a"\ncommand = ["{harness}", "-p", "--", "{prompt}"]\nharnesses = ["claude"]'
    )
    verdict = check(tmp_path, adapter, "--only=prompt", "--only=exit", "--only=stream")
    failed = {id for id, case in verdict.cases.items() if case["outcome"] == "fail"}
    too_long = {f"prompt.intact[claude-{size}]" for size in (131072, 200000, 4194304)}
    in_argv = {"prompt.off-argv[claude]", "prompt.off-argv[claude-stopped]"}
    assert failed == in_argv | too_long, verdict.output
    assert not verdict.having("not-run")


def test_a_failed_setup_is_no_pass_and_teardown_still_runs(tmp_path):
    text = 'setup = ["sh", "-c", "echo no daemon >&2; exit 9"]\nteardown = ["touch", "{here}/down"]'
    verdict = check(tmp_path, write_adapter(tmp_path, 'exec "$@"', text), "--only=exit.signal")
    assert verdict.status == 3
    assert "no daemon" in verdict.output
    assert (tmp_path / "down").exists()
    allowed = check(tmp_path, tmp_path / "adapter.toml", "--only=exit", "--allow-not-run=exit")
    assert allowed.status == 3  # nothing at all was checked
