"""A client that may write files must not be able to have them run, unless the person allowed that."""

import pytest

from support.files import write_files
from support.mcp import serve
from support.projects import write_workflow

PLUGINS = [word for name in ("files", "docs", "entities", "authoring") for word in ("--plugin", name)]
ONE = "@task\ndef one() -> int:\n    return 1"
CALLS = [
    ("help_workflow", {"workflow": "W"}),
    ("document_task", {"task_name": "one", "documentation": "One."}),
    ("list_entities", {}),
    ("entity_property", {"entity_type": "Gene", "property": "x", "entity": "a"}),
    ("list_tasks", {"workflow": "W"}),
    ("path_smoke", {"kind": "task", "path": "a"}),
    ("path_validate", {"kind": "python_task", "path": "a"}),
    ("run_probe", {"path": "p", "source": "# A probe.\nprint(1)"}),
    ("run_test", {"path": "task/a"}),
]


@pytest.fixture
def ran(root):
    """Whatever can run in the project leaves this file when it does."""
    leave = f"open({str(root / 'ran')!r}, 'w').close()\n"
    write_workflow(root, leave + ONE)
    files = {"share/tasks/a.py": f"from scouthost import task\n{leave}{ONE}".replace("one", "two")}
    write_files(root, files | {"share/test/task/a.py": leave, "share/python_tasks/a.py": leave})
    return root / "ran"


def test_no_tool_runs_project_code_or_the_projects_python_without_the_grant(root, ran, host):
    host.workflow("W")  # a description in the cache changes nothing
    ran.unlink()
    write_files(root, {".venv/pyvenv.cfg": "", ".venv/bin/python": f"#!/bin/sh\ntouch {ran}"})
    (root / ".venv/bin/python").chmod(0o755)
    with serve(root, *PLUGINS) as session:
        for tool, inputs in CALLS:
            assert "--allow-code" in session.error(tool, **inputs), tool
    assert not ran.exists()


@pytest.mark.parametrize("grant", [("--allow-code",), pytest.param(("--tool", "W"), marks=pytest.mark.slow)])
def test_the_flag_or_a_named_workflow_grants_it(grant, root, ran):
    with serve(root, *PLUGINS, *grant) as session:
        assert [task["name"] for task in session.call("list_tasks", workflow="W")] == ["one", "two"]


@pytest.mark.slow
def test_naming_a_workflow_from_elsewhere_does_not_grant_the_projects_own(root, home, ran):
    write_workflow(home / ".scout/workflows/Shared", ONE, "Shared")
    with serve(root, *PLUGINS, "--tool", "Shared") as session:
        assert session.call("one") == 1
        assert "--allow-code" in session.error("list_tasks", workflow="W")
    assert not ran.exists()
