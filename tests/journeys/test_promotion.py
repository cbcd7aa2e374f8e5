"""An agent takes each promotable kind from a draft to a lasting, running part of the project, over MCP alone."""

import pytest

from support.files import tree
from support.mcp import serve
from support.scoutcoder import WORKFLOW, load_only_our_pytest_plugin

pytestmark = pytest.mark.slow

WIDGET = "from entities.Widget import Widget\n\n\ndef test_widget():\n    assert "
# Each source's kind and path, then its test's address and text. The sources are the templates of path_kinds.
SOURCES = [
    ("task", "greet", {"path": "task/greet"}, None),
    ("entity", "Widget", {"path": "entity/Widget"}, WIDGET + 'Widget("w1").maker == "unknown"\n'),
    (
        "entity_property",
        "Widget/label",
        {"path": "entity_property/Widget/label"},
        WIDGET + 'Widget("w1").label() == "widget w1"\n',
    ),
    (
        "python_task",
        "farewell",
        {"path": "python_task/farewell", "location": "python"},
        'from farewell import farewell\n\n\ndef test_farewell():\n    assert farewell("Ada") == "Goodbye, Ada!"\n',
    ),
]


def test_five_kinds_from_draft_to_project(root, monkeypatch):
    load_only_our_pytest_plugin(monkeypatch)
    with serve(root, "--all") as agent:
        agent.call("write", path="workflow.py", content=WORKFLOW)
        templates = {kind: each["template"] for kind, each in agent.call("path_kinds").items()}
        for kind, path, test, test_text in SOURCES:
            agent.call("path_write", kind=kind, path=path, content=templates[kind])
            assert agent.call("path_validate", kind=kind, path=path)["ok"]
            agent.call("path_write", kind="test_file", **test, content=test_text or templates["test_file"])
            assert agent.call("path_validate", kind="test_file", **test)["ok"]
            assert agent.call("run_test", **test)["results"][0]["counts"]["passed"] == 1
            assert agent.call("path_smoke", kind=kind, path=path)["ok"]
        assert {"greet", "farewell"} & agent.tools().keys() == {"greet"}

        wiring = [agent.call("path_promote", kind=kind, path=path)["wiring"] for kind, path, _, _ in SOURCES]
        for _, _, test, _ in SOURCES[:3]:
            agent.call("path_promote", kind="test_file", **test)
        assert {"greet", "farewell"} & agent.tools().keys() == {"farewell"}
        agent.call("write", path="workflow.py", content=WORKFLOW + "\n".join(filter(None, wiring)) + "\n")
        agent.call("document_task", task_name="greet", documentation="Say hello.")

    assert tree(root).keys() == {
        "README.md",
        "workflow.py",
        "lib/Demo/tasks/greet.py",
        "lib/Demo/entity/Widget.py",
        "lib/Demo/entity/Widget/label.py",
        "python/tasks/farewell.py",
        "python/test/test_farewell.py",
        "test/Demo/tasks/test_greet.py",
        "test/Demo/entity/test_Widget.py",
        "test/Demo/entity/Widget/test_label.py",
    }
    with serve(root, "--all") as fresh:
        assert fresh.tools()["greet"].description == "Say hello."
        assert fresh.call("greet", name="Ada") == "Hello, Ada!"
        assert fresh.call("farewell", name="Ada") == "Goodbye, Ada!"
        assert fresh.call("entity_property", entity_type="Widget", property="label", entity="w1") == "widget w1"
        suite = fresh.call("run_test", path=".", scope="suite")
        assert (suite["count"], suite["passed"]) == (4, 4)
        for inputs in ({"name": "Ada"}, '{"name": "Ada"}'):
            receipt = fresh.call("run_task", workflow="Demo", task="greet", inputs=inputs)
            assert (receipt["output"], receipt["replayed"]) == ("Hello, Ada!", True)
