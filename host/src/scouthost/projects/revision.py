"""One revision of a project as data: its tasks without their code, and the workers that have that code."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from scouthost.base.errors import DefinitionError, TaskError
from scouthost.observations.facts import NEVER, Lookout
from scouthost.projects.as_data import annotation_from, dep_from, input_from
from scouthost.tasks.descriptions import Description
from scouthost.tasks.info import Code, TaskInfo, WorkflowInfo
from scouthost.tasks.results import Format
from scouthost.tasks.signature import Dependency, Input, Signature
from scouthost_hookspecs import Dep, ResultType, Task

if TYPE_CHECKING:
    from scouthost.host import Host
    from scouthost.observations.summary import Summary
    from scouthost.projects.project import Project
    from scouthost.projects.worker import LastAnswer, Session, Watching, Worker


class Revision:
    """What a worker said of a project, which holds until something that it rests on changes.

    Attributes:
        id: Differs between any two revisions.
        data: The description itself, as it is cached.
        workflow: The tasks that it offers.
    """

    def __init__(self, project: Project, data: Mapping[str, Any], worker: Worker | None) -> None:
        self.project = project
        self.data = data
        self.id: str = data["id"]
        self._facts = project.catalog.host.facts
        self._lookout = Lookout(self._facts, data["asked"] | data["loaded"] | data["sources"])
        self._lock = threading.Lock()
        self._runs: list[None] = []  # one for each, since a list is safe to change from any thread
        self._is_retired = False
        self._workers: dict[Watching, Worker] = {"trace": worker} if worker else {}
        self._tasks = {task["name"]: DescribedTask(task, self) for task in data["tasks"]}
        offered = {name: self._tasks[name] for name in data["offered"] if name in self._tasks}
        self.workflow = WorkflowInfo(
            project.name, data["description"], offered, data["instructions"], project.root, tuple(data["faults"])
        )

    def is_current(self) -> bool:
        return (self.data["expires"] is None or time.time() < self.data["expires"]) and self._lookout.holds()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep its workers for the length of a run, so that an edit meanwhile does not change the run's code."""
        self._runs.append(None)
        try:
            yield
        finally:
            self._runs.pop()
            if self._is_retired:
                self.retire()

    def retire(self) -> None:
        """Let its workers end, as soon as no run needs them."""
        self._is_retired = True
        if not self._runs:
            self._workers = {}

    def find(self, name: str) -> TaskInfo | None:
        """Return a task by name, even one that the workflow does not offer."""
        return self._tasks.get(name)

    def begin(self, host: Host, first: Callable[[Session], Any], *, watch: Watching, stdin: bool = False) -> Any:
        """Open a session in a worker that has this revision, and return what a function makes of it.

        The function closes the session, now or later. It is tried again if the worker had already gone.
        """
        from scouthost.projects.worker import WorkerLost

        session = self._worker(host, watch).open(host, stdin=stdin)
        try:
            return first(session)
        except WorkerLost:
            if session.has_started:
                raise
        return first(self._worker(host, watch, unless=session.worker).open(host, stdin=stdin))

    def summarize(
        self, answer: LastAnswer, worker: Worker, is_covered: Callable[[str], bool] = lambda _: False, **options: bool
    ) -> Summary:
        """Return what a session rested on, besides the loading of the project."""
        from scouthost.observations.summary import Summary

        summary = Summary(answer.report, self._facts, worker.environment, is_covered, **options)
        if summary.is_reflective or self.data["is_reflective"]:
            summary.seen |= self.data["sources"]
        if worker.is_behind:
            summary.seen["hidden the project changed while its run was under way"] = NEVER
        return summary

    def find_result_type(self, annotation: Any) -> ResultType | None:
        return self.project.catalog.find_result_type(annotation)

    def documentation(self, task: Task[..., Any]) -> str | None:
        text: str | None = self._tasks[task.name].data["documentation"]
        return text

    def code(self, task: Task[..., Any]) -> Code:
        own = self._tasks[task.name].data.get("code")
        if own is None:  # a plugin added it, and its version covers it
            return Code.of({"version": str(task.version)})
        parts = {name: state for name, state in self.data["parts"].items() if task.observe or is_code(name)}
        if task.version is None:
            return Code.of(parts | own | {"python": self.data["python"], "PYTHONPATH": self.data["python_path"]})
        return Code.of({name: parts[name] for name in parts if not is_code(name)} | {"version": task.version})

    def resolve(self, reference: Task[..., Any] | str, user: TaskInfo) -> TaskInfo:
        if isinstance(reference, str):
            workflow, _, name = reference.rpartition("#")
            if workflow in ("", self.workflow.name) and name in self._tasks:
                return self._tasks[name]
        return self.project.catalog.resolve(reference, user)

    def _worker(self, host: Host, watch: Watching, unless: Worker | None = None) -> Worker:
        from scouthost.projects.loading import load_in_new_worker

        with self._lock:
            worker = self._workers.pop(watch, None)
            # A library reads its variables once, so a worker serves only callers with those that it started with.
            if worker is None or worker is unless or (worker.process and worker.environment != dict(os.environ)):
                worker = load_in_new_worker(self.project, host, self.data, watch=watch)
            if worker.can_fork:
                self._workers[watch] = worker
            return worker


class DescribedTask(TaskInfo):
    """A project's task in a process that has not loaded the project. Its functions are called through `revision`."""

    def __init__(self, data: Mapping[str, Any], revision: Revision) -> None:
        self.data = data
        self.revision = revision
        options = {key: data[key] for key in ("version", "extension", "retries", "resources", "observe")}
        alias_of = dep_from(data["dependencies"]["target"]["dep"]) if data["is_alias"] else None
        declaration = Task(
            _stand_in(data["name"]), data["name"], data["effect"] or _stand_in("effect"), **options, alias_of=alias_of
        )
        project = revision.project
        super().__init__(project.name, declaration, revision, None, project.address or project.name)

    @cached_property
    def signature(self) -> Signature:
        catalog = self.revision.project.catalog
        dependencies = {}
        for name, dependency in self.data["dependencies"].items():
            declared = dep_from(dependency["dep"]) if "dep" in dependency else Dep.each(_stand_in(dependency["each"]))
            dependencies[name] = Dependency(declared, Any, dependency["takes"])
        return Signature(
            {given["name"]: input_from(given, catalog) for given in self.data["inputs"]}, dependencies, None, Any
        )

    @cached_property
    def format(self) -> Format:
        if target := self.declaration.alias_of:
            return self.resolve(target).format
        return self.revision.project.catalog.host.jobs.format_named(self.data["format"])

    @cached_property
    def returns(self) -> Any:
        """Only a class of the project's own, or of a library, makes this import any code."""
        if (data := self.data.get("returns")) is None:
            return Any
        try:
            return annotation_from(data, self.revision.project.importer(self.revision).import_module)
        except (Exception, SystemExit) as error:
            raise TaskError(
                f"{self} has its result, but this process cannot import the class for it ({error}). Install what is "
                "missing here too, or call execute() and read the result with text()."
            ) from error

    @cached_property
    def source(self) -> tuple[Path, int] | None:
        place = self.data["source"]
        return (self.revision.project.catalog.host.root / place[0], place[1]) if place else None

    @cached_property
    def docstring(self) -> Description:
        return Description(*self.data["docstring"])

    def added_inputs(self) -> Iterator[Input]:
        if "fault" in self.data:
            raise DefinitionError(self.data["fault"])
        return (input_from(given, self.revision.project.catalog) for given in self.data["added_inputs"])


def is_code(fact: str) -> bool:
    """Return whether a fact is about code, for which a task's `version` stands, rather than about data."""
    return fact.startswith("package ") or (fact.startswith(("file ", "metadata ")) and fact.endswith((".py", ".so")))


def _stand_in(name: str) -> Callable[..., Any]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise DefinitionError(f"{name} lives in the project's worker. Run it with Host.job(), or import it.")

    refuse.__name__ = name
    return refuse
