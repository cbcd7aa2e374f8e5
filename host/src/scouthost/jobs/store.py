"""The job store, `var/jobs/<Workflow>/<task>/`."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from scouthost.base.errors import ParameterError
from scouthost.base.locks import FileLock
from scouthost.base.state import JOBS, make_ignored_folder
from scouthost.base.wording import suggest
from scouthost.jobs.cancelling import CancelWatch, request_cancel
from scouthost.jobs.details import FORMAT, JobDetails
from scouthost.jobs.ids import split_id
from scouthost.jobs.launch import Launch
from scouthost.jobs.pins import Pins
from scouthost.jobs.record import JobRecord
from scouthost.tasks.results import BUILT_IN, Format, load_result
from scouthost_hookspecs import ResultType

_WRITTEN = ".written"
_SIDECARS = (".info", ".files", ".log", ".lock")
_READ_ATTEMPTS = 3
_ALWAYS_RECORDED = {"status", "start", "type", "inputs", "dependencies"}


class JobStore:
    """The recorded jobs of one project.

    Attributes:
        folder: `var/jobs`, which may not exist yet.
        pins: Which records cite which of its jobs.
    """

    def __init__(self, root: Path, result_types: Callable[[], Mapping[str, ResultType]]) -> None:
        self.folder = root / JOBS
        self.pins = Pins(self)
        self.cancel_watch = CancelWatch()
        self._folder = str(self.folder)  # paths are joined as text here, since pathlib would double a replay's time
        self._result_types = result_types

    def get(self, reference: str | os.PathLike[str]) -> JobRecord:
        """Return a job by its id, by the path of any of its files, or by the start of its id if that is unique."""
        id = self.id_meant_by(os.fspath(reference))
        record = id and (self.follow(id) or self._detached_as(id) or self._starting_with(id))
        if not record:
            raise ParameterError(
                f"There is no job {os.fspath(reference)[:200]}. `scouthost job list` shows the recorded ones."
            )
        return record

    def id_meant_by(self, reference: str) -> str | None:
        """Return the id in an id or a path, if it has the form of one."""
        id = self.id_of(reference) or reference.strip("/")
        parts = id.split("/")
        if len(parts) != 3 or ".." in parts or "\0" in id:
            return None
        return id

    def id_of(self, path: str | os.PathLike[str]) -> str | None:
        """Return the job to which a file belongs, by an absolute path or one relative to the project."""
        in_project = os.path.normpath(path).removeprefix(self._folder.removesuffix(JOBS))
        parts = in_project.removeprefix(f"{JOBS}/").split("/")
        if not in_project.startswith(f"{JOBS}/") or len(parts) < 3:
            return None

        id = "/".join(parts[:3])
        stem, suffix = os.path.splitext(id)
        # A task may give its results the extension `log`, and then they have an `.info` of their own.
        if suffix in _SIDECARS and not self.has(id):
            return stem
        return id

    def has(self, id: str) -> bool:
        """Return whether a job has a record, without reading it."""
        return os.path.exists(f"{self.location(id)}.info")

    def read(self, id: str) -> JobRecord | None:
        """Return the record, or None if there is none that can be read."""
        info = self._read_info(id)
        # The job may end between the first read and the test of its lock, so the record is read again.
        if info and info["status"] == "running" and not FileLock(f"{self.location(id)}.lock").is_held():
            info = self._read_info(id)
            if info and info["status"] == "running":
                info["status"] = "aborted"
        if info is None:
            return None
        try:
            return JobRecord(id, self.location(id), info, JobDetails.from_json(info, id=id))
        except (AttributeError, TypeError):  # it was edited into some other shape
            return None

    def follow(self, id: str) -> JobRecord | None:
        """Return a record by its id, or by the id under which it ran before what it read had given it its own."""
        if record := self.read(id):
            return record
        workflow, task, _ = id.split("/")
        for sibling in self.newest(workflow, task, split_id(id)[0]):
            record = self.read(sibling)
            if record and record.details.began_as == id:
                return record
        return None

    def results_for(self, slot: str) -> Iterator[JobRecord]:
        """Yield the records that may answer a job, the latest first.

        A slot is the id that the job has if it reads nothing but its inputs. Its other results are listed beside it.
        """
        for id in dict.fromkeys([*reversed(self._listed(slot)), slot]):
            if record := self.read(id):
                yield record

    def list_result(self, slot: str, id: str | None) -> None:
        """Add a result to a slot's list, and drop those that are gone. The caller holds the slot's lock."""
        ids = [listed for listed in self._listed(slot) if listed != id and self.has(listed)]
        if id:
            ids.append(id)

        # The slot's own id is always tried, so most jobs need no list.
        if set(ids) - {slot}:
            _overwrite(f"{self.location(slot)}.runs", "\n".join(map(os.path.basename, ids)).encode())
        else:
            with suppress(FileNotFoundError):
                os.unlink(f"{self.location(slot)}.runs")

    def list_writer(self, id: str, wrote: Mapping[str, str | None]) -> None:
        """Note which files a job wrote, so that a file's maker can be found without reading every record."""
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW
        with open(os.open(f"{self._folder}/{_WRITTEN}", flags, 0o666), "wb", buffering=0) as file:
            # Starting with a line end keeps this line apart from half a one that a kill has left.
            file.write(b"\n" + json.dumps([id, wrote]).encode())

    def writers(self) -> Iterator[tuple[str, dict[str, str | None]]]:
        """Yield each job that wrote files, oldest first, with their digests. Its record may be gone."""
        with suppress(FileNotFoundError), open(f"{self._folder}/{_WRITTEN}", "rb") as file:
            for line in file:
                with suppress(ValueError, TypeError):
                    id, wrote = json.loads(line)
                    yield id, wrote

    def entries(self, workflow: str | None = None, task: str | None = None) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """Yield each job's id with the directory entry of its `.info`, in no order. It reads no record."""
        for prefix in self.task_folders(workflow, task):
            with suppress(FileNotFoundError), os.scandir(f"{self._folder}/{prefix}") as found:
                for entry in found:
                    if entry.name.endswith(".info"):
                        yield prefix + entry.name.removesuffix(".info"), entry

    def ids(self, workflow: str | None = None, task: str | None = None) -> Iterator[str]:
        return (id for id, _ in self.entries(workflow, task))

    def newest(self, workflow: str | None = None, task: str | None = None, prefix: str = "") -> list[str]:
        """Return the ids that start with a prefix, most recently changed first."""
        times = []
        for id, entry in self.entries(workflow, task):
            if id.startswith(prefix):
                try:
                    times.append((entry.stat().st_mtime_ns, id))
                except FileNotFoundError:  # it was cleaned meanwhile
                    continue
        return [id for _, id in sorted(times, reverse=True)]

    def task_folders(self, workflow: str | None = None, task: str | None = None) -> Iterator[str]:
        """Yield each folder of jobs as the start of their ids, `Workflow/task/`."""
        for workflow_name in _folders(self._folder, workflow):
            for task_name in _folders(f"{self._folder}/{workflow_name}", task):
                yield f"{workflow_name}/{task_name}/"

    def load(self, record: JobRecord) -> Any:
        """Return a job's result."""
        return load_result(self.format_named(record.details.type), record.path)

    def format_named(self, name: str) -> Format:
        format = BUILT_IN.get(name) or self._result_types().get(name)
        if format is None:
            raise ParameterError(f"Results of type {name} need the plugin that adds that type. Install or enable it.")
        return format

    def remove(self, id: str) -> None:
        """Delete a job's result, record and files, unless it is running."""
        with self.lock(id).if_free() as is_ours:
            if not is_ours or self.launch(id).is_running:
                raise ParameterError(f"The job {id} is running. Wait for it, or cancel it.")
            record = self.read(id)
            self.clear(id)
            self.launch(id).forget()

        # A record can say anything, so its slot is checked before it becomes a path.
        slot = record and record.details.slot
        if slot and self.id_meant_by(slot) == slot:
            with self.lock(slot).if_free() as is_ours:
                if is_ours:
                    self.list_result(slot, None)

    def scrub(self, id: str, redact: Callable[[str], str]) -> None:
        """Apply `redact` to a finished job's record, log and text outputs. If an output changes, it is not replayed."""
        from scouthost.jobs.scrubbing import scrub

        with self.lock(id):
            if record := self.read(id):
                details = scrub(record, redact, partial_path(self.location(id)))
                if details != record.details:
                    self.write(details)

    def request_cancel(self, lock_path: str, start: float) -> None:
        """Ask the run that holds a lock, and began at that time, to stop. It may be in any process on any machine."""
        request_cancel(lock_path, start)

    def launch(self, id: str) -> Launch:
        return Launch(self.location(id))

    def location(self, id: str) -> str:
        """Return the path of a job's result. Its other files have the same path with a suffix."""
        return f"{self._folder}/{id}"

    def lock(self, id: str, while_waiting: Callable[[], object] | None = None) -> FileLock:
        """Return the lock that whoever computes or removes a job holds."""
        self.prepare(id)
        return FileLock(f"{self.location(id)}.lock", while_waiting)

    def prepare(self, id: str) -> None:
        """Make the folder in which a job's files go."""
        folder = os.path.dirname(self.location(id))
        if not os.path.isdir(folder):
            make_ignored_folder(self.folder)
            os.makedirs(folder, exist_ok=True)

    def write(self, details: JobDetails) -> None:
        """Write a job's `.info`. The caller holds its lock."""
        _overwrite(f"{self.location(details.id)}.info", json.dumps(details.to_json()).encode())

    def clear(self, id: str) -> None:
        """Delete a job's files, the record last so that none is left without one. The caller holds its lock."""
        location = self.location(id)
        if os.path.lexists(f"{location}.files"):
            import shutil

            shutil.rmtree(f"{location}.files")
        for path in (location, partial_path(location), f"{location}.log", f"{location}.info"):
            with suppress(FileNotFoundError):
                os.unlink(path)

    def _detached_as(self, id: str) -> JobRecord | None:
        """Return the job that a detached run recorded, given the id that the run printed as it began."""
        launch = self.launch(id)
        if (state := launch.state()) is None:
            return None
        if state.job and (record := self.read(state.job)):
            return record
        why = "is waiting for its detached run" if launch.is_running else "has no record from its detached run"
        raise ParameterError(f"The job {id} {why}. `scouthost job log` shows how far that has come.")

    def _starting_with(self, start: str) -> JobRecord | None:
        workflow, task, _ = start.split("/")
        siblings = list(self.ids(workflow, task))
        if not siblings:
            return None
        matches = [id for id in siblings if id.startswith(start)]
        if len(matches) == 1 and (record := self.read(matches[0])):
            return record
        raise ParameterError(f"There is no single job {start}. {suggest(start, matches or siblings[:1000])}")

    def _listed(self, slot: str) -> list[str]:
        try:
            names = _content_of(f"{self.location(slot)}.runs").decode(errors="replace").split()
        except OSError:
            return []
        # A list that came with a cloned repository must not lead to another job, or out of the store.
        folder, prefix = os.path.dirname(slot), split_id(slot)[0]
        return [f"{folder}/{name}" for name in names if f"{folder}/{name}".startswith(prefix) and "/" not in name]

    def _read_info(self, id: str) -> dict[str, Any] | None:
        for _ in range(_READ_ATTEMPTS):
            try:
                info = json.loads(_content_of(f"{self.location(id)}.info").decode())
            except OSError:
                return None
            except ValueError:  # it may be half written
                time.sleep(0.005)
            else:
                is_ours = isinstance(info, dict) and info.get("format") == FORMAT and info.keys() >= _ALWAYS_RECORDED
                return info if is_ours else None
        return None


def partial_path(location: str) -> str:
    """Return where a result is written before it is whole. It keeps its extension, which a writer may go by."""
    folder, _, name = location.rpartition("/")
    return f"{folder}/.partial-{name}"


def _content_of(path: str) -> bytes:
    # A replay reads two small files for each job, and a file object would take longer than the reading does.
    descriptor, chunks = os.open(path, os.O_RDONLY), []
    try:
        while chunk := os.read(descriptor, 1 << 16):
            chunks.append(chunk)
    finally:
        os.close(descriptor)
    return b"".join(chunks)


def _overwrite(path: str, content: bytes) -> None:
    # In place: renaming over a file, or emptying it first, makes ext4 flush, which costs more than a small job does.
    # A reader that meets half a record tries again, and one left by a kill is only a miss.
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666), "wb") as file:
        if file.write(content) < os.fstat(file.fileno()).st_size:
            file.truncate()


def _folders(parent: str, only: str | None) -> list[str]:
    try:
        return [entry.name for entry in os.scandir(parent) if only in (None, entry.name) and entry.is_dir()]
    except FileNotFoundError:
        return []
