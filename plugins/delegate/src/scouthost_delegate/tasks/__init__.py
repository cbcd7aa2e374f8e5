"""The tasks of the workflow `Delegate`. These modules only declare."""

from typing import Any

from scouthost import Task
from scouthost_delegate.tasks import agents, commands, watches

TASKS: list[Task[..., Any]] = [
    each for module in (agents, commands, watches) for each in vars(module).values() if isinstance(each, Task)
]
