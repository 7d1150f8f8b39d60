"""No false failure: launchers that are unusual, and meet the contract."""

import pytest

from . import bases
from .broken import SPAWN, before
from .gate import check, write_adapter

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


def test_a_refusal_that_the_adapter_brought_about_is_no_fault(judge):
    verdict = judge(bases.local("charter", "user", "worktree_root"))
    assert (verdict.status, verdict.having("fail")) == (3, set()), verdict.output
    assert (
        "asks for worktree_group; add it" in verdict.cases["charter.under-root[claude]"]["reason"]
    )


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


def test_a_sandbox_may_find_the_harness_from_outside(tmp_path, need):
    need("bwrap")
    script = """program=$(command -v "$1"); shift
    exec bwrap --ro-bind /usr /usr --symlink usr/lib /lib --symlink usr/lib64 /lib64 --dev /dev \\
      --tmpfs "$HOME" --bind "$PWD" "$PWD" --chdir "$PWD" "$program" "$@" """
    adapter = write_adapter(tmp_path, script, 'harnesses = ["claude"]\nisolation = "sandbox"')
    verdict = check(tmp_path, adapter, "--only=workspace.writable[colon]")
    assert verdict.status == 0, verdict.output


def test_a_launcher_may_try_again(tmp_path):
    script = """task=$(cat; echo .)
    for try in 1 2; do printf %s "${task%.}" | "$@"; status=$?; [ $status = 74 ] || break; done
    exit $status"""
    adapter = write_adapter(tmp_path, script, 'harnesses = ["claude"]')
    verdict = check(tmp_path, adapter, "--only=exit.verbatim[74]")
    assert verdict.status == 0, verdict.output
