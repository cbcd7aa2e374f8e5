"""The static check of a script."""

from pathlib import Path
from typing import Any

from scouthost import Resource
from scouthost_authoring.python_tasks.annotations import kind_of_parameter
from scouthost_authoring.python_tasks.script import Script
from scouthost_authoring.static import Findings, check_plain_name


def validate(resource: Resource, root: Path) -> dict[str, Any]:
    findings = Findings()
    check_plain_name(resource, findings)
    found = Script(root, resource.file, resource.read_bytes()).read()
    if "syntax_error" in found:
        findings.reasons.append(f"{resource.shown}:{found['syntax_error']}")
    elif found["is_empty"]:
        findings.reasons.append(f"{resource.shown} is empty. Start from the template in path_kinds.")
    elif not found["registers"]:
        findings.reasons.append(
            f"{resource.shown} registers no task. Add `import scout`, and `scout.task(<function>)` at the top level."
        )
    else:
        if not found["has_docstring"]:
            findings.warnings.append(f"{resource.shown} has no docstring. Start it with one that says what it does.")
        for task in found["tasks"] or ():
            for parameter in task["parameters"]:
                if not kind_of_parameter(parameter).is_known:
                    findings.warnings.append(
                        f"{resource.shown}:{task['line']}: {task['name']} will get {parameter['name']} as text. "
                        "For another type, annotate it as int, float, bool, bytes, Path, dict, or a list of one of "
                        "them."
                    )
    return findings.verdict()
