"""The path kinds, each with a minimal valid file."""

import json

from scouthost import PathKind, Resource
from scouthost_authoring.python_tasks import folders
from scouthost_authoring.test_files import names

_TASK = '''\
from scouthost import task


@task
def greet(name: str = "World") -> str:
    """Greet someone.

    Args:
        name: Whom to greet.
    """
    return f"Hello, {name}!"
'''

_PYTHON_TASK = '''\
"""Farewells."""

import scout


def farewell(name: str = "World") -> str:
    """Take leave of someone.

    Args:
        name: Of whom.
    """
    return f"Goodbye, {name}!"


scout.task(farewell)
'''

_PROBE = """\
# Which tasks does the project offer now?
print(sorted(host.workflow(host.project.name).tasks))
"""

_TEST_FILE = """\
# The test task/greet, for the task file greet.
from tasks.greet import greet


def test_greet():
    assert greet("Ada") == "Hello, Ada!"
"""


def wiring_line(promoted: Resource) -> str:
    """Return the line of workflow.py that offers a promoted file's tasks."""
    return f"workflow.include({json.dumps(promoted.shown, ensure_ascii=False)})"


def _after_task_promotion(promoted: Resource) -> dict[str, str]:
    workflow = promoted.folder.parent.name
    return {
        "wiring": wiring_line(promoted),
        "next": "Its tasks are not offered until the wiring line stands at the end of workflow.py. Without that file, "
        f'start it with `from scouthost import Workflow` and `workflow = Workflow("{workflow}")`. '
        "Promote its test separately.",
    }


TASK = PathKind(
    name="task",
    description="A file of @task functions. A draft is live at once; a promoted file needs its wiring line. "
    "Plain functions that tasks share go in share/helpers/<file>.py, imported as helpers.<file>.",
    roots={"tmp": "share/tasks", "project": "lib/{workflow}/tasks"},
    extension=".py",
    promote_to="project",
    template=_TASK,
    after_promote=_after_task_promotion,
)

PYTHON_TASK = PathKind(
    name="python_task",
    description="A script that calls scout.task(function), and runs in the project's own interpreter, which needs no "
    "scouthost. A draft is not live; a promoted one is, with no wiring.",
    roots={"tmp": folders.DRAFTS, "project": folders.PROMOTED},
    extension=".py",
    promote_to="project",
    template=_PYTHON_TASK,
    after_promote=lambda _: {"wiring": None, "next": "Its tasks are now offered: a python_task needs no wiring."},
)

PROBE = PathKind(
    name="probe",
    description="A one-off Python snippet, to look into scouthost or the project's code. Only run_probe runs it.",
    roots={"tmp": "share/probes"},
    extension=".py",
    template=_PROBE,
)

TEST_FILE = PathKind(
    name="test_file",
    description="A pytest or unittest file, run by run_test. Its path starts with a tier: task/<name>, helper/<name>, "
    "entity/<Type>, entity_property/<Type>/<property>, integration/<name>, or python_task/<name> at the location "
    "python.",
    roots={"tmp": "share/test", "project": "test/{workflow}", "python": "python/test"},
    extension=".py",
    promote_to="project",
    template=_TEST_FILE,
    to_file=names.to_file,
    to_name=names.to_name,
)
