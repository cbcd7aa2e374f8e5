"""Having a project's worker attempt a job in a fork, and adding to its record what it was seen to rest on."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from scouthost.base.errors import TaskError
from scouthost.base.paths import is_within
from scouthost.jobs.orders import Order
from scouthost.jobs.outcome import Outcome
from scouthost.jobs.record import UsedJob, with_tail
from scouthost.projects.revision import DescribedTask, is_code
from scouthost.projects.worker import LastAnswer, Session, Watching, Worker, WorkerLost
from scouthost.tasks.info import TaskInfo

if TYPE_CHECKING:
    from scouthost.host import Host


def attempt_in_fork(host: Host, task: TaskInfo, order: Order, running: Outcome) -> Outcome:
    """Have a fork of the project's worker attempt a job, and return its outcome with what it was seen to use."""
    revision = task.revision if isinstance(task, DescribedTask) else host.project.describe()
    is_pure = order["effect"] == "pure"
    arguments = {"order": order | {"own_id": with_tail(running.id)} if is_pure else order, "began_as": running.id}

    def attempt(session: Session) -> Outcome:
        with session:
            answer = session.call_last("scouthost.jobs.attempt:attempt_in_worker", arguments)
        outcome = Outcome.from_json(host.jobs, answer.value)
        outcome.info["start"] = running.info["start"]
        if order["effect"] != "read" and isinstance(task, DescribedTask) and not outcome.failed:
            _note_grounds(host, task, outcome, answer, session.worker)
            _note_written(host, outcome, order["writes"])
        return outcome

    try:
        outcome: Outcome = revision.begin(host, attempt, watch=_watch_for(task), stdin=not is_pure)
    except WorkerLost as error:
        outcome = running.fail(
            TaskError(f"{task.name} failed: its worker was lost (it {error}). Run it again to retry.")
        )
        outcome.info.update(status="aborted", end=time.time(), warnings=[])
    return outcome


def _watch_for(task: TaskInfo) -> Watching:
    if not task.declaration.observe:
        return "not"
    # A task that is declared `write` may start a daemon or use sudo, and a tracer allows neither.
    return "audit" if task.declaration.effect == "write" else "trace"


def _note_written(host: Host, outcome: Outcome, declared: list[str]) -> None:
    """Add to a job's record the project's files that it wrote, whether it was given their paths or was seen to."""
    seen = (fact.removeprefix("output ") for fact in outcome.info["seen"] if fact.startswith("output "))
    files = [path for path in (*declared, *seen) if not path.startswith("/") and (host.root / path).is_file()]
    if wrote := {path: host.digests.of(path) for path in files} | outcome.info.get("wrote", {}):
        outcome.info["wrote"] = wrote


def _note_grounds(host: Host, task: DescribedTask, outcome: Outcome, answer: LastAnswer, worker: Worker) -> None:
    """Add to a job's record the facts that it rests on, beyond those that its id already stands for."""
    info, facts = outcome.info, host.facts
    # Its input files, its dependencies and its own folder count already, and by content rather than by name.
    declared = {form for path in info["files"] for form in (facts.path_of(path), host.access.resolve(path))}
    jobs = {outcome.id, *(used.id for used in UsedJob.all_in(info))}
    has_version = task.declaration.version is not None and "code" in task.data
    imported = set(answer.imported) if has_version else set()
    with_times = task.data.get("with_times", False)

    def is_covered(path: str) -> bool:
        if path in imported or host.jobs.id_of(path) in jobs:
            return True
        return not with_times and (path in declared or any(is_within(path, folder) for folder in declared))

    summary = task.revision.summarize(answer, worker, is_covered, with_times=with_times)
    sources = task.revision.data["sources"]
    stood_for = [fact for fact in summary.seen if fact in sources or (is_code(fact) and fact.startswith("package "))]
    info["seen"] = {fact: state for fact, state in summary.seen.items() if not (has_version and fact in stood_for)}
    # A job whose file it opened by its path is a source of it, as if that had been an input.
    read = (fact.removeprefix("file ") for fact in info["seen"] if fact.startswith("file "))
    info["sources"] = list(dict.fromkeys([*info["sources"], *filter(None, map(host.jobs.id_of, read))]))
    info["observed"] = worker.method or "not"
    info["written_in"] = task.data.get("written_in", {})
    if info["effect"] != "pure":
        info["network"] = summary.network
        return
    if summary.changed:
        note_changed_files(outcome, summary.changed)
    if network := [*task.revision.data["network"], *summary.network]:
        info["network"] = network
        info["warnings"].append(
            f"{task.name} used the network ({', '.join(network[:3])}), and a replay does not ask again. If the answer "
            'can change, declare @task(effect="read"), or run it with --clean.'
        )


def note_changed_files(outcome: Outcome, names: list[str]) -> None:
    outcome.info["replayable"] = False
    outcome.info["warnings"].append(
        f"{', '.join(names[:5])} changed while {outcome.info['task']} ran, so this result will not be replayed."
    )
