"""Keeping `var/` within its limits as work goes on, with nobody having to run `job gc`.

This runs after every job, so it imports the rest only when there is something to do.
"""

from __future__ import annotations

import json
import time
from contextlib import suppress

from scouthost import FileLock, Host, write_atomically
from scouthost_jobs.gc.quantities import DAY, MEGABYTE

# Measuring takes a look at every file, so it waits until this many changes or bytes have been added, or a day is over.
_CHANGES_BETWEEN_LOOKS, _BYTES_BETWEEN_LOOKS = 200, 10 * MEGABYTE


def keep_within_limits(host: Host) -> None:
    """Drop what is oldest and least missed, if a store has outgrown its setting. It is cheap when that is not due."""
    file = host.jobs.folder / ".measured.json"
    state = {"change": 0, "changes": 0, "bytes": 0, "time": time.time()}
    with suppress(OSError, ValueError, TypeError):
        state |= json.loads(file.read_bytes())
    before = dict(state)
    while (folder := host.root / f"var/journal/{int(state['change']) + 1}").is_dir():
        from scouthost_jobs.gc.stock import measure

        state |= {"change": state["change"] + 1, "changes": state["changes"] + 1}
        state["bytes"] += measure(folder)[0]
    is_new_day = time.time() - state["time"] > DAY
    is_due = is_new_day or state["changes"] >= _CHANGES_BETWEEN_LOOKS or state["bytes"] >= _BYTES_BETWEEN_LOOKS
    if state == before and file.exists() and not is_due:
        return
    if is_due and (lock := FileLock(file.with_suffix(".lock"))).try_acquire():
        try:
            from scouthost_jobs.gc.trimming import trim_jobs, trim_journal

            settings = host.settings("jobs")
            trim_journal(host, settings["journal_megabytes"] * MEGABYTE)
            if is_new_day:
                trim_jobs(host, settings["jobs_megabytes"] * MEGABYTE)
                state["time"] = time.time()
            state |= {"change": max(host.journal.numbers(), default=state["change"]), "changes": 0, "bytes": 0}
        finally:
            lock.release()
    write_atomically(file, json.dumps(state))
