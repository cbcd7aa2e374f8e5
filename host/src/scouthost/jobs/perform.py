"""Computing one job: take its lock, call its function, and record what happened."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

from scouthost.access import is_within
from scouthost.errors import (
    Cancelled,
    DefinitionError,
    ParameterError,
    ScouthostError,
    StorageError,
    TaskError,
    explaining_storage_faults,
)
from scouthost.jobs.arguments import build_arguments
from scouthost.jobs.cancelling import JobCancel
from scouthost.jobs.context import Context, Notes, notes_of, running_jobs
from scouthost.jobs.node import code_of
from scouthost.jobs.orders import Order, Outcome
from scouthost.jobs.pins import check_not_cited
from scouthost.jobs.store import JobStore, partial_path
from scouthost.projects import unhashed
from scouthost.projects.faults import describe_exception
from scouthost.projects.opens import noting_opens, noting_runs, project_files
from scouthost.projects.packages import Code
from scouthost.tasks.info import TaskInfo
from scouthost.tasks.results import FILE, check_returned

if TYPE_CHECKING:
    from scouthost.host import Host

_KEPT_MESSAGES = 200
_ORDER_ONLY = ("address", "resources", "recompute")


def perform(host: Host, order: Mapping[str, Any]) -> dict[str, Any]:
    """Compute the job of a work order, and return its outcome as JSON. An executor's workers call this."""
    order = dict(order)
    try:
        task = host.catalog.task(order["address"], order["task"], hidden=True)
        if order["effect"] == "pure" and not code_of(task).agrees_with(order["code"]):
            raise TaskError(
                f"The code of {task} differs in the worker: it was edited after the run began. Run it again."
            )
        return compute(host, task, order).to_json()
    except ScouthostError as error:
        return Outcome(host.jobs, record_of(order), is_recorded=False).fail(error).to_json()


def replay(store: JobStore, order: Order) -> Outcome | None:
    """The recorded outcome of an order, if it was computed from the same results of its dependencies."""
    if order["effect"] != "pure" or order.get("recompute"):
        return None
    record = store.read(order["id"])
    if record is None or not record.is_replayable:
        return None
    same = [each["digest"] for each in record.info["dependencies"]] == [
        each["digest"] for each in order["dependencies"]
    ]
    return Outcome(store, record.info, is_recorded=True, replayed=True) if same else None


@explaining_storage_faults()
def compute(host: Host, task: TaskInfo, order: Order) -> Outcome:
    store, id = host.jobs, order["id"]
    if order["effect"] == "read":
        return _run(host, task, order, record_of(order))
    if any(enclosing.job == id for enclosing in running_jobs.get()):
        raise DefinitionError(f"The job {id} runs itself, and would wait for ever. Give the inner run other inputs.")
    with store.lock(id, host.caller.check_cancelled):
        if os.path.exists(f"{store.location(id)}.info"):
            if outcome := replay(store, order) or _delivered_before(store, order):
                return outcome
            if order.get("recompute"):
                try:
                    check_not_cited(host, [id])
                except ParameterError as error:
                    return Outcome(store, record_of(order), is_recorded=False).fail(error)
            store.clear(id)
        store.launch(id).forget()
        store.write_info(id, info := record_of(order))
        return _run_until_cancelled(host, task, order, info)


def _delivered_before(store: JobStore, order: Order) -> Outcome | None:
    """A cluster that loses a worker sends its orders again, but what a `write` job did must not be done twice."""
    if order["effect"] != "write" or (record := store.read(order["id"])) is None:
        return None
    if record.info["status"] in ("done", "error"):
        return Outcome.from_json(store, {"info": record.info, "recorded": True, "replayed": False, "text": None})
    lost = TaskError(f"{order['task']} failed: its worker was lost. It may have done part of its work: check that.")
    return Outcome(store, record.info, is_recorded=True).fail(lost)


def _run_until_cancelled(host: Host, task: TaskInfo, order: Order, info: dict[str, Any]) -> Outcome:
    """`job cancel` stops this job alone, so to its caller, which may be a server, that is just a failure."""
    store, id, cancel = host.jobs, order["id"], JobCancel(host.caller.cancel)
    try:
        with store.cancel_watch.watching(f"{store.location(id)}.lock", info["start"], cancel):
            return _run(host.acting_for(attrs.evolve(host.caller, cancel=cancel)), task, order, info)
    except Cancelled:
        if host.caller.cancel.is_set() or not cancel.is_set():
            raise
    outcome = Outcome(store, info, is_recorded=True).fail(TaskError(f"The job {id} was cancelled."))
    info["status"] = "aborted"
    store.write_info(id, info)
    return outcome


def record_of(order: Order) -> dict[str, Any]:
    info = {key: value for key, value in order.items() if key not in _ORDER_ONLY}
    info["dependencies"] = [{key: each[key] for key in each if key != "text"} for each in order["dependencies"]]
    return info | {"status": "running", "start": time.time(), "pid": os.getpid(), "hostname": os.uname().nodename}


def _run(host: Host, task: TaskInfo, order: Order, info: dict[str, Any]) -> Outcome:
    outcome = Outcome(host.jobs, info, is_recorded=False)
    context = Context(host, order["id"], order["effect"])
    notes = notes_of(context)

    def finish(status: str) -> None:
        info.update(status=status, end=time.time(), warnings=list(notes.warnings), children=list(notes.children))
        info["messages"] = notes.messages[-_KEPT_MESSAGES:]
        if notes.conceal:
            info.update(notes.conceal(info))
        if order["effect"] != "read" or notes.has_files or (task.format is FILE and status == "done"):
            _record(host.jobs, outcome)

    token = running_jobs.set((*running_jobs.get(), context))
    try:
        value = _call(host, task, order, context, info)
        check_returned(value, task.signature.returns)
        outcome.hold(host.root / value if task.format is FILE and isinstance(value, str | Path) else value)
        if changed := [path for path, digest in order["files"].items() if host.digests.of(path) != digest]:
            info["replayable"] = False
            context.warn(f"{', '.join(changed)} changed while {task.name} ran, so this result will not be replayed.")
        if notes.failure is not None:
            info["error"] = {"type": None, "message": notes.failure}
        finish("done" if notes.failure is None else "error")
    except (Exception, SystemExit) as error:
        import traceback

        outcome.fail(_explain(error, task, host), "".join(traceback.format_exception(error)))
        finish("error")
    except BaseException:
        outcome.drop_result()
        finish("aborted")
        raise
    finally:
        running_jobs.reset(token)
    return outcome


def _record(store: JobStore, outcome: Outcome) -> None:
    """Record a job that has ended. What a `write` job did is done, so a full disk must not turn it into a failure."""
    try:
        outcome.record()
    except StorageError as error:
        location = store.location(outcome.id)
        # The record would say `aborted`, and half a result only takes up room.
        for leftover in (f"{location}.info", partial_path(location)):
            with suppress(OSError):
                os.unlink(leftover)
        if outcome.info["effect"] != "write" and not outcome.failed:
            raise
        outcome.info["warnings"].append(f"The job has ended, but could not be recorded. {error}")


def _call(host: Host, task: TaskInfo, order: Order, context: Context, info: dict[str, Any]) -> Any:
    arguments = build_arguments(host, task, order)
    if task.signature.context:
        arguments[task.signature.context] = context
    if task.plugin or order["effect"] != "pure":
        with noting_opens(None):
            return task.declaration.function(**arguments)
    opened, run = set[str](), set[str]()
    if (code := code_of(task)).parts != order["code"]:
        code = Code.of(order["code"])  # what the job's hash stands for
    try:
        with noting_opens(opened, alone=True), noting_runs(run):
            value = task.declaration.function(**arguments)
    finally:
        if run:
            unhashed.note_imported(run, code, host.root)
    if task.declaration.version is None and (digests := unhashed.digests_for(run, code, host.root)):
        info["unhashed"] = digests
    _warn_of_undeclared(host, task, order, opened - run, notes_of(context))
    return value


def _warn_of_undeclared(host: Host, task: TaskInfo, order: Order, opened: set[str], notes: Notes) -> None:
    if opened:
        loaded = (part.removeprefix("file ") for part in order["code"] if part.startswith("file "))
        declared = [
            form for path in (*order["files"], *loaded) for form in (str(host.root / path), host.access.resolve(path))
        ]
        files = (
            file
            for file in project_files(opened, host.root)
            if not any(is_within(str(file), each) for each in declared)
        )
        if names := [host.access.relative(file) for file in files]:
            shown = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
            kind = "folder: InputDir" if (host.root / names[0]).is_dir() else "file: InputFile"
            notes.warnings[
                f"{task.name} opened {shown}, which is not among its inputs, so an edit there will not recompute it. "
                f'Add an input such as `{kind} = Path("{names[0]}")`, or declare @task(effect="read").'
            ] = None
    if notes.ran_jobs:
        notes.warnings[
            f"{task.name} ran other jobs itself, so a change to them will not recompute it. "
            'Declare them with Dep(...), or declare @task(effect="read").'
        ] = None


def _explain(error: BaseException, task: TaskInfo, host: Host) -> ScouthostError:
    """The one error mapping: bad input stays what it is, and anything else is the task's failure."""
    if isinstance(error, ParameterError):
        return error
    cause = describe_exception(error, host.root)
    # Users never typed the name of a plugin's inner task.
    failure = TaskError(cause if task.plugin and task.name.startswith("_") else f"{task.name} failed: {cause}")
    failure.__cause__ = error
    return failure
