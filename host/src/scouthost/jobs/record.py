"""A job as it lies on disk: its result, `.info`, `.files/` and `.log`."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from scouthost.jobs.digests import digest_file
from scouthost.state import JOBS

if TYPE_CHECKING:
    from scouthost.host import Host
    from scouthost.jobs.differences import Difference

FORMAT = 1
_SECOND = 1_000_000_000

Status = Literal["waiting", "running", "done", "error", "aborted", "missing"]


class JobRecord:
    """A recorded job, as it stood when it was read.

    Attributes:
        id: `Workflow/task/name_hash[.ext]`, its path below `var/jobs`.
        info: The content of its `.info` file.
    """

    def __init__(self, id: str, location: str, info: dict[str, Any]) -> None:
        self.id = id
        self.info = info
        self._location = location

    @property
    def path(self) -> Path:
        """Its result."""
        return Path(self._location)

    @property
    def files(self) -> Path:
        """The folder of its further outputs, which exists only if it made any."""
        return Path(f"{self._location}.files")

    @property
    def log(self) -> Path:
        """The file of its logged lines, which exists only if it logged any."""
        return Path(f"{self._location}.log")

    @property
    def status(self) -> Status:
        """As recorded; but `aborted` if its process died, and `missing` if its outputs are gone or altered."""
        status: Status = self.info["status"]
        return "missing" if status == "done" and not self._is_whole() else status

    @property
    def digest(self) -> str | None:
        """Of its result."""
        return str(self.info["result"]["digest"]) if "result" in self.info else None

    @property
    def links(self) -> list[str]:
        """The ids of the jobs that it used: dependencies, jobs whose files were inputs, and jobs that it started."""
        dependencies = (each["id"] for each in self.info["dependencies"] if each["id"])
        return list(dict.fromkeys([*dependencies, *self.info.get("sources", ()), *self.info.get("children", ())]))

    @property
    def is_replayable(self) -> bool:
        return self.status == "done" and self.info.get("replayable", True) and not changed_unhashed(self)

    def differences_from(self, earlier: JobRecord) -> list[Difference]:
        """The inputs, files, code and dependencies in which it differs from another job of its task."""
        from scouthost.jobs.differences import differences

        return differences(earlier.info, self.info)

    def has_current_code(self, host: Host) -> bool:
        """Whether its task's code is still what it was computed with, which holds for any job that is not pure.

        This loads the task's workflow, and raises `ParameterError` if the task is not there.
        """
        from scouthost.jobs.node import code_of

        if self.info["effect"] != "pure":
            return True
        task = host.catalog.task(self.info["workflow"], self.info["task"], hidden=True)
        return bool(code_of(task).parts == self.info["code"])

    def _is_whole(self) -> bool:
        outputs = self.info.get("outputs", {})
        return _matches(self._location, self.info["result"]) and all(
            _matches(f"{self._location}.files/{name}", facts) for name, facts in outputs.items()
        )


def changed_unhashed(record: JobRecord) -> list[str]:
    """Those that have changed of the files that a job was seen to rest on, beyond what its hash covers."""

    def is_same(name: str, digest: str) -> bool:
        try:
            return digest_file(record._location.removesuffix(f"{JOBS}/{record.id}") + name) == digest
        except OSError:
            return False

    return [name for name, digest in record.info.get("unhashed", {}).items() if not is_same(name, digest)]


def facts_of(path: str, digest: str | None) -> dict[str, Any]:
    """What is recorded of an output, to tell later that it is whole."""
    status = os.lstat(path)
    return {"size": status.st_size, "mtime_ns": status.st_mtime_ns} | ({"digest": digest} if digest else {})


def result_stamp(path: str) -> list[int] | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns]


def settled_stamp(facts: dict[str, Any]) -> list[int] | None:
    """The `result_stamp` of a recorded output, if it is so old that any rewrite must change that."""
    tick = _SECOND // 20 if facts["mtime_ns"] % _SECOND else 2 * _SECOND
    return [facts["size"], facts["mtime_ns"]] if time.time_ns() - facts["mtime_ns"] > tick else None


def _matches(path: str, facts: dict[str, Any]) -> bool:
    try:
        status = os.lstat(path)
        # A copied project has new times, so then the content decides.
        same_time = status.st_mtime_ns == facts["mtime_ns"] or "digest" not in facts
        return status.st_size == facts["size"] and (same_time or digest_file(path) == facts["digest"])
    except OSError:
        return False
