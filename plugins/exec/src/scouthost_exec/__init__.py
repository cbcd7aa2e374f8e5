"""Tools that run commands in a sandbox. `confine` offers the same sandbox to other plugins, and loads on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["Confined", "confine"]

if TYPE_CHECKING:
    from scouthost_exec.api import Confined, confine
else:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'scouthost_exec' has no attribute {name!r}")
        return getattr(import_module("scouthost_exec.api"), name)
