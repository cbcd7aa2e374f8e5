"""Listing what a project has stored, and deleting the pieces that were chosen."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from scouthost import Host, ParameterError
from scouthost_jobs.gc import keeping, stock
from scouthost_jobs.gc.stock import Piece


class Taken(NamedTuple):
    name: str
    size: int
    reason: str


def take_stock(host: Host) -> dict[str, Piece]:
    jobs = list(stock.stored_jobs(host))
    running = keeping.running_names([each.record for each in jobs if each.record])
    others = (*stock.stored_changes(host), *stock.stored_caches(host, is_busy=bool(running)))
    pieces = {piece.name: piece for piece in (*jobs, *others)}
    keeping.keep(pieces, running, "running")
    return pieces


def delete(host: Host, pieces: Mapping[str, Piece], chosen: Mapping[Piece, str], dry_run: bool) -> Iterator[Taken]:
    for piece, reason in chosen.items():
        # Deleting can take minutes, in which a claim may come to cite a job.
        if piece.record and (pin := host.jobs.pins.get(piece.name)) and pin.sources:
            keeping.keep(pieces, [piece.name], "cited")
        if piece.kept_for:
            continue
        try:
            if not dry_run:
                piece.delete()
        except (ParameterError, OSError) as error:  # it has started again, or is not ours to delete
            host.caller.observer.warning(f"{piece.name} stays: {error}")
        else:
            yield Taken(piece.name, piece.size, reason)
