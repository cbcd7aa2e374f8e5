"""A job in a process of its own, which outlives the caller that started it.

Its authority comes through a pipe from that caller, never from a file. It holds a lock for as long as it lives.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from scouthost import Cancelled, FileLock, Host, Observer, Process, ScouthostError, TaskError
from scouthost_delegate.store import Store

# Seconds that a job gets to end by itself after it was told to stop.
_GRACE = 10.0
_STARTUP = 120.0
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
        host = self._store.host
        process = Process(
            [sys.executable, "-P", "-m", __name__],
            cwd=host.root,
            env={**os.environ, **(env or {})},
            input=json.dumps([authority, self.id, task, inputs]).encode(),
        )
        process.wait(_STARTUP)
        answer = json.loads(process.stdout.text() or "{}")
        if "job" not in answer:
            said = answer.get("error") or process.stderr.text()[-1000:] or "its process ended without a word"
            raise TaskError(f"{self.id} could not be started: {said}")
        host.caller.observer.finished(answer["job"])  # which links it to the job that started it
        return str(answer["job"])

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


class _Announcer(Observer):
    """Tells the starter, once, the job's id or why there is none."""

    def __init__(self, pipe: TextIO) -> None:
        self._pipe = pipe

    def log(self, job: str, message: str) -> None:
        self.announce(job=job)

    def warning(self, message: str) -> None:
        """The starter has shown the host's warnings, and the job's are in its record."""

    def announce(self, **answer: str) -> None:
        if not self._pipe.closed:
            with suppress(OSError), self._pipe:
                json.dump(answer, self._pipe)


def _main() -> None:
    authority, id, task, inputs = json.load(sys.stdin)
    reader, writer = os.pipe()
    # The first process stays only to pass on the announcement, so that its starter has no child left to reap.
    if os.fork():
        os.close(writer)
        with open(reader) as pipe:
            sys.stdout.write(pipe.read())
        return
    os.close(reader)
    os.setsid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nowhere, stream)
    with open(writer, "w") as pipe:
        announcer = _Announcer(pipe)
        try:
            host = Host.from_json(authority, observer=announcer)
            signal.signal(signal.SIGTERM, lambda *_: host.caller.cancel.set())
            Runner(Store(host), id).serve(task, inputs)
        except (ScouthostError, OSError, Cancelled) as error:
            announcer.announce(error=str(error) or "it was cancelled")


if __name__ == "__main__":
    _main()
