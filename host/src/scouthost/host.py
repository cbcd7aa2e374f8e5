"""The host: one project folder, with its plugins, settings, access policy, jobs and journal."""

from __future__ import annotations

import copy
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scouthost import builtin
from scouthost.access.policy import Access
from scouthost.base.digests import Digests
from scouthost.base.errors import AccessDenied, DefinitionError, ParameterError
from scouthost.base.paths import StrPath
from scouthost.base.state import check_project_is_there, keep_records_private
from scouthost.changes.journal import Journal, Recording
from scouthost.jobs.job import Job
from scouthost.jobs.pins import check_not_cited
from scouthost.jobs.store import JobStore
from scouthost.observations.facts import Facts
from scouthost.paths.engine import WORKFLOW as AUTHORING
from scouthost.paths.engine import PathEngine
from scouthost.plugins.registry import Plugins
from scouthost.projects.catalog import Catalog
from scouthost.settings.layers import ACCESS, PROJECT, Settings
from scouthost.tasks.annotations import check_as
from scouthost.tasks.caller import Caller, Observer
from scouthost.tasks.grants import Grant, ToolSpec, refusal
from scouthost.tasks.info import TaskInfo, WorkflowInfo
from scouthost_hookspecs import Setting, StorageMap

if TYPE_CHECKING:
    from scouthost.changes.change import Change
    from scouthost.changes.entries import JournalEntry
    from scouthost.tasks.tools import Tool


class Host:
    """The way into a project, for every door. Threads may share one.

    Args:
        root: The project's folder.
        allow_read: Folders outside it that tools may read.
        allow_write: Folders outside it that tools may read and write.
        allow_network: Let sandboxed commands use the network.
        allow_git: Let tools change `.git`.
        caller: On whose behalf it acts; by default someone who may call every task.

    Attributes:
        access: The policy for paths.
        plugins: The loaded plugins, and the way to call a hook.
        project: The project's own workflow.
        catalog: Of it, `installed` (plugins' workflows) and `project_of(name)` (another's folder) are public.
        jobs: The recorded jobs.
        journal: The recorded changes to files.
        digests: Content digests, as job hashes use them.
        facts: Tells whether what a job was seen to read is still the same.
        project_settings: The keys of `[project]` in plugins.toml.
        notices: What in the settings files has no effect, and why.
    """

    def __init__(
        self,
        root: StrPath = ".",
        *,
        allow_read: Iterable[StrPath] = (),
        allow_write: Iterable[StrPath] = (),
        allow_network: bool = False,
        allow_git: bool = False,
        caller: Caller | None = None,
    ) -> None:
        self.root = Path(root).expanduser().resolve()
        if not self.root.is_dir():
            raise ParameterError(f"The project folder {os.fspath(root)} does not exist. Create it, or check the path.")
        keep_records_private(self.root)
        self.caller = caller or Caller()
        self._settings = Settings(self.root, check_as)
        self.plugins = Plugins(builtin, self._settings.is_enabled, self.caller.observer.warning)
        self.catalog = Catalog(self, PathEngine(self.plugins).workflows)
        self.project = self.catalog.project
        self.jobs = JobStore(self.root, self.catalog.result_types)
        self.journal = Journal(self.root, self._finish_abandoned)
        self.digests = Digests(self.root)
        self.facts = Facts(self.root, self.digests)
        self.project_settings = self._settings.values(["project"], PROJECT)
        project_only = Access(self.root, lambda: self.plugins.collect("scouthost_protected_paths", host=self))
        self._access_by_settings = project_only.widened(**self._settings.values(["access"], ACCESS))
        self.access = self._access_by_settings.widened(allow_read, allow_write, allow_network, allow_git)
        self.notices = list(self._settings.notices(self._declared_settings))
        for notice in self.notices:
            self.caller.observer.warning(notice)

    def job(self, workflow: str, task: str, /, **inputs: Any) -> Job:
        """Check a task's inputs and return its job, not yet run. An input may be another job."""
        check_project_is_there(self.root)
        return Job(self, workflow, task, self.caller.grant.check(workflow, task, inputs))

    def unlisted_job(self, workflow: str, task: str, /, **inputs: Any) -> Job:
        """Return the job of a plugin's own `_task`, which no door offers. The plugin answers for the caller's grant."""
        return Job(self, workflow, task, inputs, unlisted=True)

    def workflows(self) -> list[str]:
        """Return the workflows' names: installed ones, the project's, and those on the storage maps.

        It runs no code.
        """
        return self.catalog.names()

    def workflow(self, name: str) -> WorkflowInfo:
        """Return a workflow by name, or by the path of its folder.

        Any but an installed one is loaded, which runs its code.
        """
        self._check_loadable(name)
        return self.catalog.workflow(name)

    def task(self, workflow: str, name: str) -> TaskInfo:
        """Return a task's description. Its workflow is loaded as by `workflow`."""
        self._check_loadable(workflow)
        return self.catalog.task(workflow, name)

    def tools(self, specs: Iterable[ToolSpec | str]) -> list[Tool]:
        """Return the tools that specs name, within the caller's grant.

        `Grant(tuple(tool.spec ...))` grants just those.
        """
        from scouthost.tasks.tools import resolve_tools

        return resolve_tools(self, specs)

    def settings(self, plugin: str) -> Mapping[str, Any]:
        """Return the values of the keys that a plugin declares with `scouthost_settings`."""
        return self._settings.values(["plugins", plugin], self._declared_settings().get(plugin) or ())

    def storage_maps(self, store: str) -> list[StorageMap]:
        """Return the places for a store, such as `var/cortex`, in read order. Several may be one folder."""
        maps: dict[str, StorageMap] = {}
        for given in self.plugins.collect("scouthost_storage_maps", host=self, store=store):
            first = maps.setdefault(given.name, given)
            if first is not given:
                raise DefinitionError(
                    f"The storage map {given.name} of {store} is claimed for both {first.directory} and "
                    f"{given.directory}. Rename one, or disable the plugin that adds it."
                )
        return sorted(maps.values(), key=lambda storage_map: storage_map.rank)

    def change(
        self, description: str, *, job: str | None = None, stores: Sequence[StorageMap] = ()
    ) -> AbstractContextManager[Change]:
        """Gather changes to files in a `with` block; they are applied together when it ends without an error.

        Changes take turns, so what the block reads cannot be changed by another tool before it ends. Do not nest them.

        Args:
            description: Shown by `scouthost undo --list`.
            job: The job that makes the change.
            stores: Maps of the plugin's own store, which this change may write although tools may not.
                Such a change is as safe from a crash as any, but `undo` does not see it.
        """
        caller = self.caller
        return self.journal.change(
            self.access, description, caller.observer.warning, caller.check_cancelled, job, stores
        )

    def check_not_cited(self, jobs: Collection[str]) -> None:
        """Refuse if a claim or another record cites one of these jobs, or a job that rests on one."""
        check_not_cited(self, jobs)

    def undo(self, number: int | None = None) -> JournalEntry:
        """Take back a change, by default the last one still in effect. It refuses if a file has changed since."""
        from scouthost.changes.undo import undo

        return undo(self, number)

    def undo_together(self, numbers: Iterable[int]) -> list[JournalEntry]:
        """Take back several changes as one, all or nothing, and return them. One `redo` makes them all again."""
        from scouthost.changes.undo import undo_together

        return undo_together(self, numbers)

    def redo(self) -> JournalEntry:
        """Take back the last undo that is still in effect, and return it."""
        from scouthost.changes.undo import redo

        return redo(self)

    def diff(self, number: int) -> Iterator[str]:
        """Yield the lines of a change's unified diff, with control characters spelled out."""
        from scouthost.changes.diff import diff_lines

        return diff_lines(self, self.journal.entry(number))

    def acting_for(self, caller: Caller) -> Host:
        """Return the same host, with all that it has loaded, for another caller."""
        view = copy.copy(self)
        view.caller = caller
        return view

    def to_json(self) -> dict[str, Any]:
        """Return the project, the authority and the grant, from which `from_json` makes the like in another process."""
        access, specs = self.access, self.caller.grant.specs
        return {
            "root": str(self.root),
            "access": {
                "allow_read": [str(path) for path in access.readable],
                "allow_write": [str(path) for path in access.writable[1:]],
                "allow_network": access.network,
                "allow_git": access.git,
            },
            "code": None if access.code is None else [str(folder) for folder in access.code],
            "grant": None if specs is None else [str(spec) for spec in specs],
            "client": self.caller.client,
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any], *, observer: Observer | None = None) -> Host:
        observer = observer or Observer()
        host = cls(data["root"], caller=Caller(observer=observer))
        host.assume(data, observer)
        return host

    def assume(self, data: Mapping[str, Any], observer: Observer) -> None:
        """Take on the authority and the caller that another process's `to_json` describes."""
        grant = Grant() if data["grant"] is None else Grant(tuple(map(ToolSpec.parse, data["grant"])))
        self.caller = Caller(grant=grant, client=data["client"], observer=observer)
        self.access = self._access_by_settings.widened(**data["access"]).with_code_only_from(data.get("code"))

    def check_network(self, tool: str) -> None:
        """Refuse a model's call of a tool that reaches any address, unless the network was granted."""
        if self.caller.is_model and not self.access.network:
            raise AccessDenied(
                f"{tool} can reach any address, this machine's own included, so a model may use it only with the "
                "network. Start scouthost with --allow-network to permit this."
            )

    def _finish_abandoned(self, recording: Recording) -> list[str]:
        return self.plugins.collect("scouthost_abandoned_recording", host=self, recording=recording)

    def _check_loadable(self, workflow: str) -> None:
        """Loading runs code unsandboxed, and a caller who may only write files could have written that code."""
        grant = self.caller.grant
        if not (grant.covers(workflow) or grant.covers(AUTHORING) or workflow in self.catalog.installed):
            self.catalog.project_of(workflow)  # a mistyped name is the likelier fault
            raise refusal(ToolSpec(workflow))

    def _declared_settings(self) -> dict[str, list[Setting] | None]:
        """Return the keys that each installed plugin declares, or None for one that has not loaded."""
        declared: dict[str, list[Setting]] = {plugin.name: [] for plugin in self.plugins.loaded}
        for plugin, setting in self.plugins.contributions("scouthost_settings"):
            declared[plugin].append(setting)
        return {name: declared.get(name) for name in self.plugins.installed}
