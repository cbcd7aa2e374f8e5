"""What a detached run keeps beside the job that it was asked for, which has no record until its dependencies end."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from typing import Any

from scouthost.jobs.record import FORMAT
from scouthost.locks import FileLock


class Launch:
    """The files of one job's detached run, which may not exist.

    Its state holds `start`; once it has ended, also `job` (the id that was recorded) and `error`, either may be null.
    """

    def __init__(self, location: str) -> None:
        self.log_path = f"{location}.runlog"
        self.lock_path = f"{location}.runlock"
        self._state_path = f"{location}.run"

    @property
    def is_running(self) -> bool:
        return FileLock(self.lock_path).is_held()

    def state(self) -> dict[str, Any] | None:
        with suppress(OSError, ValueError), open(self._state_path, "rb") as file:
            state = json.load(file)
            return state if isinstance(state, dict) and state.get("format") == FORMAT else None
        return None

    def write_state(self, **state: Any) -> None:
        with open(partial := f"{self._state_path}partial", "w") as file:
            json.dump({"format": FORMAT, **state}, file)
        os.replace(partial, self._state_path)

    def forget(self) -> None:
        """Delete the files of a run that has ended."""
        if os.path.lexists(self._state_path) and (lock := FileLock(self.lock_path)).try_acquire():
            try:
                for path in (self.log_path, self._state_path):
                    with suppress(FileNotFoundError):
                        os.unlink(path)
            finally:
                lock.release()
