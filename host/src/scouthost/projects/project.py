"""A folder of project code, which is loaded on demand and again after each edit."""

from __future__ import annotations

import threading
from pathlib import Path
from typing import TYPE_CHECKING

from scouthost.projects.naming import WORKFLOW_FILE, declared_name, is_ours, name_from_folder
from scouthost.projects.watch import Watch

if TYPE_CHECKING:
    from scouthost.projects.revision import ProjectCode
    from scouthost.tasks.catalog import Catalog


class Project:
    """A project's workflow.

    Attributes:
        root: Its folder.
        address: For a workflow from elsewhere, the name or path by which it was found.
    """

    def __init__(self, root: Path, catalog: Catalog, address: str | None = None) -> None:
        self.root = root
        self.address = address
        self._catalog = catalog
        self._lock = threading.RLock()
        self._code: ProjectCode | None = None
        self._named: tuple[Watch, str] | None = None

    @property
    def name(self) -> str:
        """The name in workflow.py, else the folder's. Asking runs no project code."""
        if self._named is None or self._named[0].has_changed():
            watch = Watch()
            self._named = watch, self.name_given(watch.read(self.root / WORKFLOW_FILE))
        return self._named[1]

    def name_given(self, source: bytes | None) -> str:
        name = (declared_name(source) if source and is_ours(source) else None) or name_from_folder(self.root.name)
        return f"{name}Project" if name in self._catalog.installed else name

    def load(self) -> ProjectCode:
        """The project's code as it is now. This runs it, unless nothing has changed since the last call."""
        from scouthost.projects.revision import ProjectCode

        with self._lock:
            if self._code is None or not self._code.is_current():
                if self._code:
                    self._code.close()
                self._code = ProjectCode(self, self._catalog)
            return self._code
