"""Describing workflows and tasks. Nothing here runs a task."""

from scouthost import Context


def check_address(context: Context, workflow: str) -> None:
    """A workflow that is given as a path is read, and its code run, so the caller must be allowed to read there."""
    if "/" in workflow:
        context.host.access.check_read(workflow)
