"""Finding the latest jobs."""

import itertools
from typing import Any

from scouthost import Host, JobRecord


def find_jobs(
    host: Host, workflow: str | None, task: str | None, status: str | None, limit: int | None
) -> tuple[list[JobRecord], bool]:
    """Return the newest jobs that match, and whether there are more."""
    ids = host.jobs.newest(workflow, task)
    if status == "running":
        locked = host.jobs.locked()
        ids = [id for id in ids if id in locked]
    records = filter(None, map(host.jobs.read, ids))
    matching = (record for record in records if status in (None, record.status))
    shown = list(itertools.islice(matching, limit))
    return shown, next(matching, None) is not None


def describe_job(record: JobRecord) -> dict[str, Any]:
    return {"id": record.id, "status": record.status, "start": record.info["start"], "end": record.info.get("end")}
