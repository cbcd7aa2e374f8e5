"""The task's declaration. Its implementation loads on first use."""

from typing import Any

from scouthost import Context, Effect, Workflow, hookimpl, task

_INSTRUCTIONS = (
    "Use patch to change several places or files at once, with a few unchanged lines around each change. "
    "A refused patch has changed nothing: read its suggestion, correct the patch, and send all of it again."
)


def _effect(dry_run: bool) -> Effect:
    return "read" if dry_run else "write"


@task(effect=_effect)
def patch(
    context: Context, patch: str, strip: int | None = None, dry_run: bool = False, apply_direct: bool = False
) -> dict[str, Any]:
    """Apply a patch that updates, adds, deletes or moves files: all of it, or nothing.

    Hunks are found by their lines, so line numbers and counts need not be right. If one is ambiguous, absent, cut off
    or already applied, `applied` is false and `suggestion` says which, with the lines concerned.

    Args:
        patch: A unified or git diff; or `*** Begin Patch`, then `*** Update File: path` with `@@` hunks (or
            `*** Add File:`, `*** Delete File:`), then `*** End Patch`.
        strip: How many leading folders to drop from a diff's paths. By default, what the headers and the project show.
        dry_run: Only tell whether the patch would apply.
        apply_direct: Let a `*** Update File:` block that holds plain text, not hunks, replace the whole file.
    """
    from scouthost_patch.running import run_patch

    return run_patch(context, patch, strip, dry_run, apply_direct)


@hookimpl
def scouthost_tasks() -> list[Workflow]:
    return [Workflow("ComputerUse", [patch], instructions=_INSTRUCTIONS)]
