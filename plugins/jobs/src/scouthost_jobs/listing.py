"""Finding the latest jobs."""

import itertools
import os
from typing import Any

from scouthost import Host, JobRecord


def find_jobs(
    host: Host, workflow: str | None, task: str | None, status: str | None, limit: int | None
) -> tuple[list[JobRecord], bool]:
    """Return the newest jobs that match, and whether there are more."""
    ids = host.jobs.newest(workflow, task)
    if status == "running":
        locked = _locked(host)
        ids = [id for id in ids if id in locked]
    records = filter(None, map(host.jobs.read, ids))
    matching = (record for record in records if status in (None, record.status))
    shown = list(itertools.islice(matching, limit))
    return shown, next(matching, None) is not None


def describe_job(record: JobRecord) -> dict[str, Any]:
    return {"id": record.id, "status": record.status, "start": record.details.start, "end": record.details.end}


def _locked(host: Host) -> set[str]:
    """Return the ids that have a lock file, which every running job has. It reads no record."""
    ids = set()
    for prefix in host.jobs.task_folders():
        for name in os.listdir(host.jobs.folder / prefix):
            if name.endswith(".lock"):
                ids.add(prefix + name.removesuffix(".lock"))
    return ids
