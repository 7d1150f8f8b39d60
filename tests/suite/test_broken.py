"""The suite proves itself: each fault is caught, for its own reason, and blamed on nothing else."""

import re

import pytest

from conformance.requirements import REQUIREMENTS

from . import bases
from .broken import BROKEN, SPAWN, before
from .gate import check, write_adapter


@pytest.fixture
def judge(request, tmp_path, need):
    def run(base, edits=()):
        need(*(["bwrap"] if "bwrap" in base.needs else []), root="root" in base.needs)
        engines = [name for name in base.needs if name in ("docker", "podman")]
        env = request.getfixturevalue(f"{engines[0]}_env") if engines else {}
        return check(tmp_path, bases.install(tmp_path, base, edits), "--strict", env=env)

    return run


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


ALLOWED = {
    "the worktree is opened to the member's group": (
        bases.local("user"),
        [before(SPAWN, 'uid and os.system(f"chgrp -R {gid} . && chmod -R g+rwX .")')],
    ),
    "a member's charter is handed down in memory": (
        bases.local(*bases.MEMBER),
        [
            (
                "    if not uid:\n",
                '    if uid:\n        os.write(os.dup2(os.memfd_create("c"), 99), charter)\n'
                '        return "/dev/fd/99"\n    else:\n',
            ),
            ("        env=env,", "        env=env, close_fds=False,"),
        ],
    ),
    "a refusal names a key of a config file": (
        bases.local(*bases.MEMBER),
        [("needs {key}", "needs [worktree] {key[11:]}")],
    ),
    "a timeout is at least three seconds": (
        bases.local("timeout"),
        [before(SPAWN, 'int(options.get("--timeout", 3)) < 3 and leave(2, "too short")')],
    ),
    "the harness's help must name a flag": (
        bases.local(),
        [
            before(
                "status = child.wait()",
                'assert "--print" in subprocess.getoutput(f"{harness} --help")',
            )
        ],
    ),
}


@pytest.mark.parametrize("habit", ALLOWED)
def test_an_unusual_habit_is_no_fault(judge, habit):
    verdict = judge(*ALLOWED[habit])
    assert verdict.status == 0, verdict.output


def test_a_proxy_may_insist_on_tls_that_names_the_target(judge):
    """Python's own TLS reads the name, so the suite's hello is a real one."""
    guard = """
def names(client, host):
    import ssl
    context, hello, named = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.MemoryBIO(), []
    context.sni_callback = lambda _, name, __: named.append(name)
    hello.write(client.recv(1 << 16, socket.MSG_PEEK))
    with suppress(ssl.SSLError):
        context.wrap_bio(hello, ssl.MemoryBIO(), server_side=True).do_handshake()
    return named == [host]

def relay(client"""
    tunnel = '200 OK\\r\\n\\r\\n")\n            return '
    edits = [("def relay(client", guard), (tunnel, tunnel + "names(client, host) and ")]
    verdict = judge(bases.EGRESS, edits)
    assert verdict.status == 0, verdict.output


@pytest.mark.parametrize("harness", ["claude", "codex", "opencode"])
def test_an_unknown_flag_may_have_a_value(tmp_path, harness):
    adapter = write_adapter(tmp_path, 'exec "$@" --some-new-flag 5', f'harnesses = ["{harness}"]')
    verdict = check(tmp_path, adapter, f"--only=prompt.intact[{harness}]")
    assert verdict.status == 0, verdict.output


def test_a_prompt_after_an_unknown_flag_is_still_seen(tmp_path):
    adapter = write_adapter(tmp_path, 'exec "$@" --some-new-flag "$(cat)"')
    verdict = check(tmp_path, adapter, "--only=prompt.off-argv[claude]")
    assert verdict.having("fail") == {"prompt.off-argv"}, verdict.output


def test_a_sandbox_may_find_the_harness_from_outside(tmp_path, need):
    need("bwrap")
    script = """program=$(command -v "$1"); shift
    exec bwrap --ro-bind /usr /usr --symlink usr/lib /lib --symlink usr/lib64 /lib64 --dev /dev \\
      --tmpfs "$HOME" --bind "$PWD" "$PWD" --chdir "$PWD" "$program" "$@" """
    adapter = write_adapter(tmp_path, script, 'harnesses = ["claude"]\nisolation = "sandbox"')
    verdict = check(tmp_path, adapter, "--only=workspace.writable[colon]")
    assert verdict.status == 0, verdict.output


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


def test_a_launcher_may_try_again(tmp_path):
    script = """task=$(cat; echo .)
    for try in 1 2; do printf %s "${task%.}" | "$@"; status=$?; [ $status = 74 ] || break; done
    exit $status"""
    adapter = write_adapter(tmp_path, script, 'harnesses = ["claude"]')
    verdict = check(tmp_path, adapter, "--only=exit.verbatim[74]")
    assert verdict.status == 0, verdict.output
