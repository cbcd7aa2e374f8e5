"""Turning the registered kinds and operations into tasks: one for each operation's name, whatever its kinds."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal

from scouthost.base.errors import DefinitionError, ParameterError
from scouthost.base.wording import suggest
from scouthost.paths.resource import Resource
from scouthost.plugins.registry import HOST, Plugins
from scouthost.tasks.annotations import bare
from scouthost.tasks.context import Context
from scouthost.tasks.signature import read_input, resolved_signature
from scouthost_hookspecs import Operation, PathKind, Task, Workflow

WORKFLOW = "ScoutCoder"

_CHECKS = ("validate", "smoke")
_PREFIXED = ("read", "write", "edit", "list", "move", "rename", "delete", "promote", *_CHECKS)
_ADDRESS_HELP = """
    kind: The kind of resource; path_kinds describes them.
    path: Its name below the kind's root, without folder prefix or extension.
    location: Where it lives; by default the kind's first location."""


class PathEngine:
    def __init__(self, plugins: Plugins) -> None:
        self._plugins = plugins

    @cached_property
    def kinds(self) -> Mapping[str, PathKind]:
        kinds = {}
        for name, (plugin, kind) in self._plugins.by_name("scouthost_path_kinds", "path kind").items():
            if not kind.roots or kind.promote_to not in (None, *kind.roots):
                self._plugins.fault(f"Plugin {plugin}: the path kind {name} needs roots, with promote_to among them.")
            else:
                kinds[name] = kind
        return kinds

    def workflows(self) -> list[tuple[str, Workflow]]:
        """Return the tasks, each with the plugin that first registered its operation. There are none without a kind."""
        if not self.kinds:
            return []
        parts = [(HOST, Workflow(WORKFLOW, [Task(self._path_kinds, "path_kinds", "read")]))]
        for name, (plugin, served) in self._operations.items():
            function = _OperationFunction(name, served, self.kinds)
            effect = max(operation.effect or operation.access for operation in served.values())  # write over read
            parts.append((plugin, Workflow(WORKFLOW, [Task(function, function.task_name, effect)])))
        return parts

    def _path_kinds(self, context: Context, kind: str | None = None) -> dict[str, Any]:
        """Describe the kinds of project file that the path_* tools address, each with a minimal valid file.

        Args:
            kind: Describe only this one.
        """
        if kind is not None and kind not in self.kinds:
            raise ParameterError(f"There is no path kind {kind[:200]}. {suggest(kind, self.kinds)}")
        names = list(self.kinds) if kind is None else [kind]
        return {name: self._describe(self.kinds[name], context.host.project.name) for name in names}

    def _describe(self, kind: PathKind, workflow: str) -> dict[str, Any]:
        capabilities = dict.fromkeys(_PREFIXED, False)
        for operation, (_, served) in self._operations.items():
            if kind.name in served:
                capabilities[operation] = True
        return {
            "description": kind.description,
            "locations": list(kind.roots),
            "default_location": next(iter(kind.roots)),
            "roots": {location: root.format(workflow=workflow) for location, root in kind.roots.items()},
            "sandbox": False,  # smoke runs, tests, probes and loaded drafts all run with the user's own rights
            "capabilities": capabilities,
            "template": kind.template,
        }

    @cached_property
    def _operations(self) -> dict[str, tuple[str, dict[str, Operation]]]:
        """For each name: its first plugin, and the operation that serves each kind."""
        table: dict[str, tuple[str, dict[str, Operation]]] = {}
        owners: dict[tuple[str, str, bool], str] = {}
        registered = self._plugins.contributions("scouthost_operations")
        # Generic operations come first, so that one which is registered for a kind takes their place.
        for plugin, operation in sorted(registered, key=lambda given: given.value.kinds is not None):
            for name, kind in self.kinds.items():
                if not _serves(operation, kind):
                    continue
                claim = operation.name, name, operation.kinds is None
                if claim in owners:
                    self._plugins.clash(f"The operation {operation.name} of the kind {name}", owners[claim], plugin)
                    continue
                owners[claim] = plugin
                _, served = table.setdefault(operation.name, (plugin, {}))
                served[name] = operation
        return table


def _serves(operation: Operation, kind: PathKind) -> bool:
    if operation.kinds is not None:
        return kind.name in operation.kinds
    return kind.promote_to is not None if operation.name == "promote" else operation.name in kind.capabilities


class _OperationFunction:
    """The function of an operation's task. Its signature is the address of a resource, then the operation's inputs."""

    def __init__(self, name: str, served: Mapping[str, Operation], kinds: Mapping[str, PathKind]) -> None:
        self.task_name = f"path_{name}" if name in _PREFIXED else name
        self._name = name
        self._served = served
        self._kinds = kinds
        self._first = next(iter(served.values()))
        summary, marker, arguments = inspect.cleandoc(self._first.function.__doc__ or "").partition("\n\nArgs:")
        self.__doc__ = summary + (marker or "\n\nArgs:") + _ADDRESS_HELP + arguments

    @cached_property
    def __signature__(self) -> inspect.Signature:
        def keyword(name: str, annotation: Any, default: Any = inspect.Parameter.empty) -> inspect.Parameter:
            return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)

        self._check_agreement()
        literal: Any = Literal
        kinds, empty = tuple(self._served), inspect.Parameter.empty
        locations = tuple(dict.fromkeys(location for kind in kinds for location in self._kinds[kind].roots))
        parameters = [
            keyword("context", Context),
            keyword("kind", literal[kinds], kinds[0] if len(kinds) == 1 else empty),
            keyword("path", str, "." if self._first.folders else empty),
            keyword("location", literal[locations] | None, None),
        ]
        for parameter in _inputs_of(self._first):
            parameters.append(keyword(parameter.name, parameter.annotation, parameter.default))
        return resolved_signature(self._first.function).replace(parameters=parameters)

    def __call__(self, *, context: Context, kind: str, path: str, location: str | None, **inputs: Any) -> Any:
        operation = self._served[kind]
        resource = Resource(context, self._kinds[kind], path, location, operation.access)
        is_there = operation.folders or resource.file.is_file()
        for name, parameter in resolved_signature(operation.function).parameters.items():
            if bare(parameter.annotation) is Context:
                inputs[name] = context
        if self._name not in _CHECKS:
            return operation.function(resource, **inputs)
        verdict = {"ok": False, "kind": kind, "op": self._name, "path": resource.name, "location": resource.location}
        if self._name == "validate" and not is_there:
            return verdict | {
                "reasons": [f"{resource.shown} does not exist. Create it with path_write."],
                "warnings": [],
            }
        resource.require()
        return verdict | operation.function(resource, **inputs)

    def _check_agreement(self) -> None:
        def shape(operation: Operation) -> dict[str, Any]:
            inputs = (read_input(parameter, lambda _: None) for parameter in _inputs_of(operation))
            return {declared.name: (declared.type.schema(), declared.default) for declared in inputs}

        first = shape(self._first)
        if reserved := first.keys() & {"kind", "path", "location"}:
            raise DefinitionError(f"the engine supplies {', '.join(sorted(reserved))}. Rename the operation's input.")
        for kind, operation in self._served.items():
            other = first if operation is self._first else shape(operation)
            differing = sorted(name for name in first | other if first.get(name) != other.get(name))
            if differing:
                raise DefinitionError(
                    f"its operations for the kinds {next(iter(self._served))} and {kind} differ in the inputs "
                    f"{', '.join(differing)}. Give them the same inputs, or different names."
                )


def _inputs_of(operation: Operation) -> list[inspect.Parameter]:
    parameters = list(resolved_signature(operation.function).parameters.values())[1:]
    return [parameter for parameter in parameters if bare(parameter.annotation) is not Context]
