"""A job in a process of its own, which outlives the caller that started it.

It holds a lock for as long as it lives, and stops when it finds a request in the store.
"""

from __future__ import annotations

import os
import signal
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scouthost import FileLock, Host
from scouthost_delegate.store import Store
from scouthost_exec import start_detached

# Seconds that a job gets to end by itself after it was told to stop.
_GRACE = 10.0
_TICK = 0.05


class Runner:
    """The process, if there is one, of a child or a command."""

    def __init__(self, store: Store, id: str) -> None:
        self.id = id
        self._store = store

    @classmethod
    def all(cls, store: Store, kind: str) -> list[Runner]:
        """Those of a kind that are alive, or were killed and have left their lock behind."""
        ids = {*store.names("locks", ".starting"), *store.names("locks", ".running")}
        return [cls(store, id) for id in sorted(ids) if id.startswith(f"{kind}-")]

    def is_alive(self) -> bool:
        # In this order, since a process takes the second lock before its starter lets go of the first.
        return self._is_held("starting") or self.has_process()

    def has_process(self) -> bool:
        return self._is_held("running")

    @contextmanager
    def starting(self) -> Iterator[None]:
        """Count as alive from now on. Enter this before recording the work, and `start` inside it."""
        with self._lock("starting"):
            yield

    def start(
        self, authority: Mapping[str, Any], task: str, inputs: Mapping[str, Any], env: Mapping[str, str] | None = None
    ) -> str:
        """Start the job, and return its id once it has logged its first line. `authority` is as `Host.to_json`."""
        arguments = [self.id, task, inputs]
        return start_detached(self._store.host, f"{__name__}:serve", arguments, authority=authority, env=env)

    @property
    def stop_request(self) -> Path:
        """The file whose presence tells the process to stop."""
        return self._store.prepared_path(f"stops/{self.id}")

    def sweep(self) -> None:
        """Remove the locks that a killed process has left."""
        for state in ("starting", "running"):
            if (lock := self._lock(state)).try_acquire():
                lock.release()

    def serve(self, task: str, inputs: Mapping[str, Any]) -> None:
        """Run the job in this process."""
        with self._lock("running"):
            threading.Thread(target=self._heed_stop, daemon=True).start()
            self._store.host.unlisted_job("Delegate", task, **inputs).named(self.id).run()

    def _heed_stop(self) -> None:
        cancel, request = self._store.host.caller.cancel, self.stop_request
        # Once the store is deleted, nobody could stop this process any more.
        while not cancel.wait(_TICK) and not request.exists() and request.parent.exists():
            pass
        cancel.set()
        time.sleep(_GRACE)
        os.killpg(0, signal.SIGKILL)

    def _is_held(self, state: str) -> bool:
        return FileLock(self._store.path(f"locks/{self.id}.{state}")).is_held()

    def _lock(self, state: str) -> FileLock:
        return FileLock(self._store.prepared_path(f"locks/{self.id}.{state}"))


def stop_all(runners: Sequence[Runner]) -> None:
    """Ask them to stop, and wait until they have."""
    for runner in runners:
        runner.stop_request.touch()
    deadline = time.monotonic() + 2 * _GRACE
    while any(runner.is_alive() for runner in runners) and time.monotonic() < deadline:
        time.sleep(_TICK)
    for runner in runners:
        if not runner.is_alive():
            runner.stop_request.unlink(missing_ok=True)


def serve(host: Host, id: str, task: str, inputs: Mapping[str, Any]) -> None:
    """What the new process calls."""
    Runner(Store(host), id).serve(task, inputs)
