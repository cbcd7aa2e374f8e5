"""No hook, setting, task or public name goes without documentation, and no hook without a test."""

import inspect
import re
import tomllib
from pathlib import Path

import scouthost
from scouthost import Host
from scouthost_hookspecs import hooks
from support.files import write_files
from support.task_reference import reference

REPOSITORY = Path(__file__).parents[2]


def test_every_hook_has_a_docstring_a_docs_entry_and_a_test(host):
    manual = (REPOSITORY / "docs/plugins.md").read_text()
    tests = "".join(
        path.read_text() for path in REPOSITORY.glob("tests/**/test_*.py") if "node_modules" not in path.parts
    )
    modules = [hooks, *host.plugins.collect("scouthost_hookspecs")]
    specs = {name: spec for module in modules for name, spec in vars(module).items() if hasattr(spec, "scouthost_spec")}
    assert len(specs) > 10
    assert [name for name, spec in specs.items() if not spec.__doc__] == []
    assert [name for name in specs if f"`{name}" not in manual] == []
    assert [name for name in specs if name not in tests] == []


def test_every_setting_is_in_the_reference_file_and_every_line_of_that_is_a_setting(root, host):
    uncommented = re.sub(r"(?m)^# (\[[\w.]+\]$|\w+ = )", r"\1", (REPOSITORY / "plugins.toml").read_text())
    tables = tomllib.loads(uncommented)["plugins"]
    declared = host.plugins.contributions("scouthost_settings")
    assert [(plugin, each.name) for plugin, each in declared if each.name not in tables.get(plugin, {})] == []
    write_files(root, {"plugins.toml": uncommented.encode()})
    assert [notice for notice in Host(root).notices if "unknown key" in notice] == []


def test_every_task_and_input_is_described(host):
    tasks = [task for workflow in host.catalog.installed.values() for task in workflow.tasks.values()]
    assert [task.name for task in tasks if not task.summary] == []
    assert [(task.name, each.name) for task in tasks for each in task.describe_inputs() if not each.description] == []


def test_the_task_reference_is_up_to_date(host):
    assert (REPOSITORY / "docs/task-reference.md").read_text() == reference(host), "Run `make docs`."


def test_every_public_name_is_in_the_manual_and_has_a_docstring():
    manual = "".join(page.read_text() for page in REPOSITORY.glob("docs/*.md"))
    public = {name: getattr(scouthost, name) for name in scouthost.__all__}
    assert [name for name in public if not re.search(rf"`@?{name}\b", manual)] == []
    assert [
        name
        for name, value in public.items()
        if (inspect.isclass(value) or inspect.isfunction(value)) and not value.__doc__
    ] == []
