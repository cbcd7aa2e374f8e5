"""What a project has stored, in the pieces that can be deleted one by one."""

import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from scouthost import Host, JobRecord

STORES = ("jobs", "journal", "cache")

_CACHE = "var/cache"


@dataclass(eq=False)
class Piece:
    """A job, a change in the undo journal, or an entry of a plugin's cache folder.

    Attributes:
        name: A job's id, or else a path in the project.
        used: When it was last written.
        uses: The names of the jobs and files that it rests on.
        kept_for: Why it must stay, if it must.
    """

    store: str
    name: str
    size: int
    used: float
    delete: Callable[[], object]
    uses: list[str] = field(default_factory=list)
    record: JobRecord | None = None
    kept_for: str | None = None


def stored_jobs(host: Host) -> Iterator[Piece]:
    for id in host.jobs.ids():
        if record := host.jobs.read(id):
            job, location = record.details, host.jobs.location(id)
            size = sum(measure(location + ending)[0] for ending in ("", ".info", ".log", ".files"))
            uses = [*record.links, *map(cache_entry_of, job.files)]
            yield Piece("jobs", id, size, job.end or job.start, partial(host.jobs.remove, id), uses, record)


def stored_changes(host: Host) -> Iterator[Piece]:
    for entry in reversed(list(host.journal.entries())):
        name, forget = host.access.relative(entry.folder), partial(host.journal.forget, entry.number)
        yield Piece("journal", name, measure(entry.folder)[0], entry.time, forget)


def stored_caches(host: Host, is_busy: bool) -> Iterator[Piece]:
    """A folder goes whole or not at all, since its files may need each other; and not while a job might be in it."""
    cache = host.root / _CACHE
    # A cloned repository could bring a link here, to any folder.
    if cache.resolve() != cache:
        host.caller.observer.warning(f"{_CACHE} leads through a symbolic link, so it is left as it is.")
        return
    for folder in sorted(each for each in cache.glob("*") if _is_real_folder(each)):
        for path in sorted(each for each in folder.iterdir() if each.suffix != ".lock"):
            piece = Piece("cache", host.access.relative(path), *measure(path), partial(_delete, path))
            piece.kept_for = "running" if is_busy and _is_real_folder(path) else None
            yield piece


def cache_entry_of(path: str) -> str:
    """The piece of the cache that holds a file; any other path stays as it is."""
    return "/".join(path.split("/")[:4]) if path.startswith(f"{_CACHE}/") else path


def measure(top: str | Path) -> tuple[int, float]:
    """Return the bytes of disk that a file or a folder takes, and the time of the last write there."""
    size, written = 0, 0.0
    pending: list[str | Path] = [top]
    while pending:
        with suppress(OSError):
            status = os.lstat(path := pending.pop())
            written = max(written, status.st_mtime)
            if stat.S_ISDIR(status.st_mode):
                pending += [os.path.join(path, name) for name in os.listdir(path)]
            size += status.st_blocks * 512
    return size, written


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _delete(path: Path) -> None:
    if _is_real_folder(path):
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
