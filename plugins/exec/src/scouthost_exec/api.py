"""The sandbox, for a plugin that starts and watches a process itself."""

import os
import shlex
import signal
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scouthost import Caller, ParameterError, Process
from scouthost_exec.recording.recorded import CommandRecording
from scouthost_exec.running import finish
from scouthost_exec.sandbox.launch import Sandbox

if TYPE_CHECKING:
    from scouthost import Host


class Confined:
    """What to start: `Process(confined.command, cwd=confined.cwd, env=confined.env)`.

    Attributes:
        cwd: The working directory, with its links resolved.
        env: The whole environment.
        warning: None in a sandbox. Otherwise it says why there is none: show it with the command's result.
        changed: After `final_warning`, what it created, modified and deleted, as in the result of `bash`.
    """

    def __init__(self, sandbox: Sandbox, command: Sequence[str], cwd: Path) -> None:
        # Whoever repeats it starts in the project's folder.
        folder = sandbox.host.access.relative(cwd)
        self._text = ("" if folder == "." else f"cd {shlex.quote(folder)} && ") + shlex.join(command)
        self._recording = CommandRecording(sandbox.host, f"run {command[-1] if '-c' in command else self._text}", None)
        self._sandboxed = sandbox.command(command, cwd)
        self.changed: dict[str, Any] | None = None
        self.cwd = cwd
        self.env = sandbox.env
        self.warning = sandbox.warning
        self._sandbox = sandbox

    @cached_property
    def command(self) -> list[str]:
        """The whole command line. Asking for it begins the recording."""
        return self._recording.command(self._sandboxed, self._sandbox.wrappers)

    def final_warning(self) -> str | None:
        """Call this once the command has ended, in whatever way, and show what it returns with the result.

        It enters what the command changed into the journal, and sets aside any protected path that it created, such as
        `.git` or `.mcp.json`. The warning says so, or that there was no sandbox, or what cannot be undone.
        """
        recorded = finish(self._sandbox, self._recording)
        self.changed = recorded.changed or self.changed
        if recorded.lineage and recorded.lineage.wrote:
            # The files have been written, even if the caller has since been cancelled.
            host = self._sandbox.host.acting_for(Caller(client=self._sandbox.host.caller.client))
            host.unlisted_job("ComputerUse", "_ended", cmd=self._text, lineage=recorded.lineage._asdict()).execute()
        return recorded.warning

    def kill(self, process: Process, sig: int = signal.SIGTERM, grace: float = 2.0) -> None:
        """Signal the command and all that it started, but not the sandbox around them.

        After TERM it returns once they have ended, or got KILL after `grace` seconds. So that their output is drained
        meanwhile, call it on another thread than the one that waits for the process.
        """
        from scouthost_exec.ending import kill_tree

        kill_tree(process, self.warning is None, self._recording.is_traced, sig, grace)


def confine(
    host: "Host",
    command: Sequence[str],
    *,
    cwd: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
) -> Confined:
    """Put a command under the sandbox, the policy and the recording of `bash`. Call it anew for each launch.

    The sandbox dies with the thread that starts it, so start the process on the thread that will wait for it.

    Args:
        host: Gives the project, the access policy and the settings.
        command: The program and its arguments, such as `["bash", "-c", text]`.
        cwd: A folder that the policy lets tools read; by default the project.
        env: Variables to add to the sandbox's own.

    Raises:
        ParameterError: The command is empty, or `cwd` is missing or outside the policy.
        TaskError: There is no bubblewrap and the person has not chosen to do without, or a trial launch of it failed.
    """
    if isinstance(command, str) or not command:
        raise ParameterError('Give the command as a list that starts with the program, such as ["bash", "-c", text].')
    folder = host.access.check_read("." if cwd is None else cwd)
    if not folder.is_dir():
        raise ParameterError(f"cwd: {cwd} is not a directory. Give an existing one.")
    sandbox = Sandbox(host, variables=env or {})
    sandbox.try_out()
    sandbox.share_localhost()
    return Confined(sandbox, command, folder)
