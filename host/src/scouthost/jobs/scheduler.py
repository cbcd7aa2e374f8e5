"""Running a graph: each job once, after those that it uses, here or in workers."""

from __future__ import annotations

import heapq
import os
import queue
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, NamedTuple

from scouthost.base.errors import ParameterError, ScouthostError, TaskError
from scouthost.base.wording import suggest
from scouthost.jobs.node import Node
from scouthost.jobs.orders import Order, Submit, make_order, record_of
from scouthost.jobs.outcome import Outcome
from scouthost.jobs.perform import compute
from scouthost.jobs.replays import find_replays, relink, replay

if TYPE_CHECKING:
    from concurrent.futures import Future

    from scouthost.host import Host

# With a cluster of unknown size: enough to keep it busy, and few enough that a failure stops the run soon.
_MOST_IN_FLIGHT = 512


class RunOptions(NamedTuple):
    """The options of `Job.run`, which documents them."""

    clean: bool = False
    cache: bool = True
    jobs: int | None = None
    executor: str | None = None
    keep_going: bool = False


class Scheduler:
    """One run of one graph.

    Attributes:
        outcomes: How each job ended, replays included.
        failures: The jobs that failed where that was not allowed, in the order in which they did.
    """

    def __init__(self, host: Host, graph: Sequence[Node], options: RunOptions) -> None:
        self.outcomes = find_replays(host, graph[:-1] if options.clean else graph)
        self.failures: list[Outcome] = []
        self._host = host
        self._options = options
        self._run_id = os.urandom(8).hex()
        self._root = graph[-1]
        self._root_name = self._root.prefix
        self._todo = [node for node in graph if node not in self.outcomes]
        self._ended = 0
        self._attempts: dict[Node, int] = {}
        # For each job, who waits for it: that one's position, and whether it allows this one to fail.
        self._dependents: dict[Node, list[tuple[int, bool]]] = {node: [] for node in self._todo}
        self._unmet = [0] * len(self._todo)
        for index, node in enumerate(self._todo):
            for edge in node.edges:
                if edge.node in self._dependents:
                    self._dependents[edge.node].append((index, edge.may_fail))
                    self._unmet[index] += 1
        # The jobs whose failure is the run's, since no dependency on the way to them allows it.
        self._essential = {self._root}
        for node in reversed(self._todo):
            if node in self._essential:
                self._essential.update(edge.node for edge in node.edges if not edge.may_fail)
        # A heap of positions, so that jobs start in the order in which they were declared.
        self._ready = [index for index, count in enumerate(self._unmet) if not count]
        # The jobs that cannot run, each with the failure that keeps it from doing so.
        self._doomed: dict[int, Outcome] = {}
        self._in_flight: set[Future[dict[str, Any]]] = set()
        self._answers: queue.SimpleQueue[tuple[int, Order, Future[dict[str, Any]]]] = queue.SimpleQueue()
        self._submit: Submit | None = None
        self._resources = ExitStack()

    def run(self) -> None:
        """Start each job that is ready, as far as the limit allows, until none is ready or under way."""
        options = self._options
        limit = options.jobs or (_MOST_IN_FLIGHT if options.executor else 1)
        self._report_progress()
        with self._resources:
            while True:
                self._host.caller.check_cancelled()
                if self._ready and len(self._in_flight) < limit and (options.keep_going or not self.failures):
                    self._start(heapq.heappop(self._ready))
                elif self._in_flight:
                    self._await_answer()
                else:
                    break
        for node, outcome in self.outcomes.items():
            if outcome.replayed and node.edges:
                relink(self._host.jobs, node, self.outcomes)

    def error(self) -> ScouthostError | None:
        """Return what to raise, unless the requested job has a result."""
        if (own := self.outcomes.get(self._root)) and own.error is None:
            return None
        errors = [
            failure.error or TaskError(f"{failure.id} failed: {failure.info['error']['message']}")
            for failure in self.failures
        ]
        if len(errors) == 1:
            return errors[0]
        listed = "".join(
            f"\n  {failure.id}: {error}" for failure, error in zip(self.failures[:20], errors, strict=False)
        )
        return TaskError(f"{len(errors)} jobs failed{'; the first 20' if len(errors) > 20 else ''}:{listed}")

    def _start(self, index: int) -> None:
        node, host = self._todo[index], self._host
        if index in self._doomed:
            if node is not self._root:
                self._release(node, self._doomed[index])
            return
        order = make_order(host, node, self.outcomes)
        order["run"] = self._run_id
        if node is self._root and self._options.clean:
            order["recompute"] = True
        if not self._runs_elsewhere(node):
            self._settle(index, compute(host, node.task, order))
        elif outcome := replay(host, order):
            self._settle(index, outcome)
        else:
            self._in_flight.add(future := self._executor()(order))
            future.add_done_callback(lambda _: self._answers.put((index, order, future)))

    def _runs_elsewhere(self, node: Node) -> bool:
        """A plugin that was edited after this process began runs elsewhere too, since this one holds its old code."""
        in_parallel = (self._options.jobs or 1) > 1 and len(self._todo) > 1
        return bool(self._options.executor or in_parallel or (node.code and node.code.outdated))

    def _executor(self) -> Submit:
        if self._submit is None:
            name, executors = (
                self._options.executor or "local",
                self._host.plugins.by_name("scouthost_executors", "executor"),
            )
            if name not in executors:
                raise ParameterError(f"There is no executor {name}; a plugin may add it. {suggest(name, executors)}")
            workers = self._options.jobs or (os.cpu_count() if self._options.executor else None) or 1
            self._submit = self._resources.enter_context(executors[name].value.start(self._host, workers))
        return self._submit

    def _await_answer(self) -> None:
        try:
            index, order, future = self._answers.get(timeout=0.05)
        except queue.Empty:
            return
        self._in_flight.remove(future)
        if future.cancelled() and self.failures:
            return
        try:
            outcome = Outcome.from_json(self._host.jobs, future.result())
        except Exception as error:
            lost = TaskError(f"{order['task']} failed: its worker was lost ({error}). Run it again to retry.")
            failure = error if isinstance(error, ScouthostError) else lost
            outcome = Outcome(self._host.jobs, record_of(order), is_recorded=False).fail(failure)
        self._settle(index, outcome)

    def _settle(self, index: int, outcome: Outcome) -> None:
        """Deal with an attempt that has ended: try it again, or let its dependents know."""
        node = self._todo[index]
        attempt = self._attempts[node] = self._attempts.get(node, 0) + 1
        was_cancelled = outcome.info.get("cancelled")
        if isinstance(outcome.error, TaskError) and not was_cancelled and attempt <= node.task.declaration.retries:
            self._host.caller.observer.log(outcome.id, f"Trying again after attempt {attempt}: {outcome.error}")
            heapq.heappush(self._ready, index)
            return
        if outcome.failed and node in self._essential:
            self.failures.append(outcome)
            if not self._options.keep_going:
                for future in self._in_flight:
                    future.cancel()  # which spares those that have begun
        self._release(node, outcome)

    def _release(self, node: Node, outcome: Outcome) -> None:
        """Let those that waited for a job go on. Its failure passes upward, until a dependency allows it."""
        self.outcomes[node] = outcome
        for index, may_fail in self._dependents[node]:
            if outcome.failed and not may_fail:
                self._doomed.setdefault(index, outcome)
            self._unmet[index] -= 1
            if not self._unmet[index]:
                heapq.heappush(self._ready, index)
        self._ended += 1
        self._report_progress()

    def _report_progress(self) -> None:
        if len(self._todo) > 1:
            self._host.caller.observer.progress(self._root_name, self._ended, len(self._todo), "jobs")
