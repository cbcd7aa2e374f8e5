"""A call of a task, as the hook `scouthost_call` sees it."""

from collections.abc import Mapping
from typing import Any

import attrs

from scouthost_hookspecs.host_types import Caller, Host, Job
from scouthost_hookspecs.shown import Shown


@attrs.frozen(eq=False, kw_only=True, repr=False)
class Call(Shown):
    """A task that someone has asked for, with inputs that have passed the host's checks.

    Attributes:
        workflow: The name of the task's workflow.
        task: The task's name.
        inputs: Its inputs as JSON, defaults included. An input that was given as a job is that `Job`.
        caller: Who asks for it: the grant, the MCP client, and whether a model chose the call.
        host: The host, acting for that caller.
        job: The call's `Job`. Once it has ended, even in an error, this tells its `id`, `status` and `replayed`.
    """

    workflow: str
    task: str
    inputs: Mapping[str, Any]
    caller: Caller
    host: Host
    job: Job
