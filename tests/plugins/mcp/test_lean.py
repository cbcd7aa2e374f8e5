"""A server as `--print-config` sets it up: a lean list, and calls that go on after `--wait`."""

import functools
import json
import os

import pytest

from scouthost import Host
from support.files import write_files
from support.mcp import serve
from support.projects import write_workflow
from support.system import is_alive, wait_until

SOURCE = '''
import time

@task(observe=False)
def ferment(context: Context, until: str) -> str:
    """Let the dough rise."""
    (context.root / f"{until}.pid").write_text(str(os.getpid()))
    while not (context.root / until).exists():
        time.sleep(0.02)
    return "risen"

@task
def bake(dough: Annotated[str, Dep(ferment)]) -> str:
    return f"{dough} and baked"
'''
WAIT = 1


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    root = tmp_path_factory.mktemp("lean").resolve()
    write_workflow(root, SOURCE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        with serve(root, "--all", "--lean", "--wait", str(WAIT)) as session:
            session.tools()  # which loads the project
            yield root, session


def result_of(session, tool, /, **inputs):
    """The reply to a call, however long it takes."""
    reply = session.reply(tool, **inputs)
    while reply.get("status") == "running":
        reply = session.reply("job_wait", job=reply["job"])
    return reply


def started(root, session, tool, until):
    reply = session.reply(tool, until=until)
    assert (reply["status"], "result" in reply) == ("running", False)
    assert f"job_wait with job={reply['job']}" in reply["next"]
    pid_file = root / f"{until}.pid"
    return reply["job"], wait_until(lambda: pid_file.exists() and pid_file.read_text())


def test_the_list_is_small_and_holds_what_everyday_work_needs(served):
    session = served[1]
    tools = session.tools()
    as_sent = [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools.values()]
    assert len(tools) <= 25
    assert len(json.dumps({"tools": as_sent})) <= 16_000
    assert {"read", "search", "write", "precise_edit", "patch", "bash", "cortex_write"} <= set(tools)
    assert {"find_tools", "call_tool", "job_wait", "job_cancel"} <= set(tools)
    assert "ferment" in tools["find_tools"].description
    assert tools["call_tool"].annotations.destructive_hint
    assert len(session.client.instructions.split()) < 200


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("tsv_sort", "tsv_sort"),
        ("Sorting my tables", "tsv_sort"),
        ("convert a PDF to markdown", "pdf2md"),
        ("what time is it", "current_time"),
        ("rising dough", "ferment"),
    ],
)
def test_a_tool_is_found_by_its_name_or_by_what_it_does(served, query, best):
    assert served[1].call("find_tools", query=query)["tools"][0]["name"] == best


def test_an_unlisted_tool_is_found_with_its_schema_and_habits_and_called(served):
    root, session = served
    write_files(root, {"t.tsv": "#Key\tValue\na\t1\n"})
    found = session.call("find_tools", query="tsv_query")
    assert "tsv_query" not in session.tools()
    assert found["tools"][0]["inputSchema"]["required"] == ["file", "keys"]
    assert any("tsv_info" in habits for habits in found["habits"])
    for arguments in ({"file": "t.tsv"}, '{"file": "t.tsv"}'):
        assert result_of(session, "call_tool", name="file_stats", arguments=arguments)["result"]["lines"] == 2
    assert session.call("call_tool", name="pwd") == str(root)
    nothing = session.call("find_tools", query="zzz")
    assert (nothing["tools"], "bake" in nothing["others"]) == ([], True)


@pytest.mark.parametrize(
    ("tool", "inputs", "message"),
    [
        ("call_tool", {"name": "tsv_srot"}, "Did you mean tsv_sort"),
        ("call_tool", {"name": "read", "arguments": {"path": "../x"}}, "--allow-read"),
        ("call_tool", {"name": "read", "arguments": "path"}, "arguments must be a JSON object"),
        ("call_tool", {"name": "read", "path": "a"}, "call_tool has no input path"),
        ("find_tools", {}, "needs the input query"),
        ("job_wait", {"job": "W/ferment/none"}, "There is no job"),
        ("job_wait", {"job": "../../x"}, "There is no job"),
        ("job_cancel", {"job": "none"}, "no call of this server"),
    ],
)
def test_wrong_calls_of_the_servers_own_tools_are_explained(served, tool, inputs, message):
    assert message in served[1].error(tool, **inputs)


def test_a_long_call_goes_on_and_is_waited_for_with_progress(served):
    root, session = served
    job, pid = started(root, session, "ferment", "morning")
    assert Host(root).jobs.get(job).status == "running"
    heard = []

    async def hear(done, total, message):
        heard.append(message)

    waiting = functools.partial(session.client.call_tool, "job_wait", {"job": job}, progress_callback=hear)
    assert session.portal.call(waiting).structured_content["status"] == "running"
    assert heard == ["still running"]
    abandoned = session.portal.start_task_soon(waiting)
    assert session.call("pwd")
    abandoned.cancel()
    assert is_alive(pid)
    (root / "morning").touch()
    reply = result_of(session, "job_wait", job=job)
    assert reply["result"] == "risen"
    assert session.reply("job_wait", job=job) == reply
    assert "already ended" in session.call("job_cancel", job=job)


def test_a_call_whose_dependency_is_running_can_be_cancelled(served):
    root, session = served
    job, pid = started(root, session, "bake", "never")
    assert job in session.error("job_wait", job="another")
    assert session.call("job_cancel", job=job) == f"Cancelled {job}."
    wait_until(lambda: not is_alive(pid))
    assert "cancelled" in session.error("job_wait", job=job)


def test_a_job_that_the_server_does_not_remember_is_read_from_its_record(served):
    root, session = served
    job = Host(root).job("ComputerUse", "write", path="note", content="")
    assert job.run() == session.call("job_wait", job=job.id)
    (outside := root.parent / "outside").write_bytes(job.path.read_bytes())
    job.path.unlink()
    job.path.symlink_to(outside)
    info_file = root / f"var/jobs/{job.id}.info"
    info = json.loads(info_file.read_text())
    info["result"] = {"size": job.path.lstat().st_size, "mtime_ns": job.path.lstat().st_mtime_ns}
    info_file.write_text(json.dumps(info))
    assert "--allow-read" in session.error("job_wait", job=job.id)
    refused = Host(root).job("ComputerUse", "patch", patch="--- a/note\n+++ b/note\n@@ -1 +1 @@\n-a\n+b\n")
    refused.run()
    assert refused.failure in session.error("job_wait", job=refused.id)


def test_the_servers_own_tools_give_way_to_the_projects(served):
    root, session = served
    draft = "from scouthost import task\n@task\ndef {}() -> int:\n    return 7\n"
    names = ("find_tools", "sql_query")
    write_files(root, {f"share/tasks/{name}.py": draft.format(name) for name in names})
    try:
        assert [result_of(session, name)["result"] for name in names] == [7, 7]
        assert "scouthost_find_tools" in session.tools()
        [found, *_] = session.call("scouthost_find_tools", query="sql_query")["tools"]
        assert list(found["inputSchema"]["properties"]) == ["return_path"]
    finally:
        for name in names:
            os.unlink(root / f"share/tasks/{name}.py")
