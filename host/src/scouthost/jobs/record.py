"""A job as it lies on disk: its result, `.info`, `.files/` and `.log`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

from scouthost.jobs.details import JobDetails, Status
from scouthost.tasks.declare import Recorded

if TYPE_CHECKING:
    from scouthost.host import Host
    from scouthost.jobs.differences import Difference

_DIGEST_LENGTH = 64


@attrs.frozen(eq=False, repr=False, slots=False)
class JobRecord(Recorded):
    """A recorded job, as it stood when it was read.

    Attributes:
        id: `Workflow/task/name_hash[.ext]`, its path below `var/jobs`.
        info: The content of its `.info` file, as JSON.
        details: The same, parsed.
    """

    id: str
    _location: str
    info: dict[str, Any]
    details: JobDetails

    @property
    def path(self) -> Path:
        """The file of its result."""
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
        """The recorded status; but `aborted` if its process died, and `missing` if its outputs are gone or altered."""
        if self.details.status == "done" and not self._is_whole():
            return "missing"
        return self.details.status

    @property
    def digest(self) -> str | None:
        """The SHA-256 of its result, or None if it has none."""
        return self.details.result.digest if self.details.result else None

    @property
    def links(self) -> list[str]:
        """The ids of the jobs that it used: dependencies, jobs whose files were inputs, and jobs that it started."""
        dependencies = [used.id for used in self.details.dependencies if used.id]
        return list(dict.fromkeys([*dependencies, *self.details.sources, *self.details.children]))

    @property
    def reads(self) -> dict[str, str]:
        """The digest of each input file, and of each other file of the project that it was seen to read."""
        reads = {}
        # What the project read while it loaded is kept with the code.
        for fact, state in {**self.details.code, **(self.details.seen or {})}.items():
            kind, _, path = fact.partition(" ")
            if kind == "file" and not path.startswith(("/", "../")) and len(state) == _DIGEST_LENGTH:
                reads[path] = state
        return {**reads, **self.details.files}

    @property
    def is_replayable(self) -> bool:
        return self.details.replayable and self.status == "done"

    def differences_from(self, earlier: JobRecord) -> list[Difference]:
        """Return the inputs, files, code and dependencies in which it differs from another job of its task."""
        from scouthost.jobs.differences import differences

        return differences(earlier.details, self.details)

    def has_current_code(self, host: Host) -> bool:
        """Return whether its task's code is still what it was computed with, which holds for any job that is not pure.

        This loads the task's workflow, and raises `ParameterError` if the task is not there.
        """
        if self.details.effect != "pure":
            return True
        task = host.catalog.task(self.details.workflow, self.details.task, hidden=True)
        return task.code.parts == self.details.code

    def _is_whole(self) -> bool:
        for name, output in self.details.outputs.items():
            if not output.is_at(f"{self._location}.files/{name}"):
                return False
        return self.details.result is not None and self.details.result.is_at(self._location)
