"""Calling a task's function, in whichever process has its code. Locks and records are left to `perform`."""

from __future__ import annotations

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scouthost.base.errors import ParameterError, ScouthostError, TaskError
from scouthost.jobs.arguments import build_arguments
from scouthost.jobs.orders import Order, record_of
from scouthost.jobs.outcome import Outcome
from scouthost.tasks.context import Context, notes_of, running_jobs
from scouthost.tasks.info import TaskInfo
from scouthost.tasks.results import FILE, check_returned

if TYPE_CHECKING:
    from scouthost.host import Host

_KEPT_MESSAGES = 200
_LARGEST_SENT = 64 * 1024


def attempt(host: Host, task: TaskInfo, order: Order, outcome: Outcome, *, for_another_process: bool = False) -> None:
    """Fill in an outcome. Only an interruption is raised."""
    info = outcome.info
    context = Context(host, outcome.began_as, order["effect"], order.get("own_id", outcome.began_as))
    notes = notes_of(context)
    notes.slots = order["within"]
    token = running_jobs.set((*running_jobs.get(), context))
    try:
        arguments = build_arguments(host, task, order)
        if task.signature.context:
            arguments[task.signature.context] = context
        value = task.declaration.function(**arguments)
        info["id"] = notes.shown_id or info["id"]
        check_returned(value, task.signature.returns)
        outcome.hold(host.root / value if task.format is FILE and isinstance(value, str | Path) else value)
        # Saving a lazy frame is what reads its files, so that must happen while the job is still observed.
        if for_another_process and not _is_sent_as_text(outcome):
            outcome.stage()
        info["status"] = "done"
        if notes.failure is not None:
            info |= {"status": "error", "error": {"type": None, "message": notes.failure}}
    except (Exception, SystemExit) as error:
        fail(outcome, error, task, host.root)
    finally:
        running_jobs.reset(token)
        info.update(end=time.time(), warnings=list(notes.warnings), children=list(notes.children))
        info.update(id=notes.shown_id or info["id"], messages=notes.messages[-_KEPT_MESSAGES:])
        info.update(notes.lineage)
        if notes.shown_id:
            info["shown"] = "files" if notes.has_files else "id"
        if notes.conceal:
            info.update(notes.conceal(info))


def attempt_in_worker(host: Host, order: Order, began_as: str) -> dict[str, Any]:
    """Attempt a job in a worker's fork, and return its outcome as JSON."""
    assert host.catalog.resident
    code = host.catalog.resident.load()
    is_installed = order["workflow"] in host.catalog.installed
    task = host.catalog.installed_task(order["task"]) if is_installed else code.find(order["task"])
    if task is None:
        raise TaskError("\n".join([f"{order['task']} did not load this time. Run it again.", *code.faults]))
    outcome = Outcome(host.jobs, record_of(order) | {"id": began_as}, is_recorded=False)
    attempt(host, task, order, outcome, for_another_process=True)
    return outcome.to_json()


def fail(outcome: Outcome, error: BaseException, task: TaskInfo, root: Path) -> None:
    """Record an exception as an outcome. Bad input stays what it is, and anything else is the task's failure."""
    from scouthost.projects.faults import describe_exception, format_traceback

    failure: ScouthostError
    if isinstance(error, ParameterError):
        failure = error
    else:
        cause = describe_exception(error, root)
        # Users never typed the name of a plugin's inner task.
        failure = TaskError(cause if task.plugin and task.name.startswith("_") else f"{task.name} failed: {cause}")
        failure.__cause__ = error
    outcome.fail(failure, format_traceback(error))


def _is_sent_as_text(outcome: Outcome) -> bool:
    text = outcome.as_text()
    return text is not None and (len(text) <= _LARGEST_SENT or outcome.info["effect"] == "read")
