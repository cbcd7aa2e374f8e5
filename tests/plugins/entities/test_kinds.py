import pytest

from scouthost import ParameterError
from scouthost_entities.kinds.smoke import load_and_resolve
from support.entities import call
from support.files import write_files

IMPORT = "from scouthost_entities import Entity\n"
WIDGET = IMPORT + "class Widget(Entity): ...\n"
USE = "from entities.Widget import Widget\n"
LABEL = USE + '@Widget.property("single")\ndef label(widget): raise SystemExit("dispatched")\n'


def check(host, kind, path, content, operation="path_validate", **inputs):
    call(host, "path_write", kind=kind, path=path, content=content)
    return call(host, operation, kind=kind, path=path, **inputs)


@pytest.mark.parametrize(
    ("path", "content", "reason", "warning"),
    [
        ("Widget", WIDGET + "raise SystemExit('ran')", "", ""),
        ("TF", "import scouthost_entities as se\nclass TF(se.EntityWorkflow): ...", "", ""),
        ("Gadget", USE + "class Gadget(Widget): ...", "", ""),
        ("Widget", "\ufeff" + WIDGET.replace("\n", "\r\n"), "", ""),
        (
            "demo_widget",
            IMPORT + "class DemoWidget(Entity): ...",
            "",
            "demo_widget is the legacy spelling of DemoWidget",
        ),
        ("Widget", WIDGET + "class Other: ...", "", "also defines Other"),
        ("Demo_Widget", WIDGET, "make it DemoWidget", ""),
        ("sub/Widget", WIDGET, "not an entity name", ""),
        ("Gadget", WIDGET, "It defines Widget: rename", ""),
        ("Widget", "", "must define `class Widget(Entity):`", ""),
        ("Widget", "class Widget(str): ...", "must subclass Entity", ""),
        ("Widget", "from enum import Enum\nclass Widget(Enum): ...", "must subclass Entity", ""),
        ("Widget", "class Widget(Entity): ...", "Add `from scouthost_entities import Entity`", ""),
        ("Widget", IMPORT + "class Widget(Entity:", "Widget.py:2 is not valid Python", ""),
        ("Widget", WIDGET + "return", "Widget.py:3 is not valid Python", ""),
        ("Widget", WIDGET + "1 is 1, '\\d'", "", ""),
        pytest.param("Widget", WIDGET + "-" * 10_000 + "1", "nested too deeply", "", id="deep"),
        ("Widget", WIDGET + 'Widget.add_identifiers("ids.tsv", formats="ID")', "formats must be a list", ""),
        ("Widget", WIDGET + 'Widget.add_identifiers("ids.tsv", formats=None)', "formats must be a list", ""),
        ("Widget", WIDGET + 'Widget.add_identifiers("ids.tsv", sepp=",")', "Did you mean sep", ""),
        ("Widget", WIDGET + 'Widget.add_identifiers("gone.tsv")', "gone.tsv does not exist", ""),
        ("Widget", WIDGET + 'Widget.add_identifiers("empty.tsv")', "empty.tsv", ""),
        ("Widget", WIDGET + 'Widget.add_identifiers("ids.tsv", name="Nme")', "Did you mean Name", ""),
        ("Widget", WIDGET + 'Widget.add_identifiers("ids.tsv", name="Name")', "", ""),
    ],
)
def test_validate_entity(host, root, path, content, reason, warning):
    write_files(root, {"ids.tsv": "#ID\tName\n1\tone\n", "empty.tsv": ""})
    assert_verdict(check(host, "entity", path, content), reason, warning)


@pytest.mark.parametrize(
    ("path", "content", "reason", "warning"),
    [
        ("Widget/label", LABEL, "", ""),
        ("Widget/label", LABEL.replace('("single")', ""), "", ""),
        ("Widget/label", LABEL.replace("property", "task"), "", ""),
        ("Widget/tag", LABEL, "", "declares label, but its path says tag"),
        ("widget/label", LABEL, "", "legacy spelling"),
        ("Gadget/label", LABEL.replace("Widget", "Gadget"), "", "no entity Gadget yet"),
        ("label", LABEL, "must be <Type>/<property>", ""),
        ("Widget/a/label", LABEL, "must be <Type>/<property>", ""),
        ("Widget/Label", LABEL, "Label is not a property name", "its path says"),
        ("My_Widget/label", LABEL, "not an entity name", ""),
        ("Widget/label", LABEL.replace("Widget", "Gadget"), "declared on Gadget", ""),
        ("Widget/label", LABEL.replace(USE, ""), "Add `from entities.Widget import Widget`", ""),
        ("Widget/label", LABEL + WIDGET, "belongs in a file of the kind entity", ""),
        ("Widget/label", LABEL.replace("single", "each"), "'each' is not a dispatch type", ""),
        ("Widget/label", LABEL.replace("(widget)", "()"), "needs a first parameter", ""),
        ("Widget/label", USE + "def label(widget): ...", "declares no property", ""),
    ],
)
def test_validate_property(host, root, path, content, reason, warning):
    write_files(root, {"share/entities/Widget.py": WIDGET})
    assert_verdict(check(host, "entity_property", path, content), reason, warning)


def assert_verdict(verdict, reason, warning):
    assert verdict["ok"] == (not reason), verdict
    for expected, found in ((reason, verdict["reasons"]), (warning, verdict["warnings"])):
        assert len(found) == bool(expected), found
        assert expected in "".join(found)


@pytest.mark.parametrize(
    ("other", "path", "name"),
    [
        ("share/entities/DemoWidget.py", "demo_widget", "DemoWidget"),
        ("share/entities/a__b.py", "a_b", "AB"),
        ("lib/project/entity/demo_widget.py", "DemoWidget", "DemoWidget"),
    ],
)
def test_names_that_collide(host, root, other, path, name):
    write_files(root, {other: (content := f"{IMPORT}class {name}(Entity): ...")})
    assert f"{other} both name the type {name}" in check(host, "entity", path, content)["reasons"][0]


def test_an_unused_identifier_file_is_pointed_out(host, root):
    write_files(root, {"share/entity/Widget.identifiers.tsv": "#ID\tName\n"})
    assert "Widget.add_identifiers(" in check(host, "entity", "Widget", WIDGET)["warnings"][0]


def test_smoke_registers_without_dispatching(host):
    assert check(host, "entity", "Widget", WIDGET + "print('hello')", "path_smoke")["stdout"] == "hello\n"
    verdict = check(host, "entity_property", "Widget/label", LABEL, "path_smoke")
    assert (verdict["ok"], verdict["executed"], verdict["properties"]) == (True, False, ["label"])


@pytest.mark.parametrize(
    ("kind", "path", "content", "stage", "error"),
    [
        ("entity", "Widget", "class Widget: ...", "check", "must subclass"),
        ("entity", "Widget", WIDGET + "1 / 0", "load", "Widget.py:3: ZeroDivisionError"),
        ("entity", "Widget", WIDGET + "import os; os._exit(3)", "load", "the process ended"),
        ("entity", "Widget", WIDGET + "Widget.data_file('gone.txt')", "resolve", "gone.txt, which does not exist"),
        ("entity_property", "Widget/label", LABEL, "load", "entities.Widget"),
    ],
)
def test_a_failed_smoke_names_its_stage_and_fails_the_job(host, kind, path, content, stage, error):
    call(host, "path_write", kind=kind, path=path, content=content)
    job = host.job("ScoutCoder", "path_smoke", kind=kind, path=path)
    verdict = job.run()
    assert (verdict["ok"], verdict["stage"]) == (False, stage)
    assert error in verdict["error"]
    assert stage in job.failure


def test_smoke_needs_the_wiring_and_a_workflow_that_loads(host, root):
    file, workflow = "lib/Shop/entity/Widget.py", 'from scouthost import Workflow\nworkflow = Workflow("Shop")\n'
    write_files(root, {file: WIDGET, "workflow.py": workflow})
    assert f'Add `workflow.include("{file}")`' in load_and_resolve(host, file, "Widget", [])["error"]
    write_files(root, {"workflow.py": workflow + "1 / 0"})
    assert "workflow.py:3: ZeroDivisionError" in load_and_resolve(host, file, "Widget", [])["error"]


def test_smoke_has_a_timeout(host):
    verdict = check(host, "entity", "Widget", WIDGET + "import time; time.sleep(99)", "path_smoke", timeout_seconds=1)
    assert "took over 1 s" in verdict["error"]


@pytest.mark.parametrize("order", [("entity", "entity_property"), ("entity_property", "entity")])
@pytest.mark.slow
def test_templates_work_at_each_step_of_promotion_in_either_order(host, root, order):
    paths = {"entity": "Widget", "entity_property": "Widget/label"}
    inputs = {"entity_type": "Widget", "property": "label", "entity": "w1"}
    workflow = root / "workflow.py"
    workflow.write_text('from scouthost import Workflow\nworkflow = Workflow("Shop")\n')
    for kind, path in paths.items():
        verdict = check(host, kind, path, call(host, "path_kinds", kind=kind)[kind]["template"])
        assert (verdict["reasons"], verdict["warnings"]) == ([], [])
    for kind in order:
        wiring = call(host, "path_promote", kind=kind, path=paths[kind])["wiring"]
        assert wiring == f'workflow.include("lib/Shop/entity/{paths[kind]}.py")'
        if kind == "entity_property":
            with pytest.raises(ParameterError, match=r"Widget/label\.py is not wired in"):
                call(host, "entity_property", **inputs)
        workflow.write_text(f"{workflow.read_text()}{wiring}\n")
        assert call(host, "entity_property", **inputs) == "widget w1"
        assert host.project.load().import_module("entity_properties.Widget.label").label("x") == "widget x"
    (listed,) = call(host, "list_entities")
    assert listed["properties"][0]["source"] == "lib/Shop/entity/Widget/label.py"
    for kind, path in paths.items():
        assert call(host, "path_list", kind=kind, location="project") == [path]
    assert call(host, "path_smoke", kind=order[0], path=paths[order[0]], location="project")["ok"]
