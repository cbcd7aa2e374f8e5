"""Messages and reports between an agent and its parent, siblings and children. The host sets the sender."""

from collections.abc import Mapping
from typing import Any

from scouthost_delegate.api.caller import call, require_text, shape
from scouthost_delegate.shapes import Outcome

__all__ = ["findings", "list_agents", "messages", "send", "send_result"]


async def send(message: str, receiver_role: str | None = None, receiver_name: str | None = None) -> dict[str, Any]:
    """Send short text, by default to the parent. `send("all", message)` sends it to every relative.

    The receipt's `deliveryStatus` is `delivered`, or `queued` with a `reason` if an idle receiver could not be woken.
    Neither means that any work is done.
    """
    if message == "all" and receiver_role is not None and receiver_name is None and receiver_role != "parent":
        message, receiver_role = receiver_role, "all"
    require_text(message=message)
    return dict(await call("delegate_send", message=message, receiver_role=receiver_role, receiver_name=receiver_name))


async def send_result(
    summary: str,
    findings: str,
    *,
    outcome: Outcome | dict[str, Any] | None = None,
    receiver_role: str | None = None,
    receiver_name: str | None = None,
) -> dict[str, Any]:
    """Send a report, by default to the parent. Its summary and outcome must fit 2,000 characters together.

    The findings are kept whole. The receiver and the receipt get only their `resultRef`.
    """
    require_text(summary=summary, findings=findings)
    receiver = {"receiver_role": receiver_role, "receiver_name": receiver_name}
    claims = shape("outcome", outcome, Outcome)
    return dict(await call("delegate_send_result", summary=summary, findings=findings, outcome=claims, **receiver))


async def findings(ref: Mapping[str, Any] | str) -> str:
    """The findings behind a `resultRef`, or its `ref`."""
    return str(await call("delegate_findings", ref=ref if isinstance(ref, str) else ref["ref"]))


async def messages(sender: str | None = None) -> list[dict[str, Any]]:
    """All that the caller was sent, read or not, oldest first; or only what one sender sent."""
    return list((await call("delegate_messages", sender=sender, last=2**53))["messages"])


async def list_agents() -> dict[str, Any]:
    """The caller as `current`, and as `entries` all whom it can send to."""
    listing = await call("delegate_list")
    return {"current": listing["current"], "entries": listing["entries"]}
