"""What a worker is asked about its project: to describe its tasks as data, and to call their functions of inputs."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from scouthost.base.errors import DefinitionError, ParameterError
from scouthost.observations.facts import PLACE, Seen
from scouthost.projects.as_data import annotation_data, dep_data, dependency_data, input_data
from scouthost.projects.code import ProjectCode, state_of
from scouthost.projects.description import ProjectData, TaskData
from scouthost.projects.faults import explaining_question
from scouthost.projects.interpreter import ENVIRONMENTS
from scouthost.projects.reach import asks_for_file_times
from scouthost.projects.statements import Statement
from scouthost.startup.scouthost_imports import SITES
from scouthost.tasks.info import IS_A_JOB, TaskInfo
from scouthost.tasks.results import JSON, needs_restoring

if TYPE_CHECKING:
    from scouthost.host import Host


def describe(code: ProjectCode, plugin_files: list[str]) -> ProjectData:
    """Describe a loaded project.

    Args:
        plugin_files: Those of the modules that plugins imported in order to add tasks to it.
    """
    faults, tasks = list(code.faults), []
    for task in code.tasks.values():
        try:
            tasks.append(_describe_task(task, code))
        except ParameterError as error:
            faults.append(f"Task {task}: {error}")

    relative, declaring = code.host.access.relative, code.reach.behind_declarations(code.holders.values())
    return ProjectData(
        description=code.workflow.description,
        instructions=code.workflow.instructions,
        faults=faults,
        tasks=tasks,
        offered=list(code.workflow.tasks),
        python=f"{sys.version.split()[0]} in {relative(sys.prefix)}",
        sources={f"file {relative(file)}": state_of(source) for file, source in code.importer.sources.values()},
        asked=_surroundings(code, plugin_files) | code.seen,
        is_lasting=not declaring.asks_clock,
        with_times=declaring.with_times or any(task.with_times for task in tasks),
    )


def searched_folders(code: ProjectCode) -> list[str]:
    """Return the folders at which imports look whatever they hold. Another caller's path has other ones."""
    folders = [*sys.path, *code.importer.folders]
    for file, _ in code.importer.sources.values():
        folders.append(os.path.dirname(file))
    return folders


def show_imported_packages(code: ProjectCode) -> None:
    """Let the observer see the packages that the project imports, and that the worker had imported before it."""
    for top in code.reach.imports - sys.stdlib_module_names - code.importer.top_names:
        if file := file_of_module(top):
            os.path.exists(file)


def file_of_module(name: str) -> str | None:
    # Asking a lazy module for an attribute would run its code.
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    return file if isinstance(file, str) else None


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


def _surroundings(code: ProjectCode, plugin_files: list[str]) -> Seen:
    """Return the facts whose change means another Python, other packages, or other tasks from plugins."""
    relative, facts = code.host.access.relative, []
    for environment in ENVIRONMENTS:
        facts.append(f"file {relative(code.root / environment / 'pyvenv.cfg')}")
    for folder in sys.path:
        if folder.endswith(SITES):
            facts.append(f"listing {relative(folder)}")
    for file in (os.path.realpath(sys.executable), *plugin_files):
        facts.append(f"metadata {relative(file)}")
    return {fact: code.host.facts.state(fact) for fact in facts}


def _describe_task(task: TaskInfo, code: ProjectCode) -> TaskData:
    declared, signature = task.declaration, task.signature
    data = TaskData(
        name=task.name,
        effect=None if callable(declared.effect) else declared.effect,
        version=None if declared.version is None else str(declared.version),
        extension=declared.extension,
        retries=declared.retries,
        resources=dict(declared.resources),
        observe=declared.observe,
        alias_of=dep_data(declared.alias_of, code) if declared.alias_of else None,
        inputs=[input_data(own, code) for own in signature.inputs.values()],
        dependencies={name: dependency_data(dependency, code) for name, dependency in signature.dependencies.items()},
        docstring=task.docstring,
        documentation=code.documentation(declared),
        source=(code.host.access.relative(task.source[0]), task.source[1]) if task.source else None,
    )
    if declared.alias_of:
        return data

    data = data._replace(format=task.format.name)
    if task.format is JSON and needs_restoring(signature.returns):
        data = data._replace(returns=annotation_data(signature.returns))
    try:
        data = data._replace(added_inputs=[input_data(added, code) for added in task.added_inputs()])
    except DefinitionError as error:
        data = data._replace(fault=str(error))

    if declared not in code.holders:  # a plugin added it
        return data
    statements = code.reach.behind(*code.holders[declared])
    parts = code.reach.parts(statements)
    # Facts name the project's files relative to it. In a copy, a path that is written in full means other files.
    root = os.fsencode(code.host.root)
    if any(root in module.source for module in {statement.module for statement in statements}):
        parts[PLACE] = code.host.facts.state(PLACE)
    return data._replace(
        code=parts,
        written_in=_as_facts(statements, code),
        with_times=asks_for_file_times(statements),
    )


def _as_facts(statements: set[Statement], code: ProjectCode) -> Seen:
    """Return a task's code as facts about its files, which can be checked without loading the project."""
    names: dict[str, set[str]] = {}
    for statement in statements:
        names.setdefault(statement.module.name, set()).update(statement.binds)

    facts = {}
    for module, bound in sorted(names.items()):
        file, source = code.importer.sources[module]
        fact, state = code.host.facts.outlines.fact_for(code.host.access.relative(file), source, bound)
        facts[fact] = state
    return facts
