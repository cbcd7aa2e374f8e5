"""`bash`: a command with a handle."""

import os

from scouthost_delegate.api.caller import current_host, given
from scouthost_delegate.commands.handle import BashHandle, prepare


def bash(command: str, *, cwd: str | os.PathLike[str] | None = None, mode: str | None = None) -> BashHandle:
    """Start a command at once, under the sandbox and the policy of the `bash` task. It ends with this process.

    Args:
        command: It gets no input and no time limit.
        cwd: Its working directory, which tools must be allowed to read; by default the project.
        mode: A label that is kept in its launch context. It selects nothing.
    """
    host = current_host()
    inputs = host.caller.grant.check("Delegate", "delegate_bash", given({"command": command, "cwd": cwd, "mode": mode}))
    launch, confined = prepare(host, inputs.get("command", ""), inputs.get("cwd"), inputs.get("mode"))
    return BashHandle(launch, confined, host.caller.cancel)
