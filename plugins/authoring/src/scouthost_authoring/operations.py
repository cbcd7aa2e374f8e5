"""The declarations of the operations on this plugin's kinds. Their implementations load on first use."""

import sys
from typing import Any, Literal

from scouthost import Context, Operation, Resource
from scouthost_authoring.kinds import wiring_line


def validate_task(resource: Resource) -> dict[str, Any]:
    """Check a resource's name, syntax and shape without running it. Each reason and warning says how to mend it."""
    from scouthost_authoring.task_files.validation import validate

    return validate(resource)


def validate_python_task(resource: Resource, context: Context) -> dict[str, Any]:
    from scouthost_authoring.interpreter import project_python
    from scouthost_authoring.python_tasks.validation import validate

    # The project's own interpreter reads the script, and whoever can write files could have replaced that.
    if project_python(context.root) != sys.executable:
        context.host.access.check_code(context.root)
    return validate(resource, context.root)


def validate_test_file(resource: Resource) -> dict[str, Any]:
    from scouthost_authoring.test_files.validation import validate

    return validate(resource)


def validate_probe(resource: Resource) -> dict[str, Any]:
    from scouthost_authoring.probes import validate

    return validate(resource)


def smoke_task(resource: Resource, context: Context, timeout_seconds: int = 120) -> dict[str, Any]:
    """Check in a fresh process that a resource loads and registers. No task or property is run.

    Args:
        timeout_seconds: From 1 to 3600.
    """
    from scouthost_authoring.smoke import smoke
    from scouthost_authoring.task_files.smoke import construct_tasks

    validation = validate_task(resource)
    return smoke(resource, context, timeout_seconds, validation, construct_tasks, wiring=wiring_line(resource))


def smoke_python_task(resource: Resource, context: Context, timeout_seconds: int = 120) -> dict[str, Any]:
    from scouthost_authoring.python_tasks.smoke import construct_tasks
    from scouthost_authoring.smoke import smoke

    return smoke(resource, context, timeout_seconds, validate_python_task(resource, context), construct_tasks)


def run_test(
    resource: Resource,
    context: Context,
    scope: Literal["file", "directory", "suite"] = "file",
    timeout_seconds: int | None = None,
) -> dict[str, Any]:
    """Run test files, each in a fresh process without a sandbox, and give each failure's test, line and message.

    A file whose test fails `ran` but has not `passed`; one that cannot load or times out did neither. A file's `ok`
    only repeats `ran`; the outer `ok` says that all passed. A promoted test needs the location project.

    Args:
        scope: One file; the files under `path` at one location; or those under `path` at every location.
        timeout_seconds: For each file, from 1 to 3600. By default 120, and 300 in a suite.
    """
    from scouthost_authoring.test_files.runner import run_tests

    return run_tests(resource, context, scope, timeout_seconds)


def run_probe(
    resource: Resource, context: Context, source: str | None = None, timeout_seconds: int = 120
) -> dict[str, Any]:
    """Run a Python snippet in a fresh process without a sandbox, after the project has loaded. `host` is defined.

    Saving, syntax and execution are reported apart, and a probe that fails stays saved.

    Args:
        source: The whole probe, saved before it runs. Without it the saved probe runs again.
        timeout_seconds: From 1 to 3600.
    """
    from scouthost_authoring.probes import run

    return run(resource, context, source, timeout_seconds)


# Of the operations that share a name, the first gives the tool its description.
OPERATIONS = (
    Operation("validate", validate_task, kinds=["task"], access="read"),
    Operation("validate", validate_python_task, kinds=["python_task"], access="read"),
    Operation("validate", validate_test_file, kinds=["test_file"], access="read"),
    Operation("validate", validate_probe, kinds=["probe"], access="read"),
    Operation("smoke", smoke_task, kinds=["task"], access="read"),
    Operation("smoke", smoke_python_task, kinds=["python_task"], access="read"),
    Operation("run_test", run_test, kinds=["test_file"], access="read", effect="write", folders=True),
    Operation("run_probe", run_probe, kinds=["probe"], access="read", effect="write"),
)
