"""The handle through which a job is run and inspected."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from scouthost.base.errors import ParameterError, TaskError, explaining_storage_faults
from scouthost.jobs.details import Status
from scouthost.jobs.graph import build_graph
from scouthost.jobs.ids import DEFAULT_NAME
from scouthost.jobs.inputs import check_inputs
from scouthost.jobs.node import Node, Request
from scouthost.jobs.outcome import Outcome
from scouthost.jobs.record import JobRecord
from scouthost.jobs.replays import find_replays, id_before_running, show_to_enclosing_job
from scouthost.jobs.scheduler import RunOptions, Scheduler
from scouthost.tasks.results import JSON, Encoding, restore
from scouthost_hookspecs import Call

if TYPE_CHECKING:
    from scouthost.host import Host
    from scouthost.jobs.plan import PlannedJob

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
            cache: False runs a pure job as a `read` one, which neither replays nor leaves a result to replay.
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
        # Plugins wrap the hook `scouthost_call`. Its innermost implementation is the host's, which calls `run_call`.
        self._host.plugins.make_call(self._as_call())
        if not self._has_result:
            raise TaskError(f"A plugin ended the call of {self._task.name} without a result or an error. Mend it.")

    @explaining_storage_faults()
    def run_call(self) -> None:
        """Do what `execute` was asked. This is the host's own implementation of `scouthost_call`, and not public."""
        host = self._host
        recovery_notices = host.journal.recover()
        graph = self._graph()
        root = graph[-1]
        self._task = root.task
        if not self._options.cache and root.effect == "pure":
            root.effect, root.is_volatile = "read", True

        scheduler = Scheduler(host, graph, self._options)
        try:
            scheduler.run()
        finally:
            self._outcome = scheduler.outcomes.get(root)
            self.warnings = [*recovery_notices, *_warnings(root, scheduler.outcomes)]
            for warning in self.warnings:
                host.caller.observer.warning(warning)
            host.caller.observer.finished(self.id if self.is_recorded else None)

        if host.catalog.is_in_worker:
            show_to_enclosing_job(host, scheduler.outcomes)
        if error := scheduler.error():
            raise error
        self._has_result = True

    def plan(self, *, clean: bool = False) -> list[PlannedJob]:
        """Return what `run` would replay and what it would compute, and why; dependencies first."""
        from scouthost.jobs.plan import describe_plan

        return describe_plan(self._host, self._graph(), clean)

    def clean(self) -> None:
        """Delete the job's result and record, so that the next run computes it. A cited job is refused."""
        id = self.id
        self._outcome = None
        while self._host.jobs.read(id):
            self._host.check_not_cited([id])
            self._host.jobs.remove(id)
            # A result that a clean run had taken the place of would replay again.
            graph = self._graph()
            if earlier := find_replays(self._host, graph).get(graph[-1]):
                id = earlier.id

    @property
    def replayed(self) -> bool:
        """Whether the last run took the result from the cache."""
        return self._outcome is not None and self._outcome.replayed

    @property
    def is_recorded(self) -> bool:
        """Whether the last run left a record. A `read` job does only if it made files, or its path is asked for."""
        return self._outcome is not None and self._outcome.is_recorded

    @property
    def failure(self) -> str | None:
        """Why the last run failed, even if it returned a result; None if it did not."""
        return self._outcome.failure if self._outcome else None

    @property
    def status(self) -> Status:
        """`waiting` while there is no record, else the record's status."""
        if self._outcome and not self._outcome.is_recorded:
            return self._outcome.details.status
        record = self.record
        return record.status if record else "waiting"

    @property
    def id(self) -> str:
        """`Workflow/task/name_hash[.ext]`: the id of this handle's last run, else of the record that is current."""
        return self._outcome.id if self._outcome else id_before_running(self._host, self._graph())

    @property
    def path(self) -> Path:
        """Its result file. Asking for it records a `read` job that has run."""
        return self._outcome.record() if self._outcome else Path(self._host.jobs.location(self.id))

    @property
    def record(self) -> JobRecord | None:
        """Its record as it is on disk now."""
        return self._host.jobs.read(self.id)

    def text(self, limit: int | None = None) -> str | None:
        """Return the last result as it is stored, or its preview, up to `limit` characters; None if it is no text."""
        outcome = self._outcome
        if outcome is None or outcome.error or self.result_type == "bytes":
            return None
        if (text := outcome.as_text()) is not None:
            return text[:limit]
        if preview := self._preview:
            return preview(self.path)[:limit]

        try:
            with self.path.open(encoding="utf-8", errors="surrogatepass", newline="") as file:
                text = file.read(limit)
        except UnicodeDecodeError:
            return None
        is_binary_file = self.result_type == "file" and "\0" in text
        return None if is_binary_file else text

    @property
    def result_type(self) -> str:
        """The name of its result's type, as `TaskInfo.result_type` gives it."""
        return self._outcome.details.type if self._outcome else self._request().task.result_type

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
        """Return the call as a request. The task is looked up each time, so that an edit since the last run counts."""
        inputs = {}
        for name, value in self._inputs.items():
            inputs[name] = value._request() if isinstance(value, Job) else value
        return Request(self._find_task(*self._address), inputs, self._name)

    def _graph(self) -> list[Node]:
        return build_graph(self._host, self._request())


def _warnings(root: Node, outcomes: Mapping[Node, Outcome]) -> list[str]:
    """Return the job's own warnings, then those of its dependencies, each once."""
    own = outcomes.get(root)
    found = dict.fromkeys(own.details.warnings if own else ())
    for node, outcome in outcomes.items():
        if node is root:
            continue
        for warning in outcome.details.warnings:
            found[f"{node.task.name}: {warning}"] = None
        if outcome.failed and own and not own.failed:
            found[f"{outcome.id} was allowed to fail: {outcome.failure}"] = None

    warnings = list(found)[:_MOST_WARNINGS]
    if len(found) > _MOST_WARNINGS:
        warnings.append(f"{len(found) - _MOST_WARNINGS} more warnings are in the jobs' records.")
    return warnings
