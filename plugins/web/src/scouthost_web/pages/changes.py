"""The changes to the project's files, with their diffs; undo and redo."""

from __future__ import annotations

import itertools
import time
from collections.abc import Sequence

import attrs
from starlette.responses import Response

from scouthost import Observer, ParameterError, name_some
from scouthost_web import links
from scouthost_web.stock.journal import Change
from scouthost_web.views.changes import grouped, made_by
from scouthost_web.visit import NotFound, Visit, route

_CHANGES = 20
_LINES_IN_LIST, _LINES_ALONE = 24, 10_000
# Diffs of large files are slow. Once a list has spent this long on them, the rest are left to their own pages.
_SECONDS_FOR_DIFFS = 0.05


class _Warnings(Observer):
    def __init__(self) -> None:
        self.heard: list[str] = []

    def warning(self, message: str) -> None:
        self.heard.append(message)


def list_changes(visit: Visit) -> Response:
    changes = visit.site.ledger.changes()
    if job := visit.query.get("job"):
        changes = made_by(job, changes, visit.site.jobs.get().value)
    return _render(visit, changes, _LINES_IN_LIST)


def show_change(visit: Visit) -> Response:
    return _render(visit, [_find(visit, visit.route["number"])], _LINES_ALONE)


def undo_change(visit: Visit) -> Response:
    """Take back one change. If that was an undo, this is a redo."""
    return _take_back(visit, [_find(visit, visit.route["number"])])


def undo_job(visit: Visit) -> Response:
    """Take back all that a turn, a refresh or a command has changed, as one."""
    changes = made_by(visit.form.get("job", ""), visit.site.ledger.changes(), visit.site.jobs.get().value)
    if in_effect := [change for change in changes if not change.is_undone]:
        return _take_back(visit, in_effect)
    return _render(visit, changes, _LINES_IN_LIST, "None of this job's changes is still in effect.")


def _take_back(visit: Visit, changes: Sequence[Change]) -> Response:
    warnings = _Warnings()
    host = visit.host.acting_for(attrs.evolve(visit.host.caller, observer=warnings))
    try:
        entries = host.undo_together(change.entry.number for change in changes)
    except ParameterError as refusal:
        return _render(visit, changes, _LINES_IN_LIST, str(refusal))
    visit.site.note_change()
    is_redo = len(entries) == 1 and entries[0].undoes is not None and not entries[0].is_redo
    paths = name_some(sorted({path for entry in entries for path in entry.paths}), 5)
    return visit.go_to(links.page("/changes"), f"{'Redone' if is_redo else 'Undone'}: {paths}.", *warnings.heard)


def _find(visit: Visit, number: int) -> Change:
    for change in visit.site.ledger.changes():
        if change.entry.number == number:
            return change
    raise NotFound(f"There is no change {number}. The oldest are dropped as the journal grows.")


def _render(visit: Visit, changes: Sequence[Change], most_lines: int, refusal: str | None = None) -> Response:
    page, diffs = visit.page_of(changes, _CHANGES), {}
    deadline = time.thread_time() + _SECONDS_FOR_DIFFS
    for entry, _ in page.items:
        if time.thread_time() < deadline:
            diffs[entry.number] = list(itertools.islice(visit.host.diff(entry.number), most_lines + 1))
    return visit.render(
        "changes",
        409 if refusal else 200,
        page=page,
        groups=grouped(visit.host, page.items, visit.site.jobs.get().value),
        diffs=diffs,
        most_lines=most_lines,
        refusal=refusal,
    )


ROUTES = [
    route("/changes", list_changes),
    route("/changes/undo", undo_job, "POST"),
    route("/changes/{number:int}", show_change),
    route("/changes/{number:int}/undo", undo_change, "POST"),
]
