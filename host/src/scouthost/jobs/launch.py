"""What a detached run keeps beside the job that it was asked for, which has no record until its dependencies end."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from scouthost.base.locks import FileLock
from scouthost.base.writing import write_atomically
from scouthost.jobs.details import FORMAT


class RunState(NamedTuple):
    """How far a detached run has come.

    Attributes:
        start: When it began, in seconds since the epoch.
        job: Once it has ended, the id that was recorded, if any was.
        error: Once it has ended, why it failed, if it did.
    """

    start: float
    job: str | None = None
    error: str | None = None


class Launch:
    """The files of one job's detached run, which may not exist."""

    def __init__(self, location: str) -> None:
        self.log_path = f"{location}.runlog"
        self.lock_path = f"{location}.runlock"
        self._state_path = f"{location}.run"

    @property
    def is_running(self) -> bool:
        return FileLock(self.lock_path).is_held()

    @property
    def job(self) -> str | None:
        """The id that the run recorded, once it has ended."""
        state = self.state()
        return state.job if state else None

    def state(self) -> RunState | None:
        """Return the run's state, or None if there has been no run."""
        with suppress(OSError, ValueError, KeyError, TypeError), open(self._state_path, "rb") as file:
            stored = json.load(file)
            if stored["format"] == FORMAT:
                return RunState(stored["start"], stored.get("job"), stored.get("error"))
        return None

    def write_state(self, state: RunState) -> None:
        write_atomically(self._state_path, json.dumps({"format": FORMAT, **state._asdict()}))

    def forget(self) -> None:
        """Delete the files of a run that has ended."""
        if not os.path.lexists(self._state_path):
            return
        with FileLock(self.lock_path).if_free() as has_ended:
            if has_ended:
                Path(self.log_path).unlink(missing_ok=True)
                Path(self._state_path).unlink(missing_ok=True)
