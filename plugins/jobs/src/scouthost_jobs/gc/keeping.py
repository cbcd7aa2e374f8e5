"""What must stay, whatever the limits say."""

import math
import time
from collections.abc import Collection, Iterable, Mapping

from scouthost import Host, JobRecord, ParameterError, TaskError
from scouthost_jobs.gc.quantities import DAY
from scouthost_jobs.gc.stock import Piece, cache_entry_of
from scouthost_jobs.results.checking import Checker

RECENT_UNDO = "recent undo"
RECENT_DAYS = 30


def check_plugins(host: Host, excused: Collection[str]) -> None:
    """A plugin that is off or broken cannot say what its store cites."""
    if absent := [name for name in host.plugins.installed if name not in host.plugins and name not in excused]:
        flags = " ".join(f"--without {name}" for name in absent)
        raise ParameterError(
            f"Nothing was deleted: these plugins are not loaded, and their records may cite jobs: {', '.join(absent)}. "
            f"Enable or mend them; or, if they have no such records, add {flags}."
        )


def cited_names(host: Host) -> set[str]:
    """Return the jobs that are pinned, and the jobs and cache entries that the records in sight cite."""
    try:
        names = {pin.job for pin in host.jobs.pins.all()}
        citations = [each for given in host.plugins.call("scouthost_citations", host=host) for each in given]
    except Exception as error:
        raise TaskError(
            f"Nothing was deleted, since not all records that may cite jobs can be read: {error}"
        ) from error
    for name in (name for each in citations for name in (*each.jobs, *each.files)):
        names.add(id := host.jobs.id_of(name) or cache_entry_of(name))
        # The path that `--detach` printed stands for the job that the run then recorded.
        if host.jobs.id_meant_by(id) and (recorded := host.jobs.launch(id).job):
            names.add(recorded)
    return names


def makers_of_present_files(host: Host) -> set[str]:
    """Return the jobs without whose records a file would no longer know how it was made."""
    return {step.job for recipe in Checker(host).written_files() for step in recipe.steps if step.job}


def running_names(records: Collection[JobRecord]) -> set[str]:
    """The running jobs, and the results that they or their graphs have yet to link to."""
    jobs = [record.details for record in records]
    running = sorted((job for job in jobs if job.status == "running"), key=lambda job: -job.start)
    runs = {job.run or job.id for job in running}
    # A job names its children only when it ends. Until then, they are what its process has computed since it began.
    began = {(job.hostname, job.pid): job.start for job in running}
    return {job.id for job in jobs if job.run in runs or job.start >= began.get((job.hostname, job.pid), math.inf)}


def recent_changes(pieces: Mapping[str, Piece]) -> list[str]:
    """Return the undo history that someone may still want. Unlike a job, it cannot be computed again."""
    since = time.time() - RECENT_DAYS * DAY
    return [piece.name for piece in pieces.values() if piece.store == "journal" and piece.used >= since]


def keep(pieces: Mapping[str, Piece], names: Iterable[str], reason: str) -> None:
    """Mark some pieces, and all that they rest on."""
    pending = list(names)
    while pending:
        if (piece := pieces.get(pending.pop())) and piece.kept_for is None:
            piece.kept_for = reason
            pending += piece.uses
