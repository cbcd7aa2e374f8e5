"""Taking back a journaled change. The undo is itself a change, so it is all or nothing, and can be undone too."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scouthost.changes.change import restore
from scouthost.changes.journal import Journal, JournalEntry
from scouthost.changes.steps import Step, holds, without_occupied_folders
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
    backward, changed = [], []
    for step in host.journal.steps(entry.number):
        path, earlier = host.access.check_write(step.path, follow=False), entry.folder / f"{step.number}.before"
        if step.before and step.before.kind == "file" and (earlier.is_symlink() or not earlier.is_file()):
            raise ParameterError(f"Change {entry.number} cannot be undone: the earlier {step.path} is no longer kept.")
        if holds(path, step.after):
            backward.append(Step(step.number, step.path, step.after, step.before))
        elif not holds(path, step.before, earlier):
            changed.append(
                f"{step.path} (earlier content: {host.access.relative(earlier)})" if earlier.exists() else step.path
            )
    if changed:
        raise ParameterError(
            f"Change {entry.number} ({entry.description}) was not undone, because these have changed since: "
            f"{', '.join(changed[:10])}. Undo the later changes first, or merge by hand."
        )
    if not backward:
        raise ParameterError(f"Change {entry.number} ({entry.description}) is already undone.")
    return without_occupied_folders(backward, host.root)
