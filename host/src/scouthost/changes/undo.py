"""Taking back journaled changes. An undo is itself a change, so it is all or nothing, and a redo is an undo of it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from scouthost.base.errors import ParameterError
from scouthost.base.state import JOURNAL, check_project_is_there
from scouthost.base.wording import name_some
from scouthost.changes.entries import JournalEntry, notable
from scouthost.changes.spans import Span

if TYPE_CHECKING:
    from scouthost.host import Host


def undo(host: Host, number: int | None) -> JournalEntry:
    """Take back one change, by default the last that still shows in the files, and return it."""
    with _turn(host) as interrupted:
        # An interrupted change is the last one, so rolling it back is this undo. An interrupted undo is tried again.
        if number is None and interrupted and interrupted.undoes is None:
            if not interrupted.number:
                return interrupted
            number = interrupted.number
        if number is None:
            entry, passed_over = _last_in_effect(host)
            joined = list(map(host.journal.entry, reversed(entry.joined)))
        else:
            entry, passed_over, joined = host.journal.entry(number), [], []
        _take_back(host, [entry, *joined], passed_over)
    if passed_over:
        host.caller.observer.warning(
            f"Later changes whose files were already as before have been passed over: {name_some(passed_over, 10)}."
        )
    if not joined:
        return entry
    paths = sorted({path for part in (entry, *joined) for path in part.paths})
    return entry._replace(description=f"{entry.description}, and its run from change {joined[-1].number}", paths=paths)


def undo_together(host: Host, numbers: Iterable[int]) -> list[JournalEntry]:
    """Take back several changes as one, and return them, newest first."""
    with _turn(host):
        entries = [host.journal.entry(number) for number in sorted(set(numbers), reverse=True)]
        if not entries:
            raise ParameterError("There is no such change. `scouthost undo --list` shows the recorded ones.")
        _take_back(host, entries)
    return entries


def redo(host: Host) -> JournalEntry:
    """Take back the last undo that is still in effect, and return it."""
    with _turn(host):
        for entry, is_undone in with_undone(host.journal.entries()):
            if entry.undoes is not None and not entry.is_redo and not is_undone:
                _take_back(host, [entry])
                return entry
    raise ParameterError("There is nothing to redo: no undo is in effect.")


def with_undone(entries: Iterable[JournalEntry]) -> Iterator[tuple[JournalEntry, bool]]:
    """Yield each of the entries, which come newest first, with whether it is taken back at present."""
    undone: set[int] = set()
    for entry in entries:
        if entry.undoes is not None and entry.number not in undone:
            undone.update((entry.undoes, *entry.passed_over))
        yield entry, entry.number in undone


@contextmanager
def _turn(host: Host) -> Iterator[JournalEntry | None]:
    check_project_is_there(host.root)
    if not (host.root / JOURNAL).exists():  # taking the lock would make it, perhaps in a folder that is no project
        raise ParameterError("There is nothing to undo: no change has been recorded in this folder.")
    with host.journal.turn(host.caller.observer.warning, host.caller.check_cancelled) as interrupted:
        yield interrupted


def _take_back(host: Host, entries: Sequence[JournalEntry], passed_over: Sequence[int] = ()) -> None:
    span, newest = Span(host.access, entries), entries[0]
    backward, changed = span.reversal()
    if changed:
        raise ParameterError(
            f"{span} was not undone, because these have changed since: {span.name_kept(changed)}. Undo the later "
            "changes first, or merge by hand. `scouthost undo NUMBER` takes back another change."
        )
    lost = [path for entry in entries for path in entry.lost]
    if lost and not notable(span.steps):
        raise ParameterError(
            f"{span} cannot be undone, because no earlier state was kept of {name_some(lost, 10)}. "
            "`scouthost undo NUMBER` takes back another change, and `scouthost undo --to NUMBER` goes back past this."
        )
    if not backward:
        raise ParameterError(f"{span} is already undone.")
    is_redo = len(entries) == 1 and newest.undoes is not None and not newest.is_redo
    if len(entries) > 1:
        description = f"undo {len(entries)} changes, from {entries[-1].number} to {newest.number}"
    elif is_redo:
        description = f"redo {newest.description.removeprefix('undo ')}"
    else:
        description = f"undo {newest.number}: {newest.description}"
    others = [*passed_over, *(entry.number for entry in entries[1:])]
    about = {"undoes": newest.number, "passed_over": others, "is_redo": is_redo}
    warn = host.caller.observer.warning
    with host.journal.staged(host.access, description, warn, about) as staging:
        for step in backward:
            staging.restore(span.path_of(step), step, span.earlier_content(step))
    if lost:
        warn(f"No earlier state was kept of these, so they stay as they are: {name_some(lost, 10)}.")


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
    """Return whether a plain undo must deal with a change, by taking it back or by refusing, and not pass it over."""
    if entry.lost and not notable(entry.steps):
        return True
    backward, changed = Span(host.access, [entry]).reversal()
    # The entry's paths leave out the folders that were made only to hold its files.
    paths = set(entry.paths)
    if any(step.path in paths or step.changes_mode for step in backward):
        return True
    # A file that tools made and then edited is as it was at first, once it has been deleted by hand.
    if any(os.path.lexists(host.root / step.path) for step in changed):
        return True
    return not _were_made_by_tools(host, {step.path for step in changed}, entry.number)


def _were_made_by_tools(host: Host, paths: set[str], before_number: int) -> bool:
    """Return whether changes before the given one created all of these paths."""
    for entry in host.journal.entries():
        if not paths:
            break
        if entry.number < before_number and entry.undoes is None:
            paths = paths - {step.path for step in entry.steps if step.before is None}
    return not paths
