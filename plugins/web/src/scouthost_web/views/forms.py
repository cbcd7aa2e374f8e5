"""A task's form. Its fields only gather text: the host's one input check gives that its meaning."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from scouthost import Host, ParameterError, TaskInfo, make_ignored_folder

_STAND_INS = {"integer": "0", "number": "0", "boolean": "false", "array": "[]", "object": "{}", "string": "."}


class Field(NamedTuple):
    """One input.

    Attributes:
        label: The name of its type, as the command line's help has it.
        type: Its type in JSON Schema.
        default: As text; empty if it has none.
        choices: The values to choose from, if there are few.
    """

    name: str
    label: str
    type: str
    description: str
    is_required: bool
    default: str
    choices: list[str]

    @property
    def has_lines(self) -> bool:
        return self.type in ("array", "object") or self.label in ("string", "json")


def fields_of(task: TaskInfo) -> list[Field]:
    schema, fields = task.schema(), []
    for name, about in schema["properties"].items():
        fields.append(
            Field(
                name=name,
                label=task.inputs[name].type.label,
                type=about.get("type", "string"),
                description=about.get("description", ""),
                is_required=name in schema.get("required", ()),
                default=as_typed(about.get("default")),
                choices=["true", "false"] if about.get("type") == "boolean" else about.get("enum", []),
            )
        )
    return fields


def as_typed(value: object) -> str:
    """Return a value as one would type it into its field."""
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def inputs_from(fields: list[Field], form: Mapping[str, str]) -> dict[str, Any]:
    """Return the inputs that a posted form gives. An empty field leaves its input out."""
    inputs: dict[str, Any] = {}
    for field in fields:
        # A browser sends each line end as CRLF, whatever was typed.
        if text := form.get(field.name, "").replace("\r\n", "\n"):
            inputs[field.name] = _items(text) if field.type == "array" else text
    return inputs


def find_faults(host: Host, task: TaskInfo, fields: list[Field], inputs: Mapping[str, Any]) -> dict[str, str]:
    """Return what is wrong with each input. The host names only the first fault, so it is asked again without that."""
    inputs = dict(inputs)
    faults: dict[str, str] = {}
    while True:
        try:
            host.job(task.address, task.name, **inputs)
        except ParameterError as error:
            field = blame(str(error), fields, inputs)
            if field is None or field.name in faults:
                return faults or {"": str(error)}
            faults[field.name] = str(error)
            inputs.pop(field.name, None)
            if field.is_required:
                inputs[field.name] = _stand_in(host, task, field)
        else:
            return faults


def blame(message: str, fields: list[Field], inputs: Mapping[str, Any]) -> Field | None:
    """Return the field that an error is about: the one that it starts with or asks for, or whose path it refuses."""
    for field in fields:
        if re.match(rf"(\S+ needs the input )?{re.escape(field.name)}(:|\[|\.| must | \()", message):
            return field
    for field in fields:
        given = inputs.get(field.name, [])
        paths = given if isinstance(given, list) else [given]
        if re.search("file|directory|path", field.label) and any(str(path) in message for path in paths):
            return field
    return None


def _stand_in(host: Host, task: TaskInfo, field: Field) -> str:
    """Return a value that passes in the place of a wrong one, so that the check goes on. It is never run."""
    if field.type == "string" and task.inputs[field.name].type.writes:
        return "stand-in"
    if field.label == "file":
        return str(make_ignored_folder(host.root / "var/cache") / ".gitignore")
    return field.choices[0] if field.choices else _STAND_INS[field.type]


def _items(text: str) -> list[Any]:
    """Read a list, given as a JSON array or with one item on each line."""
    with suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(text), list):
            return items
    return [line for line in text.split("\n") if line]
