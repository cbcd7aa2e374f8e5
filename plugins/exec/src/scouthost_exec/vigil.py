"""Guarding the protected paths against a command that lasts for hours.

Mounts are made at the launch. So a `.git` or a `.vscode` that appears later is open to the command, and one that the
command plants would stay in force until it ends. Therefore its caller looks every second.
"""

from __future__ import annotations

import os
import time
from contextlib import suppress

from scouthost import name_some
from scouthost_exec.recording.recorded import CommandRecording
from scouthost_exec.sandbox.grants import Grants, gather
from scouthost_exec.sandbox.launch import Sandbox
from scouthost_exec.sandbox.paths import is_within
from scouthost_exec.sandbox.plan import Plan

INTERVAL = 1.0
# The tracer hears of a change just before it is made.
_SLACK = 0.1


class Vigil:
    """What appears while the command is changing files is set aside. Anything else is the user's, and stays."""

    def __init__(self, sandbox: Sandbox, recording: CommandRecording) -> None:
        self._sandbox = sandbox
        self._recording = recording
        self._since = time.time() - _SLACK
        self._warnings: list[str] = []
        # A mount stays with its inode. Holding each open keeps its number from going to a file that replaces it.
        self._mounted: dict[str, int] = {}
        for path in _guarded(sandbox.grants, sandbox.plan) if sandbox.grants and sandbox.plan else ():
            with suppress(OSError):
                self._mounted[path] = os.open(path, os.O_PATH)

    @property
    def is_due(self) -> bool:
        """Whether the command has changed anything since the last look."""
        return self._recording.has_changed_since(self._since)

    def look(self) -> str | None:
        """Set aside what the command planted. Return why it must be killed, if its sandbox no longer suffices."""
        started = time.time()
        self._set_aside()
        if self._unguarded():
            self._set_aside()  # it may have been planted in between
            if paths := self._unguarded():
                names = name_some([self._sandbox.host.access.relative(path) for path in paths], 3)
                return f"its sandbox cannot guard {names}, which was made, replaced or removed after it had started"
        self._since = started - _SLACK
        return None

    def end(self) -> None:
        """Call this once the command has ended, and before the sandbox's `finish`."""
        while self._mounted:
            os.close(self._mounted.popitem()[1])
        if not self.is_due:
            self._sandbox.acquit()

    def take_warnings(self) -> list[str]:
        warnings, self._warnings = self._warnings, []
        return warnings

    def _unguarded(self) -> list[str]:
        """Return the protected paths that the launch's mounts no longer guard, or never did."""
        if (plan := self._sandbox.plan) is None:
            return []
        lost = [path for path, descriptor in self._mounted.items() if not _is_still_at(descriptor, path)]
        grants = gather(self._sandbox.host, self._sandbox.network)
        return [*lost, *filter(plan.is_writable, _guarded(grants, Plan(grants)))]

    def _set_aside(self) -> None:
        if self.is_due and (warning := self._sandbox.set_aside()) and len(self._warnings) < 5:
            self._warnings.append(warning)


def _guarded(grants: Grants, plan: Plan) -> list[str]:
    """Return the protected paths that exist, and that only a mount keeps from being written."""
    writable = [grant.real for grant in grants.writable]
    paths = dict.fromkeys(grant.real for grant in (*grants.protected, *grants.autorun))
    return [
        path for path in paths if is_within(path, *writable) and not plan.is_writable(path) and os.path.exists(path)
    ]


def _is_still_at(descriptor: int, path: str) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), os.stat(path))
    except OSError:
        return False
