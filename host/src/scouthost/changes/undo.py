"""Taking back a journaled change. The undo is itself a change, so it is all or nothing, and can be undone too."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from scouthost.base.errors import ParameterError
from scouthost.base.state import JOURNAL, check_project_is_there
from scouthost.changes.change import restore
from scouthost.changes.journal import Journal, JournalEntry, name_kept
from scouthost.changes.steps import Step, reversal

if TYPE_CHECKING:
    from scouthost.host import Host


def undo(host: Host, number: int | None) -> JournalEntry:
    journal, warn = host.journal, host.caller.observer.warning
    check_project_is_there(host.root)
    if not (host.root / JOURNAL).exists():  # taking the lock would make it, perhaps in a folder that is no project
        raise ParameterError("There is nothing to undo: no change has been recorded in this folder.")
    with journal.turn(warn, host.caller.check_cancelled) as interrupted:
        # An interrupted change is the last one, so rolling it back is this undo. An interrupted undo is tried again.
        if number is None and interrupted and interrupted.undoes is None:
            if not interrupted.number:
                return interrupted
            number = interrupted.number
        entry, passed_over = _last_in_effect(host) if number is None else (journal.entry(number), [])
        backward = _backward_steps(host, entry)
        description = f"undo {entry.number}: {entry.description}"
        with journal.staged(host.access, description, warn, undoes=entry.number, passed_over=passed_over) as change:
            for step in backward:
                target = host.access.resolve(step.path, follow=False)
                if step.clears_first:
                    restore(change, target, None, entry.folder)
                restore(change, target, step.after, entry.folder / f"{step.number}.before")
    if passed_over:
        numbers = ", ".join(map(str, passed_over[:10])) + (" and more" if len(passed_over) > 10 else "")
        warn(f"Later changes whose files were already as before have been passed over: {numbers}.")
    return entry


def with_undone(entries: Iterable[JournalEntry]) -> Iterator[tuple[JournalEntry, bool]]:
    """Yield each of the entries, which come newest first, with whether it is taken back at present."""
    undone: set[int] = set()
    for entry in entries:
        if entry.undoes is not None and entry.number not in undone:
            undone.update((entry.undoes, *entry.passed_over))
        yield entry, entry.number in undone


def _last_in_effect(host: Host) -> tuple[JournalEntry, list[int]]:
    """Return the newest change that still shows in the files, and the numbers of the later ones that do not."""
    passed_over: list[int] = []
    for entry, is_undone in with_undone(host.journal.entries()):
        if entry.undoes is None and not is_undone:
            if _is_in_effect(host, entry):
                return entry, passed_over
            passed_over.append(entry.number)
    raise ParameterError("There is nothing to undo: no change in the journal is still in effect.")


def _is_in_effect(host: Host, entry: JournalEntry) -> bool:
    backward, changed = reversal(_checked_steps(host, entry), host.root, entry.folder)
    # The entry's paths leave out the folders that were made only to hold its files.
    paths = set(entry.paths)
    if any(step.path in paths for step in backward):
        return True
    # A file that tools made and then edited is as it was at first, once it has been deleted by hand.
    if any(os.path.lexists(host.root / step.path) for step in changed):
        return True
    return not _were_made_by_tools(host.journal, {step.path for step in changed}, entry.number)


def _were_made_by_tools(journal: Journal, paths: set[str], before_number: int) -> bool:
    """Return whether changes before the given one created all of these paths."""
    earlier = (entry for entry in journal.entries() if entry.number < before_number and entry.undoes is None)
    while paths and (entry := next(earlier, None)):
        if paths.intersection(entry.paths):
            paths = paths - {step.path for step in journal.steps(entry.number) if step.before is None}
    return not paths


def _checked_steps(host: Host, entry: JournalEntry) -> list[Step]:
    """Return a change's steps, provided that their paths may be written and their earlier content is there."""
    steps, guard = host.journal.steps(entry.number), host.access.write_guard()
    for step in steps:
        guard(host.access.resolve(step.path, follow=False), step.path)
        earlier = entry.folder / f"{step.number}.before"
        is_lost = step.before and step.before.kind == "file" and not earlier.is_file()
        if is_lost or earlier.is_symlink():
            raise ParameterError(f"{_named(entry)} cannot be undone: the earlier {step.path} is no longer kept.")
    return steps


def _backward_steps(host: Host, entry: JournalEntry) -> list[Step]:
    backward, changed = reversal(_checked_steps(host, entry), host.root, entry.folder)
    if changed:
        raise ParameterError(
            f"{_named(entry)} was not undone, because these have changed since: "
            f"{name_kept(changed[:10], entry.number)}. Undo the later changes first, or merge by hand. "
            "`scouthost undo NUMBER` takes back another change."
        )
    if not backward:
        raise ParameterError(f"{_named(entry)} is already undone.")
    return backward


def _named(entry: JournalEntry) -> str:
    return f"Change {entry.number} ({entry.description})"
