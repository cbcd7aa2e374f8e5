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
    error_from,
    explaining_storage_faults,
)
from scouthost.jobs.attempt import attempt, fail
from scouthost.jobs.cancelling import JobCancel
from scouthost.jobs.orders import Order, record_of
from scouthost.jobs.outcome import Outcome
from scouthost.jobs.record import with_tail
from scouthost.jobs.replays import replay, why_not_replayed
from scouthost.jobs.store import JobStore
from scouthost.projects.revision import DescribedTask
from scouthost.tasks.context import Context, notes_of
from scouthost.tasks.info import TaskInfo
from scouthost.tasks.results import FILE

if TYPE_CHECKING:
    from scouthost.host import Host


def perform(host: Host, order: Mapping[str, Any]) -> dict[str, Any]:
    """Compute the job of a work order, and return its outcome as JSON. An executor's workers call this."""
    try:
        task = host.catalog.task(order["address"], order["task"], hidden=True)
        if order["effect"] == "pure":
            order = _checked_against(task, dict(order))
        return compute(host, task, dict(order)).to_json()
    except ScouthostError as error:
        return Outcome(host.jobs, record_of(dict(order)), is_recorded=False).fail(error).to_json()


@explaining_storage_faults()
def compute(host: Host, task: TaskInfo, order: Order) -> Outcome:
    """Answer an order under its slot's lock: by a result that someone has stored meanwhile, or by running the job."""
    store, slot = host.jobs, order["id"]
    enclosing = notes_of(context).slots if (context := Context.current()) else []
    if slot in enclosing:
        raise DefinitionError(f"The job {slot} runs itself, and would wait for ever. Give the inner run other inputs.")
    order["within"] = [*enclosing, slot]
    if order["effect"] == "read":
        order["reason"] = "a read job always runs"
        return _run(host, task, order, Outcome(store, record_of(order), is_recorded=False))
    with ExitStack() as locks:
        locks.enter_context(store.lock(slot, host.caller.check_cancelled))
        if outcome := replay(host, order) or _delivered_before(store, order):
            return outcome
        order["reason"] = _reason(host, order)
        id = slot
        # A finished result is never overwritten, so a job that must run again does so beside it.
        if (record := store.read(slot)) and record.status == "done":
            locks.enter_context(store.lock(id := with_tail(slot)))
        elif record:
            store.clear(slot)
        store.launch(id).forget()
        running = Outcome(store, record_of(order) | {"id": id}, is_recorded=False)
        store.write_info(id, running.info)
        return _run_until_cancelled(host, task, order, running)


def _checked_against(task: TaskInfo, order: Order) -> Order:
    """Refuse an order whose code is not this machine's.

    Another machine may have other code, or may have found other files and variables while the project loaded.
    """
    ours, theirs = task.code.parts, order["code"]
    differing = [name for name in {*ours, *theirs} if ours.get(name) != theirs.get(name)]
    if any(name.startswith(("package ", "version")) or ":" in name.partition(" ")[0] for name in differing):
        raise TaskError(f"The code of {task} differs in the worker: it was edited after the run began. Run it again.")
    return order | {"code": dict(ours), "replayable": False} if differing else order


def _reason(host: Host, order: Order) -> str:
    if order["effect"] == "write":
        return "a write job always runs"
    return "a clean run was asked for" if order.get("recompute") else why_not_replayed(host, order["id"])


def _delivered_before(store: JobStore, order: Order) -> Outcome | None:
    """Return the outcome of a `write` job that has begun before.

    A cluster that loses a worker sends its orders again.
    """
    if order["effect"] != "write" or (record := store.read(order["id"])) is None:
        return None
    outcome = Outcome(store, record.info, is_recorded=True)
    if record.info["status"] not in ("done", "error"):
        lost = f"{order['task']} failed: its worker was lost. It may have done part of its work: check that."
        return outcome.fail(TaskError(lost))
    if (error := record.info.get("error")) and error["type"]:
        outcome.error = error_from(error)
    return outcome


def _run_until_cancelled(host: Host, task: TaskInfo, order: Order, running: Outcome) -> Outcome:
    """Run a job that `job cancel` may stop. To its caller, which may be a server, that is just a failure."""
    store, cancel = host.jobs, JobCancel(host.caller.cancel)
    try:
        with store.cancel_watch.watching(f"{store.location(running.id)}.lock", running.info["start"], cancel):
            return _run(host.acting_for(attrs.evolve(host.caller, cancel=cancel)), task, order, running)
    except Cancelled:
        if host.caller.cancel.is_set() or not cancel.is_set():
            raise
    running.fail(TaskError(f"The job {running.id} was cancelled."))
    running.info.update(status="aborted", cancelled=True)
    store.write_info(running.id, running.info)
    return running


def _run(host: Host, task: TaskInfo, order: Order, running: Outcome) -> Outcome:
    """Attempt a job and record how it ended. A `read` job is recorded only if it has left files."""
    try:
        outcome = _attempt_where_its_code_is(host, task, order, running)
    except BaseException:
        running.drop_result()
        running.info.update(status="aborted", end=time.time())
        if order["effect"] != "read":
            _record(host, task, order, running)
        raise
    inputs = order["files"] if order["effect"] == "pure" else {}
    if changed := [path for path, digest in inputs.items() if host.digests.of(path) != digest]:
        from scouthost.jobs.observed import note_changed_files

        note_changed_files(outcome, changed)
    has_files = (
        outcome.info.get("shown") == "files" or outcome.is_staged or (task.format is FILE and not outcome.failed)
    )
    if order["effect"] != "read" or has_files:
        _record(host, task, order, outcome)
    return outcome


def _attempt_where_its_code_is(host: Host, task: TaskInfo, order: Order, running: Outcome) -> Outcome:
    """A plugin's task runs in this process, and a project's in a fork of its worker, unless this is a test."""
    has_project_here = host.project.runs_here or host.catalog.resident is host.project
    if isinstance(task, DescribedTask) or (task.declaration.in_project and not has_project_here):
        from scouthost.jobs.observed import attempt_in_fork

        try:
            return attempt_in_fork(host, task, order, running)
        except ScouthostError as error:
            running.info.update(end=time.time(), warnings=[])
            return running.fail(error)
    if task.plugin is None:
        running.info["replayable"] = False  # it may have seen mocks
        with host.catalog.project_of(task.address).importer(None).priority(exclusive=False):
            attempt(host, task, order, running)
    else:
        attempt(host, task, order, running)
    return running


def _record(host: Host, task: TaskInfo, order: Order, outcome: Outcome) -> None:
    """Record a job that has ended. What a `write` job did is done, so a full disk must not turn it into a failure."""
    store, is_result = host.jobs, order["effect"] == "pure" and not outcome.failed
    try:
        with explaining_storage_faults():
            if is_result:
                outcome.info |= {"id": _final_id(store, order["id"], outcome), "slot": order["id"]}
            outcome.record()
            if outcome.info.get("wrote"):
                store.list_writer(outcome.id, outcome.info["wrote"])
            if is_result and outcome.info.get("replayable", True):
                store.list_result(order["id"], outcome.id)
    except StorageError as error:
        # The record would say `aborted`, and half a result only takes up room.
        with suppress(OSError):
            store.clear(outcome.began_as)
        if order["effect"] != "write" and not outcome.failed:
            raise
        outcome.info.setdefault("warnings", []).append(f"The job has ended, but could not be recorded. {error}")
    except Exception as error:  # the result could not be saved as its type
        if outcome.failed:
            raise
        fail(outcome, error, task, host.root)
        outcome.record()


def _final_id(store: JobStore, slot: str, outcome: Outcome) -> str:
    """Return an id whose tail stands for what the job used, and that no other bytes have."""
    if "shown" in outcome.info:
        return outcome.id
    digest, seen = outcome.stage(), outcome.info.get("seen")
    id = with_tail(slot, digest_json([slot, seen])) if seen else slot
    taken = store.read(id) if id != outcome.began_as else None
    is_free = taken is None or (taken.digest == digest and "shown" not in taken.info)
    return id if is_free else with_tail(slot, digest_json([slot, seen, digest]))
