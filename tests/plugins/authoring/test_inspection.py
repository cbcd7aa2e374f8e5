import json
import os
import pwd
import threading

import pytest

from scouthost import AccessDenied, Caller, Grant, Host, ParameterError, ToolSpec
from support.files import write_files
from support.scoutcoder import WORKFLOW, Coder, task_file
from support.system import wait_until

pytestmark = pytest.mark.slow

TASKS = '''\
import os, time
from typing import Annotated, Literal
from scouthost import Context, Dep, Lines, alias, task

@task(effect="read")
def base(word: str, mode: Literal["up", "down"] = "up") -> str:
    """Change a word's case.

    Args:
        word: Any word.
    """
    open("ran", "w").close()
    return word.upper()

def several(word):
    return [Dep(base)]

@task
def top(
    one: Annotated[str, Dep(base, inputs={"mode": "down"})], many: Annotated[list[str], Dep.each(several)], n: int = 2
) -> Lines:
    return [one] * n

@task
def divide(context: Context, by: int) -> dict:
    context.log("dividing")
    while by == 9 and not os.path.exists("go"):
        time.sleep(0.01)
    if by < 0:
        context.mark_failed("negative")
    return {"half": 2 // by}

@task
def big(binary: bool = False) -> str:
    return "x" * 200_000

other = alias("other", Dep(base))
'''


@pytest.fixture(autouse=True)
def tasks(root):
    write_files(root, {"share/tasks/all.py": TASKS})


def test_list_tasks(coder, root):
    write_files(root, {"share/tasks/bad.py": "("})
    listed = {each["name"]: each for each in coder.list_tasks(workflow="Demo")}
    assert list(listed) == ["base", "big", "divide", "other", "top"]
    assert listed["top"] == {
        "name": "top",
        "description": "",
        "type": "lines",
        "inputs": [{"name": "n", "type": "integer", "description": "", "default": 2, "required": False}],
        "source": {"path": "share/tasks/all.py", "line": 18},
        "dependencies": {"static": ["Demo#base"], "dynamic": True},
    }
    assert listed["base"]["description"] == "Change a word's case."
    assert "share/tasks/bad.py:1" in coder.job.warnings[0]


def test_every_installed_task_can_be_inspected(coder, host):
    for workflow in host.workflows():
        for task in coder.list_tasks(workflow=workflow):
            address = {"workflow": workflow, "task": task["name"]}
            assert coder.task_inputs(**address)["direct_inputs"] == task["inputs"]
            assert coder.task_dependencies(**address)["complete"] is not task["dependencies"]["dynamic"]
            code = coder.task_code(**address)
            assert code["source"] if code["available"] else code["reason"]


def test_inputs_propagate_unless_fixed(coder):
    found = coder.task_inputs(workflow="Demo", task="top")
    assert [each["name"] for each in found["direct_inputs"]] == ["n"]
    assert found["recursive_inputs"][1:] == [
        {"name": "word", "type": "string", "description": "Any word.", "default": None, "required": True}
    ]
    assert coder.task_inputs(workflow=".", task="base")["direct_inputs"][1]["options"] == ["up", "down"]


def test_dynamic_dependencies_make_the_list_incomplete(coder):
    found = coder.task_dependencies(workflow="Demo", task="top")
    assert found["static"] == [
        {"parameter": "one", "workflow": "Demo", "task": "base", "inputs": {"mode": "down"}, "may_fail": False}
    ]
    assert (found["dynamic"], found["complete"]) == ([{"parameter": "many", "function": "several"}], False)
    assert coder.task_dependencies(workflow="Demo", task="base")["complete"]


def test_task_code_gives_the_whole_file_or_a_reason(coder):
    found = coder.task_code(workflow="Demo", task="base")
    assert (found["path"], found["line"], found["source"]) == ("share/tasks/all.py", 5, TASKS)
    assert "alias of Demo#base" in coder.task_code(workflow="Demo", task="other")["reason"]


def test_inspecting_never_runs_a_task_or_records_a_job(coder, root):
    address = {"workflow": "Demo", "task": "top"}
    for inspect in (coder.task_inputs, coder.task_dependencies, coder.task_code):
        inspect(**address)
    coder.list_tasks(workflow="Demo")
    for inspect in (coder.job_info, coder.job_status):
        found = inspect(**address, inputs={"word": "a"})
        assert (found["status"], found["running"], found["exception"]) == ("waiting", False, None)
    assert not (root / "ran").exists()
    assert list(coder.host.jobs.ids()) == []


def test_run_task_replays_and_cleans_and_takes_inputs_in_both_forms(coder, root):
    address = {"workflow": "Demo", "task": "divide"}
    first = coder.run_task(**address, inputs='{"by": 1}')
    assert (first["status"], first["output"], first["replayed"], first["error"]) == ("done", {"half": 2}, False, None)
    assert first["job_path"] == str(root / "var/jobs" / first["short_path"])
    assert first["short_path"].startswith("Demo/divide/")
    assert coder.run_task(**address, inputs={"by": 1}) == first | {"replayed": True}
    assert coder.run_task(**address, inputs={"by": 1}, clean=True) == first
    info = coder.job_info(**address, inputs='{"by": 1}')
    assert (info["status"], info["job_path"], info["messages"]) == ("done", first["job_path"], ["dividing"])
    with open(info["info_file"]) as file:
        assert json.load(file)["inputs"] == info["inputs"] == {"by": 1}
    assert info["timestamps"]["issued"] <= info["timestamps"]["start"] <= info["timestamps"]["end"]
    assert coder.run_task(workflow="Demo", task="top", inputs={"word": "a"})["output"] == ["A", "A"]


@pytest.mark.parametrize(
    ("by", "output", "error"), [(0, None, "all.py:31: ZeroDivision"), (-1, {"half": -2}, "negative")]
)
def test_a_failure_is_captured_and_recorded(coder, by, output, error):
    address = {"workflow": "Demo", "task": "divide", "inputs": {"by": by}}
    result = coder.run_task(**address)
    assert (result["status"], result["output"]) == ("error", output)
    assert error in result["error"]
    assert coder.job.failure == result["error"]
    status = coder.job_status(**address)
    assert (status["status"], status["exception"]["message"]) == ("error", result["error"])


def test_a_running_job(coder, root):
    thread = threading.Thread(target=Host(root).job("Demo", "divide", by=9).run)
    thread.start()
    try:
        wait_until(lambda: coder.job_status(workflow="Demo", task="divide", inputs={"by": 9})["running"])
    finally:
        (root / "go").touch()
        thread.join()


def test_a_large_output_is_cut_and_whole_in_its_file(coder):
    result = coder.run_task(workflow="Demo", task="big")
    assert result["output"] == "x" * 100_000 + "\n[cut at 100000 characters; read job_path for the rest]"
    with open(result["job_path"]) as file:
        assert len(file.read()) == 200_000


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ({"workflow": "Dem", "task": "big"}, "Did you mean Demo"),
        ({"workflow": "Demo", "task": "bigg"}, "Did you mean big"),
        ({"workflow": "Demo", "task": "divide"}, "needs the input by"),
        ({"workflow": "Demo", "task": "big", "inputs": "[1]"}, "must be a JSON object"),
        ({"workflow": "Demo", "task": "big", "inputs": "{bad"}, "must be a JSON object"),
    ],
)
def test_a_wrong_address_is_bad_input(coder, address, message):
    for call in (coder.run_task, coder.job_info, coder.job_status):
        with pytest.raises(ParameterError, match=message):
            call(**address)


def test_run_task_stays_within_the_callers_grant(coder, root):
    grant = Grant(tuple(map(ToolSpec.parse, ["ScoutCoder run_task", "Demo base word=fixed"])))
    narrow = Coder(Host(root, caller=Caller(grant=grant)))
    assert narrow.run_task(workflow="Demo", task="base")["output"] == "FIXED"
    for address in ({"task": "big"}, {"task": "base", "inputs": {"word": "mine"}}):
        with pytest.raises(AccessDenied):
            narrow.run_task(workflow="Demo", **address)
    inner = {"workflow": "Demo", "task": "big"}
    assert (
        "not among the tools granted" in narrow.run_task(workflow="ScoutCoder", task="run_task", inputs=inner)["error"]
    )


def test_a_workflow_outside_the_project_needs_read_access(coder, root):
    write_files(
        root.parent / "far", {"workflow.py": WORKFLOW.replace("Demo", "Far"), "share/tasks/f.py": task_file("f")}
    )
    for call in (coder.run_task, coder.task_code):
        with pytest.raises(AccessDenied, match="--allow-read"):
            call(workflow="../far", task="f")
    user = pwd.getpwuid(os.getuid())
    with pytest.raises(AccessDenied, match="--allow-read"):
        coder.list_tasks(workflow=f"~{user.pw_name}/{os.path.relpath(root.parent / 'far', user.pw_dir)}")
    assert Coder(Host(root, allow_read=[root.parent])).run_task(workflow="../far", task="f")["output"] == 1
