"""The handle through which a job is run and inspected."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from scouthost.base.errors import ParameterError, TaskError, explaining_storage_faults
from scouthost.jobs.graph import build_graph
from scouthost.jobs.inputs import check_inputs
from scouthost.jobs.node import DEFAULT_NAME, Node, Request
from scouthost.jobs.outcome import Outcome
from scouthost.jobs.pins import check_not_cited
from scouthost.jobs.plan import PlannedJob, describe_plan
from scouthost.jobs.record import JobRecord, Status
from scouthost.jobs.replays import find_replays, id_before_running, show_to_enclosing_job
from scouthost.jobs.scheduler import RunOptions, Scheduler
from scouthost.projects.revision import Revision
from scouthost.tasks.results import JSON, Encoding, restore
from scouthost_hookspecs import Call

if TYPE_CHECKING:
    from scouthost.host import Host

_MOST_WARNINGS = 20


class Job:
    """A task with its inputs. Each run takes the code and the files as they are then; inspecting never runs it.

    Attributes:
        warnings: Those of its last run and of its dependencies.
    """

    def __init__(
        self,
        host: Host,
        workflow: str,
        task: str,
        inputs: Mapping[str, Any],
        name: str = DEFAULT_NAME,
        unlisted: bool = False,
    ) -> None:
        self.warnings: list[str] = []
        self._host = host
        self._address = workflow, task
        self._inputs = inputs
        self._name = name
        self._find_task = functools.partial(host.catalog.task, hidden=True) if unlisted else host.task
        self._unlisted = unlisted
        self._outcome: Outcome | None = None
        request = self._request()
        self._task = request.task
        self._options = RunOptions()
        self._has_result = False
        self._checked_inputs, _ = check_inputs(request.task, request.inputs, host.access)

    def __repr__(self) -> str:
        return f"<Job {'#'.join(self._address)}>"

    def named(self, name: str) -> Job:
        """Return the same job under a name of its own, in place of `Default`."""
        if not re.fullmatch(r"\w[\w.-]*", name) or len(name.encode()) > 120:
            raise ParameterError(f"{name[:130]!r} is not a job name. Use up to 120 letters, digits, _, - and dots.")
        return Job(self._host, *self._address, self._inputs, name, self._unlisted)

    def run(self, **options: Any) -> Any:
        """Compute or replay the job, and return its result. It takes the options of `execute`."""
        self.execute(**options)
        assert self._outcome
        value = self._outcome.value()
        return restore(value, self._task.returns, self._host.root) if self._task.format is JSON else value

    def execute(
        self,
        *,
        clean: bool = False,
        cache: bool = True,
        jobs: int | None = None,
        executor: str | None = None,
        keep_going: bool = False,
    ) -> None:
        """Compute or replay the job without loading its result, which `text` and `path` then give.

        Args:
            clean: Compute it again, and replay the new result from then on. Its dependencies still replay.
            cache: False runs it without reading or writing its record.
            jobs: Compute up to this many independent jobs at once, in worker processes.
            executor: Compute the jobs with this executor, such as `dask`.
            keep_going: After a failure, still compute every job that does not depend on it.

        Raises:
            ParameterError: An input was wrong.
            TaskError: The task or a dependency failed.
        """
        if jobs is not None and jobs < 1:
            raise ParameterError(f"jobs must be 1 or more, not {jobs}.")
        self._options = RunOptions(clean, cache, jobs, executor, keep_going)
        self._outcome, self._has_result = None, False
        if not self._host.plugins.wrap_calls:  # the hook would cost a fifth of a replay
            self.run_call()
            return
        self._host.plugins.make_call(self._as_call())
        if not self._has_result:
            raise TaskError(f"A plugin ended the call of {self._task.name} without a result or an error. Mend it.")

    @explaining_storage_faults()
    def run_call(self) -> None:
        """Do what `execute` was asked. This is the host's own implementation of `scouthost_call`, and not public."""
        host = self._host
        recovery = host.journal.recover()
        graph = self._graph()
        root = graph[-1]
        self._task = root.task
        if not self._options.cache and root.effect == "pure":
            root.effect, root.is_volatile = "read", True
        scheduler = Scheduler(host, graph, self._options)
        try:
            with ExitStack() as revisions:
                for origin in {node.task.origin for node in graph if node not in scheduler.outcomes}:
                    if isinstance(origin, Revision):
                        revisions.enter_context(origin.in_use())
                scheduler.run()
        finally:
            outcome = self._outcome = scheduler.outcomes.get(root)
            self.warnings = [*recovery, *_warnings(root, scheduler.outcomes)]
            for warning in self.warnings:
                host.caller.observer.warning(warning)
            host.caller.observer.finished(outcome.id if outcome and outcome.is_recorded else None)
        if host.catalog.is_in_worker:
            show_to_enclosing_job(host, scheduler.outcomes)
        if error := scheduler.error():
            raise error
        self._has_result = True

    def plan(self, *, clean: bool = False) -> list[PlannedJob]:
        """Return what `run` would replay and what it would compute, and why; dependencies first."""
        return describe_plan(self._host, self._graph(), clean)

    def clean(self) -> None:
        """Delete the job's result and record, so that the next run computes it. A cited job is refused."""
        record, self._outcome = self.record, None
        while record:
            check_not_cited(self._host, [record.id])
            self._host.jobs.remove(record.id)
            # A result that a clean run had taken the place of would replay again.
            graph = self._graph()
            earlier = find_replays(self._host, graph).get(graph[-1])
            record = earlier.record() if earlier else None

    @property
    def replayed(self) -> bool:
        """Whether the last run took the result from the cache."""
        return self._outcome is not None and self._outcome.replayed

    @property
    def is_recorded(self) -> bool:
        """Whether the last run left a record, which a `read` job does only once its path is asked for."""
        return self._outcome is not None and self._outcome.is_recorded

    @property
    def failure(self) -> str | None:
        """Why the last run failed, even if it returned a result; None if it did not."""
        return str(self._outcome.info["error"]["message"]) if self._outcome and self._outcome.failed else None

    @property
    def status(self) -> Status:
        """`waiting` while there is no record, else the record's status."""
        if self._outcome and not self._outcome.is_recorded:
            status: Status = self._outcome.info["status"]
            return status
        return record.status if (record := self.record) else "waiting"

    @property
    def id(self) -> str:
        """`Workflow/task/name_hash[.ext]`: the id of this handle's last run, else of the record that is current."""
        return self._outcome.id if self._outcome else id_before_running(self._host, self._graph())

    @property
    def path(self) -> Path:
        """Its result file. Asking for it records a `read` job that has run."""
        return self._outcome.record().path if self._outcome else Path(self._host.jobs.location(self.id))

    @property
    def record(self) -> JobRecord | None:
        """Its record as it is on disk now."""
        return self._host.jobs.read(self.id)

    def text(self, limit: int | None = None) -> str | None:
        """Return the last result as it is stored, or its preview, up to `limit` characters; None if it is no text."""
        if (outcome := self._outcome) is None or outcome.error or outcome.info["type"] == "bytes":
            return None
        if (text := outcome.as_text()) is not None:
            return text[:limit]
        if preview := self._preview:
            return preview(self.path)[:limit]
        try:
            with self.path.open(encoding="utf-8", errors="surrogatepass", newline="") as file:
                return None if "\0" in (text := file.read(limit)) and outcome.info["type"] == "file" else text
        except UnicodeDecodeError:
            return None

    @property
    def result_type(self) -> str:
        """As `TaskInfo.result_type`."""
        return str(self._outcome.info["type"]) if self._outcome else self._request().task.result_type

    @property
    def has_preview(self) -> bool:
        """Whether `text` gives a preview of the result, as for a frame, rather than the result itself."""
        return self._preview is not None

    @property
    def _preview(self) -> Callable[[Path], str] | None:
        format = self._host.jobs.format_named(self.result_type)
        return None if isinstance(format, Encoding) else format.preview

    def _as_call(self) -> Call:
        jobs = {name: value for name, value in self._inputs.items() if isinstance(value, Job)}
        return Call(
            workflow=self._task.workflow,
            task=self._task.name,
            inputs=MappingProxyType(self._checked_inputs | jobs),
            caller=self._host.caller,
            host=self._host,
            job=self,
        )

    def _request(self) -> Request:
        inputs = {name: value._request() if isinstance(value, Job) else value for name, value in self._inputs.items()}
        return Request(self._find_task(*self._address), inputs, self._name)

    def _graph(self) -> list[Node]:
        return build_graph(self._host, self._request())


def _warnings(root: Node, outcomes: Mapping[Node, Outcome]) -> list[str]:
    """Return the job's own warnings, then those of its dependencies, each once."""
    found = dict.fromkeys(outcomes[root].info.get("warnings", ()) if root in outcomes else ())
    for node, outcome in outcomes.items():
        if node is not root:
            found |= dict.fromkeys(f"{node.task.name}: {warning}" for warning in outcome.info.get("warnings", ()))
            if outcome.failed and root in outcomes and not outcomes[root].failed:
                found[f"{outcome.id} was allowed to fail: {outcome.info['error']['message']}"] = None
    warnings = list(found)[:_MOST_WARNINGS]
    if len(found) > _MOST_WARNINGS:
        warnings.append(f"{len(found) - _MOST_WARNINGS} more warnings are in the jobs' records.")
    return warnings
