"""From a JSON value to what a parameter's annotation asks for."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from scouthost import Access, ParameterError
from scouthost_entities.entity import Entity

# Each annotation that a JSON array can fill, with what is made of the array.
_ARRAYS: dict[Any, Any] = {
    **dict.fromkeys((list, Sequence, Collection, Iterable), list),
    **{collection: collection for collection in (tuple, set, frozenset)},
}
_OBJECTS = (dict, Mapping)
_WORDS: dict[Any, str] = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    Path: "a path",
    **dict.fromkeys(_ARRAYS, "a list"),
    **dict.fromkeys(_OBJECTS, "an object"),
}


def converted(access: Access, name: str, value: Any, annotation: Any) -> Any:
    """Return an argument as the type of its parameter.

    A path passes the access policy, and "false" is not taken for true. Under other types a value stays as it is.
    """
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    choices = [choice for member in members if get_origin(member) is Literal for choice in get_args(member)]
    if value is None or value in choices:
        return value
    # Each type, with those of its items.
    wanted = {get_origin(member) or member: get_args(member) for member in members}
    wanted = {kind: items for kind, items in wanted.items() if kind not in (NoneType, Literal)}
    if isinstance(value, str) and Path in wanted:
        return access.check_read(value)
    for kind, items in wanted.items():
        if isinstance(value, str) and _is_entity(kind):
            return kind(value)
        if isinstance(value, list) and kind in _ARRAYS:
            return _array(access, name, value, kind, items)
        if isinstance(value, dict) and kind in _OBJECTS:
            item = items[-1] if items else Any
            return {key: converted(access, f"{name}[{key!r}]", member, item) for key, member in value.items()}
    fits = type(value) in wanted or (type(value) is int and float in wanted)
    if fits or not all(kind in _WORDS or _is_entity(kind) for kind in wanted):
        return value
    expected = [*map(repr, choices), *(_WORDS.get(kind, "an identifier") for kind in wanted)]
    raise ParameterError(f"{name} must be {' or '.join(expected) or 'null'}, not {json.dumps(value)[:200]}.")


def _array(access: Access, name: str, values: list[Any], kind: Any, items: tuple[Any, ...]) -> Any:
    has_fixed_length = kind is tuple and bool(items) and items[-1] is not ...
    if not has_fixed_length:
        items = (items[0] if items else Any,) * len(values)
    elif len(items) != len(values):
        raise ParameterError(f"{name} must be a list of {len(items)} values, not of {len(values)}.")
    return _ARRAYS[kind](converted(access, f"{name}[{at}]", member, items[at]) for at, member in enumerate(values))


def _is_entity(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Entity)
