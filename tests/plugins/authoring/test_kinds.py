import json

import pytest

from scouthost import AccessDenied, Host, ParameterError
from support.files import tree, write_files
from support.scoutcoder import TRIPWIRE, WORKFLOW, task_file

KINDS = {"task": "greet", "python_task": "greet", "test_file": "task/greet", "probe": "greet"}
GENERIC = {"read", "write", "edit", "list", "move", "rename", "delete", "validate"}


@pytest.mark.parametrize(
    ("kind", "locations", "more"),
    [
        ("task", ["tmp", "project"], {"smoke", "promote"}),
        ("python_task", ["tmp", "project"], {"smoke", "promote"}),
        ("test_file", ["tmp", "project", "python"], {"promote", "run_test"}),
        ("probe", ["tmp"], {"run_probe"}),
    ],
)
def test_locations_and_capabilities(coder, kind, locations, more):
    described = coder.path_kinds(kind=kind)[kind]
    assert (described["locations"], described["default_location"], described["sandbox"]) == (locations, "tmp", False)
    assert {name for name, is_on in described["capabilities"].items() if is_on} == GENERIC | more


def test_there_is_no_patch_or_test_operation(host):
    assert not {"path_patch", "path_test"} & host.workflow("ScoutCoder").tasks.keys()


@pytest.mark.parametrize(("task", "kind"), [("promote", "probe"), ("smoke", "probe"), ("smoke", "test_file")])
def test_an_operation_that_a_kind_lacks_is_refused(coder, task, kind):
    with pytest.raises(ParameterError, match=f"kind must be one of .*not '{kind}'"):
        getattr(coder, f"path_{task}")(kind=kind, path="x")


@pytest.mark.parametrize(("kind", "path"), KINDS.items())
def test_each_template_is_valid_without_a_warning(coder, kind, path):
    coder.path_write(kind=kind, path=path, content=coder.path_kinds()[kind]["template"])
    assert coder.path_validate(kind=kind, path=path) == {
        "ok": True,
        "kind": kind,
        "op": "validate",
        "path": path,
        "location": "tmp",
        "reasons": [],
        "warnings": [],
    }


@pytest.mark.parametrize(
    ("kind", "draft", "promoted"),
    [
        ("task", "share/tasks/greet.py", "lib/Demo/tasks/greet.py"),
        ("python_task", "share/python_tasks/greet.py", "python/tasks/greet.py"),
        ("test_file", "share/test/task/greet.py", "test/Demo/tasks/test_greet.py"),
    ],
)
def test_promotion_moves_one_file_and_overwrites_only_when_asked(coder, root, kind, draft, promoted):
    others = {"share/test/helper/greet.py": b"", "workflow.py": WORKFLOW.encode()}
    write_files(root, {draft: "new", promoted: "old", **others})
    with pytest.raises(ParameterError, match="already exists"):
        coder.path_promote(kind=kind, path=KINDS[kind])
    assert tree(root) == {draft: b"new", promoted: b"old", **others}
    assert coder.path_promote(kind=kind, path=KINDS[kind], overwrite=True)["promotion_target"] == promoted
    assert tree(root) == {promoted: b"new", **others}


def test_promoting_a_task_leaves_its_test_and_is_inert_until_wired(coder, root, host):
    write_files(root, {"share/tasks/sub/one.py": task_file("one"), "share/test/task/sub/one.py": ""})
    wiring = coder.path_promote(kind="task", path="sub/one")["wiring"]
    assert wiring == 'workflow.include("lib/Demo/tasks/sub/one.py")'
    assert coder.path_list(kind="test_file") == ["task/sub/one"]
    assert "one" not in host.workflow("Demo").tasks
    write_files(root, {"workflow.py": WORKFLOW + wiring})
    assert Host(root).job("Demo", "one").run() == 1


def test_a_python_tasks_test_is_not_promoted_out_of_its_home(coder, root):
    write_files(root, {"python/test/test_greet.py": ""})
    with pytest.raises(ParameterError, match="python"):
        coder.path_promote(kind="test_file", path="python_task/greet", location="python")
    assert (root / "python/test/test_greet.py").exists()


@pytest.mark.parametrize(("task", "key"), [("path_move", "destination"), ("path_rename", "name")])
def test_move_and_rename_never_overwrite_unasked(coder, root, task, key):
    write_files(root, {"share/probes/a.py": "a", "share/probes/b.py": "b"})
    before = tree(root)
    with pytest.raises(ParameterError, match="already exists"):
        getattr(coder, task)(kind="probe", path="a", **{key: "b"})
    assert tree(root) == before


@pytest.mark.parametrize(
    ("task", "inputs"),
    [
        ("path_write", {"path": "v1.2/b", "content": ""}),
        ("path_move", {"path": "a", "destination": "v1.2/b"}),
        ("path_rename", {"path": "a", "name": "v1.2/b"}),
    ],
)
def test_a_task_file_is_given_no_name_under_which_it_cannot_load(coder, root, task, inputs):
    write_files(root, {"share/tasks/a.py": task_file("f")})
    before = tree(root)
    with pytest.raises(ParameterError, match=r"cannot load.*Call it v1_2/b"):
        getattr(coder, task)(kind="task", **inputs)
    assert tree(root) == before


def test_a_task_file_that_has_such_a_name_can_be_renamed(coder, root, host):
    write_files(root, {"share/tasks/x.y.py": task_file("f")})
    (reason,) = coder.path_validate(kind="task", path="x.y")["reasons"]
    assert "Use path_rename" in reason
    coder.path_rename(kind="task", path="x.y", name="x_y")
    assert host.job("Demo", "f").run() == 1


@pytest.mark.parametrize("kind", KINDS)
def test_no_generic_operation_and_no_validation_runs_a_file(coder, root, kind):
    write_files(root, {"workflow.py": WORKFLOW + TRIPWIRE})
    coder.path_write(kind=kind, path="a", content=f"import scout\n{TRIPWIRE}scout.task(print)\n")
    coder.path_edit(kind=kind, path="a", selector={"type": "lines", "start": 0, "end": 0}, replacement=TRIPWIRE)
    coder.path_read(kind=kind, path="a")
    coder.path_validate(kind=kind, path="a")
    coder.path_move(kind=kind, path="a", destination="b")
    coder.path_rename(kind=kind, path="b", name="c")
    assert coder.path_list(kind=kind) == ["c"]
    if kind == "probe":
        coder.path_delete(kind=kind, path="c")
    else:
        coder.path_promote(kind=kind, path="c")
    assert not (root / "ran").exists()
    assert not list(root.rglob("__pycache__"))


@pytest.mark.parametrize("kind", KINDS)
def test_a_name_cannot_leave_its_root(coder, kind):
    with pytest.raises(AccessDenied):
        coder.path_write(kind=kind, path="../../workflow", content="")
    with pytest.raises(ParameterError, match="must name one"):
        coder.path_read(kind=kind, path=".")


def test_the_path_commands(coder, cli):
    cli("path", "write", "--kind", "task", "--path", "one", "--content", "-", input=task_file("one"))
    assert json.loads(cli("path", "list", "--json", "--kind", "task").stdout) == ["one"]
    assert "Did you mean one?" in cli("path", "read", "--kind", "task", "--path", "onee", status=2).stderr
