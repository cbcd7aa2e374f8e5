"""The contract between the scouthost host and its plugins."""

from scouthost_hookspecs.calls import Call
from scouthost_hookspecs.contributions import (
    Check,
    Citation,
    Command,
    CommandGroup,
    DraftFolder,
    Executor,
    ProtectedPath,
    ResultType,
    Setting,
    StorageMap,
)
from scouthost_hookspecs.hooks import hookimpl, hookspec
from scouthost_hookspecs.paths import Operation, PathKind
from scouthost_hookspecs.tasks import Dep, Effect, Task, Workflow
from scouthost_hookspecs.tracing import Listener, Tracer, Use

__all__ = [
    "Call",
    "Check",
    "Citation",
    "Command",
    "CommandGroup",
    "Dep",
    "DraftFolder",
    "Effect",
    "Executor",
    "Listener",
    "Operation",
    "PathKind",
    "ProtectedPath",
    "ResultType",
    "Setting",
    "StorageMap",
    "Task",
    "Tracer",
    "Use",
    "Workflow",
    "hookimpl",
    "hookspec",
]
