"""Taking back a journaled change. The undo is itself a change, so it is all or nothing, and can be undone too."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scouthost.changes.change import restore
from scouthost.changes.journal import Journal, JournalEntry, name_kept
from scouthost.changes.steps import Step, reversal
from scouthost.errors import ParameterError

if TYPE_CHECKING:
    from scouthost.host import Host


def undo(host: Host, number: int | None) -> JournalEntry:
    for notice in host.journal.recover():
        host.caller.observer.warning(notice)
    entry = _last_standing(host.journal) if number is None else host.journal.entry(number)
    description = f"undo {entry.number}: {entry.description}"
    with host.journal.change(
        host.access, description, undoes=entry.number, warn=host.caller.observer.warning
    ) as change:
        for step in _backward_steps(host, entry):
            target = host.access.resolve(step.path, follow=False)
            if step.clears_first:
                restore(change, target, None, entry.folder)
            restore(change, target, step.after, entry.folder / f"{step.number}.before")
    return entry


def undone_numbers(entries: list[JournalEntry]) -> set[int]:
    """The changes that are taken back at present, given the entries newest first."""
    undone: set[int] = set()
    for entry in entries:
        if entry.undoes is not None and entry.number not in undone:
            undone.add(entry.undoes)
    return undone


def _last_standing(journal: Journal) -> JournalEntry:
    seen: list[JournalEntry] = []
    for entry in journal.entries():
        if entry.undoes is None and entry.number not in undone_numbers(seen):
            return entry
        seen.append(entry)
    raise ParameterError("There is nothing to undo: no change made by a scouthost tool is left in the journal.")


def _backward_steps(host: Host, entry: JournalEntry) -> list[Step]:
    steps, what = host.journal.steps(entry.number), f"Change {entry.number} ({entry.description})"
    guard = host.access.write_guard()
    for step in steps:
        guard(host.access.resolve(step.path, follow=False), step.path)
        earlier = entry.folder / f"{step.number}.before"
        if step.before and step.before.kind == "file" and (earlier.is_symlink() or not earlier.is_file()):
            raise ParameterError(f"{what} cannot be undone: the earlier {step.path} is no longer kept.")
    backward, changed = reversal(steps, host.root, entry.folder)
    if changed:
        raise ParameterError(
            f"{what} was not undone, because these have changed since: {name_kept(changed[:10], entry.number)}. "
            "Undo the later changes first, or merge by hand."
        )
    if not backward:
        raise ParameterError(f"{what} is already undone.")
    return backward
