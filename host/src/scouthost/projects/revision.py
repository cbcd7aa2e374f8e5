"""One revision of a project: its tasks without their code, and the workers that have that code."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from scouthost.base.errors import DefinitionError, TaskError
from scouthost.observations.facts import NEVER, Lookout
from scouthost.projects.as_data import annotation_from, dep_from, dependency_from, input_from, stand_in
from scouthost.tasks.descriptions import Description
from scouthost.tasks.info import Code, TaskInfo, WorkflowInfo
from scouthost.tasks.results import Format
from scouthost.tasks.signature import Input, Signature
from scouthost_hookspecs import ResultType, Task

if TYPE_CHECKING:
    from scouthost.host import Host
    from scouthost.observations.summary import Summary
    from scouthost.projects.description import ProjectData, TaskData
    from scouthost.projects.project import Project
    from scouthost.projects.protocol import Watching
    from scouthost.projects.worker import LastAnswer, Session, Worker

T = TypeVar("T")


class Revision:
    """What a worker said of a project, which holds until something that it rests on changes.

    Args:
        worker: The traced worker that made the description, if that is still there.

    Attributes:
        data: The description, as it is cached.
        workflow: The tasks that it offers.
    """

    def __init__(self, project: Project, data: ProjectData, worker: Worker | None) -> None:
        self.project = project
        self.data = data
        self._facts = project.catalog.host.facts
        self._lookout = Lookout(self._facts, {**data.asked, **data.loaded, **data.sources})

        self._workers: dict[Watching, Worker] = {"trace": worker} if worker else {}
        self._workers_lock = threading.Lock()
        self._runs: set[object] = set()
        self._is_retired = False

        self._tasks = {task.name: DescribedTask(task, self) for task in data.tasks}
        offered = {name: self._tasks[name] for name in data.offered if name in self._tasks}
        self.workflow = WorkflowInfo(
            project.name, data.description, offered, data.instructions, project.root, tuple(data.faults)
        )

    def is_current(self) -> bool:
        has_expired = self.data.expires is not None and time.time() >= self.data.expires
        return not has_expired and self._lookout.holds()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep its workers for the length of a run, so that an edit meanwhile does not change the run's code."""
        run = object()
        self._runs.add(run)
        try:
            yield
        finally:
            self._runs.remove(run)
            if self._is_retired:
                self.retire()

    def retire(self) -> None:
        """Let its workers end, as soon as no run needs them."""
        self._is_retired = True
        if not self._runs:
            self._workers = {}  # a worker ends when nothing refers to it

    def find(self, name: str) -> TaskInfo | None:
        """Return a task by name, even one that the workflow does not offer."""
        return self._tasks.get(name)

    def begin(self, host: Host, first: Callable[[Session], T], *, watch: Watching, stdin: bool = False) -> T:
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
        self,
        answer: LastAnswer,
        worker: Worker,
        is_covered: Callable[[str], bool] = lambda _: False,
        with_times: bool = False,
    ) -> Summary:
        """Return what a session rested on, besides the loading of the project."""
        from scouthost.observations.summary import Summary

        summary = Summary(answer.report, self._facts, worker.environment, is_covered, with_times)
        if summary.is_reflective or self.data.is_reflective:
            summary.seen |= self.data.sources
        if worker.is_behind:
            summary.seen["hidden the project changed while its run was under way"] = NEVER
        return summary

    # The next four make it the `Origin` of its tasks.

    def find_result_type(self, annotation: Any) -> ResultType | None:
        return self.project.catalog.find_result_type(annotation)

    def documentation(self, task: Task[..., Any]) -> str | None:
        return self._tasks[task.name].data.documentation

    def code(self, task: Task[..., Any]) -> Code:
        data = self._tasks[task.name].data
        if data.code is None:  # a plugin added it, and its version covers it
            return Code.of({"version": str(task.version)})

        # Of what the project read as it loaded, a version stands for the code, and `observe=False` disowns the data.
        parts = {}
        for fact, state in self.data.parts.items():
            counts = task.version is None if _is_code(fact) else task.observe
            if counts and (data.with_times or not fact.startswith("time ")):
                parts[fact] = state
        if task.version is not None:
            return Code.of({**parts, "version": task.version})
        return Code.of({**parts, **data.code, "python": self.data.python, "PYTHONPATH": self.data.python_path})

    def resolve(self, reference: Task[..., Any] | str, user: TaskInfo) -> TaskInfo:
        if isinstance(reference, str):
            workflow, _, name = reference.rpartition("#")
            if workflow in ("", self.workflow.name) and name in self._tasks:
                return self._tasks[name]
        return self.project.catalog.resolve(reference, user)

    def _worker(self, host: Host, watch: Watching, unless: Worker | None = None) -> Worker:
        from scouthost.projects.loading import load_in_new_worker

        with self._workers_lock:
            worker = self._workers.pop(watch, None)
            # A library reads its variables once, so a worker serves only callers with those that it started with.
            if worker is None or worker is unless or (worker.process and worker.environment != dict(os.environ)):
                worker = load_in_new_worker(self.project, host, self.data, watch=watch)
            # One that cannot fork serves this session itself, and then ends.
            if worker.can_fork:
                self._workers[watch] = worker
            return worker


class DescribedTask(TaskInfo):
    """A project's task in a process that has not loaded the project. Its functions are called through `revision`."""

    def __init__(self, data: TaskData, revision: Revision) -> None:
        self.data = data
        self.revision = revision
        self._catalog = revision.project.catalog
        declaration = Task(
            stand_in(data.name),
            data.name,
            effect=data.effect or stand_in("effect"),
            version=data.version,
            extension=data.extension,
            retries=data.retries,
            resources=data.resources,
            alias_of=dep_from(data.alias_of) if data.alias_of else None,
            observe=data.observe,
        )
        project = revision.project
        super().__init__(project.name, declaration, revision, None, project.address or project.name)

    @property
    def has_own_version(self) -> bool:
        """Whether its author gave it a `version`, which then stands for all code that it uses."""
        return self.data.version is not None and self.data.code is not None

    @cached_property
    def signature(self) -> Signature:
        inputs = (input_from(given, self._catalog) for given in self.data.inputs)
        dependencies = {name: dependency_from(given) for name, given in self.data.dependencies.items()}
        return Signature({declared.name: declared for declared in inputs}, dependencies, context=None, returns=Any)

    @cached_property
    def format(self) -> Format:
        if target := self.declaration.alias_of:
            return self.resolve(target).format
        return self._catalog.host.jobs.format_named(self.data.format)

    @cached_property
    def returns(self) -> Any:
        """Only a class of the project's own, or of a library, makes this import any code."""
        if self.data.returns is None:
            return Any
        try:
            return annotation_from(self.data.returns, self.revision.project.importer(self.revision).import_module)
        except (Exception, SystemExit) as error:
            raise TaskError(
                f"{self} has its result, but this process cannot import the class for it ({error}). Install what is "
                "missing here too, or call execute() and read the result with text()."
            ) from error

    @cached_property
    def source(self) -> tuple[Path, int] | None:
        if self.data.source is None:
            return None
        file, line = self.data.source
        return self._catalog.host.root / file, line

    @cached_property
    def docstring(self) -> Description:
        return Description(*self.data.docstring)

    def added_inputs(self) -> Iterator[Input]:
        if self.data.fault:
            raise DefinitionError(self.data.fault)
        return (input_from(given, self._catalog) for given in self.data.added_inputs)


def _is_code(fact: str) -> bool:
    """Return whether a fact is about code rather than about data."""
    return fact.startswith("package ") or (fact.startswith(("file ", "metadata ")) and fact.endswith((".py", ".so")))
