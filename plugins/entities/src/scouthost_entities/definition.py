"""What an entity type records about itself. It is kept apart from the class, whose names belong to its properties."""

from __future__ import annotations

import inspect
import os
import sys
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any, ClassVar

from scouthost import Context, Host, ParameterError, ProjectCode, suggest
from scouthost_entities.identifiers import Identifiers
from scouthost_entities.properties import Property


class Definition:
    """One entity type.

    Attributes:
        cls: Its class, a subclass of `Entity`.
        code: The project revision that defines it; None for an installed type.
        source: The file and line of its class statement.
        list_type: The class of its lists.
        defaults: Its annotations, inherited ones included, each with its default.
    """

    def __init__(self, cls: type[Any], parent: Definition | None, list_type: type[Any]) -> None:
        self.cls = cls
        self.name = cls.__name__
        self.code = ProjectCode.of(cls)
        self.source = _place_of_class_statement()
        self.list_type = list_type
        self.identifiers: Identifiers = parent.identifiers if parent else Identifiers()
        self.defaults: dict[str, Any] = dict(parent.defaults) if parent else {}
        self.own_properties: dict[str, Property] = {}
        self._own_files: set[Path] = set()
        self._parent = parent
        for name in (*self.defaults, *declared_annotations(cls)):
            self.defaults[name] = vars(cls).get(name, self.defaults.get(name))

    @property
    def properties(self) -> dict[str, Property]:
        return (self._parent.properties if self._parent else {}) | self.own_properties

    @property
    def formats(self) -> list[str]:
        """The column names that hold this type: its own name, the declared ones, and those of its identifier files."""
        return list(dict.fromkeys([self.name, *self.cls.formats, *self.identifiers.formats]))

    @property
    def data_files(self) -> list[Path]:
        """The files on which any of its properties may rest, since one property can call another."""
        return sorted({*self._own_files, *(self._parent.data_files if self._parent else ())})

    def annotations_from(self, given: Mapping[str, Any], inherited: Mapping[str, Any]) -> dict[str, Any]:
        for name in given:
            if name not in self.defaults:
                raise ParameterError(f"{self.name} has no annotation {name[:200]}. {suggest(name, self.defaults)}")
        return {name: given.get(name, inherited.get(name, default)) for name, default in self.defaults.items()}

    def host(self) -> Host | None:
        """Return the running job's host, which carries the caller's grant.

        Outside a job, return the one that loaded the type.
        """
        if context := Context.current():
            return context.host
        return self.code.host if self.code else None

    def declare_file(self, path: str | os.PathLike[str]) -> Path:
        """Make a data file part of the type's code, so that an edit to it loads the type anew."""
        file = Path(os.path.abspath((self.code.root if self.code else self.source[0].parent) / path))
        if file.is_dir():
            raise ParameterError(f"{path} is a folder. Declare each file that is read from it.")
        # The host counts the files that a module opens while it loads, missing ones included, as part of its code.
        with suppress(FileNotFoundError):
            open(file, "rb").close()
        self._own_files.add(file)
        return file


class Typed:
    """What an entity and a list of entities have in common: a type, and a value for each of its annotations."""

    _definition: ClassVar[Definition]

    @property
    def annotations(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._definition.defaults}


def declared_annotations(cls: type) -> list[str]:
    """Return the names that a class body annotates, but for private names and class variables."""
    written = inspect.get_annotations(cls)
    return [name for name in written if name[0] != "_" and name != "formats" and "ClassVar" not in str(written[name])]


def warn(message: str) -> None:
    """Attach a warning to the running job; outside one, raise a Python warning."""
    if context := Context.current():
        context.warn(message)
    else:
        warnings.warn(message, stacklevel=2)


def _place_of_class_statement() -> tuple[Path, int]:
    frame: FrameType = sys._getframe(2)  # above this function and `Definition.__init__`
    while frame.f_code.co_name == "__init_subclass__" and frame.f_back:
        frame = frame.f_back
    return Path(frame.f_code.co_filename), frame.f_lineno
