"""What a job's `.info` file says, as frozen classes. docs/formats.md has the same keys."""

# Annotations are not deferred here: a named tuple compiles each deferred one, which would slow every command.
import os
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self

from scouthost.base.digests import digest_file
from scouthost.base.errors import Failure
from scouthost.base.fields import EMPTY, dump_fields, parse_fields
from scouthost_hookspecs import Effect

FORMAT = 1

Status = Literal["waiting", "running", "done", "error", "aborted", "missing"]
Form = Literal["input", "one", "each"]
"""How a job fills a parameter: as an input that the caller gave, as a `Dep`, or as an item of `Dep.each`."""


class UsedJob(NamedTuple):
    """A dependency, as the record of the job that used it names it.

    Attributes:
        parameter: The parameter that it filled.
        form: How it filled that parameter.
        task: Its task, as `Workflow#task`.
        id: Its id, or None for a `read` job that left no record.
        digest: The SHA-256 of its result, or None if it failed.
        type: The type of its result.
        inputs: Its inputs, if it has no id by which to look them up.
    """

    parameter: str
    form: Form
    task: str
    id: str | None
    digest: str | None
    type: str
    inputs: Mapping[str, Any] | None = None


class StoredFile(NamedTuple):
    """What is recorded of a result or of a further output, in order to tell later that it is still whole."""

    size: int
    mtime_ns: int
    digest: str | None = None

    @classmethod
    def at(cls, path: str, digest: str | None = None) -> Self:
        status = os.lstat(path)
        return cls(status.st_size, status.st_mtime_ns, digest)

    def is_at(self, path: str) -> bool:
        """Return whether this file lies at a path, unaltered."""
        try:
            status = os.lstat(path)
            if status.st_size != self.size:
                return False
            # A copied project has new times, so then the content decides.
            return status.st_mtime_ns == self.mtime_ns or self.digest is None or digest_file(path) == self.digest
        except OSError:
            return False


class Repeat(NamedTuple):
    """A call, in the job's own workflow, that writes the job's files again."""

    task: str
    inputs: Mapping[str, Any]


class JobDetails(NamedTuple):
    """All that is known of one job. A work order begins it, and each later stage makes a copy that says more."""

    # What was asked for.
    id: str
    workflow: str
    task: str
    effect: Effect
    type: str  # of its result
    inputs: Mapping[str, Any]
    dependencies: Sequence[UsedJob]
    client: str | None  # the MCP client that asked
    status: Status
    passed_on: Mapping[str, Any] = EMPTY  # the inputs for its dependencies
    files: Mapping[str, str] = EMPTY  # the digest of each input file
    code: Mapping[str, str] = EMPTY  # a digest or a version for each part of its code
    sources: Sequence[str] = ()  # the jobs whose files it read
    lineage: str | None = None  # shared by all jobs with these inputs, whatever their files and code
    run: str | None = None  # shared by the jobs of one call
    issued: float | None = None

    # How it ran.
    reason: str | None = None  # why it was not replayed
    start: float = 0.0
    end: float | None = None
    pid: int | None = None
    hostname: str | None = None
    error: Failure | None = None
    cancelled: bool = False

    # What the task told its context.
    messages: Sequence[str] = ()
    warnings: Sequence[str] = ()
    children: Sequence[str] = ()  # the jobs that it started
    shown: Literal["id", "files"] | None = None  # it was told its id or its folder, and so must keep that id
    unseen: Sequence[str] = ()  # what a command used that cannot be checked
    repeat: Repeat | None = None

    # What it was seen to do.
    observed: str | None = None  # a tracer's name, `audit` or `not`
    seen: Mapping[str, str] | None = None  # the facts that it rests on, with their states
    written_in: Mapping[str, str] = EMPTY  # its code, as facts that can be checked without a worker
    network: Sequence[str] = ()
    wrote: Mapping[str, str | None] = EMPTY  # the digest of each project file, or None for one that it removed
    replayable: bool = True

    # How it was stored.
    result: StoredFile | None = None
    outputs: Mapping[str, StoredFile] = EMPTY
    slot: str | None = None
    began_as: str | None = None  # the id under which it ran, if what it read then gave it another

    @classmethod
    def from_json(cls, info: Mapping[str, Any], id: str | None = None) -> Self:
        """Parse a record. The `id` by which it was found counts for more than the one that it claims."""
        dependencies = [parse_fields(UsedJob, used) for used in info["dependencies"]]
        parsed: dict[str, Any] = {"id": id or info["id"], "dependencies": dependencies}
        for name, part in _PARTS:
            if name in info:
                parsed[name] = parse_fields(part, info[name])
        if "outputs" in info:
            parsed["outputs"] = {name: parse_fields(StoredFile, file) for name, file in info["outputs"].items()}
        return parse_fields(cls, {**info, **parsed})

    def to_json(self) -> dict[str, Any]:
        info = {"format": FORMAT, **dump_fields(self), "dependencies": list(map(dump_fields, self.dependencies))}
        for name, _ in _PARTS:
            if name in info:
                info[name] = dump_fields(info[name])
        if self.outputs:
            info["outputs"] = {name: dump_fields(file) for name, file in self.outputs.items()}
        return info

    @property
    def call(self) -> Repeat:
        """The task and the inputs that do the same work again, which are its own unless it has named others."""
        return self.repeat or Repeat(self.task, self.inputs)

    def redacted(self, redact: Callable[[str], str]) -> Self:
        """Return these details with `redact` applied to each text in them. The id stays, since it names the files."""
        return self.from_json(_redacted(self.to_json(), redact), self.id)

    def started(self) -> Self:
        """Return the details of this job as it begins to run in this process."""
        return self._replace(
            status="running", start=time.time(), pid=os.getpid(), hostname=os.uname().nodename, warnings=[]
        )


_PARTS: Sequence[tuple[str, type[NamedTuple]]] = (("error", Failure), ("repeat", Repeat), ("result", StoredFile))


def _redacted(value: Any, redact: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(item, redact) for key, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item, redact) for item in value]
    return redact(value) if isinstance(value, str) else value
