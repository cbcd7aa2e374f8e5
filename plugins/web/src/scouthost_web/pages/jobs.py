"""The jobs: their list, and each one with its result, its log and where it came from."""

from __future__ import annotations

import bisect
import itertools
import os
from typing import Any

from starlette.responses import Response

from scouthost import JobRecord, ParameterError
from scouthost_jobs import Followed, explain
from scouthost_web import links
from scouthost_web.stock.jobs import JobRow, Jobs
from scouthost_web.views.changes import made_by
from scouthost_web.views.graphs import draw
from scouthost_web.views.previews import Preview, media_type, preview
from scouthost_web.visit import NotFound, Visit, route

_JOBS = 100
_LONGEST_LOG = 50_000
_MOST_LISTED = 50
_MOST_FIGURES = 12
# How many of a task's earlier jobs are read to find the most like this one.
_MOST_COMPARED = 20


def list_jobs(visit: Visit) -> Response:
    jobs = visit.site.jobs.get()
    task, status = visit.query.get("task"), visit.query.get("status")
    rows = jobs.value.by_task.get(task, []) if task else jobs.value.rows
    for word in visit.query.get("q", "").casefold().split():
        rows = [row for row in rows if word in row.words]
    if status:
        rows = [row for row in rows if row.status == status]
    return visit.render("jobs", jobs=jobs, page=visit.page_of(rows, _JOBS))


def show_job(visit: Visit) -> Response:
    record = _find(visit)
    if record.id != visit.route["id"]:  # a job gets its final id from what it turns out to read
        return visit.go_to(links.job(record.id))
    jobs, row = visit.site.jobs.get().value, JobRow.of(record)
    result = preview(visit, record.path) if record.path.is_file() else None
    files = _files(record)
    figures = (path for path in files if (media_type(visit.host.root / path) or "").startswith("image/"))
    children = filter(None, map(visit.host.jobs.read, row.children[:_MOST_LISTED]))
    return visit.render(
        "job",
        row=row,
        details=record.details,
        inputs={**record.details.inputs, **record.details.passed_on},
        result=result,
        report=_report_kind(visit, row, result),
        log=_log(visit, record),
        files=files,
        has_chat="conversations" in visit.site.sections and (visit.host.root / row.transcript).is_file(),
        figures=list(itertools.islice(figures, _MOST_FIGURES)),
        why=_why(visit, record, jobs),
        graph=draw(visit, record.id, visit.site.checker()),
        parent=jobs.parent_of(row.id),
        children=[JobRow.of(child) for child in children],
        changes=made_by(row.id, visit.site.ledger.changes(), jobs),
    )


def cancel_job(visit: Visit) -> Response:
    followed = Followed(visit.host, _find(visit).id)
    if not followed.running_since():
        return visit.go_to(links.job(followed.id), "It had already ended.")
    followed.request_cancel()
    visit.site.note_change()
    return visit.go_to(links.job(followed.id), "It has been asked to stop.")


def _find(visit: Visit) -> JobRecord:
    try:
        return visit.host.jobs.get(visit.route["id"])
    except ParameterError as error:
        raise NotFound(str(error)) from None


def _report_kind(visit: Visit, row: JobRow, result: Preview | None) -> str | None:
    """Return `refresh` or `reproduce` if the result is such a report, which is drawn as old values beside new."""
    if result and result.kind == "json" and row.task in ("refresh", "reproduce"):
        task = visit.host.catalog.installed_task(row.task)
        return row.task if task and task.workflow == row.workflow else None
    return None


def _files(record: JobRecord) -> list[str]:
    """Return the paths of the first files in its folder. Links are left out, since they may lead anywhere."""
    found = (os.path.join(folder, name) for folder, _, names in os.walk(record.files) for name in sorted(names))
    plain = (path for path in found if os.path.isfile(path) and not os.path.islink(path))
    names = (os.path.relpath(path, record.files) for path in itertools.islice(plain, _MOST_LISTED))
    return [] if record.files.is_symlink() else [f"var/jobs/{record.id}.files/{name}" for name in names]


def _log(visit: Visit, record: JobRecord) -> str:
    """Return the end of its log, which is where a failure shows."""
    if (log := Followed(visit.host, record.id).log) is None or not log.is_file():
        return "\n".join(record.details.messages)[-_LONGEST_LOG:]
    with visit.host.access.check_read(log).open("rb") as file:
        skipped = file.seek(max(file.seek(0, os.SEEK_END) - _LONGEST_LOG, 0))
        return ("… " if skipped else "") + file.read(_LONGEST_LOG).decode(errors="replace")


def _why(visit: Visit, record: JobRecord, jobs: Jobs) -> dict[str, Any] | None:
    """Compare it with the last job that had its inputs, or else with the most like it of the last few."""
    task = record.id.rpartition("/")[0]
    candidates = _earlier(jobs.by_request.get((task, record.details.lineage), []), record, 1)
    if not candidates and record.details.effect == "pure":
        candidates = _earlier(jobs.by_task.get(task, []), record, _MOST_COMPARED)
    others = filter(None, (visit.host.jobs.read(row.id) for row in candidates))
    nearest = min(others, key=lambda other: len(record.differences_from(other)), default=None)
    return explain(visit.host, record.id, nearest.id) if nearest else None


def _earlier(rows: list[JobRow], record: JobRecord, most: int) -> list[JobRow]:
    """Return those that began last before a job, from rows that are newest first."""
    first = bisect.bisect_right(rows, -record.details.start, key=lambda row: -row.start)
    return rows[first : first + most]


ROUTES = [
    route("/jobs", list_jobs),
    route("/jobs/{id:path}", show_job),
    route("/cancel/{id:path}", cancel_job, "POST"),
]
