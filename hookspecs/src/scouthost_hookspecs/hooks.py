"""The hooks. A plugin is a module in the entry-point group `scouthost` that implements some of them.

All but `scouthost_call` return a list. An implementation may leave out the arguments that it does not need, and may use
pluggy's `tryfirst`, `trylast` and `wrapper`. A wrapper gets one list for each plugin, and may add or remove values.
"""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Iterable
from types import ModuleType
from typing import Any

import pluggy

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
from scouthost_hookspecs.host_types import Host, Job, ProjectCode, Recording
from scouthost_hookspecs.paths import Operation, PathKind
from scouthost_hookspecs.tasks import Task, Workflow
from scouthost_hookspecs.tracing import Tracer

hookspec = pluggy.HookspecMarker("scouthost")
hookimpl = pluggy.HookimplMarker("scouthost")


@hookspec
def scouthost_tasks() -> Iterable[Workflow]:
    """Return tasks, grouped by the workflow that they join. Called once, when a workflow is first looked up."""


@hookspec(firstresult=True)
def scouthost_call(call: Call) -> Job:
    """Run or replay a task that someone has asked for. Its dependencies are part of that call.

    The host implements this, and plugins wrap it. Before its `yield` a wrapper may refuse the call by raising
    `ParameterError`. The `yield` then gives the `Job`, or raises the call's error. If a wrapper fails, so does
    the call.
    """


@hookspec
def scouthost_path_kinds() -> Iterable[PathKind]:
    """Return path kinds. Called once, with `scouthost_tasks`."""


@hookspec
def scouthost_operations() -> Iterable[Operation]:
    """Return operations on path kinds, one's own or another plugin's. Called once, with `scouthost_tasks`."""


@hookspec
def scouthost_storage_maps(host: Host, store: str) -> Iterable[StorageMap]:
    """Return places for a store, which is named by its relative path, such as `var/cortex` or `workflows`.

    Called by each `host.storage_maps(store)`.
    """


@hookspec
def scouthost_result_types() -> Iterable[ResultType]:
    """Return classes that tasks may return and take. Called once, when a signature names an unknown class."""


@hookspec
def scouthost_settings() -> Iterable[Setting]:
    """Return the keys of this plugin's table in plugins.toml. Called once, when settings are first needed."""


@hookspec
def scouthost_commands() -> Iterable[Command | CommandGroup]:
    """Return commands for the CLI. Called once, when it looks up a command that is not the host's."""


@hookspec
def scouthost_draft_folders() -> Iterable[DraftFolder]:
    """Return folders of project code that load live. Called once, when a project first loads."""


@hookspec
def scouthost_project_tasks(code: ProjectCode) -> Iterable[Task[..., Any]]:
    """Return further tasks for a project's workflow, made from its files. Called in its worker, after each load.

    Read those files through `code`, so that an edit reloads them, and give each task a `version` that covers them.
    """


@hookspec
def scouthost_protected_paths(host: Host) -> Iterable[ProtectedPath]:
    """Return this plugin's stores and settings files. Called once, when a write is first checked."""


@hookspec
def scouthost_executors() -> Iterable[Executor]:
    """Return ways to run jobs in other processes. Called once, when a run first needs one."""


@hookspec
def scouthost_tracers() -> Iterable[Tracer]:
    """Return ways to watch what project code reads and writes. Called as a worker starts, which uses the first that can
    trace there. Without one, jobs still replay rightly, but more rarely.
    """


@hookspec
def scouthost_abandoned_recording(host: Host, recording: Recording) -> Iterable[str]:
    """Enter into the journal a recording of this plugin's whose process was killed, and return notices for the user.

    Called before the next job or change, for as long as the recording is there.
    """


@hookspec
def scouthost_citations(host: Host) -> Iterable[Citation]:
    """Return each record of this plugin's stores that cites jobs or files.

    Called by `job prov`, which follows them, and by `job gc`, which keeps what they cite. Raise if a store cannot be
    read: `gc` then takes nothing.
    """


@hookspec
def scouthost_checks(host: Host) -> Iterable[Check]:
    """Return findings about this plugin's set-up. Called by `scouthost doctor`."""


@hookspec
def scouthost_hookspecs() -> Iterable[ModuleType]:
    """Return modules that declare this plugin's own hooks with `@hookspec`. Called once, after all plugins load.

    Call such a hook with `host.plugins.collect(name, ...)`.
    """


VALUES: dict[str, tuple[type, ...]] = {
    "scouthost_tasks": (Workflow,),
    "scouthost_path_kinds": (PathKind,),
    "scouthost_operations": (Operation,),
    "scouthost_storage_maps": (StorageMap,),
    "scouthost_result_types": (ResultType,),
    "scouthost_settings": (Setting,),
    "scouthost_commands": (Command, CommandGroup),
    "scouthost_draft_folders": (DraftFolder,),
    "scouthost_project_tasks": (Task,),
    "scouthost_protected_paths": (ProtectedPath,),
    "scouthost_executors": (Executor,),
    "scouthost_tracers": (Tracer,),
    "scouthost_abandoned_recording": (str,),
    "scouthost_citations": (Citation,),
    "scouthost_checks": (Check,),
}
"""The classes that each hook's list may hold. The host skips a plugin that gives anything else."""
