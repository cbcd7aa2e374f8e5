"""One revision of a project's code, loaded in this process: its modules, its tasks, and what was broken."""

from __future__ import annotations

import hashlib
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from scouthost.base.digests import digest_json
from scouthost.base.errors import DefinitionError, ParameterError
from scouthost.observations.facts import MISSING, Seen
from scouthost.projects.faults import describe_exception
from scouthost.projects.importing import Importer, importer_of
from scouthost.projects.naming import WORKFLOW_FILE, is_ours
from scouthost.tasks.descriptions import readme_entries
from scouthost.tasks.info import Code, TaskInfo, WorkflowInfo
from scouthost_hookspecs import ResultType, Task, Workflow

if TYPE_CHECKING:
    from scouthost.projects.project import Project
    from scouthost.projects.reach import Reach

AnyTask = Task[..., Any]


class ProjectCode:
    """A project's code as it stood when it was loaded. Its worker holds one, and so may a Python caller.

    Attributes:
        project: The project that it belongs to.
        root: The project's folder.
        name: Its workflow's name.
        host: The host that loaded it. Inside a job, prefer the context's, which acts for the job's caller.
        has_begun: Whether its modules have been run, or are running.
        faults: What failed to load, each starting with its file and line.
        workflow: The tasks that did load.
        tasks: Those, and the ones that can only be dependencies.
        holders: The module and the global that define each task. One that a plugin added has none.
        seen: The files and folders that were asked for through `read` and `files`.
    """

    workflow: WorkflowInfo

    def __init__(self, project: Project, importer: Importer) -> None:
        self.project = project
        self.root = project.root
        self.name = project.name
        self.host = project.catalog.host
        self.importer = importer
        self.has_begun = False
        self.faults: list[str] = []
        self.seen: Seen = {}
        self.tasks: dict[AnyTask, TaskInfo] = {}
        self.holders: dict[AnyTask, tuple[str, str | None]] = {}
        self._catalog = project.catalog
        self._contested: set[str] = set()
        self._drafts: set[AnyTask] = set()
        self._file_faults: dict[str, str] = {}
        self._digests: dict[tuple[str, str], str] = {}
        importer.owner = self
        self._has_workflow_file = is_ours(self.read(WORKFLOW_FILE))
        self._draft_files: list[Path] = []
        for drafts in self._catalog.draft_folders():
            self._draft_files += self.files(drafts.drafts, ".py")
        # Whether one of these holds a file decides what an import of its package means.
        for folder in importer.folders:
            self.files(folder, ".py")

    @staticmethod
    def of(thing: Callable[..., Any]) -> ProjectCode | None:
        """Return the project code that defines a function or a class, even while it is loading, or else None."""
        thing = inspect.unwrap(thing)
        module = sys.modules.get(getattr(thing, "__module__", None) or "")
        importer = importer_of(getattr(thing, "__globals__", None) or getattr(module, "__dict__", {}))
        return importer.owner if importer else None

    def run_modules(self) -> None:
        """Run workflow.py, the files that it includes, and the drafts. This is all of loading that is project code."""
        self.has_begun = True
        with self.importer.priority():
            self._declared = self._load_workflow_file() if self._has_workflow_file else Workflow(self.name)
            self._included = [self._load_file(self.root / os.path.normpath(path)) for path in self._declared.included]
            self._draft_modules = [self._load_file(file) for file in self._draft_files]
        self._sources = dict(self.importer.sources)

    def gather_tasks(self) -> None:
        """Find the tasks in the modules that have run, and ask plugins for more."""
        self._find_holders()
        # Wired tasks are those that workflow.py lists or includes. They have the first claim to a name.
        wired = [*self._listed_tasks(), *self._defined_in(self._included)]
        drafts = self._defined_in(self._draft_modules)
        self._drafts = set(drafts) - set(wired)
        offered = [*wired, *drafts, *self._catalog.plugins.collect("scouthost_project_tasks", code=self)]

        for task in dict.fromkeys([*offered, *self.holders]):
            self._register(task, is_draft=task in offered and task not in wired)
        self.tasks = {task: info for task, info in self.tasks.items() if task.name not in self._contested}

        declared, docstring = self._declared, getattr(self.modules.get("workflow"), "__doc__", None) or ""
        self.workflow = WorkflowInfo(
            name=self.name,
            description=declared.description or docstring.strip(),
            tasks={task.name: self.tasks[task] for task in offered if task in self.tasks and task.name[0] != "_"},
            instructions={self.name: declared.instructions} if declared.instructions else {},
            directory=self.root,
            faults=tuple(self.faults),
        )

    @property
    def modules(self) -> Mapping[str, ModuleType]:
        """The project's modules that have loaded, in the order in which they finished."""
        return self.importer.modules

    def activate(self) -> None:
        """Make imports mean this code's modules, before calling into it in a process that may hold other projects."""
        self.importer.take_turn()

    def import_module(self, name: str) -> ModuleType | None:
        """Import a module as project code would. Return None if the project has none of that name."""
        try:
            module = self.importer.import_module(name)
        except ModuleNotFoundError as error:
            if type(error) is not ModuleNotFoundError or not f"{name}.".startswith(f"{error.name}."):
                raise
            return None
        return module if name in self.modules else None

    def import_file(self, file: Path) -> ModuleType:
        """Import a file of the project, wired in or not. Its errors propagate."""
        return self.importer.import_module(self.importer.name_of(self.root / file))

    def read(self, path: str | Path) -> bytes | None:
        """Return a project file's bytes, or None if it is missing. From now on, a change to it makes a new revision."""
        file, content = self.root / path, None
        with suppress(OSError):
            if file.is_file():  # reading a pipe would block
                content = file.read_bytes()
        fact = f"file {self.host.access.relative(file)}"
        self.seen.setdefault(fact, self.host.facts.state(fact) if content is None else state_of(content))
        return content

    def files(self, folder: str | Path, suffix: str) -> list[Path]:
        """Return the files below a project folder, shallow before deep and then by name.

        From now on, adding or removing one makes a new revision.
        """
        found, folders, visited = [], [self.root / folder], set[str]()
        for parent in folders:
            fact = f"listing {self.host.access.relative(parent)}"
            # A link may lead back to a folder above it.
            if self.seen.setdefault(fact, self.host.facts.state(fact)) == MISSING or str(parent.resolve()) in visited:
                continue
            visited.add(str(parent.resolve()))
            for path in sorted(parent.glob("[!.]*")):
                if path.is_dir() and path.name != "__pycache__":
                    folders.append(path)
                elif path.name.endswith(suffix):
                    found.append(path)
        return found

    def describe(self, error: BaseException) -> str:
        """Return an error that this code raised, with its file and line."""
        return describe_exception(error, self.root)

    def fault_in(self, file: Path) -> str | None:
        """Return why a draft or an included file did not load."""
        return self._file_faults.get(os.path.relpath(self.root / file, self.root))

    def digest(self, function: Callable[..., Any]) -> str:
        """Return a digest of the code that counts for a function or a class, by the rule for a task's code."""
        if function.__module__ not in self.modules:
            return self._catalog.installed_code(function).digest
        module, name = function.__module__, function.__qualname__.partition(".")[0]
        if (module, name) not in self._digests:
            # For something that is no global of its module, all code counts.
            statements = self.reach.behind(module, name if name in vars(self.modules[module]) else None)
            self._digests[module, name] = digest_json(self.reach.parts(statements))
        return self._digests[module, name]

    @cached_property
    def reach(self) -> Reach:
        """The analysis of the modules that ran while the project loaded."""
        from scouthost.projects.reach import Reach
        from scouthost.projects.statements import Module

        analysed, modules = {}, self.modules
        for name, (file, source) in self._sources.items():
            with suppress(SyntaxError, ValueError):
                analysed[name] = Module(name, os.path.relpath(file, self.root), source, modules)
        return Reach(analysed)

    # The next four make it the `Origin` of its tasks.

    def find_result_type(self, annotation: Any) -> ResultType | None:
        return self._catalog.find_result_type(annotation)

    def documentation(self, task: AnyTask) -> str | None:
        return None if task in self._drafts else self._readme_entries.get(task.name)

    def code(self, task: AnyTask) -> Code:
        """Return a stand-in for the code, which keeps a job that may have seen mocks apart from any worker's job."""
        return Code.of({"<in the calling process>": ""})

    def resolve(self, reference: AnyTask | str, user: TaskInfo) -> TaskInfo:
        if isinstance(reference, str):
            workflow, _, name = reference.rpartition("#")
            if workflow in ("", self.name) and (found := self.find(name)):
                return found
        elif reference in self.tasks:
            return self.tasks[reference]
        return self._catalog.resolve(reference, user)

    def find(self, name: str) -> TaskInfo | None:
        """Return a task by name, even one that the workflow does not offer."""
        for task in self.tasks.values():
            if task.name == name:
                return task
        return None

    @cached_property
    def _readme_entries(self) -> dict[str, str]:
        readme = (self.read("README.md") or b"").decode(errors="replace")
        return readme_entries(readme) if "Tasks" in readme else {}

    def _load_workflow_file(self) -> Workflow:
        """Run workflow.py, and return the workflow that it declares, or an empty one."""
        if self._load_file(self.root / WORKFLOW_FILE) is None:
            return Workflow(self.name)

        found = [value for value in vars(self.modules["workflow"]).values() if isinstance(value, Workflow)]
        if not found:
            self.faults.append(
                f'{WORKFLOW_FILE}: it defines no workflow. Add `workflow = Workflow("Name", [<tasks>])`.'
            )
            return Workflow(self.name)
        if found[0].name != self.name:
            self.faults.append(
                f"{WORKFLOW_FILE}: the workflow {found[0].name!r} is served as {self.name}. Its name must be a literal "
                "of letters, digits, _ and -, and not that of an installed workflow."
            )
        return found[0]

    def _load_file(self, file: Path) -> str | None:
        """Load a file and return its module's name, or note why it failed."""
        shown = os.path.relpath(file, self.root)
        try:
            if shown.startswith("../") or not re.fullmatch(r"[^.]+\.py", shown):
                raise DefinitionError("only a .py file in the project, with no other dot in its path, can load.")
            name = self.importer.name_of(file)
            if self.import_module(name) is None:
                raise DefinitionError(f"it is missing or unreadable. Restore it, or take it out of {WORKFLOW_FILE}.")
        except (Exception, SystemExit) as error:
            fault = self.describe(error)
            self._file_faults[shown] = fault if fault.startswith(f"{shown}:") else f"{shown}: {fault}"
            self.faults.append(self._file_faults[shown])
            return None
        return name

    def _find_holders(self) -> None:
        # The first module to finish loading with a task among its globals is the one that defines it.
        # Those that the caller imported by itself, as pytest does its tests, come last.
        for module_name, module in sorted(self.modules.items(), key=lambda item: item[0] not in self._sources):
            for variable, value in list(getattr(module, "__dict__", {}).items()):
                if isinstance(value, Task) and not self._catalog.is_installed(value):
                    self.holders.setdefault(value, (module_name, variable))

    def _listed_tasks(self) -> list[AnyTask]:
        listed = [task for task in self._declared.tasks if isinstance(task, Task)]
        if len(listed) < len(self._declared.tasks):
            self.faults.append(
                f"{WORKFLOW_FILE}: Workflow(...) lists something that is not a task. Mark it with @task."
            )
        for task in listed:
            self.holders.setdefault(task, ("workflow", None))  # one that was made in the list itself has no name
        return listed

    def _defined_in(self, modules: Iterable[str | None]) -> list[AnyTask]:
        tasks = []
        for module in modules:
            tasks += [task for task, (holder, _) in self.holders.items() if holder == module]
        return tasks

    def _register(self, task: AnyTask, *, is_draft: bool) -> None:
        """Add a task, or else note why it cannot be used."""
        info = TaskInfo(self.name, task, self, None, self.project.address or self.name)
        rival = self.find(task.name) or (self._catalog.installed_task(task.name) if is_draft else None)
        try:
            if rival and is_draft and rival.declaration in self._drafts:
                self._contested.add(task.name)  # either may be the stray copy
            if rival and not rival.gives_way:
                owner = f"plugin {rival.plugin}" if rival.plugin else self._place_of(rival)
                raise DefinitionError(f"the task name {task.name} is also taken by {owner}. Rename one of them.")
            if task not in self.holders and task.version is None and task.alias_of is None:
                raise DefinitionError(f"a plugin added the task {task.name} without a version for its code.")
            _ = info.signature  # which raises if a parameter cannot be an input
        except ParameterError as error:
            self.faults.append(f"{self._place_of(info)}: {error}")
            self._file_faults.setdefault(self._place_of(info).partition(":")[0], self.faults[-1])
        else:
            self.tasks[task] = info

    def _place_of(self, task: TaskInfo) -> str:
        if task.source and task.source[0].is_relative_to(self.root):
            return f"{task.source[0].relative_to(self.root)}:{task.source[1]}"
        module, _ = self.holders.get(task.declaration, ("", None))
        file = getattr(self.modules.get(module), "__file__", None)
        return os.path.relpath(file, self.root) if file else str(task)


def state_of(content: bytes) -> str:
    """Return the state that the fact of a file has while the file holds these bytes."""
    return hashlib.sha256(content).hexdigest()
