"""Entity types as a tool's caller meets them: described as JSON, and with properties called by name."""

from __future__ import annotations

import inspect
import re
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from scouthost import Context, ParameterError, suggest
from scouthost_entities.backed_tasks import make_receiver
from scouthost_entities.catalog import defined_in, entity_type, installed
from scouthost_entities.definition import Definition
from scouthost_entities.entity import Entity, EntityWorkflow
from scouthost_entities.properties import Property


def describe_types(context: Context) -> list[dict[str, Any]]:
    code = context.host.project.load()
    for fault in code.faults:
        context.warn(f"Not loaded: {fault}")
    definitions = dict.fromkeys([*defined_in(code), *installed(context.host)])
    return [_describe_type(context, each) for each in sorted(definitions, key=lambda each: each.name)]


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
        faults = "".join(f"\nNot loaded: {fault}" for fault in context.host.project.load().faults)
        hint = suggest(name, definition.properties)
        raise ParameterError(f"{definition.name} has no property {name[:200]}. {hint}{faults}")
    if type_name != definition.name and (format := definition.identifiers.find(type_name)):
        annotations = {"format": format} | annotations
    receiver = make_receiver(definition, *identifiers, annotations)
    return found(receiver, **(arguments if found.task_name else _with_paths(context, found, arguments)))


def _with_paths(context: Context, property: Property, arguments: dict[str, Any]) -> dict[str, Any]:
    """JSON has no paths: text for a parameter annotated as one is checked against the access policy, and converted."""
    converted = dict(arguments)
    for name, value in arguments.items():
        parameter = property.parameters.parameters.get(name)
        if parameter and isinstance(value, str) and _is_path(parameter.annotation):
            converted[name] = context.host.access.check_read(value)
    return converted


def _is_path(annotation: Any) -> bool:
    if isinstance(annotation, str):  # as `from __future__ import annotations` leaves it
        names = (each.strip().rpartition(".")[2] for each in annotation.split("|"))
        return any(name in ("Path", "InputFile", "InputDir", "InputPath") for name in names)
    if get_origin(annotation) is Annotated:
        return _is_path(get_args(annotation)[0])
    return annotation is Path or (type(None) in get_args(annotation) and any(map(_is_path, get_args(annotation))))


def _describe_type(context: Context, definition: Definition) -> dict[str, Any]:
    cls, shown = definition.cls, context.host.access.relative
    try:
        formats = definition.formats
    except ParameterError as error:
        context.warn(f"{definition.name}: {error}")
        formats = [definition.name, *cls.formats]
    properties = [each for _, each in sorted(definition.properties.items())]
    if not definition.identifiers.files:
        properties = [each for each in properties if each.owner.cls is not Entity]
    return {
        "name": definition.name,
        "module": cls.__module__.partition(".")[2] if definition.code else cls.__module__,
        "base": "EntityWorkflow" if issubclass(cls, EntityWorkflow) else "Entity",
        "description": inspect.cleandoc(cls.__doc__ or ""),
        "source": shown(definition.source[0]),
        "line": definition.source[1],
        "annotations": list(definition.defaults),
        "formats": formats,
        "identifier_files": [shown(file.path) for file in definition.identifiers.files],
        "properties": [_describe_property(context, each) for each in properties],
    }


def _describe_property(context: Context, property: Property) -> dict[str, Any]:
    file, line = property.source
    return {
        "name": property.name,
        "dispatch": property.dispatch,
        "persisted": property.persist,
        "task": property.task_name,
        "parameters": _parameters(property),
        "description": inspect.cleandoc(property.__doc__ or ""),
        "source": context.host.access.relative(file),
        "line": line,
    }


def _parameters(property: Property) -> list[str]:
    if property.task_name and (code := property.owner.code) and (info := code.find(property.task_name)):
        given = ("entity", "entities", *property.owner.defaults)
        return [f"{name}: {each.type.label}" for name, each in info.inputs.items() if name not in given]
    # Under `from __future__ import annotations` a type is text, which a parameter would show in quotes.
    written = (str(each) for each in property.parameters.parameters.values())
    return [re.sub(r"^([*\w]+: )'([^']*)'", r"\1\2", each) for each in written]
