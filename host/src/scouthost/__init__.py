"""scouthost: typed tasks with cached, traceable results, for an agent and the person beside it.

These names, `scouthost.cli` and `scouthost.testing` are the public interface. Each loads on first use, so that a
plugin's declarations cost a command nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scouthost.access import Access
    from scouthost.caller import Caller, Observer
    from scouthost.changes.change import Change
    from scouthost.errors import AccessDenied, Cancelled, ParameterError, ScouthostError, TaskError, suggest
    from scouthost.git_ignores import git_ignore_warning
    from scouthost.host import Host
    from scouthost.jobs.context import Context
    from scouthost.jobs.job import Job
    from scouthost.jobs.orders import Submit
    from scouthost.jobs.perform import perform
    from scouthost.jobs.record import JobRecord
    from scouthost.locks import FileLock
    from scouthost.markdown import markdown_sections
    from scouthost.paths.resource import Resource
    from scouthost.processes.capture import Capture
    from scouthost.processes.process import Process
    from scouthost.projects.code import ProjectCode
    from scouthost.projects.fresh import call_fresh
    from scouthost.projects.parsing import parse_python
    from scouthost.redaction.secrets import Secrets
    from scouthost.settings.trust import is_trusted
    from scouthost.state import make_ignored_folder
    from scouthost.tasks.declare import (
        InputDir,
        InputFile,
        InputPath,
        Lines,
        OutputFile,
        OutputPath,
        PathUse,
        alias,
        task,
    )
    from scouthost.tasks.grants import Grant, ToolSpec
    from scouthost.tasks.info import TaskInfo, WorkflowInfo
    from scouthost.tasks.tools import Tool
    from scouthost_hookspecs import (
        Check,
        Citation,
        Command,
        CommandGroup,
        Dep,
        DraftFolder,
        Effect,
        Executor,
        Listener,
        Operation,
        PathKind,
        ProtectedPath,
        ResultType,
        Setting,
        StorageMap,
        Task,
        Tracer,
        Use,
        Workflow,
        hookimpl,
        hookspec,
    )

# Where each name lives. The rest are those of `scouthost_hookspecs`.
_HOMES = {
    "access": ("Access",),
    "caller": ("Caller", "Observer"),
    "changes.change": ("Change",),
    "errors": ("AccessDenied", "Cancelled", "ParameterError", "ScouthostError", "TaskError", "suggest"),
    "git_ignores": ("git_ignore_warning",),
    "host": ("Host",),
    "jobs.context": ("Context",),
    "jobs.job": ("Job",),
    "jobs.orders": ("Submit",),
    "jobs.perform": ("perform",),
    "jobs.record": ("JobRecord",),
    "locks": ("FileLock",),
    "markdown": ("markdown_sections",),
    "paths.resource": ("Resource",),
    "processes.capture": ("Capture",),
    "projects.fresh": ("call_fresh",),
    "processes.process": ("Process",),
    "projects.parsing": ("parse_python",),
    "projects.code": ("ProjectCode",),
    "redaction.secrets": ("Secrets",),
    "settings.trust": ("is_trusted",),
    "state": ("make_ignored_folder",),
    "tasks.declare": (
        "InputDir",
        "InputFile",
        "InputPath",
        "Lines",
        "OutputFile",
        "OutputPath",
        "PathUse",
        "alias",
        "task",
    ),
    "tasks.grants": ("Grant", "ToolSpec"),
    "tasks.info": ("TaskInfo", "WorkflowInfo"),
    "tasks.tools": ("Tool",),
}

__all__ = [
    "Access",
    "AccessDenied",
    "Caller",
    "Cancelled",
    "Capture",
    "Change",
    "Check",
    "Citation",
    "Command",
    "CommandGroup",
    "Context",
    "Dep",
    "DraftFolder",
    "Effect",
    "Executor",
    "FileLock",
    "Grant",
    "Host",
    "InputDir",
    "InputFile",
    "InputPath",
    "Job",
    "JobRecord",
    "Lines",
    "Listener",
    "Observer",
    "Operation",
    "OutputFile",
    "OutputPath",
    "ParameterError",
    "PathKind",
    "PathUse",
    "Process",
    "ProjectCode",
    "ProtectedPath",
    "Resource",
    "ResultType",
    "ScouthostError",
    "Secrets",
    "Setting",
    "StorageMap",
    "Submit",
    "Task",
    "TaskError",
    "TaskInfo",
    "Tool",
    "ToolSpec",
    "Tracer",
    "Use",
    "Workflow",
    "WorkflowInfo",
    "alias",
    "call_fresh",
    "git_ignore_warning",
    "hookimpl",
    "hookspec",
    "is_trusted",
    "make_ignored_folder",
    "markdown_sections",
    "parse_python",
    "perform",
    "suggest",
    "task",
]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'scouthost' has no attribute {name!r}")
        home = next((f"scouthost.{home}" for home, names in _HOMES.items() if name in names), "scouthost_hookspecs")
        value = globals()[name] = getattr(import_module(home), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
