"""--sync-back, and the directories that a killed launch strands."""

import fcntl
import os
import resource
import signal
import subprocess

import pytest

from .caller import finish, keeper_of, outlive, tree


@pytest.fixture(autouse=True)
def state(local):
    local.file("state/kept", "old")
    local.file("state/deep/changed", "old")
    local.file("state/deep/removed", "old")
    local.flags.append(f"--sync-back=.config/state:{local.folder}/state")
    return local.folder / "state"


CD = "cd ~/.config/state; "


def test_changes_come_back(each, state):
    script = (
        "cat kept; printf new | tee added >deep/changed; rm deep/removed; chmod 4750 added; exit 3"
    )
    run = each.sh(CD + script)
    assert (run.status, run.stdout) == (3, "old")
    assert tree(state) == {"kept": "old", "added": "new", "deep/changed": "new"}
    assert (state / "added").stat().st_mode & 0o7777 == 0o750


def test_a_single_file(local):
    target = local.file("login.json", "old")
    assert (
        local.sh("cat ~/.a.json; printf new >~/.a.json", f"--sync-back=.a.json:{target}").output
        == "old"
    )
    assert target.read_text() == "new"


def test_an_edit_that_keeps_the_size_and_the_time_comes_back(local, state):
    newer = local.file("work/kept", "new")
    for path in (newer, state / "kept"):
        os.utime(path, (0, 0))
    # File times move in ticks, and the edit has to fall in a later one than the copy.
    tick = ": >a; until : >b; [ b -nt a ]; do :; done; "
    assert local.sh(tick + "cp -p kept ~/.config/state").output == ""
    assert tree(state)["kept"] == "new"


def test_a_target_may_start_with_a_tilde(local):
    assert local.sh("printf new >~/other/file", "--sync-back=other:~/saved").output == ""
    assert tree(local.home) == {"saved/file": "new"}


def test_a_target_that_is_no_file_is_refused(local):
    os.mkfifo(pipe := local.folder / "pipe")
    run = local.sh("touch ~/other/file", f"--sync-back=other:{pipe}")
    assert (run.status, pipe.is_fifo()) == (2, True)


def test_an_edited_file_keeps_its_owner(local, state, need):
    need(root=True)
    os.chown(state / "kept", 77, 78)
    assert local.sh(CD + "printf new >kept").output == ""
    assert ((state / "kept").stat()[4:6], tree(state)["kept"]) == ((77, 78), "new")


def test_a_member_that_changes_nothing_leaves_the_target_alone(local, state, need):
    need(root=True)
    before = state.stat()
    assert local.sh(CD + "cat kept", "--user=daemon").output == "old"
    assert os.path.samestat(state.stat(), before)


def test_what_the_harness_made_unreadable_comes_back(local, unprivileged):
    user = unprivileged()
    local.become(user).flags[:] = [f"--sync-back=state:{user.home}/saved"]
    script = "cd ~/state; mkdir shut; printf new | tee login lock >shut/file; chmod 0 lock shut"
    assert [local.sh(each).output for each in (script, "cat ~/state/lock")] == ["", "new"]
    assert tree(user.home / "saved") == dict.fromkeys(["login", "lock", "shut/file"], "new")


def test_a_file_and_a_directory_trade_places(local, state):
    script = "rm -r kept deep; mkdir kept; printf a >kept/a; printf b >deep"
    assert local.sh(CD + script).status == 0
    assert tree(state) == {"kept/a": "a", "deep": "b"}


def test_concurrent_launches_keep_each_others_changes(local, state):
    with local.started(CD + "echo up; read -r line; printf slow >slow; rm -r deep") as slow:
        assert local.sh(CD + "printf fast | tee kept >deep/fast").status == 0
        assert finish(slow, b"\n").status == 0
    assert tree(state) == {"kept": "fast", "slow": "slow", "deep/fast": "fast"}


def test_only_links_that_lead_down_come_back(local, state):
    outside = local.file("outside/file", "private")
    (state / "mine").symlink_to(outside)
    before = tree(state)
    script = f"ln -s deep/changed down; ln -s ../outside up; ln -sf {outside} kept; mkfifo pipe"
    assert local.sh(CD + script).status == 0
    assert tree(state) == before | {"down": "-> deep/changed"}


def test_a_link_in_the_target_is_not_written_through(local, state):
    outside = local.file("outside/file", "private").parent
    (state / "folder").symlink_to(outside)
    assert local.sh(CD + "rm folder; mkdir folder; printf new >folder/file").status == 0
    assert (tree(outside), tree(state)["folder/file"]) == ({"file": "private"}, "new")


@pytest.mark.parametrize(
    "script",
    [
        "rm -r ~/.config",
        "cd ~/.config; rm -r state; ln -s /etc state",
        "cd; mv .config a; ln -s a .config",
    ],
)
def test_a_source_that_is_gone_or_a_link_is_a_fault(local, state, script):
    before = tree(state)
    run = local.sh(script)
    assert (run.status, run.fault, tree(state)) == (74, "sync-failed", before)


def test_a_link_planted_as_the_target_is_refused_next_time(local):
    (local.workdir / "saved").symlink_to(local.home)
    assert "leads out" in local.sh("true", "--sync-back=other:saved").detail


@pytest.mark.parametrize("signum", [signal.SIGTERM, signal.SIGKILL])
def test_what_is_written_while_stopping_comes_back(each, state, signum):
    script = "trap 'printf last >kept; exit' TERM; echo up; while :; do sleep 0.02; done"
    with each.started(CD + script) as process:
        process.send_signal(signum)
        finish(process)
    assert tree(state)["kept"] == "last"


def test_a_copy_that_dies_half_way_loses_nothing_and_is_cleared_away(local, state):
    """The kernel kills the copier at the first file that is past its size limit."""
    before = tree(state)
    default = "import signal as s; s.signal(s.SIGXFSZ, s.SIG_DFL); import fleetcheck.__main__"
    local.program[1:] = ["-Pc", default]
    script = "printf new >kept; head -c 100000 /dev/zero >big; echo up; cat"
    with local.started(CD + script) as process:
        keeper = keeper_of(process)
        keeper.rlimit(resource.RLIMIT_CORE, (0, 0))
        keeper.rlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
        assert finish(process).status == 128 + signal.SIGXFSZ
    assert tree(state) == before
    assert list(local.folder.glob("fleetcheck-launch-*/new/big"))
    assert local.sh("true").status == 0


def test_the_next_launch_removes_what_is_stranded_and_not_what_is_live(local):
    with local.started("echo up; cat") as live, local.started("echo up; cat") as doomed:
        keeper = keeper_of(doomed)
        keeper.kill()
        outlive([keeper])
        assert finish(doomed).status == 137
        assert len(local.litter()) == 2
        assert local.sh("true").status == 0
        assert len(local.litter()) == 1
        assert finish(live).status == 0


@pytest.fixture
def mounts(local, need):
    """The launcher gets a mount namespace of its own, and `real` is there to be mounted."""
    need("unshare", root=True)
    local.program[:0] = ["unshare", "-m"]
    return local.file("real/file", "precious").parent


def test_a_target_that_holds_a_mount_is_refused(local, state, mounts):
    (cache := state / "é cache\\n").mkdir()
    bind = 'mount --bind "$0" "$1" && shift && exec "$@"'
    local.program[2:2] = ["sh", "-c", bind, mounts, cache]
    run = local.sh(CD + "touch new")
    assert tree(mounts) == {"file": "precious"}
    assert (run.status, f"{cache} is a mount point" in run.detail) == (2, True)


def test_a_mount_made_in_the_target_meanwhile_is_not_emptied(local, state, mounts):
    run = local.sh(CD + f"touch new; mount --bind {mounts} {state}/deep")
    assert (tree(mounts), run.fault) == ({"file": "precious"}, "sync-failed")


def test_cleaning_up_enters_no_other_file_system(local, mounts):
    local.program[2:2] = ["sh", "-c", '"$@"; cat "$TMPDIR"/*/home/disk/file', "sh"]
    script = "mkdir ~/disk; mount -t tmpfs none ~/disk; printf precious >~/disk/file"
    assert local.sh(script).output == "precious"
    local.program[2:6] = []
    assert local.sh("true").status == 0  # the mount is gone, so this clears the rest away


def test_the_targets_directories_keep_their_mode_owner_and_attributes(local, state, need):
    need(root=True)
    deep = state / "deep"
    os.chown(state, 0, 4242)
    os.chown(deep, 77, 78)
    state.chmod(0o2770)
    deep.chmod(0o1777)
    os.setxattr(deep, "user.note", b"mine")

    def facts(path):
        info = path.stat()
        return info.st_mode & 0o7777, info.st_uid, info.st_gid

    assert local.sh(CD + "touch deep/new; mkdir -m 3755 made").status == 0
    assert (facts(state), facts(deep)) == ((0o2770, 0, 4242), (0o1777, 77, 78))
    assert facts(state / "made") == (0o755, 0, 4242)
    assert local.sh(CD + "chmod 2750 deep").status == 0
    assert (facts(deep), os.getxattr(deep, "user.note")) == ((0o1750, 77, 78), b"mine")


def test_a_launch_that_changes_nothing_leaves_the_target_alone(local, state):
    before = state.stat()
    assert local.sh(CD + "cat kept; mkfifo pipe").output == "old"
    assert os.path.samestat(state.stat(), before)


@pytest.fixture
def lock(state):
    """Takes the lock on the target's parent, as `flock DIR` does."""
    fd = os.open(state.parent, os.O_RDONLY)
    yield lambda: fcntl.flock(fd, fcntl.LOCK_EX)
    os.close(fd)


def test_a_timeout_ends_the_wait_for_the_lock(local, lock):
    lock()
    run = local.sh("echo started", "--timeout=0.2")
    assert (run.status, run.stdout, "holds a lock" in run.detail) == (124, "", True)


def test_a_signal_ends_the_wait_for_the_lock(local, lock):
    lock()
    argv = local.argv("exec", "--debug", "--", "echo", "started")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(argv, cwd=local.workdir, env=local.env, **pipes) as process:
        process.stderr.readline()  # the plan
        process.terminate()
        run = finish(process)
    assert (run.status, run.stdout) == (143, "")


def test_state_that_cannot_have_the_lock_is_set_aside(local, state, lock):
    before = tree(state)
    with local.started(CD + "printf new >kept; echo up; cat", "--grace=0.1") as process:
        lock()
        process.terminate()
        run = finish(process)
    (aside,) = local.folder.glob("state.unsynced-*")
    assert (run.status, run.fault, str(aside) in run.detail) == (143, "sync-failed", True)
    assert (tree(state), tree(aside)) == (before, before | {"kept": "new"})
    assert aside.stat().st_mode & 0o777 == 0o700
