"""Which pieces the limits take. Nothing here deletes."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from scouthost import Host, JobRecord, ParameterError
from scouthost_jobs.gc.stock import Piece


class Limits(NamedTuple):
    """Each takes pieces by itself.

    Attributes:
        used_before: In seconds since the epoch.
        max_size: In bytes, for all pieces together.
        superseded: The ids of jobs whose code is no longer their task's.
    """

    used_before: float | None
    max_size: float | None
    superseded: Collection[str]


def choose(pieces: Mapping[str, Piece], stores: Collection[str], limits: Limits) -> dict[Piece, str]:
    """The pieces to delete, each with the limit that takes it."""
    used = _last_uses(pieces)
    # A job goes before those that it used, so that what stays keeps its provenance.
    ordered = sorted((each for each in pieces.values() if each.store in stores), key=lambda p: (used[p], -p.used))
    free = [piece for piece in ordered if piece.kept_for is None]
    chosen = {piece: "superseded" for piece in free if piece.name in limits.superseded}
    if limits.used_before is not None:
        chosen = {piece: "old" for piece in free if used[piece] < limits.used_before} | chosen
    if limits.max_size is not None:
        size = sum(piece.size for piece in ordered if piece not in chosen)
        for piece in free:
            if size > limits.max_size and piece not in chosen:
                chosen[piece] = "size"
                size -= piece.size
    return chosen


def superseded_jobs(host: Host, pieces: Mapping[str, Piece]) -> set[str]:
    """The pure jobs that cannot replay with today's code: their own has changed, or that of a dependency."""
    records = [piece.record for piece in pieces.values() if piece.record and piece.record.details.effect == "pure"]
    dependents, equals = defaultdict(list), defaultdict(set)
    for record in records:
        equals[record.details.lineage, record.digest].add(record.id)
        for dependency in record.details.dependencies:
            dependents[dependency.id].append(record)
    pending, found = _with_old_code(host, records), set()
    while pending:
        found.add((record := pending.pop()).id)
        # A dependency counts by its result, so its dependents still replay while any current job gives that result.
        if (same := equals[record.details.lineage, record.digest]) <= found:
            pending += (dependent for id in same for dependent in dependents.pop(id, ()))
    return found


def _with_old_code(host: Host, records: list[JobRecord]) -> list[JobRecord]:
    old = []
    is_current: dict[str, bool] = {}
    for record in records:
        job = record.details
        key = repr((job.workflow, job.task, job.code))
        if key not in is_current:
            try:
                is_current[key] = record.has_current_code(host)
            except ParameterError as error:
                # A typing mistake in workflow.py must not cost every result.
                is_current[key] = True
                host.caller.observer.warning(f"The jobs of {job.task} do not count as superseded. {error}")
        if not is_current[key]:
            old.append(record)
    return old


def _last_uses(pieces: Mapping[str, Piece]) -> dict[Piece, float]:
    """A piece is as young as the youngest job that rests on it."""
    used: dict[Piece, float] = {}
    for youngest in sorted(pieces.values(), key=lambda piece: -piece.used):
        pending = [youngest.name]
        while pending:
            if (piece := pieces.get(pending.pop())) and piece not in used:
                used[piece] = youngest.used
                pending += piece.uses
    return used
