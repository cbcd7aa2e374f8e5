"""A task in its place: the one description from which every door derives its form."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from scouthost.base.digests import digest_json
from scouthost.base.errors import DefinitionError, ParameterError
from scouthost.base.wording import suggest
from scouthost.tasks.descriptions import Description, from_docstring
from scouthost.tasks.results import Format, format_of
from scouthost.tasks.signature import (
    Dependency,
    Input,
    Signature,
    call_with_inputs,
    read_input,
    read_signature,
    resolved_signature,
)
from scouthost.tasks.values import Scope, object_schema
from scouthost_hookspecs import ResultType
from scouthost_hookspecs.tasks import Dep, DepList, Task

# What every MCP client and model API takes as a tool's name.
_TASK_NAME = r"[A-Za-z_][A-Za-z0-9_-]{0,47}"
IS_A_JOB: Any = object()
"""Stands for the value of an input that is given as a job, which has not run yet."""


class Code(NamedTuple):
    """What stands for a task's code in the ids of its jobs.

    Attributes:
        parts: A digest or a version for each function, constant, file and package.
        digest: A digest of all the parts.
        outdated: An installed package changed after this process began, so the process may hold the old code.
    """

    parts: Mapping[str, str]
    digest: str
    outdated: bool

    @classmethod
    def of(cls, parts: Mapping[str, str], outdated: bool = False) -> Code:
        ordered = dict(sorted(parts.items()))
        return cls(ordered, digest_json(ordered), outdated)


class Origin(Protocol):
    """The plugin or the project revision that defines a task."""

    def find_result_type(self, annotation: Any) -> ResultType | None:
        """Return the result type that a plugin has added for a class."""

    def code(self, task: Task[..., Any]) -> Code:
        """Return what stands for the task's code in a job's hash."""

    def documentation(self, task: Task[..., Any]) -> str | None:
        """Return a description that takes the place of the task's docstring."""

    def resolve(self, reference: Task[..., Any] | str, user: TaskInfo) -> TaskInfo:
        """Return the task that a dependency of `user` names."""


class TaskInfo:
    """Everything about a task that can be known without running it.

    Attributes:
        workflow: The name of its workflow.
        name: Its own name.
        declaration: What `@task` made.
        plugin: The plugin that gives it; None for a project's task.
        address: What `Host.task` takes for its workflow: the name, or the folder that it was loaded from.
        gives_way: Whether a project's task of the same name takes its place as a tool.
    """

    def __init__(
        self, workflow: str, declaration: Task[..., Any], origin: Origin, plugin: str | None, address: str
    ) -> None:
        self.workflow = workflow
        self.name = declaration.name
        self.declaration = declaration
        self.plugin = plugin
        self.address = address
        self.origin = origin
        self.gives_way = False
        self._inputs: dict[str, Input] | None = None

    def __str__(self) -> str:
        return f"{self.workflow}#{self.name}"

    @cached_property
    def signature(self) -> Signature:
        try:
            if not re.fullmatch(_TASK_NAME, self.name):
                raise DefinitionError("a name is up to 48 ASCII letters, digits, _ and -. Set @task(name=...).")
            if target := self.declaration.alias_of:
                return Signature({}, {"target": Dependency(target, Any, "value")}, None, Any)
            return read_signature(self.declaration.function, self.origin.find_result_type)
        except DefinitionError as error:
            raise DefinitionError(f"Task {self}: {error}") from None

    @cached_property
    def format(self) -> Format:
        if target := self.declaration.alias_of:
            return self.resolve(target).format
        return format_of(self.signature.returns, self.origin.find_result_type)

    @cached_property
    def returns(self) -> Any:
        """The annotation by which a JSON result is rebuilt for a Python caller."""
        return self.signature.returns

    @property
    def result_type(self) -> str:
        """`text`, `json`, `lines`, `bytes`, `file`, or a name that a plugin adds."""
        return self.format.name

    @property
    def own_inputs(self) -> Mapping[str, Input]:
        return self.signature.inputs

    @property
    def inputs(self) -> Mapping[str, Input]:
        """Its own inputs, then those that propagate from its dependencies."""
        return self._gather_inputs(())

    @cached_property
    def checked_defaults(self) -> Mapping[str, Any]:
        """Those of its own defaults that are the same in every call: no paths, and nothing mutable."""
        defaults = {}
        for name, declared in self.own_inputs.items():
            if isinstance(declared.default, str | int | float | None):
                with suppress(ParameterError):
                    defaults[name] = declared.type.check(declared.default, name, Scope())
        return {name: value for name, value in defaults.items() if not isinstance(value, list | dict)}

    def static_dependencies(self) -> Iterator[tuple[Dep, TaskInfo]]:
        """Yield the dependencies that are known without inputs, those that fill another's fixed input included."""
        declared = (dependency.declared for dependency in self.signature.dependencies.values())
        pending = [dep for dep in declared if isinstance(dep, Dep)]
        for dep in pending:
            yield dep, self.resolve(dep)
            pending += [value for value in dep.inputs.values() if isinstance(value, Dep)]

    def added_inputs(self) -> Iterator[Input]:
        """Yield the inputs that the annotated parameters of its `Dep.each` functions add."""
        for dependency in self.signature.dependencies.values():
            if isinstance(dependency.declared, DepList):
                for parameter in resolved_signature(dependency.declared.compute).parameters.values():
                    if parameter.annotation is not parameter.empty and parameter.name != "inputs":
                        yield read_input(parameter, self.origin.find_result_type)

    def ask(self, parameter: str | None, inputs: Mapping[str, Any], root: Path) -> Any:
        """Call one of the author's functions of the inputs: a parameter's `Dep.each`, or with None, the effect's."""
        values = {}
        for name, own in self.inputs.items():
            if name not in inputs:
                values[name] = own.default
            elif inputs[name] is not IS_A_JOB:
                values[name] = own.type.build(inputs[name], root)

        if parameter is None:
            assert callable(self.declaration.effect)
            if (effect := call_with_inputs(self.declaration.effect, values)) not in ("pure", "read", "write"):
                raise DefinitionError(f"it returned {effect!r}, not 'pure', 'read' or 'write'.")
            return effect
        declared = self.signature.dependencies[parameter].declared
        assert isinstance(declared, DepList)
        deps = list(call_with_inputs(declared.compute, values))
        if not all(isinstance(dep, Dep) for dep in deps):
            raise DefinitionError("it must return a list of Dep(...).")
        return deps

    @cached_property
    def code(self) -> Code:
        return self.origin.code(self.declaration)

    @property
    def has_dynamic_dependencies(self) -> bool:
        return any(isinstance(dependency.declared, DepList) for dependency in self.signature.dependencies.values())

    @cached_property
    def read_only(self) -> bool:
        """Whether no call of it can change the project, as far as declarations tell."""
        return (
            self.declaration.effect in ("pure", "read")
            and not any(declared.type.writes for declared in self.inputs.values())
            and not self.has_dynamic_dependencies
            and all(task.read_only for _, task in self.static_dependencies())
        )

    @cached_property
    def source(self) -> tuple[Path, int] | None:
        """The file and line where its function is defined."""
        code = getattr(inspect.unwrap(self.declaration.function), "__code__", None)
        if code is None or self.declaration.alias_of:
            return None
        return Path(code.co_filename), code.co_firstlineno

    @property
    def description(self) -> str:
        """A wired task's entry in its project's README, or else its docstring."""
        if entry := self.origin.documentation(self.declaration):
            return entry
        if (target := self.declaration.alias_of) and not self.docstring.text:
            return self.resolve(target).description
        return self.docstring.text

    @property
    def summary(self) -> str:
        return " ".join(self.description.split("\n\n")[0].split())

    def describe_inputs(self) -> list[Input]:
        """Return all its inputs, with their descriptions."""
        return [
            declared._replace(description=self.input_descriptions.get(name, ""))
            for name, declared in self.inputs.items()
        ]

    def schema(self, offers: Callable[[str], bool] = lambda _: True) -> dict[str, Any]:
        """Return the JSON Schema of its inputs, with one plain type for each."""
        properties: dict[str, Any] = {}
        offered = [declared for declared in self.describe_inputs() if offers(declared.name)]
        for declared in offered:
            schema = properties[declared.name] = declared.type.schema() or {"type": "string"}
            if description := f"{declared.description} {schema.get('description', '')}".strip():
                schema["description"] = description
            if (default := plain_default(declared)) is not None:
                schema["default"] = default
        return object_schema(properties, [declared.name for declared in offered if declared.required])

    def resolve(self, dep: Dep) -> TaskInfo:
        return self.origin.resolve(dep.task, self)

    @cached_property
    def docstring(self) -> Description:
        return from_docstring(self.declaration.function)

    @cached_property
    def input_descriptions(self) -> dict[str, str]:
        """What its docstring says of each input, or else what that of a dependency says."""
        prose: dict[str, str] = {}
        for _, task in self.static_dependencies():
            prose = task.input_descriptions | prose
        return prose | self.docstring.inputs

    def _gather_inputs(self, trail: tuple[TaskInfo, ...]) -> dict[str, Input]:
        """Return its inputs. `trail` holds the tasks that are asking for them, in order to notice a cycle."""
        if self._inputs is not None:
            return self._inputs
        if self in trail:
            cycle = " -> ".join(map(str, (*trail[trail.index(self) :], self)))
            raise DefinitionError(f"Tasks depend on each other in a cycle: {cycle}. Remove one dependency.")
        gathered = dict(self.own_inputs)
        owners = dict.fromkeys(gathered, self)
        for owner, offered in self._propagated((*trail, self)):
            first = gathered.setdefault(offered.name, offered)
            if not first.type.agrees_with(offered.type):
                raise DefinitionError(
                    f"Task {self}: input {offered.name} is {first.type.label} in {owners[offered.name]} but "
                    f"{offered.type.label} in {owner}. Rename one, or fix its value with Dep(..., inputs=...)."
                )
            # Its own declaration stands. Among dependencies, one that requires the input wins over one with a default.
            if owners.setdefault(offered.name, owner) is not self and offered.required:
                gathered[offered.name] = offered
        self._inputs = gathered
        return gathered

    def _propagated(self, trail: tuple[TaskInfo, ...]) -> Iterator[tuple[TaskInfo, Input]]:
        for dep, task in self.static_dependencies():
            offered = task._gather_inputs(trail)
            for name in dep.inputs:
                if name not in offered:
                    raise DefinitionError(
                        f"Task {self} fixes {name}, which {task} does not take. {suggest(name, offered)}"
                    )
            yield from ((task, declared) for name, declared in offered.items() if name not in dep.inputs)
        yield from ((self, added) for added in self.added_inputs())


def plain_default(declared: Input) -> Any:
    """Return an input's default as JSON; None if it has none that can be shown without a project."""
    if declared.required:
        return None
    if isinstance(declared.default, Path):
        return str(declared.default)
    if isinstance(declared.default, float) and math.isinf(declared.default):
        return None
    try:
        return declared.type.check(declared.default, declared.name, Scope())
    except ParameterError:  # a path cannot be checked without a project
        return declared.default if isinstance(declared.default, str) else None


class WorkflowInfo(NamedTuple):
    """A workflow as it stands now.

    Attributes:
        name: How it is addressed.
        description: What it is for.
        tasks: The tasks that it offers, by name.
        instructions: Working habits for a model, by the plugin that gives them.
        directory: The folder that holds its code; None for a workflow made of plugins.
        faults: What could not be loaded, each with its file and line.
    """

    name: str
    description: str
    tasks: Mapping[str, TaskInfo]
    instructions: Mapping[str, str]
    directory: Path | None = None
    faults: tuple[str, ...] = ()

    def usable_tasks(self) -> list[TaskInfo]:
        """Return its tasks, but for those that `task_faults` names."""
        return [task for task in self.tasks.values() if not _fault_of(task)]

    def task_faults(self) -> list[str]:
        """Return why tasks that did load cannot be run: a wrong signature, an unknown dependency, a cycle."""
        return list(filter(None, map(_fault_of, self.tasks.values())))


def _fault_of(task: TaskInfo) -> str | None:
    try:
        _ = task.inputs  # which reads its signature and those of its dependencies
    except ParameterError as error:
        return str(error)
    return None
