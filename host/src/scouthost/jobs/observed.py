"""Having a project's worker attempt a job in a fork, and adding to its details what it was seen to rest on."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from scouthost.base.errors import TaskError
from scouthost.base.paths import is_within
from scouthost.jobs.ids import random_tail, with_tail
from scouthost.jobs.orders import Order
from scouthost.jobs.outcome import Outcome
from scouthost.observations.facts import subjects_of
from scouthost.projects.protocol import Watching
from scouthost.projects.revision import DescribedTask
from scouthost.projects.worker import LastAnswer, Session, Worker, WorkerLost
from scouthost.tasks.info import TaskInfo

if TYPE_CHECKING:
    from scouthost.host import Host


def attempt_in_fork(host: Host, task: TaskInfo, order: Order, running: Outcome) -> Outcome:
    """Have a fork of the project's worker attempt a job, and return its outcome with what it was seen to use."""
    # A revision is one state of the project's code, with the workers that have loaded it.
    revision = task.revision if isinstance(task, DescribedTask) else host.project.describe()
    is_pure = order.job.effect == "pure"
    arguments = {
        "order": order.to_json(),
        "began_as": running.id,
        # A pure job's id depends on what it is yet to read, so one that asks for it gets an id of its own.
        "own_id": with_tail(running.id, random_tail()) if is_pure else running.id,
    }

    def attempt(session: Session) -> Outcome:
        with session:  # which ends the fork if the job is cancelled
            answer = session.call_last("scouthost.jobs.attempt:attempt_in_worker", arguments)
        outcome = Outcome.from_json(host.jobs, answer.value)
        outcome.update(start=running.details.start)
        if order.job.effect != "read" and isinstance(task, DescribedTask) and not outcome.failed:
            _note_grounds(host, task, outcome, answer, session.worker)
            _note_written(host, outcome, order)
        return outcome

    try:
        return revision.begin(host, attempt, watch=_watch_for(task), stdin=not is_pure)
    except WorkerLost as error:
        running.fail(TaskError(f"{task.name} failed: its worker was lost (it {error}). Run it again to retry."))
        running.update(status="aborted", end=time.time())
        return running


def _watch_for(task: TaskInfo) -> Watching:
    """Choose the observer. A tracer sees all that a job's processes touch, and the audit hook only what Python does."""
    if not task.declaration.observe:
        return "not"
    # A task that is declared `write` may start a daemon or use sudo, and a tracer allows neither.
    return "audit" if task.declaration.effect == "write" else "trace"


def _note_grounds(host: Host, task: DescribedTask, outcome: Outcome, answer: LastAnswer, worker: Worker) -> None:
    """Add to a job's details the facts that it rests on, beyond those that its id already stands for."""
    with_times = task.data.with_times or "times" in answer.report.remarks
    is_covered = _covered_by_id(host, task, outcome, answer, with_times)
    summary = task.revision.summarize(answer, worker, is_covered, with_times)
    seen = _without_code(summary.seen, task) if task.has_own_version else summary.seen

    # A job whose file it opened by its path is a source of it, as if that had been an input.
    opened = filter(None, map(host.jobs.id_of, subjects_of("file", seen)))
    outcome.update(
        seen=seen,
        sources=list(dict.fromkeys([*outcome.details.sources, *opened])),
        observed=worker.method or "not",
        written_in=task.data.written_in,
    )
    if outcome.details.effect != "pure":
        outcome.update(network=summary.network)
        return

    if summary.changed:
        outcome.bar_from_replays(summary.changed)
    if network := [*task.revision.data.network, *summary.network]:
        outcome.update(network=network)
        outcome.warn(
            f"{task.name} used the network ({', '.join(network[:3])}), and a replay does not ask again. If the answer "
            'can change, declare @task(effect="read"), or run it with --clean.'
        )


def _covered_by_id(
    host: Host, task: DescribedTask, outcome: Outcome, answer: LastAnswer, with_times: bool
) -> Callable[[str], bool]:
    """Return a test for the paths that count already: a job's input files, its dependencies and its own folder."""
    jobs = {outcome.id, *(used.id for used in outcome.details.dependencies if used.id)}
    imported = set(answer.imported) if task.has_own_version else set()

    # Input files count by their content alone, which is too little for code that asks for their times.
    inputs = set()
    if not with_times:
        for path in outcome.details.files:
            inputs.update([host.facts.path_of(path), host.access.resolve(path)])

    def is_covered(path: str) -> bool:
        if path in imported or path in inputs or host.jobs.id_of(path) in jobs:
            return True
        # A folder's digest does not say where the links in it lead.
        return any(is_within(path, folder) for folder in inputs) and not os.path.islink(path)

    return is_covered


def _without_code(seen: Mapping[str, str], task: DescribedTask) -> dict[str, str]:
    """Leave out the facts for which a task's `version` stands."""
    sources = task.revision.data.sources
    return {fact: state for fact, state in seen.items() if fact not in sources and not fact.startswith("package ")}


def _note_written(host: Host, outcome: Outcome, order: Order) -> None:
    """Add to a job's details the project's files that it wrote, whether it was given their paths or was seen to."""
    wrote: dict[str, str | None] = {}
    for path in (*order.writes, *subjects_of("output", outcome.details.seen or {})):
        if not path.startswith("/") and (host.root / path).is_file():
            wrote[path] = host.digests.of(path)
    if wrote:
        outcome.update(wrote={**wrote, **outcome.details.wrote})
