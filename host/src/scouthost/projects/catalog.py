"""Finding workflows and tasks: those of plugins, the project's own, and those kept elsewhere."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

from scouthost.base.errors import DefinitionError, ParameterError
from scouthost.base.wording import suggest
from scouthost.projects.naming import WORKFLOW_FILE, declared_name, is_ours
from scouthost.projects.project import Project
from scouthost.tasks.info import Code, TaskInfo, WorkflowInfo
from scouthost_hookspecs import DraftFolder, ResultType, StorageMap, Task, Workflow

if TYPE_CHECKING:
    from scouthost.host import Host

_SHELVED = r"\w[\w.-]{0,99}"


class Catalog:
    """Every workflow that one host can address. It is also the origin of plugins' tasks.

    Args:
        host: The host whose plugins and project it describes.
        generated: Returns the tasks that the host makes for plugins, each with its plugin's name.

    Attributes:
        is_in_worker: Whether this process is a worker, or a fork of one.
        resident: In a worker, the project that it has loaded.
    """

    def __init__(self, host: Host, generated: Callable[[], list[tuple[str, Workflow]]]) -> None:
        self.host = host
        self.plugins = host.plugins
        self.project = Project(host.root, self)
        self.is_in_worker = False
        self.resident: Project | None = None
        self._generated = generated
        self._elsewhere: dict[str, Project] = {}
        self._codes: dict[str, Code] = {}

    @cached_property
    def installed(self) -> Mapping[str, WorkflowInfo]:
        """The workflows that plugins make up."""
        workflows: dict[str, WorkflowInfo] = {}
        for plugin, part in self._parts:
            workflow = workflows.get(part.name) or WorkflowInfo(part.name, "", {}, {})
            tasks, instructions = dict(workflow.tasks), dict(workflow.instructions)
            for task in part.tasks:
                # One whose name clashed has been left out, and one that starts with `_` is no tool.
                if task in self._by_declaration and not task.name.startswith("_"):
                    tasks[task.name] = self._by_declaration[task]
            if part.instructions:
                instructions[plugin] = part.instructions
            description = workflow.description
            if part.description not in description:
                description = f"{description} {part.description}".strip()
            workflows[part.name] = WorkflowInfo(part.name, description, tasks, instructions)
        return workflows

    def names(self) -> list[str]:
        names = {*self.installed, self.project.name}
        for shelf in self._shelves():
            for file in shelf.directory.glob(f"*/{WORKFLOW_FILE}"):
                if re.fullmatch(_SHELVED, file.parent.name):
                    names.add(file.parent.name)
        return sorted(names)

    def workflow(self, name: str) -> WorkflowInfo:
        return self.installed.get(name) or self.project_of(name).tasks().workflow

    def project_of(self, name: str) -> Project:
        """Return the folder behind a workflow that is not installed, by its name or its path."""
        if name in (".", self.project.name, self.project.root.name):
            return self.project
        folder = self._folder_of(name)
        if folder is None:
            raise ParameterError(
                f"There is no workflow {name[:200]}. {suggest(name, self.names())}{self._unread_file()}"
            )
        if folder == self.project.root:
            return self.project
        if name not in self._elsewhere or self._elsewhere[name].root != folder:
            self._elsewhere[name] = Project(folder, self, name)
        return self._elsewhere[name]

    def task(self, workflow: str, name: str, *, hidden: bool = False) -> TaskInfo:
        """Return a task by name. With `hidden`, also one that exists only as a dependency."""
        info = self.workflow(workflow)
        if found := info.tasks.get(name):
            return found
        own = self.project_of(workflow).tasks().find(name) if info.directory else None
        unlisted = own or self.installed_task(name)
        if unlisted and unlisted.workflow == info.name and hidden:
            return unlisted
        faults = "".join(f"\nNot loaded: {fault}" for fault in info.faults)
        raise ParameterError(
            f"The workflow {info.name} has no task {name[:200]}. {_hint(info, name, unlisted)}{faults}"
        )

    def installed_task(self, name: str) -> TaskInfo | None:
        return self._by_name.get(name)

    def is_installed(self, task: Task[..., Any]) -> bool:
        return task in self._by_declaration

    def draft_folders(self) -> list[DraftFolder]:
        return sorted(self.plugins.collect("scouthost_draft_folders"), key=lambda folder: folder.rank)

    def result_types(self) -> dict[str, ResultType]:
        return {
            name: given.value for name, given in self.plugins.by_name("scouthost_result_types", "result type").items()
        }

    # The next four make it the `Origin` of plugins' tasks.

    def find_result_type(self, annotation: Any) -> ResultType | None:
        for result_type in self.result_types().values():
            if annotation in result_type.classes:
                return result_type
        return None

    def resolve(self, reference: Task[..., Any] | str, user: TaskInfo) -> TaskInfo:
        if isinstance(reference, str):
            workflow, _, name = reference.rpartition("#")
            try:
                return self.task(workflow or user.address, name, hidden=True)
            except ParameterError as error:
                raise DefinitionError(f"Task {user} depends on {reference}. {error}") from None
        if not isinstance(reference, Task) or reference not in self._by_declaration:
            shown = getattr(reference, "name", None) or getattr(reference, "__name__", reference)
            raise DefinitionError(
                f"Task {user} depends on {shown}, which is not a loaded task. Define it with @task at the top level "
                "of a module that the workflow loads, under a name of its own."
            )
        return self._by_declaration[reference]

    def documentation(self, task: Task[..., Any]) -> None:
        return None

    def code(self, task: Task[..., Any]) -> Code:
        if task.version is not None:
            return Code.of({"version": str(task.version)})
        return self.installed_code(task.function, self._by_declaration[task].plugin)

    def installed_code(self, function: Callable[..., Any], plugin: str | None = None) -> Code:
        """Return what stands for an installed function: its package, and all that its plugin requires."""
        from scouthost.projects.fingerprint import installed_code

        top = function.__module__.partition(".")[0]
        if (key := f"{plugin}:{top}") not in self._codes:
            self._codes[key] = installed_code(top, plugin, self.plugins.installed, self.host.digests)
        return self._codes[key]

    def _folder_of(self, name: str) -> Path | None:
        """Find a workflow by the path of its folder or its file, or else by its name on the storage maps."""
        candidates = []
        if "/" in name:
            path = self.project.root / os.path.expanduser(name)
            candidates = [path.parent if path.name == WORKFLOW_FILE else path]
        elif re.fullmatch(_SHELVED, name):
            candidates = [shelf.directory / name for shelf in self._shelves()]

        for folder in candidates:
            if (folder / WORKFLOW_FILE).is_file():
                return folder.resolve()
        return None

    def _unread_file(self) -> str:
        """Return a hint if the project has a workflow.py from which no name could be read."""
        file = self.project.root / WORKFLOW_FILE
        if not file.is_file() or (is_ours(source := file.read_bytes()) and declared_name(source)):
            return ""
        return (
            f' {WORKFLOW_FILE} names one only if it is UTF-8, imports scouthost, and has `w = Workflow("Name", ...)`.'
        )

    def _shelves(self) -> list[StorageMap]:
        return self.host.storage_maps("workflows")

    @cached_property
    def _parts(self) -> list[tuple[str, Workflow]]:
        """The workflows that plugins give, split so that each part has the tasks of one plugin."""
        gathered = self.plugins.gather("scouthost_tasks")
        lasting = {part.name for _, part in gathered.contributions if not part.gives_way}
        parts = []
        for plugin, part in gathered.contributions:
            # A workflow that a later release added must not take the name that a project already has.
            if part.gives_way and part.name not in lasting and part.name == self.project.own_name:
                part = attrs.evolve(part, name=f"{part.name}Tools")
            # A wrapper may have made this workflow of other plugins' tasks.
            for owner in dict.fromkeys(map(gathered.owner_of, part.tasks)) or [plugin]:
                own_tasks = [task for task in part.tasks if gathered.owner_of(task) == owner]
                parts.append((owner, attrs.evolve(part, tasks=own_tasks)))
        return [*parts, *self._generated()]

    @cached_property
    def _by_declaration(self) -> dict[Task[..., Any], TaskInfo]:
        return {info.declaration: info for info in self._by_name.values()}

    @cached_property
    def _by_name(self) -> dict[str, TaskInfo]:
        """The plugins' tasks. Names are unique across workflows, since a tool is named after its task alone."""
        named: dict[str, TaskInfo] = {}
        for plugin, part in self._parts:
            for task in part.tasks:
                if first := named.get(task.name):
                    self.plugins.clash(f"The task name {task.name}", str(first.plugin), plugin)
                else:
                    named[task.name] = TaskInfo(part.name, task, self, plugin, part.name)
                    named[task.name].gives_way = part.gives_way
        return named


def _promoted_file(workflow: WorkflowInfo, name: str) -> str | None:
    """Return a promoted file that has a task's name, or seems to define it."""
    if not workflow.directory or not re.fullmatch(_SHELVED, name):
        return None
    definition = re.compile(rb"(?m)^def " + re.escape(name.encode()) + rb"\(")
    for file in sorted(workflow.directory.glob(f"lib/{workflow.name}/tasks/**/*.py")):
        with suppress(OSError):
            if file.stem == name or (file.is_file() and definition.search(file.read_bytes())):
                return str(file.relative_to(workflow.directory))
    return None


def _hint(workflow: WorkflowInfo, name: str, unlisted: TaskInfo | None) -> str:
    """Return how to get at a task that a workflow does not offer."""
    if unlisted and unlisted.workflow != workflow.name:
        return f"It belongs to the workflow {unlisted.workflow}."
    if promoted := _promoted_file(workflow, name):
        return f'If {promoted} defines it, add `workflow.include("{promoted}")` to {WORKFLOW_FILE}.'
    if unlisted and workflow.directory and name[0] != "_":
        return f"To offer it, list it in Workflow(...) in {WORKFLOW_FILE}, or include its file."
    return suggest(name, workflow.tasks)
