"""The tasks that the person has started. Each runs on a thread of its own, and outlasts the request."""

from __future__ import annotations

import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

import attrs

from scouthost import Cancelled, Host, Observer

_KEPT_LINES = 200
_KEPT_RUNS = 100
_STOPPING_SECONDS = 5


class Run(Observer):
    """One call of a task, from its dependencies to its end. Making it checks the inputs.

    Attributes:
        key: Its name in addresses.
        lines: The last that it and its dependencies have logged.
        stage: What it last said of its progress.
        job: The id of its record, once it has ended with one.
        error: What ended it, if it was not its result.
    """

    def __init__(self, host: Host, workflow: str, task: str, inputs: Mapping[str, Any]) -> None:
        self.key = secrets.token_hex(6)
        self.workflow, self.task = workflow, task
        self.start = time.time()
        self.lines: deque[str] = deque(maxlen=_KEPT_LINES)
        self.stage = ""
        self.job: str | None = None
        self.error: BaseException | None = None
        self.replayed = False
        self.cancel = threading.Event()
        self.ended = threading.Event()
        caller = attrs.evolve(host.caller, observer=self, cancel=self.cancel)
        self._job = host.acting_for(caller).job(workflow, task, **inputs)

    @property
    def status(self) -> str:
        if not self.ended.is_set():
            return "running"
        if self.error is None:
            return "done"
        return "aborted" if isinstance(self.error, Cancelled) else "error"

    def execute(self, then: Callable[[], object]) -> None:
        try:
            self._job.execute()
            self.replayed = self._job.replayed
            _ = self._job.path  # a `read` job is recorded only once its path is asked for
            self.job = self._job.id
        except (Exception, Cancelled) as error:
            self.error = error
        finally:
            then()
            self.ended.set()

    def log(self, job: str, message: str) -> None:
        self.lines.append(message)

    def warning(self, message: str) -> None:
        self.lines.append(f"Warning: {message}")

    def progress(self, job: str, done: float, total: float | None, message: str) -> None:
        self.stage = f"{done:.10g} of {total:.10g} {message}" if total else f"{done:.10g} {message}"

    def finished(self, job: str | None) -> None:
        # The jobs that it starts end here too, but before it does.
        self.job = job


class Runs:
    """The runs under way, and the latest of those that have ended."""

    def __init__(self, host: Host, on_end: Callable[[], object]) -> None:
        self._host = host
        self._on_end = on_end
        self._runs: dict[str, Run] = {}
        self._lock = threading.Lock()

    def start(self, workflow: str, task: str, inputs: Mapping[str, Any]) -> Run:
        run = Run(self._host, workflow, task, inputs)
        with self._lock:
            ended = [key for key, earlier in self._runs.items() if earlier.ended.is_set()]
            for key in ended[:-_KEPT_RUNS]:
                del self._runs[key]
            self._runs[run.key] = run
        threading.Thread(target=run.execute, args=(self._on_end,), daemon=True).start()
        return run

    def get(self, key: str) -> Run | None:
        return self._runs.get(key)

    def under_way(self) -> list[Run]:
        with self._lock:
            return [run for run in self._runs.values() if not run.ended.is_set()]

    def stop_all(self) -> None:
        """Cancel every run, and give them a moment to record that and to end their processes."""
        runs, deadline = self.under_way(), time.monotonic() + _STOPPING_SECONDS
        for run in runs:
            run.cancel.set()
        for run in runs:
            run.ended.wait(max(deadline - time.monotonic(), 0))
