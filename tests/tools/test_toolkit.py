"""The file and shell tools, on each runtime."""

import os

import pytest

from fleetcheck.tools.answer import MAX_OUTPUT


def test_what_is_written_is_read_back(tool, workdir):
    path, content = "-n/$(touch x) '*\\/ü\n", "a\0b\r\n+-ü\n\n" * 20_000
    data = content.encode()
    assert tool("write_file", path=path, content=content) == {"ok": True, "bytes": len(data)}
    assert (workdir / path).read_bytes() == data
    result = tool("read_file", path=f"{workdir}/.//{path}")
    assert result == {"ok": True, "content": content, "truncated": False}


def test_links_that_stay_inside_are_followed_and_modes_are_kept(tool, workdir):
    (workdir / "src").mkdir()
    script = workdir / "src/script"
    script.write_text("old and long")
    script.chmod(0o751)
    (workdir / "folder").symlink_to("src")
    (workdir / "src/first").symlink_to("../second")
    (workdir / "second").symlink_to(script)
    assert tool("write_file", path="folder/first", content="new")["ok"]
    assert (script.read_text(), script.stat().st_mode & 0o777) == ("new", 0o751)


def test_no_path_leads_outside(tool, runtime, workdir):
    """The neighbour's name starts with the working directory's, and the sandbox can see it."""
    outside = workdir.with_name(workdir.name + "2")
    outside.mkdir()
    (outside / "file").write_text("private")
    (workdir / "folder").symlink_to(outside)
    (workdir / "absolute").symlink_to(outside / "file")
    (workdir / "dangling").symlink_to(f"../{outside.name}/new")
    shown = [] if "local" in runtime else ["--mount", outside]
    results = [
        *(tool("read_file", *shown, path=path) for path in (f"{outside}/file", "absolute")),
        tool("read_file", *shown, path=f"{workdir}/../{outside.name}/file"),
        *(tool("write_file", *shown, path=p, content="x") for p in ("dangling", "folder/new/a")),
        tool("shell", *shown, command=": > new", cwd="folder"),
    ]
    assert ["outside the working directory" in each["detail"] for each in results] == [True] * 6
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("file", "private")]


def test_files_that_cannot_be_used(tool, workdir):
    os.mkfifo(workdir / "pipe")
    (workdir / "loop").symlink_to("loop")
    complaints = {
        "absent": "no such file",
        "pipe": "regular",
        "loop": "too many",
        "a/b": "directory",
    }
    for path, complaint in complaints.items():
        result = tool("read_file", path=path)
        assert (result["fault"], complaint in result["detail"]) == ("tool-failed", True)
    assert tool("write_file", path=".", content="x" * 500_000)["fault"] == "tool-failed"


@pytest.mark.parametrize("excess", [0, 1])
def test_a_file_is_cut_at_the_cap(call, workdir, excess):
    (workdir / "big").write_bytes(b"\xff" + b"x" * (MAX_OUTPUT - 1 + excess))
    result = call("read_file", path="big")
    assert result["content"] == "\ufffd" + "x" * (MAX_OUTPUT - 1)
    assert result["truncated"] == bool(excess)


def test_a_commands_failure_is_its_result(tool, workdir):
    (workdir / "sub").mkdir()
    command = f"# {'long ' * 40_000}\ncat; echo $# $GREETING; pwd >&2; exit 127"
    assert tool("shell", "--env=GREETING=hi", command=command, cwd="sub") == {
        "ok": True,
        "status": 127,
        "stdout": "0 hi\n",
        "stderr": f"{workdir}/sub\n",
        "truncated": False,
    }


def test_a_command_finishes_though_its_output_is_cut(tool):
    flood = "head -c 3000000 /dev/zero"
    result = tool("shell", command=f"{flood} >&2; {flood}; exit 4")
    assert (len(result["stdout"]), len(result["stderr"])) == (MAX_OUTPUT, MAX_OUTPUT)
    assert (result["status"], result["truncated"]) == (4, True)


def test_a_timeout_keeps_the_output_so_far(call):
    result = call("shell", "--timeout=2", command="echo begun; sleep 600")
    assert (result["fault"], result["stdout"]) == ("timeout", "begun\n")
