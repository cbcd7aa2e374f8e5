"""Calling a property by name, with arguments that came as JSON."""

from __future__ import annotations

import inspect
import json
from pathlib import Path
from types import NoneType, SimpleNamespace, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from scouthost import Context, ParameterError, suggest
from scouthost_entities.backed_tasks import make_receiver
from scouthost_entities.catalog import entity_type, not_loaded
from scouthost_entities.entity import Entity
from scouthost_entities.properties import Property

_JSON_TYPES: dict[Any, str] = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "an object",
    Path: "a path",
}


def call_property(
    context: Context,
    type_name: str,
    name: str,
    identifiers: tuple[str | None, list[str] | None],
    annotations: dict[str, Any],
    arguments: dict[str, Any],
) -> Any:
    definition = entity_type(context.host, type_name)._definition
    if (found := definition.properties.get(name)) is None:
        complaint = f"{definition.name} has no property {name[:200]}. {suggest(name, definition.properties)}"
        raise ParameterError("\n".join([complaint, *not_loaded(context.host.project.load())]))
    if found.owner.code and (fault := found.owner.code.fault_in(found.source[0])):
        raise ParameterError(f"{found} is in a file that did not finish loading. Mend it: {fault}")
    if annotations:
        types = get_type_hints(definition.cls)
        annotations = {key: _converted(context, key, value, types.get(key, Any)) for key, value in annotations.items()}
    if type_name != definition.name and (format := definition.identifiers.find(type_name)):
        annotations = {"format": format} | annotations
    receiver = make_receiver(definition, *identifiers, annotations)
    if not found.task_name:  # a job checks its own inputs
        arguments = {key: _converted(context, key, value, _type_of(found, key)) for key, value in arguments.items()}
    return found(receiver, **arguments)


def _type_of(property: Property, name: str) -> Any:
    parameter = property.parameters.parameters.get(name)
    if parameter is None or parameter.annotation is parameter.empty:
        return Any
    # One parameter at a time, since the others may name types that only a type checker imports.
    alone = SimpleNamespace(__annotations__={name: parameter.annotation})
    try:
        return get_type_hints(alone, inspect.unwrap(property.function).__globals__)[name]
    except NameError as error:
        raise ParameterError(f"{property.place}: the type of {name} cannot be read ({error}). Import it.") from None


def _converted(context: Context, name: str, value: Any, annotation: Any) -> Any:
    """A value as its parameter wants it: a path passes the access policy, and "false" is not taken for true."""
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    wanted = {get_origin(each) or each: each for each in members if each is not NoneType}
    if isinstance(value, str):
        if Path in wanted:
            return context.host.access.check_read(value)
        if entity := next((each for each in wanted if isinstance(each, type) and issubclass(each, Entity)), None):
            return entity(value)
    if isinstance(value, list) and (item := get_args(wanted.get(list))):
        return [_converted(context, f"{name}[{at}]", each, item[0]) for at, each in enumerate(value)]
    fits = value is None or type(value) in wanted or (type(value) is int and float in wanted)
    if not fits and wanted.keys() <= _JSON_TYPES.keys():
        expected = " or ".join(_JSON_TYPES[each] for each in wanted)
        raise ParameterError(f"{name} must be {expected}, not {json.dumps(value)[:200]}.")
    return value
