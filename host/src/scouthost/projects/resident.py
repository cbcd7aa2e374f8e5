"""The project that lives in a worker: loading it under watch, and telling what each session touched."""

from __future__ import annotations

import os
import pkgutil
import socket
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scouthost.observations.notebook import Notebook, Report
from scouthost.observations.watching import Watch
from scouthost.projects import describing
from scouthost.projects.description import ProjectData
from scouthost.projects.fork_safety import ForkSafety
from scouthost.projects.protocol import LOADING_VARIABLE, WorkerSettings
from scouthost.projects.worker import Worker

if TYPE_CHECKING:
    from scouthost.host import Host

# Imported once in the worker, so that no fork has to.
_NEEDED_BY_JOBS = ("scouthost.jobs.attempt", "scouthost.projects.faults")


class Resident:
    """Making one starts the observer. If that is a tracer, the caller goes on in a new process.

    Attributes:
        safety: Knows whether the loaded project can be forked.
    """

    def __init__(self, host: Host, settings: WorkerSettings) -> None:
        self._host = host
        self._own_end = socket.socket(fileno=settings.own_end)
        self._watch: Watch | None = None
        if settings.watch != "not":
            tracers = host.plugins.collect("scouthost_tracers") if settings.watch == "trace" else []
            self._watch = Watch(settings.root, tracers)
        self.safety = ForkSafety()
        self._can_fork = False
        self._modules_before: set[str] = set()

    def load(
        self, announce: Callable[[str | None], object], address: str, skipped: Mapping[str, str], to_describe: bool
    ) -> dict[str, Any]:
        """Run the project's modules, and return how it is observed, whether it can fork, and perhaps its description.

        Args:
            announce: Told of each file as it begins to run, and of None as it ends.
        """
        for module in _NEEDED_BY_JOBS:
            pkgutil.resolve_name(module)
        project = self._host.catalog.project_of(address)
        code = project.move_in(skipped)
        self.safety.ignore_open_files()
        if self._watch:
            self._watch.project_modules = code.importer.top_names
            self._watch.begin(in_fork=False)

        code.importer.announce = announce
        os.environ[LOADING_VARIABLE] = str(project.root)
        code.run_modules()
        del os.environ[LOADING_VARIABLE]
        code.importer.announce = lambda _: None
        self.safety.note_open_files()

        # The watch ends here, since what plugins read in order to add tasks counts for none of the project's own.
        answer: dict[str, Any] = {"method": self._watch and self._watch.method}
        if self._watch:
            if to_describe:
                describing.show_imported_packages(code)
            self._watch.end_loading({file for file, _ in code.importer.sources.values()})
            answer["report"] = self._watch.take()

        before = set(sys.modules)
        code.gather_tasks()
        if to_describe:
            answer["project"] = describing.describe(code, _files_of_modules_since(before)).to_json()
            answer["searched"] = describing.searched_folders(code)
        self._can_fork = self.safety.allows_forks(code.modules.values())
        return answer | {"can_fork": self._can_fork}

    def remember(self, data: Mapping[str, Any]) -> None:
        """Let a job that runs other jobs of its project find them described, and have them forked by this worker."""
        itself = None
        if self._can_fork and self._watch:
            itself = Worker(self._own_end, None, self._watch.method)
            itself.environment = self._host.facts.environment
        assert self._host.catalog.resident
        self._host.catalog.resident.remember(ProjectData.from_json(data), itself)

    def begin_session(self, in_fork: bool) -> None:
        self._modules_before = set(sys.modules)
        if self._watch:
            self._watch.begin(in_fork=in_fork)

    def finish_session(self) -> tuple[Report, list[str]]:
        """Return what the session touched, and the files of the modules that it imported."""
        imported = _files_of_modules_since(self._modules_before)
        self.safety.clean_up_as_at_exit()
        if self._watch:
            return self._watch.take(), imported

        # Unobserved, a job still rests on its code.
        notebook = Notebook(str(self._host.root))
        for file in imported:
            notebook.note("read", file)
        return notebook.take(), imported


def _files_of_modules_since(before: set[str]) -> list[str]:
    files = filter(None, map(describing.file_of_module, sys.modules.keys() - before))
    # `abspath` would cancel a `..` against the name before it, which is wrong if that is a link.
    return sorted(str(Path(file).absolute()) for file in files)
