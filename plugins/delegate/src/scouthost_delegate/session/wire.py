"""The API's values as JSON, for both ends. A session loads this file, so it uses only the standard library."""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Callable, Mapping
from typing import Any

from scouthost_delegate.values import BashResult, ChildHandle, DeliveryStage, LaunchContext

_KIND = "__delegate__"
_VALUES: dict[str, Any] = {cls.__name__: cls for cls in (BashResult, ChildHandle, DeliveryStage, LaunchContext)}


def encode(value: object) -> str:
    return json.dumps(value, default=_as_json)


def decode(text: str, handle: Callable[[str, LaunchContext], object]) -> Any:
    """Read what `encode` wrote. `handle` gives this end's `BashHandle` for an id and its launch."""

    def build(fields: dict[str, Any]) -> object:
        kind = fields.pop(_KIND, None)
        if kind == "BashHandle":
            return handle(fields["id"], fields["context"])
        if kind == "DeliveryStage":
            fields["files"] = tuple(fields["files"])
            fields["dependencies"] = tuple((path, tuple(needed)) for path, needed in fields["dependencies"])
        return _VALUES[kind](**fields) if kind else fields

    return json.loads(text, object_hook=build)


def _as_json(value: Any) -> object:
    kind = type(value).__name__
    if kind == "BashHandle":
        return {_KIND: kind, "id": value.id, "context": value.context}
    if type(value) in _VALUES.values():
        return {_KIND: kind, **{field.name: getattr(value, field.name) for field in dataclasses.fields(value)}}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"A {kind} cannot leave the session. Give text, numbers, lists, dicts, paths or handles.")
