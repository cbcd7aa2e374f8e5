"""Describing workflows and tasks. Nothing here runs a task."""

import json
import os
import tokenize
from typing import Any

from scouthost import Context, Dep, TaskInfo


def check_address(context: Context, workflow: str) -> None:
    """Refuse a workflow at a path that the caller may not read, since its code would be read and run."""
    if "/" in workflow:
        context.host.access.check_read(os.path.expanduser(workflow))  # the catalog expands ~name too


def find_task(context: Context, workflow: str, task: str) -> TaskInfo:
    check_address(context, workflow)
    return context.host.task(workflow, task)


def describe_tasks(context: Context, workflow: str) -> list[dict[str, Any]]:
    check_address(context, workflow)
    found = context.host.workflow(workflow)
    for fault in (*found.faults, *found.task_faults()):
        context.warn(f"Not loaded: {fault}")
    return [
        {
            "name": task.name,
            "description": task.description,
            "type": task.result_type,
            "inputs": [task_input for task_input in _inputs(task) if task_input["name"] in task.own_inputs],
            "source": _place(context, task),
            "dependencies": {
                "static": [str(dependency) for _, dependency in task.static_dependencies()],
                "dynamic": task.has_dynamic_dependencies,
            },
        }
        for task in sorted(found.usable_tasks(), key=lambda task: task.name)
    ]


def describe_inputs(task: TaskInfo) -> dict[str, Any]:
    inputs = _inputs(task)
    return _address(task) | {
        "description": task.description,
        "type": task.result_type,
        "direct_inputs": [task_input for task_input in inputs if task_input["name"] in task.own_inputs],
        "recursive_inputs": inputs,
    }


def describe_dependencies(task: TaskInfo) -> dict[str, Any]:
    declared = {name: dependency.declared for name, dependency in task.signature.dependencies.items()}
    dynamic = [
        {"parameter": name, "function": getattr(dependency.compute, "__name__", None)}
        for name, dependency in declared.items()
        if not isinstance(dependency, Dep)
    ]
    static = [
        {"parameter": name, **_dependency(task, dependency)}
        for name, dependency in declared.items()
        if isinstance(dependency, Dep)
    ]
    note = {"note": "The list is incomplete: Dep.each computes more from a job's inputs."} if dynamic else {}
    return _address(task) | {"static": static, "dynamic": dynamic, "complete": not dynamic} | note


def describe_code(context: Context, task: TaskInfo) -> dict[str, Any]:
    described = _address(task) | (_place(context, task) or {"path": None, "line": None})
    if target := task.declaration.alias_of:
        reason = f"It is an alias of {task.resolve(target)}. Ask for that task's code."
    elif task.source is None:
        reason = f"It is put together by the plugin {task.plugin}, and has no one function in a file."
    else:
        try:
            with tokenize.open(task.source[0]) as file:
                return described | {"available": True, "source": file.read()}
        except (OSError, SyntaxError, UnicodeDecodeError) as error:
            reason = f"Its file cannot be read: {error}"
    return described | {"available": False, "source": None, "reason": reason}


def _address(task: TaskInfo) -> dict[str, Any]:
    return {"workflow": task.workflow, "task": task.name}


def _place(context: Context, task: TaskInfo) -> dict[str, Any] | None:
    return {"path": context.host.access.relative(task.source[0]), "line": task.source[1]} if task.source else None


def _inputs(task: TaskInfo) -> list[dict[str, Any]]:
    schemas = task.schema()["properties"]
    return [
        {
            "name": task_input.name,
            "type": task_input.type.label,
            "description": schemas[task_input.name].get("description", ""),
            "default": schemas[task_input.name].get("default"),
            "required": task_input.required,
        }
        | ({"options": schemas[task_input.name]["enum"]} if "enum" in schemas[task_input.name] else {})
        for task_input in task.inputs.values()
    ]


def _dependency(user: TaskInfo, dep: Dep) -> dict[str, Any]:
    fixed = {
        name: _dependency(user, value) if isinstance(value, Dep) else _shown(value)
        for name, value in dep.inputs.items()
    }
    return _address(user.resolve(dep)) | {"inputs": fixed, "may_fail": dep.may_fail}


def _shown(value: Any) -> Any:
    return json.loads(json.dumps(value, default=str))
