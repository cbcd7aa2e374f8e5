"""`scouthost mcp` over stdio, with the SDK's own client."""

import functools
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import anyio
import jsonschema
import psutil
import pytest
from mcp import MCPError, StdioServerParameters, stdio_client, types

from scouthost import ParameterError
from scouthost.cli.main import root_command
from support.cli import SCOUTHOST
from support.files import write_files
from support.mcp import connect, serve
from support.projects import write_workflow
from support.system import is_alive, require_npm, wait_until

SOURCE = '''
print("noise while loading")

@task
def count(context: Context, n: int) -> dict:
    """Count."""
    print("noise while running")
    for done in range(1, n + 1):
        context.progress(done, n, "counting")
    context.warn("careful")
    return {"n": n, "nan": float("nan")}

@task(effect="write")
def stall(context: Context, name: str) -> str:
    child = subprocess.Popen(["sleep", "120"])
    (context.root / name).write_text(f"{os.getpid()} {child.pid}")
    child.wait()

@task
def big() -> str:
    return "line\\n" * 100_000

@task
def nest(depth: int, ignored: dict | None = None) -> list:
    return [nest(depth - 1) if depth > 1 else 0]

@task
def die() -> str:
    os._exit(9)

@task
def refuse(context: Context) -> dict:
    context.mark_failed("It did not fit.")
    return {"applied": False}

@task
def misnamed(context: Context, name: str = "caf\\udce9") -> str:
    context.log(name)
    return name

# Python 3.13 compiles no such docstring.
misnamed.function.__doc__ = "Holds a file name that is not UTF-8, such as caf\\udce9."
'''
DRAFT = "from scouthost import task\n@task\ndef fresh() -> int:\n    return {}\n"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    root = tmp_path_factory.mktemp("served").resolve()
    write_workflow(root, SOURCE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        with serve(root, "--all") as session:
            yield root, session


def stalled(root, session, name):
    call = session.portal.start_task_soon(session.client.call_tool, "stall", {"name": name})
    return call, wait_until(lambda: (root / name).exists() and (root / name).read_text().split())


def test_every_schema_is_plain_enough_for_every_client(served):
    def check(schema, where):
        assert isinstance(schema.get("type"), str), where
        assert not {"anyOf", "oneOf", "allOf", "$ref", "$defs", "const"} & set(schema), where
        assert all(isinstance(option, str) for option in schema.get("enum", ())), where
        if schema["type"] == "array":
            check(schema["items"], where)
        for name, inner in schema.get("properties", {}).items():
            check(inner, f"{where}.{name}")

    tools = served[1].tools()
    assert {"read", "path_write", "count"} <= set(tools)
    for name, tool in tools.items():
        assert re.fullmatch(r"[A-Za-z_][\w-]{0,47}", name, re.ASCII)
        assert tool.description
        assert tool.input_schema["properties"]["return_path"]["type"] == "boolean"
        jsonschema.Draft202012Validator.check_schema(tool.input_schema)
        check(tool.input_schema, name)
    assert [tools[name].annotations.read_only_hint for name in ("read", "count", "write")] == [True, True, False]
    assert "precise_edit" in served[1].client.instructions


def test_a_result_carries_its_job_and_warnings_and_progress_is_sent(served):
    root, session = served
    seen = []

    async def note(done, total, message):
        seen.append((done, total, message))

    first = session.portal.call(functools.partial(session.client.call_tool, "count", {"n": 50}, progress_callback=note))
    again = session.raw("count", n=50)
    job = first.structured_content["job"]
    assert first.structured_content == {
        "result": {"n": 50, "nan": "NaN"},
        "job": job,
        "replayed": False,
        "warnings": ["careful"],
    }
    assert again.content[1].text == f"job: {job} (replayed)\nwarning: careful"
    assert session.call("count", n=50, return_path=True) == str(root / "var/jobs" / job)
    wait_until(lambda: (50, 50, "counting") in seen)


def test_text_that_cannot_be_sent_is_marked_and_the_server_lives_on(served):
    session, seen = served[1], []

    async def note(done, total, message):
        seen.append(message)

    tool = session.tools()["misnamed"]
    assert tool.description.endswith("caf?.")
    assert tool.input_schema["properties"]["name"]["default"] == "caf?"
    answer = session.portal.call(functools.partial(session.client.call_tool, "misnamed", {}, progress_callback=note))
    assert answer.structured_content["result"] == "caf?"
    wait_until(lambda: "caf?" in seen)


def test_a_message_that_is_not_utf8_is_refused_and_not_altered(root, tmp_path):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "tester", "version": "1"}}
    write = {"name": "write", "arguments": {"path": "a", "content": "café"}}
    requests = [{"id": 1, "method": "initialize", "params": hello}, {"id": 2, "method": "tools/call", "params": write}]
    text = "".join(json.dumps({"jsonrpc": "2.0", **each}, ensure_ascii=False) + "\n" for each in requests)
    (tmp_path / "in").write_bytes(text.encode("latin-1"))
    with (tmp_path / "in").open() as incoming, (tmp_path / "out").open("w") as outgoing:
        subprocess.run([SCOUTHOST, "mcp", "--plugin", "files"], cwd=root, stdin=incoming, stdout=outgoing, check=True)
    answers = {each["id"]: each for each in map(json.loads, (tmp_path / "out").read_text().splitlines())}
    assert answers[1]["result"]["serverInfo"]["name"] == "scouthost"
    assert f"byte {text.splitlines()[1].index('é') + 1} of the message is not UTF-8" in answers[2]["error"]["message"]
    assert not (root / "a").exists()


def nested(depth):
    return "[" * depth + "0" + "]" * depth


def test_a_result_too_deep_for_the_sdk_comes_as_text(served):
    assert served[1].call("nest", depth=197) == json.loads(nested(197))
    for depth in (198, 300):
        reply = served[1].reply("nest", depth=depth)
        assert json.loads(reply["result"]) == json.loads(nested(depth))
        assert "nested over 197 deep" in reply["warnings"][0]


def test_a_message_too_deep_for_the_sdk_is_refused_with_the_cause(served):
    assert served[1].call("nest", depth=1, ignored={"a": json.loads(nested(196)), "b": nested(300)}) == [0]
    with pytest.raises(MCPError, match="nested over 200 deep"):
        served[1].call("nest", depth=1, ignored={"a": json.loads(nested(197))})


def test_a_promoted_task_that_is_not_wired_in_is_told_its_line(served):
    root, session = served
    session.call("path_write", kind="task", path="longest", content=DRAFT.format(1).replace("fresh", "longest"))
    wiring = session.call("path_promote", kind="task", path="longest")["wiring"]
    assert f"There is no tool longest. If lib/W/tasks/longest.py defines it, add `{wiring}`" in session.error("longest")
    (root / "lib/W/tasks/longest.py").unlink()


def test_a_large_result_is_a_preview_whose_path_can_be_read(served):
    reply = served[1].reply("big")
    assert (reply["truncated"], len(reply["result"]) < 11_000, reply["path"] in reply["result"]) == (True, True, True)
    assert served[1].call("read", path=reply["path"], start=99_999, limit=5) == "line"


@pytest.mark.parametrize(
    ("tool", "inputs", "message"),
    [
        ("count", {}, "count needs the input n"),
        ("count", {"n": "many"}, "n must be a whole number"),
        ("count", {"n": 1, "m": 1}, "has no input m"),
        ("count", {"n": 1, "return_path": "yes please"}, "return_path must be"),
        ("coutn", {}, "Did you mean count"),
        ("read", {"path": "../x"}, "--allow-read"),
        ("refuse", {}, '{"applied": false}\nfailed: It did not fit.'),
        ("die", {}, "ended with status 9"),
    ],
)
def test_errors_are_results_and_the_server_lives_on(served, tool, inputs, message):
    assert message in served[1].error(tool, **inputs)
    assert served[1].call("pwd") == str(served[0])


def test_a_slow_call_blocks_no_other_and_cancelling_it_ends_its_processes(served):
    root, session = served
    call, pids = stalled(root, session, "pids")
    assert session.call("count", n=2)["n"] == 2
    assert all(map(is_alive, pids))
    call.cancel()
    wait_until(lambda: not any(map(is_alive, pids)))
    [record] = root.glob("var/jobs/W/stall/*.info")
    assert json.loads(record.read_text())["status"] == "aborted"


def test_drafts_are_live_and_announced_on_the_subscription(served):
    root, session = served

    async def next_event(subscription):
        with anyio.fail_after(60):
            return await anext(subscription)

    with session.portal.wrap_async_context_manager(session.client.listen(tools_list_changed=True)) as subscription:
        session.call("write", path="share/tasks/fresh.py", content=DRAFT.format(1))
        assert type(session.portal.call(next_event, subscription)).__name__ == "ToolsListChanged"
    assert "fresh" in session.tools()
    write_files(root, {"share/tasks/fresh.py": DRAFT.format(2), "share/tasks/bad.py": "\n\n\n1 / 0"})
    reply = session.reply("fresh")
    assert (reply["result"], reply["warnings"]) == (
        2,
        ["not loaded: share/tasks/bad.py:3: ZeroDivisionError: division by zero"],
    )
    for name in ("fresh", "bad"):
        (root / f"share/tasks/{name}.py").unlink()
    assert "There is no tool fresh" in session.error("fresh")


def test_an_older_client_is_told_of_a_saved_draft_and_takes_its_calls_with_it_when_it_leaves(root):
    write_workflow(root, SOURCE)
    heard = []

    async def hear(message):
        heard.append(message)

    with serve(root, "--all", mode="legacy", message_handler=hear) as session:
        assert session.client.server_capabilities.tools.list_changed
        assert "fresh" not in session.tools()
        write_files(root, {"share/tasks/fresh.py": DRAFT.format(1)})
        wait_until(lambda: any(isinstance(message, types.ToolListChangedNotification) for message in heard))
        assert session.call("fresh") == 1
        call, pids = stalled(root, session, "pids")
    wait_until(lambda: call.done() and not any(map(is_alive, pids)))


def test_by_default_no_project_code_is_served_or_run_and_the_printed_config_connects(root, tmp_path, cli, host):
    write_workflow(root, "open(Path(__file__).with_name('ran'), 'w').close()")
    (tmp_path / "outside").write_text("seen")
    printed = cli("-C", ".", "mcp", "--print-config", "--allow-read", "..").stdout
    config = json.loads(printed)["mcpServers"]["scouthost"]
    assert config == {"command": SCOUTHOST, "args": ["-C", str(root), "mcp", "--allow-read", ".."]}
    write_files(root, {"lib/W/tasks/fresh.py": DRAFT.format(1)})
    with connect(stdio_client(StdioServerParameters(**config, cwd="/", env={"PATH": "/usr/bin:/bin"}))) as session:
        code = "import sys, pytest; print(sys.prefix)"
        assert session.call("python", code=code)["stdout"] == f"{sys.prefix}\n"
        assert session.call("bash", cmd=f"python -c '{code}'")["stdout"] == f"{sys.prefix}\n"
        assert "workflow.include" not in session.error("fresh")
        assert set(session.tools()) == {*host.workflow("ComputerUse").tasks, *host.workflow("Cortex").tasks}
        assert session.call("read", path="../outside") == "seen"
        assert "There is no tool run_task" in session.error("run_task")
    assert not (root / "ran").exists()


def test_a_server_of_chosen_tools_keeps_run_task_within_them_and_ends_its_calls_when_told_to_stop(root):
    write_workflow(root, SOURCE)
    write_files(root, {"a": "1\n2\n"})
    with serve(root, "--plugin", "authoring", "--tool", "ComputerUse read path limit=1", "--tool", "W") as session:
        tools = session.tools()
        assert {"read", "run_task", "path_write"} <= set(tools)
        assert "write" not in tools
        assert list(tools["read"].input_schema["properties"]) == ["path", "return_path"]
        assert session.call("read", path="a") == "1"
        assert "Leave out: limit" in session.error("read", path="a", limit=2)
        inputs = {"path": "b", "content": ""}
        assert "--tool 'ComputerUse write'" in session.error(
            "run_task", workflow="ComputerUse", task="write", inputs=inputs
        )
        _, pids = stalled(root, session, "pids")
        server = next(each for each in psutil.Process(int(pids[0])).parents() if each.ppid() == os.getpid())
        server.terminate()
        wait_until(lambda: not any(map(is_alive, [server.pid, *pids])))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--plugin", "file"], "Did you mean files"),
        (["--tool", "Nowhere"], "no workflow"),
        (["--all", "--tool", "W"], "cannot narrow"),
    ],
)
def test_a_wrong_choice_of_tools_stops_the_start(root, arguments, message):
    with pytest.raises(ParameterError, match=message):
        root_command().main(["-C", str(root), "mcp", *arguments], standalone_mode=False)


def test_home_and_slash_are_refused_unless_named(home, cli):
    for folder in (home, Path("/")):
        done = subprocess.run([SCOUTHOST, "mcp"], cwd=folder, capture_output=True, text=True, input="", check=False)
        assert (done.returncode, "scouthost -C DIR mcp" in done.stderr) == (2, True)
    assert str(home) in cli("-C", home, "mcp", "--print-config").stdout


def test_the_inspector_lists_and_calls_tools(root):
    write_files(root, {"a": "1\n2\n"})
    inspector = require_npm("mcp-inspector")

    def inspect(*arguments):
        command = [inspector, "--cli", SCOUTHOST, "-C", root, "mcp", "--method", *arguments]
        return json.loads(subprocess.check_output(command, cwd=inspector.parent))

    assert "read" in [tool["name"] for tool in inspect("tools/list")["tools"]]
    called = inspect("tools/call", "--tool-name", "read", "--tool-arg", "path=a", "--tool-arg", "limit=1")
    assert called["content"][0]["text"] == "1"
