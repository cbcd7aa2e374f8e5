"""Delegation: child agents, reports, staged delivery, commands and job watches. These names load on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scouthost_delegate.api import agent_message, job_watch, workflow
    from scouthost_delegate.api.caller import using
    from scouthost_delegate.api.children import ChildHandle, rlm
    from scouthost_delegate.api.commands import bash
    from scouthost_delegate.clock import Clock
    from scouthost_delegate.commands.handle import BashHandle, BashResult, LaunchContext
    from scouthost_delegate.delivery import DeliveryStage
    from scouthost_delegate.search import SearchResult
    from scouthost_delegate.shapes import Delivery, Outcome, TaskContract

_MODULES = ("agent_message", "job_watch", "workflow")
_LAZY = {
    "api.caller": ("using",),
    "api.children": ("ChildHandle", "rlm"),
    "api.commands": ("bash",),
    "clock": ("Clock",),
    "commands.handle": ("BashHandle", "BashResult", "LaunchContext"),
    "delivery": ("DeliveryStage",),
    "search": ("SearchResult",),
    "shapes": ("Delivery", "Outcome", "TaskContract"),
}

__all__ = [
    "BashHandle",
    "BashResult",
    "ChildHandle",
    "Clock",
    "Delivery",
    "DeliveryStage",
    "LaunchContext",
    "Outcome",
    "SearchResult",
    "TaskContract",
    "agent_message",
    "bash",
    "job_watch",
    "rlm",
    "using",
    "workflow",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _MODULES:
            return import_module(f"{__name__}.api.{name}")
        for module, names in _LAZY.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
