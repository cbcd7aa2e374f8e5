"""A property whose results are stored."""

import inspect
from collections.abc import Callable
from typing import Any

from scouthost import ProjectCode
from scouthost_entities.properties import Owner, Property


class PersistedProperty(Property):
    """A property that computes only the results that its store lacks. The store loads on the first call."""

    persist = True

    def __init__(self, owner: Owner, function: Callable[..., Any], dispatch: str) -> None:
        super().__init__(owner, function, dispatch)
        self._is_from_owners_code = ProjectCode.of(function) is owner.code

    def _results(self, receiver: Any, arguments: inspect.BoundArguments, scope: str, keys: list[str]) -> list[Any]:
        # A property that a script adds to a project's type is unknown to that project's worker.
        if self._is_from_owners_code and (host := receiver._definition.host()):
            from scouthost_entities.persistence import StoredResults

            return StoredResults(host, self, receiver, arguments, scope).fetch(keys)
        return super()._results(receiver, arguments, scope, keys)
