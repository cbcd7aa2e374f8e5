"""Computing one job: take its lock, have its function called, and record what happened."""

from __future__ import annotations

import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any

import attrs

from scouthost.base.digests import digest_json
from scouthost.base.errors import (
    Cancelled,
    DefinitionError,
    ScouthostError,
    StorageError,
    TaskError,
    explaining_storage_faults,
)
from scouthost.jobs.attempt import attempt, fail
from scouthost.jobs.cancelling import JobCancel
from scouthost.jobs.ids import random_tail, with_tail
from scouthost.jobs.orders import Order
from scouthost.jobs.outcome import Outcome
from scouthost.jobs.replays import reason_to_run, replay
from scouthost.jobs.store import JobStore
from scouthost.projects.revision import DescribedTask
from scouthost.tasks.info import TaskInfo
from scouthost.tasks.results import FILE

if TYPE_CHECKING:
    from scouthost.host import Host


def perform(host: Host, order: Mapping[str, Any]) -> dict[str, Any]:
    """Compute the job of a work order, and return its outcome as JSON. An executor's workers call this."""
    parsed = Order.from_json(order)
    try:
        task = host.catalog.task(parsed.address, parsed.job.task, hidden=True)
        outcome = compute(host, task, _checked_against(task, parsed))
        return outcome.to_json()
    except ScouthostError as error:
        return Outcome(host.jobs, parsed.job.started()).fail(error).to_json()


@explaining_storage_faults()
def compute(host: Host, task: TaskInfo, order: Order) -> Outcome:
    """Answer an order under its slot's lock: by a result that someone has stored meanwhile, or by running the job."""
    store, slot = host.jobs, order.job.id
    if slot in order.enclosing:
        raise DefinitionError(f"The job {slot} runs itself, and would wait for ever. Give the inner run other inputs.")

    # A `read` job usually leaves no record, so it has nothing to lock.
    if order.job.effect == "read":
        order = _with_reason(host, order)
        return _run(host, task, order, Outcome(store, order.job.started()))

    with ExitStack() as locks:
        locks.enter_context(store.lock(slot, host.caller.check_cancelled))
        if outcome := replay(host, order) or _delivered_before(store, order):
            return outcome
        order = _with_reason(host, order)

        # A whole result stays, so a job that must run again does so beside it. What failed or is damaged makes way.
        id, earlier = slot, store.read(slot)
        if earlier and earlier.status == "done":
            id = with_tail(slot, random_tail())
            locks.enter_context(store.lock(id))
        elif earlier:
            store.clear(slot)
        store.launch(id).forget()

        running = Outcome(store, order.job._replace(id=id).started())
        store.write(running.details)
        return _run_until_cancelled(host, task, order, running)


def _checked_against(task: TaskInfo, order: Order) -> Order:
    """Refuse an order that was made for other code than this process has.

    Another machine may also have found other files and variables while the project loaded. The job then runs, but its
    result is not what its id stands for, so it is not replayed.
    """
    if order.job.effect != "pure" or task.code.parts == order.job.code:
        return order

    for name, _ in task.code.parts.items() ^ order.job.code.items():
        is_definition = ":" in name.partition(" ")[0]
        if is_definition or name.startswith(("package ", "version")):
            raise TaskError(
                f"The code of {task} differs in the worker: it was edited after the run began. Run it again."
            )
    return order._replace(job=order.job._replace(code=task.code.parts, replayable=False))


def _with_reason(host: Host, order: Order) -> Order:
    reason = reason_to_run(host, order.job.effect, order.job.id, order.recompute)
    return order._replace(job=order.job._replace(reason=reason))


def _delivered_before(store: JobStore, order: Order) -> Outcome | None:
    """Return the outcome of a `write` job that has begun before. A cluster that loses a worker repeats its orders."""
    if order.job.effect != "write" or (record := store.read(order.job.id)) is None:
        return None

    outcome = Outcome(store, record.details, is_recorded=True)
    if record.details.status not in ("done", "error"):
        lost = f"{order.job.task} failed: its worker was lost. It may have done part of its work: check that."
        outcome.fail(TaskError(lost))
    return outcome


def _run_until_cancelled(host: Host, task: TaskInfo, order: Order, running: Outcome) -> Outcome:
    """Run a job that `job cancel` may stop. To its caller, which may be a server, that is just a failure."""
    cancel = JobCancel(host.caller.cancel)
    try:
        with host.jobs.cancel_watch.watching(f"{running.location}.lock", running.details.start, cancel):
            return _run(host.acting_for(attrs.evolve(host.caller, cancel=cancel)), task, order, running)
    except Cancelled:
        is_for_this_job_alone = cancel.is_set() and not host.caller.cancel.is_set()
        if not is_for_this_job_alone:
            raise

    running.fail(TaskError(f"The job {running.id} was cancelled."))
    running.update(status="aborted", cancelled=True)
    host.jobs.write(running.details)
    return running


def _run(host: Host, task: TaskInfo, order: Order, running: Outcome) -> Outcome:
    """Attempt a job and record how it ended. A `read` job is recorded only if it has left files."""
    effect = order.job.effect
    try:
        outcome = _attempt_where_its_code_is(host, task, order, running)
    except BaseException:
        running.drop_result()
        running.update(status="aborted", end=time.time())
        if effect != "read":
            _record(host, task, order, running)
        raise

    if effect == "pure":
        changed = [path for path, digest in order.job.files.items() if host.digests.of(path) != digest]
        if changed:
            outcome.bar_from_replays(changed)

    # A job that was shown its folder of files may have written there.
    is_file = task.format is FILE and not outcome.failed
    if effect != "read" or is_file or outcome.is_staged or outcome.details.shown == "files":
        _record(host, task, order, outcome)
    return outcome


def _attempt_where_its_code_is(host: Host, task: TaskInfo, order: Order, running: Outcome) -> Outcome:
    """A plugin's task runs in this process, and a project's in a fork of its worker, unless this is a test."""
    # The project's code is in this process if that is its worker's fork, or pytest's with the fixture `project_host`.
    has_project_here = host.project.runs_here or host.catalog.resident is host.project
    if isinstance(task, DescribedTask) or (task.declaration.in_project and not has_project_here):
        from scouthost.jobs.observed import attempt_in_fork

        try:
            return attempt_in_fork(host, task, order, running)
        except ScouthostError as error:
            running.update(end=time.time())
            return running.fail(error)

    if task.plugin:
        attempt(host, task, order, running, running.id)
        return running

    running.update(replayable=False)  # it may see mocks
    with host.catalog.project_of(task.address).importer(None).priority(exclusive=False):
        attempt(host, task, order, running, running.id)
    return running


def _record(host: Host, task: TaskInfo, order: Order, outcome: Outcome) -> None:
    """Record a job that has ended. What a `write` job did is done, so a full disk must not turn it into a failure."""
    try:
        _store(host.jobs, order.job.id, outcome)
    except StorageError as error:
        # The record would say `aborted`, and half a result only takes up room.
        with suppress(OSError):
            host.jobs.clear(outcome.began_as)
        if order.job.effect != "write" and not outcome.failed:
            raise
        outcome.warn(f"The job has ended, but could not be recorded. {error}")
    except Exception as error:  # the result could not be saved as its type
        if outcome.failed:
            raise
        fail(outcome, error, task, host.root)
        outcome.record()


@explaining_storage_faults()
def _store(store: JobStore, slot: str, outcome: Outcome) -> None:
    """Write a job's record under its final id, and list it where replays and `job prov` look for it."""
    is_result = outcome.details.effect == "pure" and not outcome.failed
    if is_result:
        outcome.update(id=_final_id(store, slot, outcome), slot=slot)
    outcome.record()
    if outcome.details.wrote:
        store.list_writer(outcome.id, outcome.details.wrote)
    if is_result and outcome.details.replayable:
        store.list_result(slot, outcome.id)


def _final_id(store: JobStore, slot: str, outcome: Outcome) -> str:
    """Return an id whose tail stands for what the job used, and that no other bytes have."""
    if outcome.details.shown:  # it was told its id or its folder, and its result may mention them
        return outcome.id

    digest, seen = outcome.stage(), outcome.details.seen
    id = with_tail(slot, digest_json([slot, seen])) if seen else slot
    if id == outcome.began_as:
        return id
    taken = store.read(id)
    # A rerun that gave the same bytes from the same facts is the same job, and renews its record.
    if taken is None or (taken.digest == digest and not taken.details.shown):
        return id
    # The same facts gave other bytes, as they do for a job that asks the clock or chance.
    return with_tail(slot, digest_json([slot, seen, digest]))
