"""The two questions about the job store that take longer the more jobs it holds."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

from scouthost import Host, is_settled, stamp_of

T = TypeVar("T")

_RECENT_RUNS = 100


class JobHistory:
    """Keeps each answer until the file or folder behind it changes, so a server may give one to all its checkers."""

    def __init__(self, host: Host) -> None:
        self._jobs = host.jobs
        self._answers: dict[Path, tuple[object, Any]] = {}

    def writers(self) -> Mapping[tuple[str, str], Sequence[str]]:
        """Return the ids of the jobs that gave each path each digest, oldest first."""
        return self._remembered(self._jobs.folder / ".written", self._read_writers)

    def recent(self, workflow: str, task: str) -> Sequence[str]:
        """Return the ids of a task's latest jobs, newest first."""
        folder = self._jobs.folder / workflow / task
        return self._remembered(folder, lambda: self._jobs.newest(workflow, task)[:_RECENT_RUNS])

    def _read_writers(self) -> dict[tuple[str, str], list[str]]:
        writers: dict[tuple[str, str], list[str]] = {}
        for id, wrote in self._jobs.writers():
            for path, digest in wrote.items():
                if digest:
                    writers.setdefault((path, digest), []).append(id)
        return writers

    def _remembered(self, path: Path, read: Callable[[], T]) -> T:
        try:
            status = os.stat(path)
        except OSError:
            return read()
        stamp, answer = self._answers.get(path, (None, None))
        if stamp != stamp_of(status):
            is_lasting = is_settled(status)
            answer = read()
            self._answers[path] = stamp_of(status) if is_lasting else None, answer
        return cast(T, answer)
