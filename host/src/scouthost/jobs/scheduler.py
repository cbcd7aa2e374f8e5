"""Running a graph: each job once, after those that it uses, here or through an executor."""

from __future__ import annotations

import itertools
import os
import queue
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, NamedTuple

from scouthost.base.errors import ParameterError, ScouthostError, TaskError
from scouthost.base.wording import suggest
from scouthost.jobs.backlog import Backlog
from scouthost.jobs.node import Node
from scouthost.jobs.orders import Order, Submit, make_order
from scouthost.jobs.outcome import Outcome
from scouthost.jobs.perform import compute
from scouthost.jobs.replays import find_replays, relink, replay
from scouthost.projects.revision import Revision

if TYPE_CHECKING:
    from concurrent.futures import Future

    from scouthost.host import Host

# With a cluster of unknown size: enough to keep it busy, and few enough that a failure stops the run soon.
_MOST_IN_FLIGHT = 512
_MOST_FAILURES_NAMED = 20
_TICK = 0.05


class RunOptions(NamedTuple):
    """The options of `Job.execute`, which documents them."""

    clean: bool = False
    cache: bool = True
    jobs: int | None = None
    executor: str | None = None
    keep_going: bool = False


class Scheduler:
    """One run of one graph.

    Attributes:
        outcomes: How each job ended, replays included. A job that a failure blocked has that failure.
    """

    def __init__(self, host: Host, graph: Sequence[Node], options: RunOptions) -> None:
        # A `write` job may change what a later one reads, so whether that replays is decided only at its turn.
        before_writes = itertools.takewhile(lambda node: node.effect != "write", graph[:-1] if options.clean else graph)
        self.outcomes = find_replays(host, before_writes)
        self._host = host
        self._options = options
        self._root = graph[-1]
        self._run_id = os.urandom(8).hex()
        self._backlog = Backlog([node for node in graph if node not in self.outcomes])
        self._failures: list[Outcome] = []
        self._attempts: dict[Node, int] = {}

        self._resources = ExitStack()
        self._submit: Submit | None = None
        self._in_flight: dict[Future[dict[str, Any]], tuple[Node, Order]] = {}
        self._answered: queue.SimpleQueue[Future[dict[str, Any]]] = queue.SimpleQueue()

    def run(self) -> None:
        """Start each job that is ready, as far as the limit allows, until none is ready or under way."""
        with self._resources:
            for origin in {node.task.origin for node in self._backlog.nodes}:
                if isinstance(origin, Revision):
                    self._resources.enter_context(origin.in_use())
            self._report_progress()
            while True:
                self._host.caller.check_cancelled()
                if self._may_start_another() and (node := self._backlog.take_ready()):
                    self._start(node)
                elif self._in_flight:
                    self._await_answer()
                else:
                    break

        for node, outcome in self.outcomes.items():
            if outcome.replayed and node.edges:
                relink(self._host.jobs, node, self.outcomes)

    def error(self) -> ScouthostError | None:
        """Return what to raise, unless the requested job has a result."""
        own = self.outcomes.get(self._root)
        if own and own.error is None:
            return None

        listed = ""
        for failure in self._failures[:_MOST_FAILURES_NAMED]:
            error = failure.error or TaskError(f"{failure.id} failed: {failure.failure}")
            if len(self._failures) == 1:
                return error
            listed += f"\n  {failure.id}: {error}"
        cut = f"; the first {_MOST_FAILURES_NAMED}" if len(self._failures) > _MOST_FAILURES_NAMED else ""
        return TaskError(f"{len(self._failures)} jobs failed{cut}:{listed}")

    def _may_start_another(self) -> bool:
        if self._failures and not self._options.keep_going:
            return False
        limit = self._options.jobs or (_MOST_IN_FLIGHT if self._options.executor else 1)
        return len(self._in_flight) < limit

    def _start(self, node: Node) -> None:
        if failure := self._backlog.blocked.get(node):
            # The requested job gets no outcome, so that its handle does not show a dependency's as its own.
            if node is not self._root:
                self._end(node, failure)
            return

        host, recompute = self._host, node is self._root and self._options.clean
        order = make_order(host, node, self.outcomes, self._run_id, recompute)
        if not self._runs_elsewhere(node):
            self._settle(node, compute(host, node.task, order))
        elif outcome := replay(host, order):  # its dependencies ran, and gave the results that they gave before
            self._settle(node, outcome)
        else:
            future = self._executor()(order.to_json())
            self._in_flight[future] = node, order
            future.add_done_callback(self._answered.put)

    def _runs_elsewhere(self, node: Node) -> bool:
        if self._options.executor:
            return True
        if (self._options.jobs or 1) > 1 and len(self._backlog.nodes) > 1:
            return True
        # If its plugin was edited after this process began, this process may hold the old code.
        return node.code is not None and node.code.outdated

    def _executor(self) -> Submit:
        """Start the executor when the first job needs it, so that a run which only replays starts none."""
        if self._submit is None:
            name = self._options.executor or "local"
            executors = self._host.plugins.by_name("scouthost_executors", "executor")
            if name not in executors:
                raise ParameterError(f"There is no executor {name}; a plugin may add it. {suggest(name, executors)}")
            workers = self._options.jobs or (os.cpu_count() if self._options.executor else None) or 1
            self._submit = self._resources.enter_context(executors[name].value.start(self._host, workers))
        return self._submit

    def _await_answer(self) -> None:
        try:
            future = self._answered.get(timeout=_TICK)  # briefly, so that a cancellation is noticed
        except queue.Empty:
            return
        node, order = self._in_flight.pop(future)
        if future.cancelled() and self._failures:
            return

        try:
            outcome = Outcome.from_json(self._host.jobs, future.result())
        except Exception as error:
            lost = TaskError(f"{node.task.name} failed: its worker was lost ({error}). Run it again to retry.")
            outcome = Outcome(self._host.jobs, order.job.started())
            outcome.fail(error if isinstance(error, ScouthostError) else lost)
        self._settle(node, outcome)

    def _settle(self, node: Node, outcome: Outcome) -> None:
        """Deal with an attempt that has ended: try it again, or let the jobs that wait for it know."""
        attempt = self._attempts[node] = self._attempts.get(node, 0) + 1
        may_help = isinstance(outcome.error, TaskError) and not outcome.details.cancelled
        if may_help and attempt <= node.task.declaration.retries:
            self._host.caller.observer.log(outcome.id, f"Trying again after attempt {attempt}: {outcome.error}")
            self._backlog.put_ready(node)
            return

        if outcome.failed and node in self._backlog.essential:
            self._failures.append(outcome)
            if not self._options.keep_going:
                for future in self._in_flight:
                    future.cancel()  # which spares those that have begun
        self._end(node, outcome)

    def _end(self, node: Node, outcome: Outcome) -> None:
        self.outcomes[node] = outcome
        self._backlog.end(node, outcome)
        self._report_progress()

    def _report_progress(self) -> None:
        total = len(self._backlog.nodes)
        if total > 1:
            self._host.caller.observer.progress(self._root.prefix, self._backlog.ended, total, "jobs")
