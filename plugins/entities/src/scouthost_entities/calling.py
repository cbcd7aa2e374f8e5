"""Calling a property by name, with arguments that came as JSON."""

from __future__ import annotations

import inspect
from types import SimpleNamespace
from typing import Any, get_type_hints

from scouthost import Context, ParameterError, suggest
from scouthost_entities.arguments import converted
from scouthost_entities.backed_tasks import make_receiver
from scouthost_entities.catalog import entity_type, not_loaded
from scouthost_entities.properties import Property


def call_property(
    context: Context,
    type_name: str,
    name: str,
    entity: str | None,
    entities: list[str] | None,
    annotations: dict[str, Any],
    arguments: dict[str, Any],
) -> Any:
    definition = entity_type(context.host, type_name)._definition
    if (found := definition.properties.get(name)) is None:
        complaint = f"{definition.name} has no property {name[:200]}. {suggest(name, definition.properties)}"
        raise ParameterError("\n".join([complaint, *not_loaded(context.host.project.load())]))
    if found.owner.code and (fault := found.owner.code.fault_in(found.source[0])):
        raise ParameterError(f"{found} is in a file that did not finish loading. Mend it: {fault}")
    access = context.host.access
    if annotations:
        types = get_type_hints(definition.cls)
        annotations = {key: converted(access, key, value, types.get(key, Any)) for key, value in annotations.items()}
    if type_name != definition.name and (format := definition.identifiers.find(type_name)):
        annotations = {"format": format} | annotations
    receiver = make_receiver(definition, entity, entities, annotations)
    if not found.task_name:  # a job checks its own inputs
        arguments = {key: converted(access, key, value, _type_of(found, key)) for key, value in arguments.items()}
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
