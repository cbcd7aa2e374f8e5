import os

import pytest

from scouthost import Caller, Grant, Host, ParameterError, ToolSpec
from scouthost_authoring.task_files.smoke import construct_tasks
from support.files import tree, write_files
from support.scoutcoder import TRIPWIRE, WORKFLOW, Coder, task_file

pytestmark = pytest.mark.slow

EVERY_INPUT = """
    import os
    from typing import Annotated, Literal

    import attrs
    from scouthost import Dep, InputDir, InputFile, OutputFile, task
    from tasks.other import other

    print(os.getpid())

    @attrs.define
    class Box:
        size: int
        file: InputFile

    def more(n: int, x: float, b: bool, items: list[str], pick: Literal["p", "q"], text: str, kept: int = 7):
        print([n, x, b, items, pick, text, kept])
        return [Dep(other)]

    @task
    def first(
        file: InputFile, folder: InputDir, out: OutputFile, box: Box, level: Literal[3, 4], table: dict,
        used: Annotated[list[int], Dep.each(more)],
    ) -> int:
        open("ran", "w").close()

    @task
    def second() -> int:
        open("ran", "w").close()
"""


def test_smoke_constructs_each_job_with_placeholders_in_a_fresh_process_and_runs_none(coder, root):
    other = task_file("other", TRIPWIRE).replace("@task", "@task(effect='read')")
    write_files(root, {"share/tasks/x.py": EVERY_INPUT, "share/tasks/other.py": other, "share/tasks/bad.py": "("})
    before = tree(root)
    result = coder.path_smoke(kind="task", path="x")
    assert result["error"] is None
    assert (result["ok"], result["stage"], result["executed"], result["exit_status"]) == (True, "construct", False, 0)
    assert (result["task"], result["tasks"]) == ("first", ["first", "second"])
    pid, placeholders = result["stdout"].splitlines()
    assert int(pid) != os.getpid()
    assert placeholders == "[0, 0.0, True, [], 'p', 'smoke-placeholder', 7]"
    assert tree(root) == before
    assert list(coder.host.jobs.ids("Demo")) == []


@pytest.mark.parametrize(
    ("files", "stage", "error"),
    [
        ({"share/tasks/x.py": "def f(:"}, "check", "x.py:1: SyntaxError"),
        ({"share/tasks/x.py": "import nowhere\n" + task_file("f")}, "load", "x.py:1: ModuleNotFoundError"),
        ({"share/tasks/x.py": task_file("run_task")}, "load", "also taken by plugin authoring"),
        ({"share/tasks/x.py": task_file("f"), "workflow.py": WORKFLOW + "1 / 0"}, "load", "workflow.py:4"),
        ({"share/tasks/x.py": "import os\nos._exit(0)\n" + task_file("f")}, "load", "ended its process"),
        ({"share/tasks/x.py": task_file("_f")}, "resolve", "offers no task"),
        (
            {"share/tasks/x.py": "import typing\n" + task_file("f", parameters="a: typing.Annotated[int, Dep('g')]")},
            "derive",
            "depends on g",
        ),
        (
            {
                "share/tasks/x.py": "import typing\n"
                + task_file("f", parameters="a: typing.Annotated[list, Dep.each(lambda: 1 / 0)]")
            },
            "construct",
            "ZeroDivisionError",
        ),
    ],
)
def test_a_failure_names_its_stage_and_fails_the_job(coder, root, files, stage, error):
    write_files(root, files)
    result = coder.path_smoke(kind="task", path="x")
    assert (result["ok"], result["stage"]) == (False, stage)
    assert error in result["error"]
    assert f"stage {stage}" in coder.job.failure


def test_a_promoted_task_must_be_wired_and_not_hidden_by_a_draft(coder, root):
    write_files(root, {"lib/Demo/tasks/x.py": task_file("f")})
    wiring = 'workflow.include("lib/Demo/tasks/x.py")'
    assert wiring in coder.path_smoke(kind="task", path="x", location="project")["error"]
    write_files(root, {"workflow.py": WORKFLOW + wiring, "share/tasks/x.py": task_file("f")})
    assert "share/tasks/x.py stands in" in coder.path_smoke(kind="task", path="x", location="project")["error"]


def test_smoke_needs_no_grant_to_run_the_task(coder, root):
    write_files(root, {"share/tasks/x.py": task_file("f")})
    host = Host(root, caller=Caller(grant=Grant((ToolSpec("ScoutCoder"),))))
    assert Coder(host).path_smoke(kind="task", path="x")["ok"]


def test_smoke_has_a_timeout(coder, root):
    write_files(root, {"share/tasks/x.py": "import time\ntime.sleep(600)\n" + task_file("f")})
    assert "took over 1 s" in coder.path_smoke(kind="task", path="x", timeout_seconds=1)["error"]
    with pytest.raises(ParameterError, match="from 1 to 3600"):
        coder.path_smoke(kind="task", path="x", timeout_seconds=0)


SCRIPT = "import scout\nfrom pathlib import Path\n{}\ndef {}(n: int, file: Path, m: int | None): ...\nscout.task({})"


def test_a_python_task_is_constructed_and_never_imported(coder, root):
    write_files(root, {"share/python_tasks/x.py": SCRIPT.format(TRIPWIRE, "f", "f")})
    before = tree(root)
    result = coder.path_smoke(kind="python_task", path="x")
    assert (result["ok"], result["tasks"], result["executed"]) == (True, ["f"], False)
    assert tree(root) == before
    assert "f" not in coder.host.workflow("Demo").tasks


@pytest.mark.parametrize(
    ("line", "name", "error"),
    [("import nowhere", "f", "imports nowhere, which"), ("", "taken", "also taken by share/tasks/t.py")],
)
def test_a_python_task_that_could_not_run_fails_smoke(coder, root, line, name, error):
    files = {"share/python_tasks/x.py": SCRIPT.format(line, name, name), "share/tasks/t.py": task_file("taken")}
    write_files(root, files)
    result = coder.path_smoke(kind="python_task", path="x")
    assert result["stage"] == "load"
    assert error in result["error"]


def test_a_name_that_two_drafts_claim_is_not_blamed_on_wiring(host, root):
    write_files(root, {"share/tasks/a.py": task_file("same"), "share/tasks/b.py": task_file("same")})
    assert "same is also taken by" in construct_tasks(host, "share/tasks/a.py", "")["error"]
