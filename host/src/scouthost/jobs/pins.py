"""Pins: notes, kept in the job store itself, of which records cite a job.

The hook `scouthost_citations` reports only the records that are in sight. A claim on another git branch, or in another
project, is not, so whoever stores a citation also pins the job.
"""

from __future__ import annotations

import hashlib
import json
import os
import shlex
from collections import deque
from collections.abc import Collection, Container, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from scouthost.base.errors import ParameterError, ScouthostError
from scouthost.base.locks import FileLock
from scouthost.base.state import JOBS
from scouthost.base.writing import write_atomically

if TYPE_CHECKING:
    from scouthost.host import Host
    from scouthost.jobs.store import JobStore
    from scouthost_hookspecs import Citation

FORMAT = 1


class Pin(NamedTuple):
    """A job, and the names of the records that cite it. A pin that was let go has none."""

    job: str
    sources: list[str]


class Pins:
    """The pins of one job store: a small file for each job, in `var/jobs/.pins`."""

    def __init__(self, store: JobStore) -> None:
        self._store = store
        self._folder = store.folder / ".pins"

    def add(self, citation: Citation) -> None:
        """Pin the recorded jobs that a citation names, or whose files it names. Call it before storing the record.

        A file of another project's job pins that job in that project's store.
        """
        from scouthost.jobs.store import JobStore

        root = self._store.folder.parent.parent
        paths = {os.path.normpath(root / file) for file in citation.files}
        paths |= {os.path.realpath(path) for path in paths}
        own = [*citation.jobs, *filter(None, map(self._store.id_of, paths))]
        self._pin(own, citation.source)
        for path in paths:
            project, is_job_file, _ = path.rpartition(f"/{JOBS}/")
            if is_job_file and Path(project) != root:
                theirs = JobStore(Path(project), dict)
                theirs.pins._pin(filter(None, [theirs.id_of(path)]), f"{citation.source} of {root}")

    def get(self, id: str) -> Pin | None:
        """Return a job's pin, or None if it has never had one."""
        return _read(self._path(id))

    def all(self) -> list[Pin]:
        """Return the pins that still hold, in the order of their jobs' ids."""
        pins = filter(None, map(_read, self._folder.glob("*.json")))
        return sorted(pin for pin in pins if pin.sources)

    def release(self, id: str, but_for: Iterable[str] = ()) -> None:
        """Let a job go, for all the records that cite it but those named.

        The emptied pin stays, so that a plugin which infers old citations from job records can tell not to.
        """
        with self._lock():
            self._write(Pin(id, list(but_for)))

    def sweep(self) -> None:
        """Delete the emptied pins of jobs that are gone."""
        if not self._folder.is_dir():
            return
        with self._lock():
            for path in self._folder.glob("*.json"):
                pin = _read(path)
                if pin and not pin.sources and not self._is_recorded(pin.job):
                    path.unlink()

    def _pin(self, ids: Iterable[str], source: str) -> None:
        # A shared store also names jobs of other projects, which are nothing to this one.
        if not (recorded := [id for id in ids if self._is_recorded(id)]):
            return
        with self._lock():
            for id in recorded:
                pin = self.get(id) or Pin(id, [])
                if source not in pin.sources:
                    self._write(Pin(id, [*pin.sources, source]))

    def _is_recorded(self, id: str) -> bool:
        return self._store.id_meant_by(id) == id and self._store.has(id)

    def _path(self, id: str) -> Path:
        # An id can be longer than a file's name may be.
        return self._folder / f"{hashlib.sha256(os.fsencode(id)).hexdigest()[:32]}.json"

    def _write(self, pin: Pin) -> None:
        write_atomically(self._path(pin.job), json.dumps({"format": FORMAT, "job": pin.job, "sources": pin.sources}))

    def _lock(self) -> FileLock:
        if self._folder.is_symlink():
            raise ParameterError(f"{self._folder} is a symbolic link, but must hold the jobs' pins. Remove the link.")
        self._folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self._folder / "lock")


def check_not_cited(host: Host, ids: Collection[str]) -> None:
    """Refuse if a record cites one of these jobs, or a job that rests on one, by a pin or through the hook."""
    try:
        cited = _cited_jobs(host)
    except (ScouthostError, OSError) as error:
        raise ParameterError(
            f"Nothing was deleted, since not all records that may cite jobs can be read: {error} "
            "`scouthost job clean --force JOB` does not ask them."
        ) from error
    if found := _first_needed(host.jobs, cited, set(ids)):
        id, through = found
        how = "it" if id == through else f"{through}, which rests on it"
        raise ParameterError(
            f"The job {id} was kept, because {cited[through]} cites {how}. To compute it again and keep this result, "
            f"run it with --clean. To delete it all the same, run `scouthost job clean --force {shlex.quote(id)}`."
        )


def _cited_jobs(host: Host) -> dict[str, str]:
    """Return each job that is cited, with the name of one record that cites it."""
    cited = {pin.job: pin.sources[0] for pin in host.jobs.pins.all()}
    for citations in host.plugins.call("scouthost_citations", host=host):
        for citation in citations:
            for name in (*citation.jobs, *filter(host.jobs.id_of, citation.files)):
                if id := host.jobs.id_meant_by(name):
                    # The path that `--detach` printed stands for the job that the run then recorded.
                    cited[host.jobs.launch(id).job or id] = citation.source
    return cited


def _first_needed(store: JobStore, cited: Collection[str], wanted: Container[str]) -> tuple[str, str] | None:
    """Return the wanted job that is nearest to a cited one, and that cited job."""
    pending, seen = deque((id, id) for id in cited), set(cited)
    while pending:
        id, through = pending.popleft()
        if id in wanted:
            return id, through
        if record := store.read(id):
            unseen = [link for link in record.links if link not in seen]
            seen.update(unseen)
            pending += ((link, through) for link in unseen)
    return None


def _read(path: Path) -> Pin | None:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] == FORMAT:
            return Pin(str(stored["job"]), [str(source) for source in stored["sources"]])
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError):
        pass
    raise ParameterError(f"The pin {path} is damaged, or from a newer scouthost. Upgrade it, or delete that file.")
