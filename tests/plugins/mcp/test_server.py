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

from scouthost import Host, ParameterError
from scouthost.cli.main import root_command
from scouthost_mcp.hints import hints_of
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
        assert name in ("job_wait", "job_cancel") or "return_path" in tool.input_schema["properties"]
        jsonschema.Draft202012Validator.check_schema(tool.input_schema)
        check(tool.input_schema, name)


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
    assert f"There is no tool longest. If lib/W/tasks/longest.py defines it, add `{wiring}`" in session.unknown(
        "longest"
    )
    (root / "lib/W/tasks/longest.py").unlink()


def test_an_unknown_tool_is_a_protocol_error(served):
    assert "Did you mean count" in served[1].unknown("coutn")
    assert "There is no tool find_tools" in served[1].unknown("find_tools")


def test_an_empty_string_leaves_out_an_input_that_cannot_be_empty(served):
    root, session = served
    write_files(root, {"two": "1\n2\n"})
    assert session.call("read", path="two", limit="", file_end="", line_numbers="", return_path="") == "1\n2\n"
    assert session.call("search", query="2", path="", glob="two")["path"] == "."
    assert session.call("misnamed", name="") == ""
    assert "path must be a path" in session.error("read", path="")


def test_annotations_tell_what_a_tool_may_do(served):
    def hints(name):
        told = tools[name].annotations
        facts = [told.read_only_hint, told.destructive_hint, told.idempotent_hint, told.open_world_hint]
        assert None not in facts
        return {word for word, fact in zip(["reads", "destroys", "repeats", "open"], facts, strict=True) if fact}

    tools = served[1].tools()
    assert hints("read") == hints("pdf2md") == hints("job_wait") == {"reads", "repeats"}
    assert hints("html2md") == hints("count") == {"reads", "repeats", "open"}
    assert hints("write") == hints("delete") == {"destroys", "repeats"}
    assert hints("precise_edit") == hints("bash") == {"destroys"}
    assert hints("stall") == hints("run_task") == hints("download") == hints("ask") == {"destroys", "open"}
    assert hints("delegate_stage") == set()
    assert all(tool.output_schema for tool in tools.values())  # so the SDK's client checks every result in these tests


def test_commands_are_open_to_the_world_with_the_network_or_without_the_sandbox(root, monkeypatch):
    def is_open(host):
        return hints_of(host, host.task("ComputerUse", "bash")).open_world

    assert is_open(Host(root, allow_network=True))
    monkeypatch.setenv("BWRAP_PATH", "false")
    assert is_open(Host(root))


def test_the_instructions_are_short_and_no_plugins_habits_are_lost(served, host):
    session = served[1]
    instructions = session.client.instructions
    assert len(instructions.split()) < 200
    assert re.findall(r"^(\w+):", instructions, re.MULTILINE) == ["Work", "Cite", "Check", "Undo"]
    tools = session.tools()
    assert set(re.findall(r"\b[a-z]+_[a-z]+\b", instructions.partition("\n")[2])) <= {
        *tools,
        *("exit_status", "return_path"),
    }
    descriptions = "".join(tool.description for tool in tools.values())
    for workflow in host.catalog.installed.values():
        assert all(descriptions.count(habits) == 1 for habits in workflow.instructions.values())


@pytest.mark.parametrize(
    ("tool", "inputs", "message"),
    [
        ("count", {}, "count needs the input n"),
        ("count", {"n": "many"}, "n must be a whole number"),
        ("count", {"n": 1, "m": 1}, "has no input m"),
        ("count", {"n": 1, "return_path": "yes please"}, "return_path must be"),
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
    # The server writes the record once it has heard of their end.
    wait_until(lambda: '"status": "running"' not in record.read_text())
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
    assert "There is no tool fresh" in session.unknown("fresh")


@pytest.mark.slow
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
    assert config == {"command": SCOUTHOST, "args": ["-C", str(root), "mcp", "--allow-read", "..", "--lean"]}
    write_files(root, {"lib/W/tasks/fresh.py": DRAFT.format(1)})
    with connect(stdio_client(StdioServerParameters(**config, cwd="/", env={"PATH": "/usr/bin:/bin"}))) as session:
        code = "import sys, pytest; print(sys.prefix)"
        assert session.call("python", code=code)["stdout"] == f"{sys.prefix}\n"
        assert session.call("bash", cmd=f"python -c '{code}'")["stdout"] == f"{sys.prefix}\n"
        assert "workflow.include" not in session.unknown("fresh")
        served = [host.catalog.installed.get(name) for name in ("ComputerUse", "Cortex", "Results")]
        names = {name for workflow in filter(None, served) for name in workflow.tasks}
        assert set(session.call("find_tools", query="")["others"]) == names
        assert "There is no tool run_task" in session.error("call_tool", name="run_task")
        assert session.call("read", path="../outside") == "seen"
        assert "There is no tool run_task" in session.unknown("run_task")
    assert not (root / "ran").exists()


def test_a_server_of_chosen_tools_keeps_run_task_within_them_and_ends_its_calls_when_told_to_stop(root):
    write_workflow(root, SOURCE)
    write_files(root, {"a": "1\n2\n"})
    (ungranted := Host(root).job("ComputerUse", "write", path="c", content="")).run()
    with serve(root, "--plugin", "authoring", "--tool", "ComputerUse read path limit=1", "--tool", "W") as session:
        tools = session.tools()
        assert {"read", "run_task", "path_write"} <= set(tools)
        assert "write" not in tools
        assert list(tools["read"].input_schema["properties"]) == ["path", "return_path"]
        assert session.call("read", path="a") == "1"
        assert "cortex_write" not in session.client.instructions
        assert "from that byte on]" in session.call("misnamed", name="a" * 50_000)  # this read takes no offset
        assert "does not grant" in session.error("job_wait", job=ungranted.id)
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


@pytest.mark.slow
def test_the_inspector_lists_and_calls_tools(root):
    write_files(root, {"a": "1\n2\n"})
    inspector = require_npm("mcp-inspector")

    def inspect(*arguments):
        command = [inspector, "--cli", SCOUTHOST, "-C", root, "mcp", "--method", *arguments]
        return json.loads(subprocess.check_output(command, cwd=inspector.parent))

    assert "read" in [tool["name"] for tool in inspect("tools/list")["tools"]]
    called = inspect("tools/call", "--tool-name", "read", "--tool-arg", "path=a", "--tool-arg", "limit=1")
    assert called["content"][0]["text"] == "1"
