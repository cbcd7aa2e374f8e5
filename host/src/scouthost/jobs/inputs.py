"""The one input check, which every door and every dependency goes through."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from scouthost.access.policy import Access
from scouthost.base.errors import ParameterError
from scouthost.base.wording import suggest
from scouthost.jobs.node import Node, Request
from scouthost.tasks.info import TaskInfo
from scouthost.tasks.values import Scope


def check_inputs(task: TaskInfo, given: Mapping[str, Any], access: Access) -> tuple[dict[str, Any], Scope]:
    """Return the given inputs and the task's own defaults as JSON, and the paths among its own inputs."""
    declared_inputs, own_inputs = task.inputs, task.own_inputs
    for name in given:
        if name not in declared_inputs:
            hint = suggest(name, declared_inputs) if declared_inputs else "It takes none."
            raise ParameterError(f"{task.name} has no input {name[:200]}. {hint}")
    checked, own_paths = {}, Scope(access)
    for name, declared in declared_inputs.items():
        value = given.get(name)
        # Models often send null for an input that they mean to leave out.
        if value is None and not (name in given and declared.type.is_nullable):
            if declared.required:
                about = task.input_descriptions.get(name, "")
                raise ParameterError(f"{task.name} needs the input {name} ({declared.type.label}). {about}".strip())
            if name not in own_inputs:  # the dependency that takes it has the default
                continue
            if name in task.checked_defaults:
                checked[name] = task.checked_defaults[name]
                continue
            value = declared.default
        # A job's result can be checked only once it is there.
        if not isinstance(value, (Request, Node)):
            value = declared.type.check(value, name, own_paths if name in own_inputs else Scope(access))
        checked[name] = value
    return checked, own_paths
