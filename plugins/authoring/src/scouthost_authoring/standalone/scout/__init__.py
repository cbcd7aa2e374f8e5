"""The module that a python_task imports. It is on the path of that script's process, and of its tests', only."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])

registered: dict[str, Callable[..., Any]] = {}


def task(function: _Function) -> _Function:
    """Offer a function as a task of that name. It is returned unchanged, so this also serves as a decorator."""
    registered[function.__name__] = function
    return function
