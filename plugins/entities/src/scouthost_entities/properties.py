"""Property dispatch: what a function receives, and what its caller gets back, for one entity and for a list."""

from __future__ import annotations

import copy
import inspect
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from types import MethodType
from typing import Any, Literal, Protocol

from scouthost import ParameterError, ProjectCode, TaskError, suggest

Dispatch = Literal["single", "array", "multiple", "both", "single2array", "array2single"]

PROPERTY_NAME = r"[a-z][a-z0-9_]*"
DISPATCH_TYPES = ("single", "array", "multiple", "both")
DISPATCH_ALIASES = {"single2array": "single", "array2single": "array"}


class Owner(Protocol):
    """What a property knows of the entity type that it belongs to. `Definition` provides it."""

    cls: type[Any]
    name: str
    code: ProjectCode | None
    defaults: dict[str, Any]


class Property:
    """A function that entities and their lists have as a method.

    Attributes:
        dispatch: One of `DISPATCH_TYPES`.
        task_name: The task that computes it, if one does.
        persist: Whether its results are stored.
    """

    task_name: str | None = None
    persist = False

    def __init__(self, owner: Owner, function: Callable[..., Any], dispatch: str) -> None:
        self.owner = owner
        self.function = function
        self.name = self.__name__ = function.__name__
        self.dispatch = DISPATCH_ALIASES.get(dispatch, dispatch)
        self.__doc__ = function.__doc__
        if self.dispatch not in DISPATCH_TYPES:
            raise ParameterError(f"{dispatch!r} is not a dispatch type. {suggest(str(dispatch), DISPATCH_TYPES)}")
        if not re.fullmatch(PROPERTY_NAME, self.name):
            raise ParameterError(f"{self.name} is not a property name. Use snake_case, starting with a letter.")
        if not self.signature.parameters:
            raise ParameterError(f"{self} takes nothing. Give it a first parameter, for the entity or the list.")
        if ProjectCode.of(function) not in (None, owner.code):
            raise ParameterError(
                f"{owner.name} is installed, and so shared by every project. "
                f"Add {self.name} to a subclass of it, in a file of this project."
            )

    def __str__(self) -> str:
        return f"{self.owner.name}.{self.name}"

    def __get__(self, receiver: Any, _: type | None = None) -> Any:
        return self if receiver is None else MethodType(self, receiver)

    def __call__(self, receiver: Any, /, *args: Any, **kwargs: Any) -> Any:
        arguments = self.bind(args, kwargs)
        if self.owner.code:
            self.owner.code.activate()
        if not isinstance(receiver, list):
            if self.dispatch in ("single", "both"):
                return self._for_whole(receiver, arguments)
            return self._collapse(self(receiver.make_array(), *args, **kwargs), receiver)
        members = _tidied(receiver)
        if self.dispatch in ("array", "both"):
            return self._for_whole(members, arguments)
        return self._for_members(members, arguments)

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    @cached_property
    def parameters(self) -> inspect.Signature:
        """What a caller passes."""
        return inspect.Signature(list(self.signature.parameters.values())[1:])

    @property
    def written_parameters(self) -> list[str]:
        """What a caller passes, each as `name: type = default`."""
        return list(map(_as_written, self.parameters.parameters.values()))

    @property
    def source(self) -> tuple[Path, int]:
        code = inspect.unwrap(self.function).__code__
        return Path(code.co_filename), code.co_firstlineno

    @property
    def place(self) -> str:
        file, line = self.source
        return f"{os.path.relpath(file, self.owner.code.root) if self.owner.code else file}:{line}"

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> inspect.BoundArguments:
        try:
            return self.parameters.bind(*args, **kwargs)
        except TypeError as error:
            raise ParameterError(f"{self}: {error}. It takes ({', '.join(self.written_parameters)}).") from None

    def compute(self, receiver: Any, arguments: inspect.BoundArguments) -> Any:
        return self.function(receiver, *arguments.args, **arguments.kwargs)

    def results_for(self, receiver: Any, arguments: inspect.BoundArguments, keys: list[str]) -> Iterator[Any]:
        """Compute the result for each key: for some of a list's members, or the one for the receiver as a whole."""
        if not self._goes_by_member(receiver):
            yield self.compute(receiver, arguments)
        elif self.dispatch == "single":
            by_text = {str(member): member for member in receiver if member is not None}
            yield from (self.compute(by_text[key], arguments) for key in keys)
        else:
            yield from self._spread(self.compute(self.receiver_for(receiver, keys), arguments), keys)

    def receiver_for(self, receiver: Any, keys: list[str]) -> Any:
        """Return as much of a receiver as it takes to compute some keys."""
        return (
            receiver._definition.cls.list(keys, **receiver.annotations) if self._goes_by_member(receiver) else receiver
        )

    def _goes_by_member(self, receiver: Any) -> bool:
        return isinstance(receiver, list) and self.dispatch in ("single", "multiple")

    def _for_whole(self, receiver: Any, arguments: inspect.BoundArguments) -> Any:
        key = str(receiver) if isinstance(receiver, str) else repr(list(receiver))
        return self._results(receiver, arguments, "one" if isinstance(receiver, str) else "list", [key])[0]

    def _for_members(self, members: Any, arguments: inspect.BoundArguments) -> list[Any]:
        keys = [str(member) for member in members if member is not None]
        results = iter(self._results(members, arguments, "one", keys) if keys else ())
        return [None if member is None else next(results) for member in members]

    def _results(self, receiver: Any, arguments: inspect.BoundArguments, scope: str, keys: list[str]) -> list[Any]:
        return list(self.results_for(receiver, arguments, keys))

    def _spread(self, result: Any, identifiers: list[str]) -> Iterator[Any]:
        """Return one result for each identifier, from what a `multiple` property returned."""
        if isinstance(result, Mapping):
            return map(result.get, identifiers)
        if not isinstance(result, list | tuple) or len(result) != len(identifiers):
            found = f"{len(result)} results" if isinstance(result, list | tuple) else f"a {type(result).__name__}"
            raise TaskError(
                f"{self} returned {found} for {len(identifiers)} entities. "
                "Return a list with one result for each, or a dict by identifier."
            )
        return iter(result)

    def _collapse(self, result: Any, entity: str) -> Any:
        if isinstance(result, Mapping):
            return result.get(entity)
        if not isinstance(result, list | tuple):
            raise TaskError(
                f"{self} returned a {type(result).__name__}, which holds no result for the one entity {entity}. "
                f'Call it on a list, as in `.make_array().{self.name}()`, or declare it "both".'
            )
        return result[0] if result else None


def _as_written(parameter: inspect.Parameter) -> str:
    if (annotation := parameter.annotation) is parameter.empty:
        return str(parameter)
    kind = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    without_modules = re.sub(r"('[^']*')|\b(?:[A-Za-z_]\w*\.)+", r"\1", kind)
    name, _, default = str(parameter.replace(annotation=parameter.empty)).partition("=")
    return f"{name}: {without_modules}" + (f" = {default}" if default else "")


def _tidied(entities: Any) -> Any:
    """Return a copy of a list, in which any plain text that was added to it has become an entity."""
    cls, annotations = entities._definition.cls, entities.annotations
    if all(entity is None or (type(entity) is cls and vars(entity) == annotations) for entity in entities):
        return copy.copy(entities)
    return cls.list(cls(entity, **annotations) if type(entity) is str else entity for entity in entities)
