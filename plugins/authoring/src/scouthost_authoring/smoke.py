"""The smoke check: load the project in a fresh process and construct jobs, without running any."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from scouthost import Caller, Context, Host, ParameterError, Resource, ScouthostError, TaskInfo, call_fresh
from scouthost_authoring.limits import OUTPUT_BYTES, checked_timeout

_PLACEHOLDER = "smoke-placeholder"
_BY_SCHEMA_TYPE = {"integer": 0, "number": 0.0, "boolean": True, "array": [], "string": _PLACEHOLDER}


def smoke(
    resource: Resource,
    context: Context,
    timeout: int,
    validation: Mapping[str, Any],
    child: Callable[..., dict[str, Any]],
    **arguments: Any,
) -> dict[str, Any]:
    """Call `child(host, file=..., **arguments)` in a fresh process, if the validation passed.

    It returns the `stage` that it reached (load, resolve, derive or construct), `tasks`, and any `error`.
    """
    checked_timeout(timeout)
    result: dict[str, Any] = {"stage": "check", "tasks": [], "error": " ".join(validation["reasons"]) or None}
    result |= {"executed": False, "exit_status": None, "stdout": "", "stderr": ""}
    if validation["ok"]:
        target = f"{child.__module__}:{child.__name__}"
        arguments["file"] = resource.shown
        fresh = call_fresh(context.host, target, arguments, timeout=timeout, output_limit=OUTPUT_BYTES)
        ending = f"took over {timeout} s" if fresh.finished.timed_out else "ended its process"
        result |= fresh.value or failure("load", f"Loading the project {ending}. Move top-level work into tasks.")
        result |= {"exit_status": fresh.finished.exit_status, "stdout": fresh.stdout, "stderr": fresh.stderr}
    if result["error"]:
        context.mark_failed(f"Smoke failed at the stage {result['stage']}: {result['error']}")
    return {"ok": not result["error"], "task": next(iter(result["tasks"]), None), **result}


def failure(stage: str, error: str) -> dict[str, Any]:
    return {"stage": stage, "error": error}


def construct(host: Host, tasks: Sequence[TaskInfo]) -> dict[str, Any]:
    """Build each task's job, and those of its dependencies, with placeholders for the required inputs."""
    found = {"tasks": [task.name for task in tasks]}
    host = host.acting_for(Caller(observer=host.caller.observer))  # building a job needs no grant to run it
    with tempfile.TemporaryDirectory() as scratch:
        # A path input must exist, and smoke leaves nothing in the project.
        host.access = host.access.widened(allow_write=[scratch])
        for task in tasks:
            try:
                inputs = _placeholders(task, Path(scratch))
            except ParameterError as error:
                return found | failure("derive", str(error))
            try:
                host.job(task.address, task.name, **inputs).plan()
            except ScouthostError as error:
                return found | failure("construct", f"With placeholders for the inputs of {task.name}: {error}")
    return found | {"stage": "construct"}


def _placeholders(task: TaskInfo, scratch: Path) -> dict[str, Any]:
    file = scratch / _PLACEHOLDER
    file.touch()
    values = {}
    for name, task_input in task.inputs.items():
        if not task_input.required:
            continue
        label, schema = task_input.type.label, task_input.type.schema()
        if options := getattr(task_input.type, "options", None):
            values[name] = options[0]
        elif schema == {"type": "string"} and label != "string":
            values[name] = str(scratch if label == "directory" else file)
        else:
            values[name] = _fitting(schema, str(file))
    return values


def _fitting(schema: Mapping[str, Any], file: str, is_field: bool = False) -> Any:
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("type") == "object":
        return {name: _fitting(schema["properties"][name], file, True) for name in schema.get("required", ())}
    if is_field and schema.get("type") == "string":
        return file  # a schema does not tell text from a path, and this serves as both
    return _BY_SCHEMA_TYPE.get(schema.get("type", "string"))
