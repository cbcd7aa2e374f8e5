"""The hooks, and the tasks' declarations. Their implementations load on first use."""

from typing import Any

from scouthost import CommandGroup, Context, DraftFolder, Operation, PathKind, Task, Workflow, hookimpl, task
from scouthost_authoring import kinds, operations

_INSTRUCTIONS = (
    "To add a task, start from the template in path_kinds: path_write a draft, path_validate it, write its test_file "
    "and run_test it, path_smoke, then path_promote each file and add the wiring line to workflow.py. Inspect a task "
    "before you run or change it, and report which checks you ran: only a test shows behaviour. Commit only when asked."
)


@task(effect="write")
def run_task(
    context: Context, workflow: str, task: str, inputs: dict[str, Any] | None = None, clean: bool = False
) -> dict[str, Any]:
    """Run any task that you are granted, and return its status, output, job path, any error, and whether it replayed.

    Args:
        workflow: Its workflow's name, or the path of that workflow's folder.
        task: The task's name.
        inputs: Its inputs, as an object or as JSON text.
        clean: Compute the job again even if it is cached.
    """
    from scouthost_authoring.jobs import find_job, run_job

    return run_job(context, find_job(context, workflow, task, inputs), clean)


@hookimpl
def scouthost_tasks() -> list[Workflow]:
    tasks: list[Task[..., Any]] = [run_task]
    description = "Tools that write, test, inspect and document the project's own tasks."
    return [Workflow("ScoutCoder", tasks, description=description, instructions=_INSTRUCTIONS)]


@hookimpl
def scouthost_path_kinds() -> list[PathKind]:
    return [kinds.TASK, kinds.TEST_FILE]


@hookimpl
def scouthost_operations() -> list[Operation]:
    return list(operations.OPERATIONS)


@hookimpl
def scouthost_draft_folders() -> list[DraftFolder]:
    return [
        DraftFolder("tasks", "share/tasks", "lib/{workflow}/tasks", 10),
        DraftFolder("helpers", "share/helpers", "lib/{workflow}/helpers", 20),
    ]


@hookimpl
def scouthost_commands() -> list[CommandGroup]:
    return [CommandGroup("path", "ScoutCoder", "Write, check and promote the project's tasks, tests and other code.")]
