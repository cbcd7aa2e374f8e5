"""JSON for a persisted property's arguments and results, which keeps what plain JSON would lose."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scouthost import ProjectCode
from scouthost_entities.definition import Typed

_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}


class NotStorableError(Exception):
    """A value cannot be written, or read back."""


class ValueCodec:
    """Scalars and lists are themselves; anything else is an object whose one key names its type."""

    def __init__(self, code: ProjectCode | None, root: Path) -> None:
        self._makes_absolute = False
        self._code = code
        self._root = root
        self._types: dict[str, type[Any]] = {}

    def encode(self, value: Any, *, absolute: bool = False) -> str:
        """Return a value as JSON.

        With `absolute`, a relative path keeps its meaning in a process that has another working directory.
        """
        self._makes_absolute = absolute
        return json.dumps(self._tagged(value))

    def decode(self, text: str) -> Any:
        return json.loads(text, object_hook=self._untagged) if "{" in text else json.loads(text)

    def _tagged(self, value: Any) -> Any:
        if isinstance(value, Typed):
            text = list(value) if isinstance(value, list) else str(value)
            return {"entity": [self._label(value._definition.cls), text, self._tagged(value.annotations)]}
        if value is None or type(value) in (str, int, float, bool):
            return value
        if isinstance(value, list):
            return [self._tagged(member) for member in value]
        if isinstance(value, dict):
            return {"dict": [[self._tagged(key), self._tagged(member)] for key, member in value.items()]}
        if type(value) in _COLLECTIONS.values():
            items = [self._tagged(member) for member in value]
            return {type(value).__name__: items if isinstance(value, tuple) else sorted(items, key=json.dumps)}
        if isinstance(value, Path):
            value = value.absolute() if self._makes_absolute else value
            is_inside = value.is_relative_to(self._root)
            return {"project path": str(value.relative_to(self._root))} if is_inside else {"path": str(value)}
        if hasattr(value, "tolist"):  # NumPy's arrays and numbers, as in a job's result
            return self._tagged(value.tolist())
        raise NotStorableError(f"it holds a {type(value).__name__}")

    def _untagged(self, tagged: dict[str, Any]) -> Any:
        ((tag, content),) = tagged.items()
        if tag == "entity":
            label, text, annotations = content
            cls = self._type(label)
            return cls(text, **annotations) if isinstance(text, str) else cls.list(text, **annotations)
        return {"dict": dict, "path": Path, "project path": self._root.joinpath, **_COLLECTIONS}[tag](content)

    def _label(self, cls: type[Any]) -> str:
        # A project's type goes by its file, since two projects may have modules of one name.
        code, (file, _) = cls._definition.code, cls._definition.source
        place = os.path.relpath(file, code.root) if code else f"installed {cls.__module__}"
        self._types.setdefault(label := f"{place}:{cls.__qualname__}", cls)
        return label

    def _type(self, label: str) -> type[Any]:
        if label not in self._types:
            for cls in _entity_types(Typed):
                if cls._definition.code in (self._code, None):
                    self._label(cls)
        if label not in self._types:
            raise NotStorableError(f"{label} is not loaded")
        return self._types[label]


def _entity_types(base: type[Typed]) -> Iterator[type[Typed]]:
    """Yield the entity classes below a class, but not the classes of their lists."""
    for child in base.__subclasses__():
        if issubclass(child, str):
            yield child
            yield from _entity_types(child)
