"""Guarding the protected paths against a command that lasts for hours.

Mounts are made at the launch. So a `.git` or a `.vscode` that appears later is open to the command, and one that the
command plants would stay in force until it ends. Therefore its caller looks every second.
"""

from __future__ import annotations

import time

from scouthost import name_some
from scouthost_exec.recording.recorded import CommandRecording
from scouthost_exec.sandbox.launch import Sandbox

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

    @property
    def is_due(self) -> bool:
        """Whether the command has changed anything since the last look."""
        return self._recording.has_changed_since(self._since)

    def look(self) -> str | None:
        """Set aside what the command planted. Return why it must be killed, if its sandbox no longer suffices."""
        started = time.time()
        self._set_aside()
        if self._sandbox.unguarded():
            self._set_aside()  # it may have been planted in between
            if paths := self._sandbox.unguarded():
                names = name_some([self._sandbox.host.access.relative(path) for path in paths], 3)
                return f"its sandbox cannot guard {names}, which was made or replaced after it had started"
        self._since = started - _SLACK
        return None

    def end(self) -> None:
        """Call this once the command has ended, and before the sandbox's `finish`."""
        if not self.is_due:
            self._sandbox.acquit()

    def take_warnings(self) -> list[str]:
        warnings, self._warnings = self._warnings, []
        return warnings

    def _set_aside(self) -> None:
        if self.is_due and (warning := self._sandbox.set_aside()) and len(self._warnings) < 5:
            self._warnings.append(warning)
