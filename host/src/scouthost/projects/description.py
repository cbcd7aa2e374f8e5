"""A project as data: all that a process needs to know of its tasks without loading its code."""

# Annotations are not deferred here: a named tuple compiles each deferred one, which would slow every command.
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from scouthost.base.fields import EMPTY, dump_fields, parse_fields
from scouthost_hookspecs import Effect


class TaskData(NamedTuple):
    """One task of a project. Its inputs, dependencies and annotation are in the forms that `as_data` reads."""

    # The options of its `@task`.
    name: str
    effect: Effect | None  # None if a function of the inputs decides
    version: str | None
    extension: str | None
    retries: int
    resources: Mapping[str, float]
    observe: bool
    alias_of: Mapping[str, Any] | None

    # Its signature and its prose.
    inputs: Sequence[Mapping[str, Any]]
    dependencies: Mapping[str, Mapping[str, Any]]
    docstring: tuple[str, dict[str, str]]  # the text, and that of each input
    documentation: str | None  # its entry in the project's README
    source: tuple[str, int] | None  # the file and the line
    added_inputs: Sequence[Mapping[str, Any]] = ()  # by its `Dep.each` functions
    fault: str | None = None  # why those inputs cannot be read
    format: str = ""
    returns: list[Any] | None = None  # the annotation, if JSON alone does not give the result back

    # Its code. An alias has none, and nor has a task that a plugin added.
    code: Mapping[str, str] | None = None  # a digest for each statement that counts
    written_in: Mapping[str, str] = EMPTY  # the same as facts, which can be checked without a worker
    with_times: bool = False  # whether it may use the time of a file


class ProjectData(NamedTuple):
    """One revision of a project. It holds for as long as the facts in `sources`, `asked` and `loaded` do."""

    # What the worker says.
    description: str
    instructions: Mapping[str, str]
    faults: Sequence[str]
    tasks: Sequence[TaskData]
    offered: Sequence[str]  # the names of the tasks that callers may run
    python: str  # its version and its environment
    sources: Mapping[str, str]  # the facts of the modules that ran
    asked: Mapping[str, str]  # other facts that decide what loads, but count for no job
    is_lasting: bool  # False if a default or a dependency may be another at the next load, such as today's date
    with_times: bool  # whether any task, or what declares one, may use the time of a file

    # What its caller adds, from watching it load.
    loaded: Mapping[str, str] = EMPTY  # the facts of all else that it read
    parts: Mapping[str, str] = EMPTY  # the same, as parts of each task's code
    network: Sequence[str] = ()
    is_reflective: bool = False  # whether it looked code up in a way that syntax does not show
    python_path: str = ""  # a digest of PYTHONPATH
    skipped: Mapping[str, str] = EMPTY  # the files that ended or hung a worker, each with the reason
    expires: float | None = None  # when to try those again
    id: str = ""  # differs between any two revisions

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        tasks = [parse_fields(TaskData, task) for task in data["tasks"]]
        return parse_fields(cls, {**data, "tasks": tasks})

    def to_json(self) -> dict[str, Any]:
        return dump_fields(self) | {"tasks": list(map(dump_fields, self.tasks))}
