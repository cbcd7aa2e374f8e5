"""One revision of a project's code, loaded: its modules, its tasks, and what was broken."""

from __future__ import annotations

import inspect
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from scouthost.errors import DefinitionError, ParameterError
from scouthost.projects.faults import describe_exception
from scouthost.projects.finder import ModuleFinder, Package
from scouthost.projects.namespace import Namespace, owner_of
from scouthost.projects.naming import WORKFLOW_FILE, is_ours
from scouthost.projects.opens import noting_opens, project_files
from scouthost.projects.packages import Code
from scouthost.projects.watch import Watch
from scouthost.tasks.descriptions import readme_entries
from scouthost.tasks.info import TaskInfo, WorkflowInfo
from scouthost_hookspecs import DraftFolder, ResultType, Task, Workflow

if TYPE_CHECKING:
    from scouthost.projects.code_index import CodeIndex
    from scouthost.projects.project import Project
    from scouthost.tasks.catalog import Catalog

AnyTask = Task[..., Any]

# Promoted code imports these, so they resolve even when no plugin loads their drafts.
_STANDARD_FOLDERS = [
    DraftFolder("tasks", "share/tasks", "lib/{workflow}/tasks", 0),
    DraftFolder("helpers", "share/helpers", "lib/{workflow}/helpers", 0),
]


class ProjectCode:
    """A project's code as it stood when loaded. `Project.load()` gives a new one after any edit.

    Attributes:
        root: The project's folder.
        name: Its workflow's name.
        host: The host that loaded it. Inside a job, prefer the context's, which acts for the job's caller.
        faults: What failed to load, each starting with its file and line.
        workflow: The tasks that did load.
    """

    def __init__(self, project: Project, catalog: Catalog) -> None:
        self.root = project.root
        self.host = catalog.host
        self.faults: list[str] = []
        self._watch = Watch()
        source = self._watch.read(self.root / WORKFLOW_FILE)
        self.name = project.name_given(source)
        self._address = project.address or self.name
        self._catalog = catalog
        self._lock = threading.Lock()
        self._infos: dict[AnyTask, TaskInfo] = {}
        self._holders: dict[AnyTask, tuple[str, str | None]] = {}
        self._codes: dict[tuple[str, str | None], Code] = {}
        self._inputs_seen: dict[str, str] = {}
        self._is_spent = False
        self._contested: set[str] = set()
        self._drafts: set[AnyTask] = set()
        self._file_faults: dict[str, str] = {}

        folders = catalog.draft_folders()
        packages = {
            each.package: Package(
                (self.root / each.drafts, self.root / each.promoted.format(workflow=self.name)), each.nested
            )
            for each in (*_STANDARD_FOLDERS, *folders)
        }
        self._finder = ModuleFinder(self.root, packages, self._watch)
        self._namespace = Namespace(self._finder, self._watch, self)
        declared = self._load_workflow_file() if is_ours(source) else Workflow(self.name)
        included = [self._load_file(self.root / os.path.normpath(path)) for path in declared.included]
        drafts = [self._load_file(file) for each in folders for file in self.files(each.drafts, ".py")]
        self._loaded = {name: self._namespace.data_files[name] for name in list(self.modules)}
        self.workflow = self._assemble(declared, included, drafts)

    @staticmethod
    def of(thing: Callable[..., Any]) -> ProjectCode | None:
        """The code that defines a function or a class, even while it is loading; None unless that is a project's."""
        owner: ProjectCode | None = owner_of(inspect.unwrap(thing))
        return owner

    @property
    def modules(self) -> Mapping[str, ModuleType]:
        """The modules that have loaded, by the names that project code imports."""
        return self._namespace.modules

    def import_module(self, name: str) -> ModuleType | None:
        """Import a module as project code would. None if the project has none of that name; its errors propagate."""
        return self._namespace.load(name) if self._finder.owns(name) and self._finder.locate(name) else None

    def import_file(self, file: Path) -> ModuleType:
        """Import a file of the project, wired in or not. Its errors propagate."""
        return self._namespace.load(self._finder.name_of(self.root / file))

    def read(self, path: str | Path) -> bytes | None:
        """A project file's bytes, or None if it is missing. From now on, a change to it makes a new revision."""
        return self._watch.read(self.root / path)

    def files(self, folder: str | Path, suffix: str) -> list[Path]:
        """The files below a project folder, in load order. From now on, adding or removing one makes a new revision."""
        return self._watch.files(self.root / folder, suffix)

    @contextmanager
    def noting_reads(self) -> Iterator[list[Path]]:
        """Yield a list that, once the block ends, holds the project files that this thread opened for reading in it."""
        files: list[Path] = []
        opened: set[str] = set()
        try:
            with noting_opens(opened):
                yield files
        finally:
            files += project_files(opened, self.root)

    def describe(self, error: BaseException) -> str:
        """An error raised by this code, with its file and line."""
        return self._namespace.plain_names(describe_exception(error, self.root))

    def fault_in(self, file: Path) -> str | None:
        """Why a draft or an included file did not load."""
        return self._file_faults.get(os.path.relpath(self.root / file, self.root))

    def digest(self, function: Callable[..., Any]) -> str:
        """A digest of all that a function or class reaches, by the rule for a task's code."""
        if (module := self._namespace.module_of(function)) is None:
            return self._catalog.installed_code(function).digest
        name = function.__qualname__.partition(".")[0]
        return self._code_behind(module, name if name in vars(self._namespace.load(module)) else None).digest

    def is_current(self) -> bool:
        return not self._is_spent and not self._watch.has_changed()

    def admits(self, files: Mapping[str, str]) -> bool:
        # A memoized helper may still hold what it read from the file before, so the modules must load anew.
        if any(self._inputs_seen.setdefault(path, digest) != digest for path, digest in files.items()):
            self._is_spent = True
        return not self._is_spent

    def note_alias(self, name: str) -> None:
        self._namespace.register_alias(name)

    def close(self) -> None:
        self._namespace.close()

    def find_result_type(self, annotation: Any) -> ResultType | None:
        return self._catalog.find_result_type(annotation)

    def documentation(self, task: AnyTask) -> str | None:
        return None if task in self._drafts else self._readme_entries.get(task.name)

    def code(self, task: AnyTask) -> Code:
        return self._code_behind(*self._holders[task])

    def keep_analysis(self) -> None:
        if self._codes:
            with self._lock:
                self._index.keep()

    def resolve(self, reference: AnyTask | str, user: TaskInfo) -> TaskInfo:
        if isinstance(reference, str):
            workflow, _, name = reference.rpartition("#")
            if workflow in ("", self.name) and (found := self.find(name)):
                return found
        elif reference in self._infos:
            return self._infos[reference]
        return self._catalog.resolve(reference, user)

    def find(self, name: str) -> TaskInfo | None:
        """A task by name, even one that the workflow does not offer."""
        return next((info for info in self._infos.values() if info.name == name), None)

    @cached_property
    def _readme_entries(self) -> dict[str, str]:
        readme = (self.read("README.md") or b"").decode(errors="replace")
        return readme_entries(readme) if "Tasks" in readme else {}

    @cached_property
    def _index(self) -> CodeIndex:
        from scouthost.projects.code_index import CodeIndex

        return CodeIndex(self._finder, self._watch, self._loaded, self.host.root)

    def _code_behind(self, module: str, name: str | None) -> Code:
        with self._lock:
            if (module, name) not in self._codes:
                self._codes[module, name] = self._index.code(module, name)
            return self._codes[module, name]

    def _load_workflow_file(self) -> Workflow:
        module = self.modules.get(self._load_file(self.root / WORKFLOW_FILE) or "")
        found = [value for value in vars(module).values() if isinstance(value, Workflow)] if module else []
        if found and found[0].name != self.name:
            self.faults.append(
                f"{WORKFLOW_FILE}: the workflow {found[0].name!r} is served as {self.name}. Its name must be a literal "
                "of letters, digits, _ and -, and not that of an installed workflow."
            )
        elif module and not found:
            self.faults.append(
                f'{WORKFLOW_FILE}: it defines no workflow. Add `workflow = Workflow("Name", [<tasks>])`.'
            )
        return found[0] if found else Workflow(self.name)

    def _load_file(self, file: Path) -> str | None:
        """Load a file and return its module's name, or note why it failed."""
        shown = os.path.relpath(file, self.root)
        try:
            if shown.startswith("../") or not re.fullmatch(r"[^.]+\.py", shown):
                raise DefinitionError("only a .py file in the project, with no other dot in its path, can load.")
            if self._finder.locate(name := self._finder.name_of(file)) is None:
                raise DefinitionError(f"it is missing or unreadable. Restore it, or take it out of {WORKFLOW_FILE}.")
            self._namespace.load(name)
        except (Exception, SystemExit) as error:
            fault = self.describe(error)
            self._file_faults[shown] = fault if fault.startswith(f"{shown}:") else f"{shown}: {fault}"
            self.faults.append(self._file_faults[shown])
            return None
        return name

    def _assemble(self, declared: Workflow, included: list[str | None], drafts: list[str | None]) -> WorkflowInfo:
        # The first module to finish loading with a task among its globals is the one that defines it.
        for module_name, module in self.modules.items():
            for variable, value in vars(module).items():
                if isinstance(value, Task) and not self._catalog.is_installed(value):
                    self._holders.setdefault(value, (module_name, variable))
        listed = [each for each in declared.tasks if isinstance(each, Task)]
        if len(listed) < len(declared.tasks):
            self.faults.append(
                f"{WORKFLOW_FILE}: Workflow(...) lists something that is not a task. Mark it with @task."
            )
        for each in listed:
            self._holders.setdefault(each, ("workflow", None))

        def defined_in(modules: Iterable[str | None]) -> list[AnyTask]:
            return [each for name in modules for each, (holder, _) in self._holders.items() if holder == name]

        wired = [*listed, *defined_in(included)]
        added = self._catalog.plugins.collect("scouthost_project_tasks", code=self)
        self._drafts = set(defined_in(drafts)) - set(wired)
        offered = [*wired, *defined_in(drafts), *added]
        for each in dict.fromkeys([*offered, *self._holders]):
            self._register(each, is_draft=each in offered and each not in wired)
        self._infos = {each: info for each, info in self._infos.items() if each.name not in self._contested}
        tasks = {each.name: self._infos[each] for each in offered if each in self._infos and each.name[0] != "_"}
        docstring = getattr(self.modules.get("workflow"), "__doc__", None) or ""
        instructions = {self.name: declared.instructions} if declared.instructions else {}
        description = declared.description or docstring.strip()
        return WorkflowInfo(self.name, description, tasks, instructions, self.root, tuple(self.faults))

    def _register(self, task: AnyTask, *, is_draft: bool) -> None:
        info = TaskInfo(self.name, task, self, None, self._address)
        rival = self.find(task.name) or (self._catalog.installed_task(task.name) if is_draft else None)
        try:
            if rival and is_draft and rival.declaration in self._drafts:
                self._contested.add(task.name)  # either may be the stray copy
            if rival:
                owner = f"plugin {rival.plugin}" if rival.plugin else self._place_of(rival)
                raise DefinitionError(f"the task name {task.name} is also taken by {owner}. Rename one of them.")
            if task not in self._holders and task.version is None and task.alias_of is None:
                raise DefinitionError(f"a plugin added the task {task.name} without a version for its code.")
            _ = info.signature
        except ParameterError as error:
            self.faults.append(f"{self._place_of(info)}: {self._namespace.plain_names(str(error))}")
            self._file_faults.setdefault(self._place_of(info).partition(":")[0], self.faults[-1])
        else:
            self._infos[task] = info

    def _place_of(self, task: TaskInfo) -> str:
        if task.source and task.source[0].is_relative_to(self.root):
            return f"{task.source[0].relative_to(self.root)}:{task.source[1]}"
        holder = self.modules.get(self._holders.get(task.declaration, ("",))[0])
        return os.path.relpath(file, self.root) if (file := getattr(holder, "__file__", None)) else str(task)
