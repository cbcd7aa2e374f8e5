"""The job store, `var/jobs/<Workflow>/<task>/`."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from scouthost.errors import ParameterError, suggest
from scouthost.jobs.record import FORMAT, JobRecord
from scouthost.locks import FileLock
from scouthost.state import JOBS, make_ignored_folder
from scouthost.tasks.results import BUILT_IN, Encoding, Format
from scouthost_hookspecs import ResultType

_SIDECARS = (".info", ".files", ".log", ".lock")
_READ_ATTEMPTS = 3


class JobStore:
    """The recorded jobs of one project.

    Attributes:
        folder: `var/jobs`, which may not exist yet.
    """

    def __init__(self, root: Path, result_types: Callable[[], Mapping[str, ResultType]]) -> None:
        self.folder = root / JOBS
        self._folder = str(self.folder)
        self._result_types = result_types

    def get(self, reference: str | os.PathLike[str]) -> JobRecord:
        """A job by its id, by the path of any of its files, or by the start of its id if that is unique."""
        text = os.fspath(reference)
        id = self.id_of(text) or text.strip("/")
        if len(parts := id.split("/")) == 3 and ".." not in parts and "\0" not in id:
            if record := self.read(id):
                return record
            siblings = list(self.ids(*parts[:2]))
            if len(longer := [each for each in siblings if each.startswith(id)]) == 1 and (
                record := self.read(longer[0])
            ):
                return record
            if siblings:
                raise ParameterError(f"There is no single job {id}. {suggest(id, longer or siblings[:1000])}")
        raise ParameterError(f"There is no job {text[:200]}. `scouthost job list` shows the recorded ones.")

    def id_of(self, path: str | os.PathLike[str]) -> str | None:
        """The job to which a file belongs, by an absolute path or one relative to the project."""
        text = os.path.normpath(path).removeprefix(f"{self.folder.parent.parent}/")
        parts = text.removeprefix(f"{JOBS}/").split("/")
        if not text.startswith(f"{JOBS}/") or len(parts) < 3:
            return None
        id = "/".join(parts[:3])
        stem, suffix = os.path.splitext(id)
        return stem if suffix in _SIDECARS and not os.path.exists(f"{self.location(id)}.info") else id

    def read(self, id: str) -> JobRecord | None:
        """The record, or None if there is none that can be read."""
        info = self._read_info(id)
        # The job may end between the first read and the test of its lock, so the record is read again.
        if info and info["status"] == "running" and not FileLock(f"{self.location(id)}.lock").is_held():
            info = self._read_info(id)
            if info and info["status"] == "running":
                info["status"] = "aborted"
        return JobRecord(id, self.location(id), info) if info else None

    def entries(self, workflow: str | None = None, task: str | None = None) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """Each job's id with the directory entry of its `.info`, in no order. It reads no record."""
        for workflow_name in _folders(self._folder, workflow):
            for task_name in _folders(f"{self._folder}/{workflow_name}", task):
                prefix = f"{workflow_name}/{task_name}/"
                with suppress(FileNotFoundError), os.scandir(f"{self._folder}/{prefix}") as found:
                    yield from ((prefix + each.name[:-5], each) for each in found if each.name.endswith(".info"))

    def ids(self, workflow: str | None = None, task: str | None = None) -> Iterator[str]:
        return (id for id, _ in self.entries(workflow, task))

    def newest(self, workflow: str | None = None, task: str | None = None, prefix: str = "") -> list[str]:
        """The ids that start with a prefix, most recently changed first."""
        times = {}
        for id, entry in self.entries(workflow, task):
            if id.startswith(prefix):
                with suppress(FileNotFoundError):
                    times[id] = entry.stat().st_mtime_ns
        return sorted(times, key=lambda id: (times[id], id), reverse=True)

    def load(self, record: JobRecord) -> Any:
        """A job's result."""
        format = self.format_named(record.info["type"])
        return format.decode(record.path.read_bytes()) if isinstance(format, Encoding) else format.load(record.path)

    def format_named(self, name: str) -> Format:
        if (format := BUILT_IN.get(name) or self._result_types().get(name)) is None:
            raise ParameterError(f"Results of type {name} need the plugin that adds that type. Install or enable it.")
        return format

    def remove(self, id: str) -> None:
        """Delete a job's result, record and files, unless it is running."""
        lock = self.lock(id)
        if not lock.try_acquire():
            raise ParameterError(f"The job {id} is running. Wait for it, or cancel it.")
        try:
            self.clear(id)
        finally:
            lock.release()

    def location(self, id: str) -> str:
        return f"{self._folder}/{id}"

    def lock(self, id: str, while_waiting: Callable[[], object] | None = None) -> FileLock:
        """The lock that whoever computes or removes a job holds."""
        self.prepare(id)
        return FileLock(f"{self.location(id)}.lock", while_waiting)

    def prepare(self, id: str) -> None:
        if not os.path.isdir(folder := os.path.dirname(self.location(id))):
            make_ignored_folder(self.folder)
            os.makedirs(folder, exist_ok=True)

    def write_info(self, id: str, info: Mapping[str, Any]) -> None:
        # Written in place: renaming over a file, or emptying it first, makes ext4 flush, which costs more than a small
        # job does. A reader that meets half a record tries again, and one left by a kill is only a miss.
        with open(os.open(f"{self.location(id)}.info", os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666), "wb") as file:
            file.write(json.dumps(info).encode())
            file.truncate()

    def clear(self, id: str) -> None:
        """Delete a job's files, the record last so that none is left without one. The caller holds its lock."""
        location = self.location(id)
        if os.path.lexists(f"{location}.files"):
            import shutil

            shutil.rmtree(f"{location}.files")
        for path in (location, partial_path(location), f"{location}.log", f"{location}.info"):
            with suppress(FileNotFoundError):
                os.unlink(path)

    def _read_info(self, id: str) -> dict[str, Any] | None:
        for _ in range(_READ_ATTEMPTS):
            try:
                with open(f"{self.location(id)}.info", "rb") as file:
                    info = json.loads(file.read())
            except OSError:
                return None
            except ValueError:
                time.sleep(0.005)
            else:
                return info if isinstance(info, dict) and info.get("format") == FORMAT else None
        return None


def partial_path(location: str) -> str:
    """Where a result is written before it is whole. It keeps its extension, which a writer may go by."""
    folder, _, name = location.rpartition("/")
    return f"{folder}/.partial-{name}"


def _folders(parent: str, only: str | None) -> list[str]:
    try:
        return [each.name for each in os.scandir(parent) if only in (None, each.name) and each.is_dir()]
    except FileNotFoundError:
        return []
