"""Keeping `var/` within its limits as work goes on, with nobody having to run `job gc`."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping
from contextlib import suppress

from scouthost import FileLock, Host, JournalEntry, write_atomically
from scouthost_jobs.gc import keeping, stock
from scouthost_jobs.gc.choosing import Limits, choose
from scouthost_jobs.gc.deleting import delete, take_stock

_MEGABYTE = 1_000_000
# Measuring takes a look at every file, so it waits until this many changes or bytes have been added, or a day is over.
_CHANGES_BETWEEN_LOOKS, _BYTES_BETWEEN_LOOKS, _DAY = 200, 10 * _MEGABYTE, 86_400
_ALWAYS_KEPT = 3
# What only a person's own copy could replace is kept until the journal is this many times over its limit.
_ROOM_FOR_ORIGINALS = 20


def keep_within_limits(host: Host) -> None:
    """Drop what is oldest and least missed, if a store has outgrown its setting. It is cheap when that is not due."""
    file = host.jobs.folder / ".measured.json"
    state = {"change": 0, "changes": 0, "bytes": 0, "time": time.time()}
    with suppress(OSError, ValueError, TypeError):
        state |= json.loads(file.read_bytes())
    before = dict(state)
    while (folder := host.root / f"var/journal/{int(state['change']) + 1}").is_dir():
        state |= {"change": state["change"] + 1, "changes": state["changes"] + 1}
        state["bytes"] += stock.measure(folder)[0]
    is_new_day = time.time() - state["time"] > _DAY
    is_due = is_new_day or state["changes"] >= _CHANGES_BETWEEN_LOOKS or state["bytes"] >= _BYTES_BETWEEN_LOOKS
    if state == before and file.exists() and not is_due:
        return
    if is_due and (lock := FileLock(file.with_suffix(".lock"))).try_acquire():
        try:
            settings = host.settings("jobs")
            _trim_journal(host, settings["journal_megabytes"] * _MEGABYTE)
            if is_new_day:
                _trim_jobs(host, settings["jobs_megabytes"] * _MEGABYTE)
                state["time"] = time.time()
            state |= {"change": max(host.journal.numbers(), default=state["change"]), "changes": 0, "bytes": 0}
        finally:
            lock.release()
    write_atomically(file, json.dumps(state))


def _trim_journal(host: Host, limit: float) -> None:
    """Drop first the copies of what tools themselves had written, so that going back to the very start still works."""
    journal = host.journal
    sizes = {number: stock.measure(host.root / f"var/journal/{number}")[0] for number in journal.numbers()}
    if not limit or (size := sum(sizes.values())) <= limit:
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
        is_old = time.time() - entry.time > keeping.RECENT_DAYS * _DAY
        if size > limit * (1 if is_old else _ROOM_FOR_ORIGINALS):
            journal.forget(entry.number)
            size -= sizes[entry.number]


def _versions_in_between(host: Host, entry: JournalEntry, written: Mapping[str, str]) -> dict[int, str]:
    """Return the digest of each large copy of what an earlier change wrote, and this one replaced."""
    digests = {}
    for step in entry.steps:
        copy = entry.folder / f"{step.number}.before"
        is_large_rewrite = step.after and step.path in written and stock.measure(copy)[0] > _MEGABYTE / 10
        if is_large_rewrite and copy.is_file() and host.digests.of(copy) == written[step.path]:
            digests[step.number] = written[step.path]
    return digests


def _trim_jobs(host: Host, limit: float) -> None:
    is_over = sum(stock.measure(host.root / "var" / store)[0] for store in ("jobs", "cache")) > limit
    # A plugin that is off cannot say what its records cite.
    if not limit or not is_over or any(name not in host.plugins for name in host.plugins.installed):
        return
    pieces = take_stock(host)
    keeping.keep(pieces, [name for name, piece in pieces.items() if time.time() - piece.used < _DAY], "recent")
    keeping.keep(pieces, keeping.makers_of_present_files(host), "made a file")
    keeping.keep(pieces, keeping.cited_names(host), "cited")
    for _ in delete(host, pieces, choose(pieces, ("jobs", "cache"), Limits(None, limit, ())), dry_run=False):
        host.caller.check_cancelled()
