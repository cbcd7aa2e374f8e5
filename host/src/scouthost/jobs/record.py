"""A job as it lies on disk: its result, `.info`, `.files/` and `.log`."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import attrs

from scouthost.base.digests import digest_file
from scouthost.tasks.declare import Recorded

if TYPE_CHECKING:
    from scouthost.host import Host
    from scouthost.jobs.differences import Difference

FORMAT = 1
HEAD_DIGITS, TAIL_DIGITS = 20, 12
"""The hash in an id has two parts: for what was known before the job ran, and for what it then used."""

Status = Literal["waiting", "running", "done", "error", "aborted", "missing"]


class UsedJob(NamedTuple):
    """A dependency, as the record of the job that used it names it.

    Attributes:
        parameter: The one that it filled.
        form: `input` if the caller gave it, `one` for a `Dep`, or `each` for an item of `Dep.each`.
        task: `Workflow#task`.
        id: None for a `read` job that left no record.
        digest: That of its result; None if it failed.
        type: Its result's type.
        inputs: Its inputs, if it has no id to look them up by.
        text: In a work order, the result of a job that has no id.
    """

    parameter: str
    form: Literal["input", "one", "each"]
    task: str
    id: str | None
    digest: str | None
    type: str
    inputs: Mapping[str, Any] | None = None
    text: str | None = None

    @classmethod
    def all_in(cls, info: Mapping[str, Any]) -> list[UsedJob]:
        """Parse the dependencies of a record or a work order."""
        return [cls._make(map(stored.get, cls._fields)) for stored in info["dependencies"]]


@attrs.frozen(eq=False, repr=False, slots=False)
class JobRecord(Recorded):
    """A recorded job, as it stood when it was read.

    Attributes:
        id: `Workflow/task/name_hash[.ext]`, its path below `var/jobs`.
        info: The content of its `.info` file.
    """

    id: str
    _location: str
    info: dict[str, Any]

    @cached_property
    def dependencies(self) -> list[UsedJob]:
        """The jobs that filled its parameters, in order."""
        return UsedJob.all_in(self.info)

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
        """The SHA-256 of its result, or None if it has none."""
        return str(self.info["result"]["digest"]) if "result" in self.info else None

    @property
    def links(self) -> list[str]:
        """The ids of the jobs that it used: dependencies, jobs whose files were inputs, and jobs that it started."""
        dependencies = (used.id for used in self.dependencies if used.id)
        return list(dict.fromkeys([*dependencies, *self.info.get("sources", ()), *self.info.get("children", ())]))

    @property
    def reads(self) -> dict[str, str]:
        """The digest of each input file, and of each other file of the project that it was seen to read."""
        reads = {}
        for fact, state in (self.info.get("code", {}) | self.info.get("seen", {})).items():
            if fact.startswith("file ") and not fact.startswith(("file /", "file ../")) and len(state) == 64:
                reads[fact.removeprefix("file ")] = state
        return reads | dict(self.info.get("files", {}))

    @property
    def is_replayable(self) -> bool:
        return self.status == "done" and self.info.get("replayable", True) is True

    def differences_from(self, earlier: JobRecord) -> list[Difference]:
        """Return the inputs, files, code and dependencies in which it differs from another job of its task."""
        from scouthost.jobs.differences import differences

        return differences(earlier.info, self.info)

    def has_current_code(self, host: Host) -> bool:
        """Return whether its task's code is still what it was computed with, which holds for any job that is not pure.

        This loads the task's workflow, and raises `ParameterError` if the task is not there.
        """
        if self.info["effect"] != "pure":
            return True
        task = host.catalog.task(self.info["workflow"], self.info["task"], hidden=True)
        return bool(task.code.parts == self.info["code"])

    def _is_whole(self) -> bool:
        outputs = self.info.get("outputs", {})
        return _matches(self._location, self.info["result"]) and all(
            _matches(f"{self._location}.files/{name}", facts) for name, facts in outputs.items()
        )


def split_id(id: str) -> tuple[str, str]:
    """Return what comes before the tail of an id's hash, and the extension after it."""
    match = re.fullmatch(rf"(.*_[0-9a-f]{{{HEAD_DIGITS}}})[0-9a-f]{{{TAIL_DIGITS}}}(.*)", id)
    return (match[1], match[2]) if match else (id, "")


def with_tail(id: str, tail: str | None = None) -> str:
    """Return the id of another run of the same job: by default a new one, with a random tail."""
    prefix, extension = split_id(id)
    return f"{prefix}{(tail or os.urandom(TAIL_DIGITS).hex())[:TAIL_DIGITS]}{extension}"


def facts_of(path: str, digest: str | None) -> dict[str, Any]:
    """Return what is recorded of an output, to tell later that it is whole."""
    status = os.lstat(path)
    return {"size": status.st_size, "mtime_ns": status.st_mtime_ns} | ({"digest": digest} if digest else {})


def _matches(path: str, facts: dict[str, Any]) -> bool:
    try:
        status = os.lstat(path)
        # A copied project has new times, so then the content decides.
        same_time = status.st_mtime_ns == facts["mtime_ns"] or "digest" not in facts
        return status.st_size == facts["size"] and (same_time or digest_file(path) == facts["digest"])
    except OSError:
        return False
