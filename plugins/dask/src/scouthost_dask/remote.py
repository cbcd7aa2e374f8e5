"""What runs on the cluster."""

import asyncio
import json
import threading
import time
from contextlib import ExitStack
from typing import Any

from distributed import Scheduler, SchedulerPlugin, Worker, WorkerPlugin, get_worker

from scouthost import Host, Observer, ParameterError, Submit, TaskError

_PROGRESS_INTERVAL = 0.2


def perform_order(run: str, order: str) -> str:
    """Perform a work order on this worker, and return its outcome.

    This is the one function that dask is given. Its arguments are text, which dask does not search for tasks.
    """
    processes = get_worker().plugins[run]
    assert isinstance(processes, JobProcesses)
    return json.dumps(processes.submit()(json.loads(order)).result())


class JobProcesses(WorkerPlugin):
    """One run's processes on one dask worker, each of which calls `scouthost.perform`.

    A job on the worker's own thread could not be stopped, and would share its folder and its imports with other runs.
    """

    def __init__(self, run: str, host: dict[str, Any]) -> None:
        self.name = run
        self._host = host

    def setup(self, worker: Worker) -> None:
        self._worker = worker
        self._lock = threading.Lock()
        self._resources = ExitStack()
        self._submit: Submit | None = None
        self._has_ended = False

    def submit(self) -> Submit:
        with self._lock:
            if self._has_ended:
                raise TaskError("The run has ended.")
            if self._submit is None:
                try:
                    host = Host.from_json(self._host, observer=_Relay(self._worker, self.name))
                except ParameterError as error:
                    where = self._worker.address
                    raise ParameterError(f"On the dask worker {where}, which must share the project: {error}") from None
                local = host.plugins.by_name("scouthost_executors", "executor")["local"].value
                self._submit = self._resources.enter_context(local.start(host, self._worker.state.nthreads))
            return self._submit

    async def teardown(self, worker: Worker) -> None:
        await asyncio.to_thread(self._end)

    def _end(self) -> None:
        with self._lock:
            self._has_ended = True
        self._resources.close()


class EndWithClient(SchedulerPlugin):
    """Ends a run's jobs when its client goes, which a killed one cannot see to itself."""

    def __init__(self, run: str, client: str) -> None:
        self.name = run
        self._client = client

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self._client:
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)


class _Relay(Observer):
    def __init__(self, worker: Worker, topic: str) -> None:
        self._worker = worker
        self._topic = topic
        self._sent_at = 0.0

    def log(self, job: str, message: str) -> None:
        self._worker.log_event(self._topic, json.dumps(["log", job, message]))

    def progress(self, job: str, done: float, total: float | None, message: str) -> None:
        if done == total or time.monotonic() - self._sent_at > _PROGRESS_INTERVAL:
            self._sent_at = time.monotonic()
            self._worker.log_event(self._topic, json.dumps(["progress", job, done, total, message]))

    def warning(self, message: str) -> None:
        """Drop a warning: the caller has seen the host's own, and a job's are in its outcome."""
