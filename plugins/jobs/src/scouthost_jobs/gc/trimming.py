"""Dropping what is oldest and least missed from a store that has outgrown its setting."""

from __future__ import annotations

import time
from collections.abc import Mapping

from scouthost import Host, JournalEntry
from scouthost_jobs.gc import keeping, stock
from scouthost_jobs.gc.choosing import Limits, choose
from scouthost_jobs.gc.deleting import delete, take_stock
from scouthost_jobs.gc.quantities import DAY, MEGABYTE

_ALWAYS_KEPT = 3
# What only a person's own copy could replace is kept until the journal is this many times over its limit.
_ROOM_FOR_ORIGINALS = 20


def trim_journal(host: Host, limit: float) -> None:
    """Drop first the copies of what tools themselves had written, so that going back to the very start still works."""
    if not limit:
        return
    journal = host.journal
    sizes = {number: stock.measure(host.root / f"var/journal/{number}")[0] for number in journal.numbers()}
    if (size := sum(sizes.values())) <= limit:
        return
    entries = list(journal.entries())[_ALWAYS_KEPT:][::-1]
    written: dict[str, str] = {}
    for entry in entries:
        if size > limit and (between := _versions_in_between(host, entry, written)):
            journal.forget_copies(entry.number, between)
            size -= sizes[entry.number] - (smaller := stock.measure(entry.folder)[0])
            sizes[entry.number] = smaller
        written |= {step.path: step.after.content for step in entry.steps if step.after}
    for entry in entries:
        is_old = time.time() - entry.time > keeping.RECENT_DAYS * DAY
        if size > limit * (1 if is_old else _ROOM_FOR_ORIGINALS):
            journal.forget(entry.number)
            size -= sizes[entry.number]


def _versions_in_between(host: Host, entry: JournalEntry, written: Mapping[str, str]) -> dict[int, str]:
    """Return the digest of each large copy of what an earlier change wrote, and this one replaced."""
    digests = {}
    for step in entry.steps:
        copy = entry.folder / f"{step.number}.before"
        is_large_rewrite = step.after and step.path in written and stock.measure(copy)[0] > MEGABYTE / 10
        if is_large_rewrite and copy.is_file() and host.digests.of(copy) == written[step.path]:
            digests[step.number] = written[step.path]
    return digests


def trim_jobs(host: Host, limit: float) -> None:
    # A plugin that is off cannot say what its records cite.
    if not limit or any(name not in host.plugins for name in host.plugins.installed):
        return
    if sum(stock.measure(host.root / "var" / store)[0] for store in ("jobs", "cache")) <= limit:
        return
    pieces = take_stock(host)
    keeping.keep(pieces, [name for name, piece in pieces.items() if time.time() - piece.used < DAY], "recent")
    keeping.keep(pieces, keeping.makers_of_present_files(host), "made a file")
    keeping.keep(pieces, keeping.cited_names(host), "cited")
    for _ in delete(host, pieces, choose(pieces, ("jobs", "cache"), Limits(None, limit, ())), dry_run=False):
        host.caller.check_cancelled()
