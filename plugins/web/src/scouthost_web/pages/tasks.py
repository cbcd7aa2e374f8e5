"""The tasks, and the form that runs each."""

from collections.abc import Mapping

from starlette.responses import Response

from scouthost import ParameterError, ScouthostError, TaskInfo
from scouthost_web.pages.runs import PATIENCE_SECONDS
from scouthost_web.views.forms import as_typed, blame, fields_of, find_faults, inputs_from
from scouthost_web.visit import Visit, route


def list_tasks(visit: Visit) -> Response:
    host, words = visit.host, visit.query.get("q", "").casefold().split()
    workflows = []
    for name in sorted(host.workflows(), key=lambda name: name in host.catalog.installed):
        try:
            workflow = host.workflow(name)
        except ScouthostError as error:
            workflows.append({"name": name, "description": "", "tasks": [], "faults": [error]})
            continue
        tasks = [task for task in workflow.usable_tasks() if _matches(task, words)]
        faults = [*workflow.faults, *workflow.task_faults()]
        if tasks or faults:
            workflows.append({"name": name, "description": workflow.description, "tasks": tasks, "faults": faults})
    return visit.render("tasks", workflows=workflows)


def show_form(visit: Visit) -> Response:
    """Show a task's form, filled with the inputs of the job that `like` names."""
    inputs = {}
    if like := visit.query.get("like"):
        details = visit.host.jobs.get(like).details
        inputs = {**details.call.inputs, **details.passed_on}
    return _form(visit, _find(visit), {name: as_typed(value) for name, value in inputs.items()}, {})


def run_task(visit: Visit) -> Response:
    task = _find(visit)
    fields = fields_of(task)
    inputs = inputs_from(fields, visit.form)
    if faults := find_faults(visit.host, task, fields, inputs):
        return _form(visit, task, visit.form, faults)
    run = visit.site.runs.start(task.address, task.name, inputs)
    # A task makes checks of its own, and what was typed should not be lost to those either.
    if run.ended.wait(PATIENCE_SECONDS) and isinstance(run.error, ParameterError):
        field = blame(str(run.error), fields, inputs)
        return _form(visit, task, visit.form, {field.name if field else "": str(run.error)})
    return visit.go_to(f"/runs/{run.key}")


def _find(visit: Visit) -> TaskInfo:
    return visit.host.task(visit.route["workflow"], visit.route["task"])


def _matches(task: TaskInfo, words: list[str]) -> bool:
    text = f"{task.workflow} {task.name} {task.summary}".casefold()
    return all(word in text for word in words)


def _form(visit: Visit, task: TaskInfo, typed: Mapping[str, str], faults: Mapping[str, str]) -> Response:
    return visit.render("task", 400 if faults else 200, task=task, fields=fields_of(task), typed=typed, faults=faults)


ROUTES = [
    route("/tasks", list_tasks),
    route("/tasks/{workflow}/{task}", show_form),
    route("/tasks/{workflow}/{task}", run_task, "POST"),
]
