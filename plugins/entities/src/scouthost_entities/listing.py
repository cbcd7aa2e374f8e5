"""Entity types, described as JSON."""

from __future__ import annotations

import inspect
from typing import Any

from scouthost import Context, ParameterError
from scouthost_entities.catalog import defined_in, installed, not_loaded
from scouthost_entities.definition import Definition
from scouthost_entities.entity import Entity, EntityWorkflow
from scouthost_entities.properties import Property


def describe_types(context: Context) -> list[dict[str, Any]]:
    code = context.host.project.load()
    for message in not_loaded(code):
        context.warn(message)
    definitions = dict.fromkeys([*defined_in(code), *installed(context.host)])
    by_name = sorted(definitions, key=lambda definition: definition.name)
    return [_describe_type(context, definition) for definition in by_name]


def _describe_type(context: Context, definition: Definition) -> dict[str, Any]:
    cls, shown = definition.cls, context.host.access.relative
    try:
        formats = definition.formats
    except ParameterError as error:
        context.warn(f"{definition.name}: {error}")
        formats = [definition.name, *cls.formats]
    properties = [declared for _, declared in sorted(definition.properties.items())]
    if not definition.identifiers.files:
        properties = [declared for declared in properties if declared.owner.cls is not Entity]
    return {
        "name": definition.name,
        "module": cls.__module__,
        "base": "EntityWorkflow" if issubclass(cls, EntityWorkflow) else "Entity",
        "description": inspect.cleandoc(cls.__doc__ or ""),
        "source": shown(definition.source[0]),
        "line": definition.source[1],
        "annotations": list(definition.defaults),
        "formats": formats,
        "identifier_files": [shown(file.path) for file in definition.identifiers.files],
        "properties": [_describe_property(context, declared) for declared in properties],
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
        return [f"{name}: {task_input.type.label}" for name, task_input in info.inputs.items() if name not in given]
    return property.written_parameters
