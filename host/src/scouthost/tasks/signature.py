"""Reading a task's parameters: which are inputs, which are dependencies, and which takes the context."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

from scouthost.base.errors import DefinitionError
from scouthost.tasks.annotations import FindResultType, bare, is_optional, type_of
from scouthost.tasks.context import Context
from scouthost.tasks.declare import Recorded
from scouthost.tasks.values import REQUIRED, Nullable, ValueType
from scouthost_hookspecs.tasks import Dep, DepList

RESERVED_INPUTS = ("help", "return_path")

Takes = Literal["value", "path", "record"]
"""What a parameter wants of the job that fills it: its result, the path of its result, or its `JobRecord`."""


class Input(NamedTuple):
    """One input of a task.

    Attributes:
        name: Its keyword, option and JSON key.
        type: Checks its values; `type.label` names it and `type.schema()` gives its JSON Schema.
        default: Meaningful only where it is not `required`.
        description: From the docstring; filled in by `TaskInfo.describe_inputs`.
    """

    name: str
    type: ValueType
    default: Any = REQUIRED
    description: str = ""

    @property
    def required(self) -> bool:
        return self.default is REQUIRED


class Dependency(NamedTuple):
    """A parameter that is filled by a dependency.

    Attributes:
        annotation: The type that it asks for; for `Dep.each`, the type of each item.
        takes: What that type means.
    """

    declared: Dep | DepList
    annotation: Any
    takes: Takes


class Signature(NamedTuple):
    inputs: dict[str, Input]
    dependencies: dict[str, Dependency]
    context: str | None
    returns: Any


def resolved_signature(function: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(function, eval_str=True)
    except Exception as error:
        raise DefinitionError(f"an annotation cannot be read ({type(error).__name__}: {error}). Import it.") from None


def read_signature(function: Callable[..., Any], find: FindResultType) -> Signature:
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        raise DefinitionError("a task is a plain function that returns its result. Remove `async` or `yield`.")
    signature = resolved_signature(function)
    inputs: dict[str, Input] = {}
    dependencies: dict[str, Dependency] = {}
    context = None
    for name, parameter in signature.parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise DefinitionError(f"parameter {parameter} cannot be passed by name. Give each input its own name.")
        annotation = parameter.annotation
        if dependency := _dependency_in(annotation):
            dependencies[name] = dependency
        elif bare(annotation) is Context:
            context = name
        else:
            inputs[name] = read_input(parameter, find)
    returns = Any if signature.return_annotation is signature.empty else signature.return_annotation
    return Signature(inputs, dependencies, context, returns)


def _dependency_in(annotation: Any) -> Dependency | None:
    if get_origin(annotation) is not Annotated:
        return None
    wanted, *metadata = get_args(annotation)
    declared = [item for item in metadata if isinstance(item, Dep | DepList)]
    if not declared:
        return None

    if isinstance(declared[0], DepList):
        wanted = next(iter(get_args(wanted)), Any)  # the type of the list's items
    cls = bare(wanted)
    if isinstance(cls, type) and issubclass(cls, Recorded):
        return Dependency(declared[0], wanted, "record")
    return Dependency(declared[0], wanted, "path" if cls is Path else "value")


def read_input(parameter: inspect.Parameter, find: FindResultType) -> Input:
    name, annotation, default = parameter.name, parameter.annotation, parameter.default
    if name in RESERVED_INPUTS:
        raise DefinitionError(f"every door reserves the input name {name}. Rename it.")
    if isinstance(default, Dep | DepList):
        raise DefinitionError(f"a dependency goes in the annotation: `{name}: Annotated[<type>, Dep(...)]`.")
    if annotation is parameter.empty:
        if default is parameter.empty or default is None:
            raise DefinitionError(f"input {name} has no type. Annotate it, as in `{name}: str`.")
        annotation = type(default)
    try:
        kind = type_of(annotation, find)
    except DefinitionError as error:
        raise DefinitionError(f"input {name}: {error}") from None
    if default is parameter.empty:
        default = None if is_optional(annotation) else REQUIRED
    if default is None and not kind.is_nullable:  # as in `limit: int = None`
        kind = Nullable(kind)
    return Input(name, kind, default)


def call_with_inputs(function: Callable[..., Any], inputs: Mapping[str, Any]) -> Any:
    """Call a function with the inputs that its parameters name; `inputs` or `**keywords` takes them all."""
    arguments: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            arguments |= inputs
        elif name in inputs:
            arguments[name] = inputs[name]
        elif name == "inputs":
            arguments[name] = inputs
        elif parameter.default is parameter.empty:
            raise DefinitionError(f"its parameter {name} is not an input of the task, or is given as a job.")
    return function(**arguments)
