"""The static check of a task file."""

import ast
import keyword
from typing import Any

from scouthost import Resource
from scouthost_authoring.static import Findings, callee, imported_as, module_level

_Function = ast.FunctionDef | ast.AsyncFunctionDef


def validate(resource: Resource) -> dict[str, Any]:
    findings = Findings()
    _check_name(resource, findings)
    if tree := findings.parse(resource):
        _check_declarations(resource, tree, findings)
    return findings.verdict()


def _check_declarations(resource: Resource, tree: ast.Module, findings: Findings) -> None:
    decorators = imported_as(tree, "scouthost", "task")
    makers = decorators | imported_as(tree, "scouthost", "alias")
    statements = module_level(tree)
    functions = [statement for statement in statements if isinstance(statement, _Function)]
    tasks = [function for function in functions if decorators & set(map(callee, function.decorator_list))]
    assigned = (statement.value for statement in statements if isinstance(statement, ast.Assign | ast.AnnAssign))
    if not tasks and not any(isinstance(value, ast.Call) and callee(value) in makers for value in assigned):
        cure = "Put @task above a top-level function" if decorators else "Add `from scouthost import task`, and @task"
        findings.reasons.append(f"{resource.shown} declares no task. {cure}; path_kinds shows a whole file.")
    first_lines: dict[str, int] = {}
    for function in tasks:
        place = f"{resource.shown}:{function.lineno}: {function.name}"
        findings.reasons += [f"{place} {fault}" for fault in _signature_faults(function)]
        if (first := first_lines.setdefault(function.name, function.lineno)) != function.lineno:
            findings.warnings.append(f"{place} replaces the task of that name on line {first}. Rename one of them.")
        if resource.location == "tmp" and not ast.get_docstring(function):
            findings.warnings.append(f"{place} has no docstring. Add one: it becomes the tool's description.")


def _check_name(resource: Resource, findings: Findings) -> None:
    if "." in resource.name:
        findings.reasons.append(f"A file with a dot in its name ({resource.name}) cannot load. Use path_rename.")
    elif not all(part.isidentifier() and not keyword.iskeyword(part) for part in resource.name.split("/")):
        findings.warnings.append(
            f"Tests cannot import a file named {resource.name}. With path_rename, give it a name such as count_words."
        )


def _signature_faults(function: _Function) -> list[str]:
    faults, arguments = [], function.args
    if isinstance(function, ast.AsyncFunctionDef):
        faults.append("is async, but a task is a plain function. Remove `async`.")
    for parameter in filter(None, (*arguments.posonlyargs, arguments.vararg, arguments.kwarg)):
        faults.append(
            f"takes {parameter.arg}, which cannot be passed by name. Give each input its own named parameter."
        )
    defaults = [None] * len(arguments.args) + arguments.defaults
    pairs = [
        *zip(arguments.args, defaults[len(arguments.defaults) :], strict=True),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    for parameter, default in pairs:
        if parameter.annotation is None and (default is None or ast.unparse(default) == "None"):
            faults.append(f"gives its input {parameter.arg} no type. Annotate it, as in `{parameter.arg}: str`.")
    return faults
