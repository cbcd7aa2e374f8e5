"""A folder of project code, which is described on demand and again after each edit."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from scouthost.base.digests import digest_json
from scouthost.base.stamps import stamp_of
from scouthost.base.state import read_cached, write_cached
from scouthost.observations.facts import Lookout, Seen
from scouthost.projects.naming import WORKFLOW_FILE, declared_name, is_ours, name_from_folder
from scouthost.startup import python_path
from scouthost.startup.scouthost_remarks import remark

if TYPE_CHECKING:
    from scouthost.host import Host
    from scouthost.projects.catalog import Catalog
    from scouthost.projects.code import ProjectCode
    from scouthost.projects.description import ProjectData
    from scouthost.projects.importing import Importer
    from scouthost.projects.interpreter import Interpreter
    from scouthost.projects.revision import Revision
    from scouthost.projects.worker import Session, Worker


class Observed(NamedTuple):
    """What came of `Project.call`.

    Attributes:
        value: What the function returned.
        seen: What it and the loading of the project read, but for the modules that loaded. See `host.facts.hold`.
        changed: The files that changed while it ran. If there are any, `seen` never holds.
    """

    value: Any
    seen: Seen
    changed: list[str]


class Project:
    """A project's workflow.

    Attributes:
        root: Its folder.
        address: For a workflow from elsewhere, the name or path by which it was found.
        runs_here: Whether its tasks run in this process, after `run_here`.
    """

    def __init__(self, root: Path, catalog: Catalog, address: str | None = None) -> None:
        self.root = root
        self.address = address
        self.catalog = catalog
        self.runs_here = False
        self._lock = threading.RLock()
        self._named: tuple[Lookout, str] | None = None
        self._revision: Revision | None = None
        self._setting: object = None
        self._is_fixed = False
        self._importer: tuple[Revision | None, Importer] | None = None
        self._code: ProjectCode | None = None

    @property
    def name(self) -> str:
        """The name of its workflow, which is its own name unless an installed workflow has that."""
        name = self.own_name
        return f"{name}Project" if name in self.catalog.installed else name

    @property
    def own_name(self) -> str:
        """The name in workflow.py, else the folder's. Asking runs no project code."""
        named = self._named
        if named is None or not (self._is_resident or named[0].holds()):
            named = self._named = self._read_name()
        return named[1]

    def tasks(self) -> Revision | ProjectCode:
        """Return whatever knows the project's tasks as they are now."""
        return self.load() if self.runs_here else self.describe()

    def describe(self) -> Revision:
        """Return the project as data. Unless that is cached and still holds, a new worker loads the project for it."""
        with self._lock:
            if self._revision is None or not (self._is_fixed or self._is_current(self._revision)):
                self.close()
                self._revision = self._recall() or self._describe_anew()
            return self._revision

    def load(self) -> ProjectCode:
        """Return the project's code, loaded in this process. Outside its worker, an edit loads it anew."""
        from scouthost.projects.code import ProjectCode

        with self._lock:
            if self.catalog.is_in_worker and self.catalog.resident is None:
                self.move_in({})
            # A worker and a test keep what they first loaded. Any other caller follows edits.
            follows_edits = not (self.runs_here or self.catalog.is_in_worker)
            importer = self.importer(self.describe() if follows_edits else None)
            if self._code is None or self._code.importer is not importer:
                self._code = ProjectCode(self, importer)
            if not self._code.has_begun:
                self._code.run_modules()
                self._code.gather_tasks()
            return self._code

    def call(self, host: Host, target: str, arguments: Mapping[str, Any]) -> Observed:
        """Run `function(host, **arguments)` in an observed fork of the project's worker, given `"module:function"`."""
        revision = self.describe()

        def call(session: Session) -> Observed:
            with session:
                answer = session.call_last(target, arguments)
            summary = revision.summarize(answer, session.worker)
            # An enclosing job rests on the same, which its observer sees as this process checks it.
            if self.catalog.is_in_worker and not host.facts.hold(summary.seen):
                remark(f"hidden it called {target}, whose result cannot be reused")
            return Observed(answer.value, {**revision.data.loaded, **summary.seen}, summary.changed)

        return revision.begin(host, call, watch="trace")

    def close(self) -> None:
        """Let the project's workers end once their jobs have. The next job starts another."""
        if self._revision and not self._is_fixed:
            self._revision.retire()
            self._revision = None

    def run_here(self) -> None:
        """Run the project's tasks in this process from now on, where they can see mocks. Such a job never replays."""
        from scouthost.projects.code import ProjectCode

        # Tests import the project's modules before anything loads it, and what those define must know its project.
        self._code = self._code or ProjectCode(self, self.importer(None))
        self.runs_here = True

    def interpreter(self) -> Interpreter:
        """Return the Python for the project's code. Whoever may not run that code gets an error."""
        from scouthost.projects.interpreter import interpreter_for

        self.catalog.host.access.check_code(self.root)
        return interpreter_for(self.root, self.catalog.plugins.loaded)

    def importer(self, revision: Revision | None) -> Importer:
        """Return what imports the modules of a revision into this process; for None, of whichever came first."""
        from scouthost.projects.importing import Importer

        self.catalog.host.access.check_code(self.root)
        with self._lock:
            is_settled = revision is None or self.catalog.is_in_worker
            if self._importer is None or not (is_settled or self._importer[0] is revision):
                skipped = revision.data.skipped if revision else {}
                self._importer = revision, Importer(self.root, self.name, self.catalog.draft_folders(), skipped)
            return self._importer[1]

    def move_in(self, skipped: Mapping[str, str]) -> ProjectCode:
        """Make this the project of a worker's process, and return its code, ready to run."""
        from scouthost.projects.code import ProjectCode

        self._named = self._named or self._read_name()
        self.catalog.resident = self
        importer = self.importer(None)
        importer.skipped = skipped
        importer.take_over_process()
        self._code = ProjectCode(self, importer)
        return self._code

    def remember(self, data: ProjectData, worker: Worker | None) -> None:
        """Take this for the project's description for good. A worker does so, since it is that of the loaded code."""
        from scouthost.projects.revision import Revision

        self._revision, self._is_fixed = Revision(self, data, worker), True

    @property
    def _is_resident(self) -> bool:
        """Whether this process is its worker, for which it stays as it was loaded, whatever becomes of its files."""
        return self.catalog.resident is self

    def _read_name(self) -> tuple[Lookout, str]:
        facts, file = self.catalog.host.facts, self.root / WORKFLOW_FILE
        # The state is taken before the file is read, so that an edit in between shows at the next look.
        lookout = Lookout(facts, {f"file {file}": facts.state(f"file {file}")})
        declared = None
        with suppress(OSError):
            if file.is_file() and is_ours(source := file.read_bytes()):
                declared = declared_name(source)
        return lookout, declared or name_from_folder(self.root.name)

    def _is_current(self, revision: Revision) -> bool:
        return self._setting == (sys.path, os.environ.get("PYTHONPATH")) and revision.is_current()

    def _recall(self) -> Revision | None:
        """Return the revision that an earlier process cached, if it still holds."""
        from scouthost.projects.description import ProjectData
        from scouthost.projects.revision import Revision

        self.catalog.host.access.check_code(self.root)
        self._setting = list(sys.path), os.environ.get("PYTHONPATH")
        cached = read_cached(self.catalog.host.root, self._cache_name())
        if not cached:
            return None
        revision = Revision(self, ProjectData.from_json(cached), None)
        # What failed to import for one caller may be on another's path.
        if revision.data.faults and cached["path"] != sys.path:
            return None
        return revision if revision.is_current() else None

    def _describe_anew(self) -> Revision:
        from scouthost.projects.loading import describe_in_new_worker
        from scouthost.projects.revision import Revision

        host, name = self.catalog.host, self._cache_name()
        # This makes `var`, which must not appear only after the project has listed its own folder.
        write_cached(host.root, name, {})
        data, worker = describe_in_new_worker(self, host)
        if data.is_lasting:
            write_cached(host.root, name, data.to_json() | {"path": sys.path})
        return Revision(self, data, worker)

    def _cache_name(self) -> str:
        """Return the description's name in the cache. It holds only for one installation, with the same plugins."""
        installation = [sys.prefix, stamp_of(os.stat(os.path.dirname(__file__))), self.catalog.plugins.loaded]
        # A default may hold the project's own path, so a copy of the project needs a description of its own.
        project = [str(self.root), self.address, self.name, self.catalog.host.project_settings]
        return f"projects/{digest_json([installation, project, python_path(with_startup=False)])[:32]}"
