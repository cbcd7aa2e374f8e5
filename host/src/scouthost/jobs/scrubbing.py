"""Taking secrets out of what a job has left on disk."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable
from typing import TYPE_CHECKING

from scouthost.base.digests import digest_file
from scouthost.jobs.record import facts_of
from scouthost.tasks.context import redacted

if TYPE_CHECKING:
    from scouthost.jobs.store import JobStore

Redact = Callable[[str], str]


def scrub(store: JobStore, id: str, redact: Redact, draft: str) -> None:
    """Take secrets out of a job's record, log and outputs. The caller holds the job's lock."""
    if (record := store.read(id)) is None:
        return
    info, location = redacted(record.info, redact), store.location(id)
    _scrub_file(f"{location}.log", redact, draft)
    if "result" in info and _scrub_file(location, redact, draft):
        info |= {"result": facts_of(location, digest_file(location)), "replayable": False}
    for name in info.get("outputs", ()):
        if _scrub_file(path := f"{location}.files/{name}", redact, draft):
            info["outputs"][name] = facts_of(path, None)
            info["replayable"] = False
    if info != record.info:
        store.write_info(id, info)


def _scrub_file(path: str, redact: Redact, draft: str) -> bool:
    """Return whether it changed. Anything but text is left alone, since a change of length would ruin it."""
    if os.path.islink(path) or not os.path.isfile(path):
        return False
    with open(path, encoding="utf-8", errors="surrogateescape", newline="") as source:
        if "\0" in source.read(8192):
            return False
        source.seek(0)
        if all(redact(text := "".join(lines)) == text for lines in iter(lambda: source.readlines(1 << 20), [])):
            return False
        source.seek(0)
        with open(draft, "w", encoding="utf-8", errors="surrogateescape", newline="") as target:
            target.writelines(map(redact, source))
    shutil.copymode(path, draft)
    os.replace(draft, path)
    return True
