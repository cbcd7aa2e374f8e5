"""Calling a task's function, in whichever process has its code. Locks and records are left to `perform`."""

from __future__ import annotations

import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scouthost.base.errors import Failure, ParameterError, ScouthostError, TaskError
from scouthost.jobs.arguments import build_arguments
from scouthost.jobs.details import Repeat
from scouthost.jobs.orders import Order, held_slots
from scouthost.jobs.outcome import Outcome
from scouthost.startup.scouthost_remarks import remark
from scouthost.tasks.context import Context, Notes, current_context
from scouthost.tasks.info import TaskInfo
from scouthost.tasks.results import FILE, check_returned

if TYPE_CHECKING:
    from scouthost.host import Host

_KEPT_MESSAGES = 200
_LARGEST_SENT = 64 * 1024


def attempt(host: Host, task: TaskInfo, order: Order, outcome: Outcome, own_id: str, *, is_fork: bool = False) -> None:
    """Call a job's function, and fill in its outcome. Only `Cancelled` and Ctrl-C pass through as exceptions.

    Args:
        own_id: The id that the job is told if it asks, and that it then keeps.
        is_fork: Whether the outcome must leave this process.
    """
    notes = Notes(running_as=outcome.id, own_id=own_id)
    context = Context(host, order.job.effect, notes)
    outer_context = current_context.set(context)
    outer_slots = held_slots.set([*order.enclosing, order.job.id])
    try:
        arguments = build_arguments(host, task, order)
        if task.signature.context:
            arguments[task.signature.context] = context
        value = task.declaration.function(**arguments)

        check_returned(value, task.signature.returns)
        if task.format is FILE and isinstance(value, str | Path):
            value = host.root / value
        if notes.shown:
            outcome.update(id=own_id)
        outcome.hold(value)
        if is_fork and outcome.mentions(str(host.root)):
            remark("place")  # in a copy of the project, this result would lead back to the original
        # Saving a lazy frame is what reads its files, so that must happen while the job is still observed.
        if is_fork and not _is_sent_as_text(outcome):
            outcome.stage()
    except (Exception, SystemExit) as error:
        fail(outcome, error, task, host.root)
    else:
        if notes.failure is None:
            outcome.update(status="done")
        else:
            outcome.update(status="error", error=Failure(None, notes.failure, traceback=""))
    finally:
        held_slots.reset(outer_slots)
        current_context.reset(outer_context)
        _add_notes(outcome, notes)


def attempt_in_worker(host: Host, order: Mapping[str, Any], began_as: str, own_id: str) -> dict[str, Any]:
    """Attempt a job in a worker's fork, and return its outcome as JSON."""
    assert host.catalog.resident
    code, parsed = host.catalog.resident.load(), Order.from_json(order)
    job = parsed.job
    task = host.catalog.installed_task(job.task) if job.workflow in host.catalog.installed else code.find(job.task)
    if task is None:
        raise TaskError("\n".join([f"{job.task} did not load this time. Run it again.", *code.faults]))

    outcome = Outcome(host.jobs, job._replace(id=began_as).started())
    attempt(host, task, parsed, outcome, own_id, is_fork=True)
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
        is_inner = task.plugin and task.name.startswith("_")
        failure = TaskError(cause if is_inner else f"{task.name} failed: {cause}")
        failure.__cause__ = error
    outcome.fail(failure, format_traceback(error))


def _add_notes(outcome: Outcome, notes: Notes) -> None:
    """Put into a job's details what it told its context. This is done however the job ended."""
    outcome.update(
        id=notes.own_id if notes.shown else notes.running_as,
        end=time.time(),
        messages=notes.messages[-_KEPT_MESSAGES:],
        warnings=list(notes.warnings),
        children=list(notes.children),
        shown=notes.shown,
        wrote=notes.wrote,
        seen=notes.seen,
        unseen=notes.unseen,
        repeat=Repeat(*notes.repeat) if notes.repeat else None,
    )
    if notes.redact:
        outcome.details = outcome.details.redacted(notes.redact)


def _is_sent_as_text(outcome: Outcome) -> bool:
    """Return whether a result crosses the pipe. A `read` job's always does if it can, since it leaves no file."""
    text = outcome.as_text()
    return text is not None and (len(text) <= _LARGEST_SENT or outcome.details.effect == "read")
