"""`rlm`: starting children, and looking after them."""

from collections.abc import Mapping
from typing import Any

from scouthost_delegate.api import workflow
from scouthost_delegate.api.caller import call, require_text, shape
from scouthost_delegate.shapes import TaskContract
from scouthost_delegate.values import ChildHandle

ChildReference = ChildHandle | Mapping[str, Any] | str
"""A handle, a row of `list_subagents`, an id or a name."""


class Rlm:
    """`await rlm(prompt)` starts a child agent."""

    workflow = workflow

    async def __call__(
        self,
        prompt: str,
        *,
        name: str | None = None,
        task_contract: TaskContract | dict[str, Any] | None = None,
        tools: list[str] | None = None,
        agent: str | None = None,
        model: str | None = None,
        thinking: str | None = None,
    ) -> ChildHandle:
        """Check the contract, start the child in a process of its own, and return. `delegate_start` has the details."""
        require_text(prompt=prompt)
        contract = shape("task_contract", task_contract, TaskContract)
        choices = {"tools": tools, "agent": agent, "model": model, "thinking": thinking}
        return ChildHandle(**await call("delegate_start", prompt=prompt, name=name, task_contract=contract, **choices))

    async def list_subagents(self) -> list[dict[str, Any]]:
        """A row for each child, whose `status` is running, completed, error or cancelled."""
        return list((await call("delegate_list"))["children"])

    async def wait(self, child: ChildReference | None = None, *, timeout: float | None = None) -> dict[str, Any]:
        """Wait for a child to finish, or without one for any message: `messages`, `children` and `timed_out`.

        The timeout is 50 seconds by default. Running out of it cancels nothing.
        """
        return dict(await call("delegate_wait", child=None if child is None else _id_of(child), timeout=timeout))

    async def delete_subagent(self, child: ChildReference) -> dict[str, Any]:
        """Cancel a child and its own children, and return its row. What they sent is kept."""
        return dict(await call("delegate_cancel", child=_id_of(child)))


def _id_of(child: ChildReference) -> str:
    if isinstance(child, ChildHandle):
        return child.rlm_child_id
    return str(child["rlm_child_id"]) if isinstance(child, Mapping) else child


rlm = Rlm()
