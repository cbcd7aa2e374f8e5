"""The hooks, and the tasks' declarations. Their implementations load on first use."""

from typing import TYPE_CHECKING, Any

from scouthost import (
    Command,
    CommandGroup,
    Context,
    DraftFolder,
    Operation,
    ParameterError,
    PathKind,
    Task,
    Workflow,
    hookimpl,
    task,
)
from scouthost_authoring import kinds, operations
from scouthost_authoring.python_tasks.folders import offered_files

if TYPE_CHECKING:
    from scouthost import ProjectCode

_INSTRUCTIONS = (
    "To add a task, start from the template in path_kinds: path_write a draft, path_validate it, write its test_file "
    "and run_test it, path_smoke, then path_promote each file and add the wiring line to workflow.py. Inspect a task "
    "before you run or change it, and report which checks you ran: only a test shows behaviour. Commit only when asked."
)


@task(effect="read")
def list_tasks(context: Context, workflow: str) -> list[dict[str, Any]]:
    """List a workflow's tasks with their own inputs, result type, source and dependencies. Broken drafts are warned of.

    Args:
        workflow: Its name, or the path of its folder; . is the project's own.
    """
    from scouthost_authoring.inspection import describe_tasks

    return describe_tasks(context, workflow)


@task(effect="read")
def task_inputs(context: Context, workflow: str, task: str) -> dict[str, Any]:
    """Give a task's own inputs, and all that it takes once its dependencies' inputs are added.

    Args:
        workflow: Its workflow's name, or the path of that workflow's folder.
        task: The task's name.
    """
    from scouthost_authoring.inspection import describe_inputs, find_task

    return describe_inputs(find_task(context, workflow, task))


@task(effect="read")
def task_dependencies(context: Context, workflow: str, task: str) -> dict[str, Any]:
    """Give a task's static dependencies, and say whether Dep.each adds more that only a job's inputs decide.

    Args:
        workflow: Its workflow's name, or the path of that workflow's folder.
        task: The task's name.
    """
    from scouthost_authoring.inspection import describe_dependencies, find_task

    return describe_dependencies(find_task(context, workflow, task))


@task(effect="read")
def task_code(context: Context, workflow: str, task: str) -> dict[str, Any]:
    """Give the whole file that defines a task, with its path and the task's line.

    Args:
        workflow: Its workflow's name, or the path of that workflow's folder.
        task: The task's name.
    """
    from scouthost_authoring.inspection import describe_code, find_task

    return describe_code(context, find_task(context, workflow, task))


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


@task(effect="read")
def job_info(
    context: Context,
    workflow: str | None = None,
    task: str | None = None,
    inputs: dict[str, Any] | None = None,
    job: str | None = None,
) -> dict[str, Any]:
    """Give a job's paths, status, times, messages and any exception, without running it.

    Args:
        workflow: Its workflow's name, or the path of that workflow's folder.
        task: The task's name.
        inputs: The job's inputs, as an object or as JSON text.
        job: Instead of those, its id or its path.
    """
    from scouthost_authoring.jobs import describe_job, find_job

    if job and not (workflow or task or inputs):
        record = context.host.jobs.get(job)
        return describe_job(record.id, record.path, record)
    if job or not (workflow and task):
        raise ParameterError("Give either job, or workflow and task.")
    found = find_job(context, workflow, task, inputs)
    return describe_job(found.id, found.path, found.record)


@task(effect="read")
def job_status(context: Context, workflow: str, task: str, inputs: dict[str, Any] | None = None) -> dict[str, Any]:
    """Give a job's status, times and any exception, without running it. `waiting` means that it has not run.

    Args:
        workflow: Its workflow's name, or the path of that workflow's folder.
        task: The task's name.
        inputs: The job's inputs, as an object or as JSON text.
    """
    from scouthost_authoring.jobs import describe_status, find_job

    return describe_status(find_job(context, workflow, task, inputs))


@hookimpl
def scouthost_tasks() -> list[Workflow]:
    tasks: list[Task[..., Any]] = [
        list_tasks,
        task_inputs,
        task_dependencies,
        task_code,
        run_task,
        job_info,
        job_status,
    ]
    description = "Tools that write, test, inspect and document the project's own tasks."
    return [Workflow("ScoutCoder", tasks, description=description, instructions=_INSTRUCTIONS)]


@hookimpl
def scouthost_path_kinds() -> list[PathKind]:
    return [kinds.TASK, kinds.PYTHON_TASK, kinds.TEST_FILE, kinds.PROBE]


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
def scouthost_project_tasks(code: "ProjectCode") -> list[Task[..., Any]]:
    if not (files := offered_files(code)):
        return []
    from scouthost_authoring.python_tasks.offering import tasks_of

    return tasks_of(code, files)


@hookimpl
def scouthost_commands() -> list[Command | CommandGroup]:
    return [
        CommandGroup("path", "ScoutCoder", "Write, check and promote the project's tasks, tests and other code."),
        Command("init", "scouthost_authoring.starters.project:init", "Start a project with a sample task."),
        Command("plugins new", "scouthost_authoring.starters.plugin:new_plugin", "Write a plugin to start from."),
    ]
