"""Input types, dependencies and result annotations as JSON, so that a task can be known without its code."""

from __future__ import annotations

import enum
import json
import os
import pkgutil
import sys
import types
import typing
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, get_args, get_origin

from scouthost.base.errors import DefinitionError
from scouthost.tasks import values
from scouthost.tasks.annotations import fields_of, is_structure
from scouthost.tasks.declare import PathUse
from scouthost.tasks.path_values import PathValue, StoredValue
from scouthost.tasks.signature import Dependency, Input
from scouthost.tasks.values import REQUIRED, ValueType
from scouthost_hookspecs import Dep, Task

if TYPE_CHECKING:
    from scouthost.projects.catalog import Catalog
    from scouthost.projects.code import ProjectCode

_PLAIN_TYPES = {kind.label: kind for kind in (ValueType, values.Text, values.Integer, values.Number, values.Boolean)}


def input_data(declared: Input, code: ProjectCode) -> dict[str, Any]:
    data = {"name": declared.name, "type": _type_data(declared.type)}
    try:
        return data if declared.required else data | {"default": _value_data(declared.default, code)}
    except DefinitionError:  # a default that no caller could give, such as `object()`, was never of any use
        return data


def input_from(data: Mapping[str, Any], catalog: Catalog) -> Input:
    return Input(data["name"], _type_from(data["type"], catalog), data.get("default", REQUIRED))


def dep_data(dep: Dep, code: ProjectCode) -> dict[str, Any]:
    inputs = {}
    for name, value in dep.inputs.items():
        inputs[name] = {"dep": dep_data(value, code)} if isinstance(value, Dep) else {"value": _value_data(value, code)}
    data = {**_reference_data(dep.task, code), "inputs": inputs}
    return data | {"may_fail": True} if dep.may_fail else data


def dep_from(data: Mapping[str, Any]) -> Dep:
    inputs = {}
    for name, given in data["inputs"].items():
        inputs[name] = dep_from(given["dep"]) if "dep" in given else given["value"]
    # A task that the worker could not find is not found here either, which gives the usual error.
    task = data.get("task") or Task(stand_in(data["unknown"]), data["unknown"])
    return Dep(task, inputs, may_fail="may_fail" in data)


def dependency_data(dependency: Dependency, code: ProjectCode) -> dict[str, Any]:
    if isinstance(dependency.declared, Dep):
        return {"takes": dependency.takes, "dep": dep_data(dependency.declared, code)}
    return {"takes": dependency.takes, "each": getattr(dependency.declared.compute, "__name__", "")}


def dependency_from(data: Mapping[str, Any]) -> Dependency:
    declared = dep_from(data["dep"]) if "dep" in data else Dep.each(stand_in(data["each"]))
    return Dependency(declared, Any, data["takes"])


def stand_in(name: str) -> Callable[..., Any]:
    """Return what takes the place of a function that only the worker has."""

    def refuse(*_: object, **__: object) -> NoReturn:
        raise DefinitionError(f"{name} lives in the project's worker. Run it with Host.job(), or import it.")

    refuse.__name__ = name
    return refuse


def annotation_data(annotation: Any) -> list[Any]:
    """Return a class as its `module:name`, followed by the same for each of its arguments."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is typing.Annotated:
        return annotation_data(arguments[0])
    if origin in (typing.Union, types.UnionType):
        return ["typing:Union", *map(annotation_data, arguments)]
    if annotation in (..., type(None)):
        return ["builtins:Ellipsis" if annotation is ... else "types:NoneType"]
    if not isinstance(cls := origin or annotation, type) or "<locals>" in cls.__qualname__:
        return ["typing:Any"]
    module = "pathlib" if cls is Path else cls.__module__  # its true home differs between Pythons
    return [f"{module}:{cls.__qualname__}", *map(annotation_data, arguments)]


def annotation_from(data: list[Any], import_module: Callable[[str], types.ModuleType]) -> Any:
    """Rebuild an annotation. Only a class from outside the standard library makes `import_module` load any code."""
    name, *arguments = data
    module, _, attributes = name.partition(":")
    if module.partition(".")[0] in sys.stdlib_module_names:
        found = pkgutil.resolve_name(name)
    else:
        found = import_module(module)
        for attribute in attributes.split("."):
            found = getattr(found, attribute)
    return found[tuple(annotation_from(argument, import_module) for argument in arguments)] if arguments else found


def _reference_data(task: Task[..., Any] | str, code: ProjectCode) -> dict[str, Any]:
    """Return the name by which another process finds a task, or else what it is called, for the error."""
    if isinstance(task, str):
        return {"task": task}
    name = str(getattr(task, "name", None) or getattr(task, "__name__", task))
    if isinstance(task, Task) and task in code.tasks:
        return {"task": name}
    installed = code.host.catalog.installed_task(name)
    if installed and installed.declaration is task:
        return {"task": str(installed)}
    return {"unknown": name}


def _type_data(kind: ValueType) -> list[Any]:
    match kind:
        case StoredValue():
            return ["stored", kind.label]
        case PathValue():
            return ["path", *kind.use]
        case values.Choice():
            return ["choice", *(getattr(option, "value", option) for option in kind.options)]
        case values.Either():
            return ["either", *map(_type_data, kind.members)]
        case values.Nullable():
            return ["nullable", _type_data(kind.inner)]
        case values.ListOf() | values.MappingOf():
            return ["list" if isinstance(kind, values.ListOf) else "mapping", _type_data(kind.item)]
        case values.Structure():
            fields = {
                name: [field.attribute, _type_data(field.type), field.required] for name, field in kind.fields.items()
            }
            return ["structure", kind.cls.__qualname__, fields]
    return [kind.label]


def _type_from(data: list[Any], catalog: Catalog) -> ValueType:
    """Rebuild a type that checks values as the task's own does. Only the worker builds arguments with it."""
    match data:
        case ["stored", name]:
            return StoredValue(catalog.result_types()[name])
        case ["path", *use]:
            return PathValue(PathUse(*use))
        case ["choice", *options]:
            return values.Choice(options)
        case ["either", *members]:
            return values.Either([_type_from(member, catalog) for member in members])
        case ["nullable", inner]:
            return values.Nullable(_type_from(inner, catalog))
        case ["list", item]:
            return values.ListOf(_type_from(item, catalog))
        case ["mapping", item]:
            return values.MappingOf(_type_from(item, catalog))
        case ["structure", name, fields]:
            # A namespace of the class's name takes any fields, so only the checks of their types apply.
            cls = type(name.rpartition(".")[2], (types.SimpleNamespace,), {"__qualname__": name})
            parsed = {}
            for keyword, (attribute, kind, required) in fields.items():
                parsed[keyword] = values.Field(attribute, _type_from(kind, catalog), required)
            return values.Structure(cls, parsed)
    return _PLAIN_TYPES[data[0]]()


def _value_data(value: Any, code: ProjectCode) -> Any:
    """Return a default or a fixed input as a caller would give it in JSON."""

    def plain(item: Any) -> Any:
        if isinstance(item, os.PathLike):
            return code.host.access.relative(item)
        if isinstance(item, enum.Enum):
            return item.value
        if is_structure(type(item)):
            return {keyword: getattr(item, name) for keyword, name, _ in fields_of(type(item))}
        if isinstance(item, Mapping):
            return dict(item)
        if hasattr(item, "__index__"):  # NumPy's integers
            return int(item)
        if result_type := code.find_result_type(type(item)):
            return StoredValue(result_type).save(item, code.host.root)
        raise DefinitionError(f"a {type(item).__name__} cannot be an input. Give plain data, a path or a dataclass.")

    return value if type(value) in (str, int, float, bool) else json.loads(json.dumps(value, default=plain))
