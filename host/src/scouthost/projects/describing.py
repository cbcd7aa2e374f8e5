"""What a worker is asked about its project: to load it, to describe its tasks as data, and to call their functions."""

from __future__ import annotations

import ast
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scouthost.base.errors import DefinitionError, ParameterError
from scouthost.observations.facts import Seen
from scouthost.projects.as_data import annotation_data, dep_data, input_data
from scouthost.projects.code import ProjectCode, state_of
from scouthost.projects.faults import explaining_question
from scouthost.projects.reach import asks_for_file_times
from scouthost.projects.statements import Statement
from scouthost.tasks.info import IS_A_JOB, TaskInfo
from scouthost.tasks.results import JSON, is_lost_in_json
from scouthost_hookspecs import Dep

if TYPE_CHECKING:
    from scouthost.host import Host


def show_imported_packages(code: ProjectCode) -> None:
    """Let the observer see the packages that the project imports, and that the worker had imported before it."""
    for top in code.reach.imports - sys.stdlib_module_names - code.importer.top_names:
        if file := getattr(sys.modules.get(top), "__dict__", {}).get("__file__"):
            os.path.exists(file)


def describe(code: ProjectCode) -> dict[str, Any]:
    """Return all that a door needs to know of a loaded project."""
    faults, tasks = list(code.faults), []
    for task in code.tasks.values():
        try:
            tasks.append(_describe_task(task, code))
        except ParameterError as error:
            faults.append(f"Task {task}: {error}")
    relative = code.host.access.relative
    # Imports look at these folders whatever they hold, and another caller's path has other ones.
    searched = [*sys.path, *(place.rstrip("/*") for places in code.importer.packages.values() for place in places)]
    searched += [os.path.dirname(file) for file, _ in code.importer.sources.values()]
    return {
        "description": code.workflow.description,
        "instructions": code.workflow.instructions,
        "faults": faults,
        "tasks": tasks,
        "offered": list(code.workflow.tasks),
        "sources": {f"file {relative(file)}": state_of(source) for file, source in code.importer.sources.values()},
        "asked": code.seen,
        "searched": searched,
        "sites": [entry for entry in sys.path if entry.endswith("-packages")],
        "python": f"{sys.version.split()[0]} in {relative(sys.prefix)}",
        "program": os.path.realpath(sys.executable),
    }


def answer(host: Host, task: str, parameter: str | None, inputs: Mapping[str, Any], jobs: list[str]) -> Any:
    """Return as data what a task's effect function, or one of its `Dep.each` functions, makes of some inputs."""
    assert host.catalog.resident
    code = host.catalog.resident.load()
    found = code.find(task)
    assert found
    with explaining_question(found, parameter, host.root):
        value = found.ask(parameter, {**inputs, **dict.fromkeys(jobs, IS_A_JOB)}, host.root)
        return value if parameter is None else [dep_data(dep, code) for dep in value]


def nothing(host: Host) -> None:
    """Serve as the last call of a session that only wants its notes."""


def _describe_task(task: TaskInfo, code: ProjectCode) -> dict[str, Any]:
    declared, signature = task.declaration, task.signature
    dependencies = {}
    for name, dependency in signature.dependencies.items():
        dep = dependency.declared
        how = {"dep": dep_data(dep, code)} if isinstance(dep, Dep) else {"each": getattr(dep.compute, "__name__", "")}
        dependencies[name] = how | {"takes": dependency.takes}
    described: dict[str, Any] = {
        "name": task.name,
        "effect": None if callable(declared.effect) else declared.effect,
        "version": None if declared.version is None else str(declared.version),
        "extension": declared.extension,
        "retries": declared.retries,
        "resources": dict(declared.resources),
        "observe": declared.observe,
        "inputs": [input_data(declared, code) for declared in signature.inputs.values()],
        "dependencies": dependencies,
        "docstring": task.docstring,
        "documentation": code.documentation(declared),
        "source": task.source and [code.host.access.relative(task.source[0]), task.source[1]],
        "is_alias": declared.alias_of is not None,
    }
    try:
        described["added_inputs"] = [input_data(declared, code) for declared in task.added_inputs()]
    except DefinitionError as error:
        described["fault"] = str(error)
    if declared.alias_of is None:
        described["format"] = task.format.name
        needs_restoring = is_lost_in_json(signature.returns) or hasattr(signature.returns, "model_validate")
        described["returns"] = annotation_data(signature.returns) if task.format is JSON and needs_restoring else None
    if declared.alias_of is None and declared in code.holders:
        statements = code.reach.behind(*code.holders[declared])
        described |= {"code": code.reach.parts(statements), "with_times": asks_for_file_times(statements)}
        described["written_in"] = _as_facts(statements, code)
    return described


def _as_facts(statements: set[Statement], code: ProjectCode) -> Seen:
    """Return a task's code as facts about its files, which can be checked without loading the project."""
    names: dict[str, set[str]] = {}
    for statement in statements:
        # Every draft's imports count for a replay, but deleting another draft should not make a result look stale.
        if not (statement.always_counts and isinstance(statement.node, ast.Import | ast.ImportFrom)):
            names.setdefault(statement.module.name, set()).update(statement.binds)
    facts = {}
    for module, bound in sorted(names.items()):
        file, source = code.importer.sources[module]
        fact, state = code.host.facts.outlines.fact_for(code.host.access.relative(file), source, bound)
        facts[fact] = state
    return facts


def files_of_modules(names: set[str]) -> list[str]:
    files = (getattr(sys.modules.get(name), "__dict__", {}).get("__file__") for name in names)
    return sorted(str(Path(file).absolute()) for file in files if isinstance(file, str))
