"""Taking secrets out of what a job has left on disk."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterator
from typing import TextIO

from scouthost.base.digests import digest_file
from scouthost.jobs.details import JobDetails, StoredFile
from scouthost.jobs.record import JobRecord

Redact = Callable[[str], str]


def scrub(record: JobRecord, redact: Redact, draft: str) -> JobDetails:
    """Take secrets out of a job's log and outputs, and return its details without them.

    Args:
        draft: Where a file's new content may lie until it is whole.
    """
    details, location = record.details.redacted(redact), str(record.path)
    _scrub_file(str(record.log), redact, draft)

    # What has been altered is no longer what the task computes, so it must not be replayed.
    if details.result and _scrub_file(location, redact, draft):
        details = details._replace(result=StoredFile.at(location, digest_file(location)), replayable=False)
    altered = {}
    for name in details.outputs:
        path = str(record.files / name)
        if _scrub_file(path, redact, draft):
            altered[name] = StoredFile.at(path)
    if altered:
        details = details._replace(outputs={**details.outputs, **altered}, replayable=False)
    return details


def _scrub_file(path: str, redact: Redact, draft: str) -> bool:
    """Return whether it changed. Anything but text is left alone, since a change of length would ruin it."""
    if os.path.islink(path) or not os.path.isfile(path):
        return False

    with open(path, encoding="utf-8", errors="surrogateescape", newline="") as source:
        if "\0" in source.read(8192):
            return False
        # Most files hold no secret, and are not written again.
        if all(redact(text) == text for text in _pieces_of(source)):
            return False
        with open(draft, "w", encoding="utf-8", errors="surrogateescape", newline="") as target:
            target.writelines(map(redact, _pieces_of(source)))
    shutil.copymode(path, draft)
    os.replace(draft, path)
    return True


def _pieces_of(file: TextIO) -> Iterator[str]:
    """Yield a file's text from its start, about a megabyte of whole lines at a time."""
    file.seek(0)
    while lines := file.readlines(1 << 20):
        yield "".join(lines)
