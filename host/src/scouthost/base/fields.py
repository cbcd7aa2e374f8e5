"""Between JSON objects and the frozen classes, all named tuples, into which they are parsed where they are read."""

from collections.abc import Mapping
from functools import cache
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar

Frozen = TypeVar("Frozen", bound=NamedTuple)

EMPTY: Mapping[str, Any] = MappingProxyType({})
"""The default of a field that holds a mapping."""


def parse_fields(cls: type[Frozen], stored: Mapping[str, Any]) -> Frozen:
    """Make a named tuple of an object's keys. A missing key gives the field's default, or None; others are ignored."""
    return cls._make(map(stored.get, cls._fields, _defaults_of(cls)))


def dump_fields(value: NamedTuple) -> dict[str, Any]:
    """Return a named tuple as an object, without the fields that were left at their defaults."""
    stored = value._asdict()
    for name, default in value._field_defaults.items():
        if stored[name] is default:
            del stored[name]
    return stored


@cache
def _defaults_of(cls: type[NamedTuple]) -> list[Any]:
    return list(map(cls._field_defaults.get, cls._fields))
