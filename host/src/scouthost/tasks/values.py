"""Input types.

Each checks a caller's value into plain JSON, which is hashed and recorded, and builds the task's argument from that
JSON. A type that cannot be text parses text, so the CLI needs no checks of its own.
"""

from __future__ import annotations

import json
import math
import reprlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from scouthost.base.errors import ParameterError
from scouthost.base.wording import suggest

if TYPE_CHECKING:
    from scouthost.access.policy import Access

REQUIRED: Any = object()


class Scope:
    """Collects the paths met while one job's inputs are checked."""

    def __init__(self, access: Access | None = None) -> None:
        self.access = access
        self.reads: list[str] = []
        self.writes: list[str] = []


class ValueType:
    """Any JSON value, and the base of the narrower types."""

    label = "json"
    wanted = "a JSON value"
    writes = False  # whether it holds a path to write
    is_nullable = False
    json_type: str | None = None

    def check(self, value: Any, where: str, scope: Scope) -> Any:
        """Return a caller's value as plain JSON, or raise an error that names it by `where`."""
        try:
            return json.loads(json.dumps(value, allow_nan=False))
        except (TypeError, ValueError, RecursionError):
            raise self.refusal(value, where) from None

    def build(self, value: Any, root: Path) -> Any:
        """Return the argument for a task's function, given what `check` returned."""
        return value

    def schema(self) -> dict[str, Any]:
        return {"type": self.json_type} if self.json_type else {}

    def agrees_with(self, other: ValueType) -> bool:
        """Return whether one value can serve inputs of both types."""
        return self.label == other.label and self.writes == other.writes

    def refusal(self, value: Any, where: str) -> ParameterError:
        return ParameterError(f"{where} must be {self.wanted}, not {reprlib.repr(value)}.")


def _parsed(value: Any) -> Any:
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


class Text(ValueType):
    label = "string"
    wanted = "text"
    json_type = "string"

    def check(self, value: Any, where: str, scope: Scope) -> str:
        if not isinstance(value, str):
            raise self.refusal(value, where)
        return str.__str__(value)  # a subclass, such as an entity, becomes plain text


class Integer(ValueType):
    label = "integer"
    wanted = "a whole number"
    json_type = "integer"

    def check(self, value: Any, where: str, scope: Scope) -> int:
        if type(value) is int:
            return value
        is_whole = hasattr(value, "__index__") or (isinstance(value, float) and value.is_integer())
        if isinstance(value, str) or (is_whole and not isinstance(value, bool)):
            with suppress(ValueError):
                return int(value)
        raise self.refusal(value, where)


class Number(ValueType):
    label = "float"
    wanted = "a number"
    json_type = "number"

    def check(self, value: Any, where: str, scope: Scope) -> float:
        if isinstance(value, str | int | float) and not isinstance(value, bool):
            with suppress(ValueError, OverflowError):
                if not math.isnan(number := float(value)):
                    return number
        raise self.refusal(value, where)


class Boolean(ValueType):
    label = "boolean"
    wanted = "true or false"
    json_type = "boolean"
    words: Mapping[str, bool] = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}

    def check(self, value: Any, where: str, scope: Scope) -> bool:
        found = self.words.get(value.lower()) if isinstance(value, str) else value
        if not isinstance(found, bool):
            raise self.refusal(value, where)
        return found


class Choice(ValueType):
    """A `Literal`, or an `Enum`, whose class is then `make`."""

    label = "select"

    def __init__(self, options: Sequence[Any], make: Callable[[Any], Any] | None = None) -> None:
        self.options = options
        self.wanted = "one of " + ", ".join(json.dumps(option) for option in options)
        self._make = make

    def check(self, value: Any, where: str, scope: Scope) -> Any:
        value = getattr(value, "value", value)
        if isinstance(value, str) and value in self.options:
            return str.__str__(value)
        # The types must agree too, since to Python `True` equals 1.
        for candidate in (value, _parsed(value)):
            for option in self.options:
                if type(option) is type(candidate) and option == candidate:
                    return option
        raise self.refusal(value, where)

    def build(self, value: Any, root: Path) -> Any:
        return self._make(value) if self._make else value

    def schema(self) -> dict[str, Any]:
        if all(isinstance(option, str) for option in self.options):
            return {"type": "string", "enum": list(self.options)}
        # Some models' APIs refuse an enum of anything but strings.
        whole = all(type(option) is int for option in self.options)
        return {"type": "integer" if whole else "string", "description": f"{self.wanted.capitalize()}."}


class Either(ValueType):
    """A union of plain types. Its schema shows only the first, since some clients reject unions."""

    def __init__(self, members: Sequence[ValueType]) -> None:
        self.members = members
        self.label = members[0].label
        self.wanted = " or ".join(member.wanted for member in members)

    def check(self, value: Any, where: str, scope: Scope) -> Any:
        accepted = []
        for member in self.members:
            with suppress(ParameterError):
                accepted.append(member.check(value, where, scope))
        if not accepted:
            raise self.refusal(value, where)
        # A member that takes the value as it is wins over one that converts it.
        for option in accepted:
            if type(option) is type(value):
                return option
        return accepted[0]

    def schema(self) -> dict[str, Any]:
        return self.members[0].schema()


class Nullable(ValueType):
    is_nullable = True

    def __init__(self, inner: ValueType) -> None:
        self.inner = inner
        self.label = inner.label
        self.writes = inner.writes

    def check(self, value: Any, where: str, scope: Scope) -> Any:
        return None if value is None else self.inner.check(value, where, scope)

    def build(self, value: Any, root: Path) -> Any:
        return None if value is None else self.inner.build(value, root)

    def schema(self) -> dict[str, Any]:
        return self.inner.schema()


class ListOf(ValueType):
    wanted = 'a list, such as ["a", "b"]'

    def __init__(self, item: ValueType, make: Callable[[Any], Any] = list) -> None:
        self.item = item
        self.label = f"list[{item.label}]"
        self.writes = item.writes
        self._make = make

    def check(self, value: Any, where: str, scope: Scope) -> list[Any]:
        if not isinstance(items := _parsed(value), list | tuple):
            raise self.refusal(value, where)
        return [self.item.check(item, f"{where}[{index}]", scope) for index, item in enumerate(items)]

    def build(self, value: Any, root: Path) -> Any:
        return self._make(self.item.build(item, root) for item in value)

    def schema(self) -> dict[str, Any]:
        return {"type": "array", "items": self.item.schema() or {"type": "string"}}


class MappingOf(ValueType):
    label = "object"
    wanted = 'a JSON object, such as {"name": "value"}'

    def __init__(self, item: ValueType) -> None:
        self.item = item
        self.writes = item.writes

    def check(self, value: Any, where: str, scope: Scope) -> dict[str, Any]:
        given = _parsed(value)
        if not isinstance(given, Mapping) or not all(isinstance(key, str) for key in given):
            raise self.refusal(value, where)
        return {key: self.item.check(item, f"{where}.{key}", scope) for key, item in given.items()}

    def build(self, value: Any, root: Path) -> Any:
        return {key: self.item.build(item, root) for key, item in value.items()}

    def schema(self) -> dict[str, Any]:
        return {"type": "object", "additionalProperties": self.item.schema() or True}


class Field(NamedTuple):
    attribute: str
    type: ValueType
    required: bool


class Structure(ValueType):
    """An attrs class or a dataclass, given as an instance or as an object of its fields."""

    wanted = "a JSON object"

    def __init__(self, cls: type, fields: Mapping[str, Field]) -> None:
        self.label = cls.__name__
        self.writes = any(field.type.writes for field in fields.values())
        self.cls = cls
        self.fields = fields

    def check(self, value: Any, where: str, scope: Scope) -> dict[str, Any]:
        # By name, since project classes are made anew each time that the project is loaded.
        if type(value).__qualname__ == self.cls.__qualname__:
            value = {name: getattr(value, field.attribute, None) for name, field in self.fields.items()}
        if not isinstance(given := _parsed(value), Mapping):
            raise self.refusal(value, where)
        for name in given:
            if name not in self.fields:
                raise ParameterError(
                    f"{where}.{name} is not a field of {self.label}. {suggest(str(name), self.fields)}"
                )
        checked = {}
        for name, field in self.fields.items():
            if name in given:
                checked[name] = field.type.check(given[name], f"{where}.{name}", scope)
            elif field.required:
                raise ParameterError(f"{where}.{name} is missing. Give it as {field.type.label}.")
        # The class's own validators may refuse the values, and that should be heard before anything runs.
        self.build(checked, scope.access.root if scope.access else Path(), where)
        return checked

    def build(self, value: Any, root: Path, where: str = "An input") -> Any:
        try:
            return self.cls(**{name: self.fields[name].type.build(item, root) for name, item in value.items()})
        except (TypeError, ValueError) as error:
            reason = error.args[0] if error.args else ""
            raise ParameterError(f"{where} is not a valid {self.label}: {reason}") from None

    def schema(self) -> dict[str, Any]:
        properties = {name: field.type.schema() for name, field in self.fields.items()}
        return object_schema(properties, [name for name, field in self.fields.items() if field.required])


def object_schema(properties: dict[str, Any], required: list[str]) -> dict[str, Any]:
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return schema | {"required": required} if required else schema
