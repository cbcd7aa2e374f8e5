"""The sandbox, for a plugin that starts and watches a process itself."""

import os
import signal
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from scouthost import ParameterError, Process
from scouthost_exec.sandbox.launch import Sandbox

if TYPE_CHECKING:
    from scouthost import Host


class Confined:
    """What to start: `Process(confined.command, cwd=confined.cwd, env=confined.env)`.

    Attributes:
        command: The whole command line.
        cwd: The working directory, with its links resolved.
        env: The whole environment.
        warning: None in a sandbox. Otherwise it says why there is none: show it with the command's result.
    """

    def __init__(self, sandbox: Sandbox, command: Sequence[str], cwd: Path) -> None:
        self.command = sandbox.command(command, cwd)
        self.cwd = cwd
        self.env = sandbox.env
        self.warning = sandbox.warning
        self._sandbox = sandbox

    def final_warning(self) -> str | None:
        """Call this once the command has ended, in whatever way, and show what it returns with the result.

        It sets aside any protected path that the command created, such as `.git` or `.mcp.json`, and says so.
        Without a sandbox it returns `warning`.
        """
        return self._sandbox.finish()

    def kill(self, process: Process, sig: int = signal.SIGTERM, grace: float = 2.0) -> None:
        """Signal the command and all that it started, but not the sandbox around them.

        After TERM it returns once they have ended, or got KILL after `grace` seconds. So that their output is drained
        meanwhile, call it on another thread than the one that waits for the process.
        """
        from scouthost_exec.ending import kill_tree

        kill_tree(process, self.warning is None, sig, grace)


def confine(
    host: "Host",
    command: Sequence[str],
    *,
    cwd: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
) -> Confined:
    """Put a command under the sandbox and the policy of the `bash` task. Call it anew for each launch.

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
    return Confined(sandbox, command, folder)
