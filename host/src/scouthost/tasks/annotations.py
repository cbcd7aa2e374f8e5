"""From a Python annotation to an input type."""

from __future__ import annotations

import collections.abc
import enum
import types
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import attrs

from scouthost.base.errors import DefinitionError
from scouthost.tasks import values
from scouthost.tasks.declare import PathUse
from scouthost.tasks.path_values import PathValue, StoredValue
from scouthost.tasks.values import ValueType
from scouthost_hookspecs import ResultType
from scouthost_hookspecs.tasks import Dep, DepList

FindResultType = Callable[[Any], ResultType | None]

_SCALARS: dict[Any, type[ValueType]] = {
    str: values.Text,
    int: values.Integer,
    float: values.Number,
    bool: values.Boolean,
    Any: ValueType,
    object: ValueType,
}
_UNION_MEMBERS = (values.Text, values.Integer, values.Number, values.Boolean, values.Choice)


def type_of(annotation: Any, find: FindResultType = lambda _: None, enclosing: tuple[type, ...] = ()) -> ValueType:
    """Return the input type for an annotation. `find` knows the classes that plugins have made result types."""
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)

    def inner(argument: Any) -> ValueType:
        return type_of(argument, find, enclosing)

    if origin is Annotated:
        if any(isinstance(argument, Dep | DepList) for argument in arguments):
            raise DefinitionError("a dependency must be the whole annotation: `Annotated[int | None, Dep(...)]`.")
        uses = [argument for argument in arguments if isinstance(argument, PathUse)]
        if not uses:
            return inner(arguments[0])
        return values.Nullable(PathValue(uses[-1])) if is_optional(arguments[0]) else PathValue(uses[-1])
    if origin in (typing.Union, types.UnionType):
        members = [inner(argument) for argument in arguments if argument is not type(None)]
        if len(members) > 1 and not all(map(_is_plain, members)):
            raise DefinitionError(f"{annotation} mixes paths or classes with other types. Use one input for each.")
        single = members[0] if len(members) == 1 else values.Either(members)
        return values.Nullable(single) if type(None) in arguments else single
    if origin is Literal:
        return values.Choice(arguments)
    if origin in (list, collections.abc.Sequence):
        return values.ListOf(inner(arguments[0] if arguments else Any))
    if origin is tuple and arguments[1:] == (...,):
        return values.ListOf(inner(arguments[0]), tuple)
    if origin in (dict, collections.abc.Mapping) and arguments[:1] in ((), (str,)):
        return values.MappingOf(inner(arguments[1] if arguments else Any))
    if isinstance(annotation, type) or annotation is Any:
        return _class_type(annotation, find, enclosing)
    raise _unsupported(annotation)


def is_optional(annotation: Any) -> bool:
    return get_origin(annotation) in (typing.Union, types.UnionType) and type(None) in get_args(annotation)


def bare(annotation: Any) -> Any:
    """Return an annotation without its `Annotated` metadata and its `| None`."""
    if get_origin(annotation) is Annotated:
        return bare(get_args(annotation)[0])
    if is_optional(annotation) and len(members := get_args(annotation)) == 2:
        return bare(members[1] if members[0] is type(None) else members[0])
    return annotation


def is_structure(cls: Any) -> bool:
    return isinstance(cls, type) and (attrs.has(cls) or hasattr(cls, "__dataclass_fields__"))


def _class_type(cls: Any, find: FindResultType, enclosing: tuple[type, ...]) -> ValueType:
    if cls in _SCALARS:
        return _SCALARS[cls]()
    if cls is Path:
        return PathValue(PathUse("read"))
    if issubclass(cls, enum.Enum):
        return values.Choice([member.value for member in cls], cls)
    if result_type := find(cls):
        return StoredValue(result_type)
    if not is_structure(cls):
        raise _unsupported(cls)
    if cls in enclosing:
        raise DefinitionError(f"{cls.__name__} contains itself, which no plain schema can show. Use dict[str, Any].")
    hints = typing.get_type_hints(cls, include_extras=True)
    fields = {
        keyword: values.Field(name, type_of(hints.get(name, Any), find, (*enclosing, cls)), required)
        for keyword, name, required in fields_of(cls)
    }
    return values.Structure(cls, fields)


def fields_of(cls: Any) -> list[tuple[str, str, bool]]:
    """Return each constructor keyword, with its attribute and whether it is required."""
    if attrs.has(cls):
        return [(field.alias, field.name, field.default is attrs.NOTHING) for field in attrs.fields(cls) if field.init]
    import dataclasses

    return [
        (field.name, field.name, field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING)
        for field in dataclasses.fields(cls)
        if field.init
    ]


def _is_plain(kind: ValueType) -> bool:
    if isinstance(kind, values.ListOf | values.MappingOf):
        return _is_plain(kind.item)
    if isinstance(kind, values.Nullable):
        return _is_plain(kind.inner)
    return isinstance(kind, (*_UNION_MEMBERS, values.Either)) or type(kind) is ValueType


def _unsupported(annotation: Any) -> DefinitionError:
    name = annotation.__name__ if isinstance(annotation, type) else str(annotation)
    return DefinitionError(
        f"{name} is not an input type. Use str, int, float, bool, Literal[...], list[...], dict[str, ...], "
        "an attrs class, InputFile, InputDir or OutputFile."
    )


def check_as(annotation: Any, value: Any, name: str) -> Any:
    """Check a value that is no task's input, such as a setting, as an input of that annotation would be."""
    return type_of(annotation).check(value, name, values.Scope())
