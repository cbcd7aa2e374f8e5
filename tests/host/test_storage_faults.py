"""A full disk, a read-only one, one without locks and a moved project are each named, through every door."""

import json
import os
import subprocess
import sys

import pytest
from mcp import StdioServerParameters, stdio_client

from scouthost import ParameterError, make_ignored_folder
from support.cli import SCOUTHOST
from support.files import tree, write_files
from support.mcp import connect, serve
from support.projects import write_workflow
from support.system import require

pytestmark = pytest.mark.slow

CAUSES = {"full": "the disk is full", "read-only": "The file system is read-only", "no locks": "has no file locks"}

# No file system without locks can be mounted without privileges, so this stands in for one that answers as Lustre does.
WITHOUT_LOCKS = """
    import errno, fcntl
    def flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")
    fcntl.flock = flock
"""

EVERY_CALL = """
    import json
    from scouthost import Host, ScouthostError

    def change():
        with host.change("write") as change:
            change.write("a", "new")

    host, messages = Host(), []
    write = host.job("ComputerUse", "write", path="a", content="new")
    for call in (change, host.undo, write.run, host.job("W", "one").run, lambda: host.job("W", "two").run(jobs=2)):
        try:
            call()
        except ScouthostError as error:
            messages.append(str(error))
    print(json.dumps([messages, host.job("ComputerUse", "read", path="a").run()]))
"""

FILLING_UP = """
    import json, os, shutil
    from pathlib import Path
    from scouthost import Host, ScouthostError

    for free_pages in range(9):
        shutil.rmtree("var", ignore_errors=True)
        Path("filler").write_bytes(b"")
        Path("a").write_text("old")
        space = os.statvfs(".")
        Path("filler").write_bytes(bytes((space.f_bavail - free_pages) * space.f_bsize))
        host = Host()
        job = host.job("ComputerUse", "write", path="a", content="new")
        try:
            said = job.run()
        except ScouthostError as error:
            said = str(error)
        seen = {"said": said, "warnings": job.warnings, "content": Path("a").read_text()}
        seen["statuses"] = [record.status for record in map(host.jobs.read, host.jobs.ids()) if record]
        Path("filler").unlink()
        if seen["content"] == "new":
            host.undo()
        seen["undone"] = Path("a").read_text()
        host.job("ComputerUse", "write", path="a", content="later").run()
        seen["ignores"] = [Path("var", name, ".gitignore").read_text() for name in ("jobs", "journal")]
        print(json.dumps(seen))
"""


def mounted(root, *mounts):
    """The start of a command that runs in the project with some mounts of its own."""
    return [require("bwrap"), "--dev-bind", "/", "/", *map(str, mounts), "--chdir", str(root)]


def faulty(root, fault):
    """The start of a command that finds the project, as it is now, on a disk with this fault."""
    if fault == "read-only":
        return mounted(root, "--ro-bind", root, root)
    if fault == "no locks":
        write_files(root.parent, {"site/sitecustomize.py": WITHOUT_LOCKS})
        return ["env", "-C", str(root), f"PYTHONPATH={root.parent / 'site'}"]
    (original := root.parent / "original").mkdir(exist_ok=True)
    fill = 'cp -a "$0/." . && { cat /dev/zero > filler 2> /dev/null; exec "$@"; }'
    return [*mounted(root, "--bind", root, original, "--size", 1 << 20, "--tmpfs", root), "sh", "-c", fill, original]


def run(command, status=0):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done


def python(root, script):
    write_files(root.parent, {"script.py": script})
    return [sys.executable, root.parent / "script.py"]


@pytest.fixture
def project(root, host):
    tasks = """
        @task
        def one() -> int:
            return 1

        @task
        def two(first: Annotated[int, Dep(one)]) -> int:
            return 2
    """
    write_workflow(root, tasks)
    host.job("ComputerUse", "write", path="a", content="old").run()
    return root


@pytest.mark.parametrize("fault", CAUSES)
def test_python_names_the_cause_and_can_still_read(project, fault):
    messages, content = json.loads(run([*faulty(project, fault), *python(project, EVERY_CALL)]).stdout)
    assert [CAUSES[fault] in message and "Errno" not in message for message in messages] == [True] * 5, messages
    assert content == "old"


@pytest.mark.parametrize("fault", CAUSES)
def test_the_command_line_names_the_cause(project, fault):
    write = ["workflow", "task", "ComputerUse", "write", "--path", "a", "--content", "new"]
    assert CAUSES[fault] in run([*faulty(project, fault), SCOUTHOST, *write], status=1).stderr


@pytest.mark.parametrize(
    "fault",
    ["full", pytest.param("read-only", marks=pytest.mark.slow), pytest.param("no locks", marks=pytest.mark.slow)],
)
def test_mcp_names_the_cause(project, fault):
    program, *arguments = map(str, [*faulty(project, fault), SCOUTHOST, "mcp"])
    server = StdioServerParameters(command=program, args=arguments, env=dict(os.environ))
    with connect(stdio_client(server, errlog=sys.__stderr__)) as session:
        assert CAUSES[fault] in session.error("write", path="a", content="new")
        assert session.call("read", path="a") == "old"


@pytest.mark.parametrize("fault", CAUSES)
def test_a_detached_run_names_the_cause(project, fault):
    done = run([*faulty(project, fault), SCOUTHOST, "workflow", "task", "W", "one", "--detach"], status=1)
    assert CAUSES[fault] in done.stderr
    assert "Traceback" not in done.stderr


def test_a_read_only_mount_inside_the_project_is_not_taken_for_a_mode(project):
    write = [SCOUTHOST, "workflow", "task", "ComputerUse", "write", "--path", "a", "--content", "new"]
    done = run([*mounted(project, "--ro-bind", project / "a", project / "a"), *write], status=1)
    assert f"The file system is read-only (at {project}/a)" in done.stderr


def test_an_interrupted_change_does_not_stop_reading_on_a_read_only_disk(project):
    (project / "var/journal/1").rename(project / "var/journal/pending")
    done = run([*faulty(project, "read-only"), SCOUTHOST, "workflow", "task", "ComputerUse", "read", "--path", "a"])
    assert done.stdout == "old\n"
    assert "may be half made" in done.stderr


def test_however_little_room_is_left_the_answer_matches_the_file(root):
    done = run([*mounted(root, "--size", 1 << 20, "--tmpfs", root), *python(root, FILLING_UP)])
    trials = list(map(json.loads, done.stdout.splitlines()))
    for trial in trials:
        if trial["content"] == "new":
            assert trial["said"] == "success writing to ./a"
            assert trial["statuses"] == ["done"] or (not trial["statuses"] and "disk is full" in trial["warnings"][0])
        else:
            assert "the disk is full" in trial["said"]
        assert (trial["undone"], trial["ignores"]) == ("old", ["*\n", "*\n"])
    assert {(trial["content"], bool(trial["warnings"])) for trial in trials} >= {
        ("old", False),
        ("new", True),
        ("new", False),
    }


def test_a_server_refuses_once_its_project_has_moved(root):
    with serve(root) as session:
        session.call("write", path="a", content="old")
        moved = root.rename(root.with_name("moved"))
        assert "has been moved or deleted" in session.error("write", path="a", content="new")
        assert "has been moved or deleted" in session.error("read", path="a")
    assert not root.exists()
    assert tree(moved) == {"a": b"old"}


def test_nothing_makes_a_moved_project_anew(project, host):
    def change():
        with host.change("write") as change:
            change.write("a", "new")

    write = host.job("ComputerUse", "write", path="a", content="new")
    (read := host.job("ComputerUse", "pwd")).run()
    project.rename(project.with_name("moved"))
    for call in (change, host.undo, write.run, lambda: read.path, lambda: make_ignored_folder(project / "var/cache/x")):
        with pytest.raises(ParameterError, match="has been moved or deleted"):
            call()
    assert not project.exists()


def test_a_project_that_moves_during_a_change_is_not_made_anew(project, host):
    with pytest.raises(ParameterError, match="has been moved or deleted"), host.change("write") as change:  # noqa: PT012
        change.write("a", "new")
        moved = project.rename(project.with_name("moved"))
    assert not project.exists()
    assert (moved / "a").read_text() == "old"
