"""Hooks are called through pluggy, and `scouthost_call` goes round every call."""

import re
from pathlib import Path

import pytest

from scouthost import Host, ParameterError, TaskError
from scouthost_hookspecs import hooks
from support.files import write_files
from support.mcp import serve
from support.plugins import install_plugin
from support.projects import write_workflow

MANUAL = (Path(__file__).parents[2] / "docs/plugins.md").read_text()
GUARD, AUDIT = (block for block in re.findall(r"(?s)```python\n(.*?)```", MANUAL) if "scouthost_call" in block)
ONE = "@task\ndef one(n: int = 1) -> int:\n    return n"


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    def install(name, source):
        install_plugin(tmp_path, monkeypatch, name, "from scouthost import *\n" + source)

    return install


def check_named(name, options=""):
    return f"@hookimpl({options})\ndef scouthost_checks():\n    return [Check('ok', 'mine {name}')]"


def own_checks(host):
    found = host.plugins.contributions("scouthost_checks", host=host)
    return [(owner, check.message) for owner, check in found if check.message.startswith("mine")]


@pytest.fixture
def alone(root):
    """Turn the bundled plugins off, whose checks start programs."""
    names = Host(root).plugins.installed
    write_files(root, {"plugins.toml": "".join(f"[plugins.{name}]\nenabled = false\n" for name in names)})


@pytest.mark.usefixtures("alone")
def test_tryfirst_and_trylast_order_the_results_as_pluggy_does(root, plugin):
    for name, options in {"a": "trylast=True", "b": "", "c": "", "d": "tryfirst=True"}.items():
        plugin(name, check_named(name, options))
    host = Host(root)
    assert own_checks(host) == [(name, f"mine {name}") for name in "dbca"]
    by_pluggy = [check for checks in host.plugins.call("scouthost_checks", host=host) for check in checks]
    assert by_pluggy == host.plugins.collect("scouthost_checks", host=host)


@pytest.mark.usefixtures("alone")
@pytest.mark.parametrize(
    "body",
    [
        "raise KeyError('before')\n    yield",
        "lists = yield\n    for each in lists: each.clear()\n    raise KeyError('after')",
        "yield",
        "yield\n    yield",
    ],
    ids=["before its yield", "after it", "returns nothing", "yields twice"],
)
def test_a_faulty_wrapper_of_a_list_is_named_and_changes_nothing(body, root, plugin):
    plugin("a", check_named("a"))
    plugin("faulty", f"@hookimpl(wrapper=True)\ndef scouthost_checks():\n    {body}")
    host = Host(root)
    assert own_checks(host) == [("a", "mine a")]
    assert [fault.partition(":")[0] for fault in host.plugins.faults] == ["Plugin faulty failed in scouthost_checks"]


@pytest.mark.parametrize(
    ("style", "before", "after"),
    [
        ("wrapper", "lists = yield", "return {}"),
        ("hookwrapper", "lists = (end := (yield)).get_result()", "end.force_result({})"),
    ],
)
def test_a_wrapper_adds_and_removes_tasks_and_the_others_stay_their_plugins(style, before, after, root, plugin):
    kept = "[[Workflow(part.name, [t for t in part.tasks if t.name != 'delete']) for part in parts] for parts in lists]"
    source = f"""
@task
def added() -> str:
    return "new"
@hookimpl({style}=True)
def scouthost_tasks():
    {before}
    {after.format(f"[*{kept}, [Workflow('ComputerUse', [added])]]")}
"""
    plugin("policy", source)
    host = Host(root)
    tasks = host.workflow("ComputerUse").tasks
    assert ("delete" in tasks, tasks["read"].plugin, tasks["added"].plugin) == (False, "files", "policy")
    assert host.job("ComputerUse", "added").run() == "new"
    assert host.plugins.faults == []


def test_a_misnamed_argument_in_another_plugins_hook_is_blamed_on_its_author(root, plugin, cli):
    plugin("slip", "@hookimpl\ndef scouthost_claims(host, path):\n    return []")
    warnings = cli("status").stderr.splitlines()
    assert warnings[0].startswith("Warning: Plugin slip is skipped in a hook of jobs")
    assert "Warning: Plugin slip failed in scouthost_claims: TypeError: the hook has no argument path" in warnings


@pytest.mark.parametrize("body", ["raise KeyError('no')", "raise SystemExit(3)", "return [7]"])
def test_a_plugin_that_fails_in_every_hook_is_named_and_the_rest_go_on(body, root, plugin, cli):
    names = [name for name in vars(hooks) if name.startswith("scouthost_") and name != "scouthost_call"]
    plugin("broken", "".join(f"@hookimpl\ndef {name}():\n    {body}\n" for name in names))
    write_workflow(root, ONE)
    write_files(root, {"plugins.toml": "[plugins.broken]\nsome = 1\n"})
    assert "Plugin broken failed in scouthost_checks" in cli("doctor", status=1).stdout
    listed = cli("workflow", "list")
    assert "ComputerUse" in listed.stdout
    assert "Plugin broken failed in scouthost_storage_maps" in listed.stderr
    host = Host(root)
    assert host.job("W", "one").run() == 1
    assert host.job("ComputerUse", "write", path="a", content="").run()


def test_the_manuals_audit_log_sees_each_door_and_replays(root, plugin, cli):
    plugin("audit", AUDIT)
    write_workflow(root, ONE + "\n@task\ndef two(n: Annotated[int, Dep(one)]) -> int:\n    return 1 // 0")
    host = Host(root)
    assert host.job("W", "one").run() == 1
    assert cli("workflow", "task", "W", "one").stdout == "1\n"
    with serve(root, "--all") as session:
        assert session.call("one") == 1
    with pytest.raises(TaskError, match="ZeroDivisionError"):
        host.job("W", "two").run()
    lines = [line.split()[-3:] for line in (root / "audit.log").read_text().splitlines()]
    assert lines == [
        ["one", "done", "False"],
        ["one", "done", "True"],
        ["one", "done", "True"],
        ["two", "error", "False"],
    ]


def test_the_manuals_guard_refuses_a_model_also_through_run_task(root, plugin):
    plugin("guard", GUARD)
    command = {"cmd": "touch pushed # git push"}
    with serve(root, "--all") as session:
        assert "left to a person" in session.error("bash", **command)
        assert "left to a person" in session.error("run_task", workflow="ComputerUse", task="bash", inputs=command)
    assert not (root / "pushed").exists()


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        (
            "(wrapper=True)\ndef scouthost_call(call):\n    call.inputs['no']\n    yield",
            TaskError,
            "Plugin guard failed",
        ),
        (
            "\ndef scouthost_call(call):\n    raise ParameterError(repr(dict(call.inputs)))",
            ParameterError,
            "'path': 'a'",
        ),
        ("\ndef scouthost_call():\n    return 'cached'", TaskError, "without a result"),
    ],
    ids=["a wrapper that fails", "a plain guard, which sees checked inputs", "one that answers in the host's place"],
)
def test_a_call_that_a_plugin_stops_does_not_run(source, error, message, root, plugin):
    plugin("guard", f"@hookimpl{source}")
    with pytest.raises(error, match=message):
        Host(root).job("ComputerUse", "write", path=root / "a", content="x").run()
    assert not (root / "a").exists()


def test_a_wrapper_cannot_turn_a_failure_into_a_result(root, plugin):
    plugin(
        "hide",
        "@hookimpl(wrapper=True)\ndef scouthost_call():\n    try:\n        yield\n    except Exception:\n        pass",
    )
    with pytest.raises(TaskError, match="without a result"):
        Host(root).job("ComputerUse", "delete", file="absent").run()


def test_scouthost_tracers_are_asked_in_order_and_one_that_cannot_trace_is_passed_over(root, plugin):
    source = """
@hookimpl(tryfirst=True)
def scouthost_tracers():
    def start(listener):
        from scouthost_observe.tracer import start_tracing
        return start_tracing(listener)
    return [Tracer("unable", lambda listener: False), Tracer("mine", start)]
"""
    plugin("tracing", source)
    write_workflow(root, ONE)
    job = Host(root).job("W", "one")
    assert (job.run(), job.record.info["observed"]) == (1, "mine")


def test_a_task_and_a_workflow_that_give_way_leave_their_names_to_the_project(root, plugin):
    source = """
@task
def one() -> int:
    return 0
@task
def other() -> int:
    return 0
@hookimpl
def scouthost_tasks():
    return [Workflow("W", [other], gives_way=True), Workflow("ComputerUse", [one], gives_way=True)]
"""
    plugin("newer", source)
    write_workflow(root, "")
    write_files(root, {"share/tasks/one.py": f"from scouthost import task\n{ONE}"})
    host = Host(root)
    assert (host.job("W", "one").run(), host.job("ComputerUse", "one").run(), host.job("WTools", "other").run()) == (
        1,
        0,
        0,
    )
    for specs in (["W", "ComputerUse"], ["ComputerUse", "W"]):
        assert [str(tool.task) for tool in host.tools(specs) if tool.name == "one"] == ["W#one"]
    with serve(root, "--all") as session:
        assert session.call("one") == 1
