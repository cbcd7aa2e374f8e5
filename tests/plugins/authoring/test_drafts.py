import pytest

from scouthost import Host, ParameterError
from support.files import write_files
from support.scoutcoder import TRIPWIRE, WORKFLOW, task_file

USES_HELPER = "from helpers.h import N\n" + task_file("f", "return N")


def test_load_order_and_what_never_loads(coder, root, host, capfd):
    order = ["tasks/a", "tasks/z", "tasks/b/a", "helpers/a", "helpers/b", "helpers/a_folder/a"]
    write_files(root, {f"share/{name}.py": f"print({name!r})" for name in reversed(order)})
    never = ["test/task/a.py", "probes/a.py", "python_tasks/a.py", "tasks/notes.txt", "../lib/Demo/tasks/c.py"]
    write_files(root, {f"share/{name}": TRIPWIRE for name in never})
    assert host.workflow("Demo").faults == ()
    assert capfd.readouterr().out.split() == order
    assert not (root / "ran").exists()


def test_a_draft_is_seen_when_added_edited_broken_and_removed(coder, root, host):
    assert not host.workflow("Demo").tasks
    write_files(root, {"share/tasks/f.py": USES_HELPER, "share/tasks/g.py": task_file("g")})
    for number in range(3):
        write_files(root, {"share/helpers/h.py": f"N = {number}"})
        assert host.job("Demo", "f").run() == number
    coder.path_write(kind="task", path="f", content="x = 1\n1 / 0")
    with pytest.raises(ParameterError, match=r"share/tasks/f.py:2: ZeroDivisionError"):
        host.job("Demo", "f")
    assert host.job("Demo", "g").run() == 1
    coder.path_delete(kind="task", path="g")
    assert not host.workflow("Demo").tasks


def test_a_folder_without_a_workflow_file_is_named_after_itself(coder, root, host):
    (root / "workflow.py").unlink()
    coder.path_write(kind="task", path="f", content=task_file("f"))
    assert host.job("project", "f").run() == 1
    assert coder.run_task(workflow=".", task="f")["short_path"].startswith("project/f/")
    assert 'workflow = Workflow("project")' in coder.path_promote(kind="task", path="f")["next"]


def test_workflows_from_elsewhere_are_dependencies_and_keep_their_own_helpers(coder, root, home, host):
    places = {"Near": root / "workflows/Near", "Mine": home / ".scout/workflows/Mine", "Far": root / "vendor/far"}
    for number, (name, folder) in enumerate(places.items(), 1):
        files = {"share/tasks/f.py": USES_HELPER, "share/helpers/h.py": f"N = {number}"}
        write_files(folder, {"workflow.py": WORKFLOW.replace("Demo", name), **files})
    deps = "a: A[int, Dep('Near#f')], b: A[int, Dep('Mine#f')], c: A[int, Dep('vendor/far#f')]"
    user = "from typing import Annotated as A\nfrom helpers.h import N\n" + task_file(
        "f", "return [N, a, b, c]", deps, "list"
    )
    write_files(root, {"share/tasks/f.py": user, "share/helpers/h.py": "N = 0"})
    assert coder.run_task(workflow="Demo", task="f")["output"] == [0, 1, 2, 3]
    write_files(places["Mine"], {"share/helpers/h.py": "N = 5"})
    assert coder.run_task(workflow="Demo", task="f")["output"] == [0, 1, 5, 3]
    assert Host(places["Far"]).job("Far", "f").run() == 3


def test_a_python_task_of_a_workflow_from_elsewhere(coder, root):
    script = "import scout, near\n@scout.task\ndef f(): return near.N"
    files = {"workflow.py": WORKFLOW.replace("Demo", "Near"), "python/tasks/f.py": script, "python/near.py": "N = 4"}
    write_files(root / "workflows/Near", files)
    assert coder.run_task(workflow="Near", task="f")["output"] == 4
