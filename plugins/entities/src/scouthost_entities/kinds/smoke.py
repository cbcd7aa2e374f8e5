"""Checking, in a fresh process, that a file loads and registers. No property is dispatched."""

from __future__ import annotations

from typing import Any

from scouthost import Context, Host, ParameterError, ProjectCode, Resource, call_fresh, parse_python
from scouthost_entities.catalog import defined_in, unwired_files, wiring_fault
from scouthost_entities.definition import Definition
from scouthost_entities.kinds.names import class_name
from scouthost_entities.kinds.syntax import declarations
from scouthost_entities.kinds.validation import validate_resource


def smoke_resource(resource: Resource, context: Context, timeout_seconds: int) -> dict[str, Any]:
    if not 1 <= timeout_seconds <= 3600:
        raise ParameterError(f"timeout_seconds must lie between 1 and 3600, not {timeout_seconds}.")
    result: dict[str, Any] = {"stage": "check", "executed": False, "exit_status": None, "stdout": "", "stderr": ""}
    if reasons := validate_resource(resource, context)["reasons"]:
        result["error"] = " ".join(reasons)
    else:
        result |= _in_fresh_process(resource, context, timeout_seconds)
    if error := result.get("error"):
        context.mark_failed(f"The smoke of {resource.name} failed at the stage {result['stage']}: {error}")
    return {"ok": not error, **result}


def _in_fresh_process(resource: Resource, context: Context, timeout_seconds: int) -> dict[str, Any]:
    arguments = {
        "file": resource.shown,
        "type_name": class_name(resource.name.partition("/")[0]),
        "properties": [declaration.function.name for declaration in declarations(parse_python(resource.read_bytes()))],
    }
    fresh = call_fresh(context.host, f"{__name__}:load_and_resolve", arguments, timeout=timeout_seconds)
    if fresh.finished.timed_out:
        ending = f"loading took over {timeout_seconds} s. Move slow work into a property, or raise timeout_seconds."
    else:
        ending = "the process ended while the project loaded. See stderr, and remove what ends it."
    verdict: dict[str, Any] = fresh.value or {"stage": "load", "error": ending}
    return verdict | {"exit_status": fresh.finished.exit_status, "stdout": fresh.stdout, "stderr": fresh.stderr}


def load_and_resolve(host: Host, file: str, type_name: str, properties: list[str]) -> dict[str, Any]:
    """Load the project, and say whether the file registers. The fresh process runs this."""
    code = host.project.load()
    if fault := code.fault_in(host.root / "workflow.py"):
        return {"stage": "load", "error": fault}
    if file in unwired_files(code):
        return {"stage": "resolve", "error": wiring_fault(file)}
    try:
        module = code.import_file(host.root / file)
    except (Exception, SystemExit) as error:
        return {"stage": "load", "error": code.describe(error)}
    if fault := code.fault_in(host.root / file):
        return {"stage": "load", "error": fault}
    if module.__file__ != str(host.root / file):
        draft = host.access.relative(module.__file__ or "")
        return {"stage": "load", "error": f"{draft} loads in its place. Promote or delete that draft."}
    try:
        _resolve(code, type_name, properties)
    except ParameterError as error:
        return {"stage": "resolve", "error": str(error)}
    return {"stage": "resolve", "entity": type_name, "properties": properties}


def _resolve(code: ProjectCode, type_name: str, properties: list[str]) -> None:
    found: list[Definition] = [definition for definition in defined_in(code) if definition.name == type_name]
    if not found:
        raise ParameterError(f"{type_name} is not an entity type. Make it a subclass of Entity or EntityWorkflow.")
    if len(found) > 1:
        files = " and ".join(str(definition.source[0].relative_to(code.root)) for definition in found)
        raise ParameterError(f"{type_name} is defined in both {files}. Keep one.")
    if missing := [code.host.access.relative(file) for file in found[0].data_files if not file.is_file()]:
        raise ParameterError(f"{type_name} needs {missing[0]}, which does not exist. Create it, or mend its path.")
    found[0].identifiers.check()
    for name in properties:
        if (property := found[0].properties.get(name)) is None:
            raise ParameterError(f"{type_name} has no property {name}. Decorate it with @{type_name}.property.")
        if property.task_name and (info := code.find(property.task_name)):
            _ = info.inputs  # raises if a dependency is unknown
