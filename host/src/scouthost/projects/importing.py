"""A project's modules in this process, under their ordinary names.

A worker holds one project for good. A Python caller that wants result classes or entity types may hold several, or
several revisions of one, and those take turns in `sys.modules`.
"""

from __future__ import annotations

import importlib
import json
import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from scouthost.base.errors import DefinitionError
from scouthost.base.paths import is_within
from scouthost.startup.scouthost_imports import LAYOUT_VARIABLE, PATH_MARK, FromSource, ProjectFinder
from scouthost.startup.scouthost_remarks import is_installed
from scouthost_hookspecs import DraftFolder

# Promoted code imports these, so they resolve even when no plugin loads their drafts.
_STANDARD_FOLDERS = (
    DraftFolder("tasks", "share/tasks", "lib/{workflow}/tasks", 0),
    DraftFolder("helpers", "share/helpers", "lib/{workflow}/helpers", 0),
)
# There is one `sys.modules` for the process, and so one lock.
_turns = threading.RLock()


class Importer(ProjectFinder):
    """The modules of one revision of a project.

    Attributes:
        sources: The file and the bytes of each module that has run, in the order in which they began.
        skipped: Files that are not to run, each with the reason, because they have ended or hung a worker before.
        announce: Told of each file as it begins to run, and of None as it ends.
        owner: The `ProjectCode` that loads the project through this importer, if one does.
    """

    def __init__(self, root: Path, workflow: str, folders: Sequence[DraftFolder], skipped: Mapping[str, str]) -> None:
        packages = {}
        for folder in (*_STANDARD_FOLDERS, *folders):
            promoted = str(root / folder.promoted.format(workflow=workflow))
            packages[folder.package] = [str(root / folder.drafts), f"{promoted}/*" if folder.nested else promoted]
        filled = [name for name, places in packages.items() if any(map(_holds_python, places))]
        super().__init__(str(root), packages, filled)
        self.sources: dict[str, tuple[str, bytes]] = {}
        self.skipped = skipped
        self.announce: Callable[[str | None], object] = lambda _: None
        self.owner: Any = None
        self._has_priority = False
        self._put_away: dict[str, ModuleType] = {}  # our modules, while another project or the caller has their names

    @property
    def modules(self) -> dict[str, ModuleType]:
        """The project's modules that have loaded, whether or not it is their turn."""
        present = dict(sys.modules) if self in sys.meta_path else {}
        return {name: module for name, module in (present | self._put_away).items() if self._is_own(name, module)}

    @property
    def folders(self) -> list[str]:
        """The folders of drafts and of promoted files, whether or not they exist."""
        return [place.rstrip("/*") for places in self.packages.values() for place in places]

    def loader_for(self, name: str, file: str) -> FromSource:
        return _Loader(name, file, self)

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        if path is None and not self._has_priority and not self._is_free(name):
            return None
        return super().find_spec(name, path)

    def import_module(self, name: str) -> ModuleType:
        with self.priority():
            return importlib.import_module(name)

    def name_of(self, file: Path) -> str:
        """Return the name of the module in a file. A draft of the same name stands in for a promoted file."""
        # A package that takes only a folder's subfolders has the first claim to those.
        places = [(place, package) for package, folders in self.packages.items() for place in folders]
        for place, package in sorted(places, key=lambda pair: not pair[0].endswith("*")):
            folder = Path(place.rstrip("/*"))
            if file.is_relative_to(folder) and not (place.endswith("*") and file.parent == folder):
                return ".".join((package, *file.relative_to(folder).with_suffix("").parts)).removesuffix(".__init__")
        return ".".join(file.relative_to(self.root).with_suffix("").parts).removesuffix(".__init__")

    def take_turn(self) -> None:
        """Put these modules in the place of any other project's. What Python finds by itself is left alone."""
        with _turns:
            if self not in sys.meta_path:
                for other in [finder for finder in sys.meta_path if isinstance(finder, Importer)]:
                    other.withdraw()
                self.take_place()
            for name in [name for name in self._put_away if name.partition(".")[0] not in sys.modules]:
                sys.modules[name] = self._put_away.pop(name)

    def withdraw(self) -> None:
        """End this project's turn, and keep its modules for the next."""
        self._put_away |= {name: sys.modules.pop(name) for name in self.modules if self._is_loaded_by_us(name)}
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]

    @contextmanager
    def priority(self, *, exclusive: bool = True) -> Iterator[None]:
        """Within the block, the project's modules also come before the caller's own of the same names.

        Unless it is `exclusive`, which an import must be, other threads can give another project its turn meanwhile.
        """
        with _turns if exclusive else nullcontext():
            self.take_turn()
            had_priority, self._has_priority = self._has_priority, True
            rivals = set() if had_priority else self._rival_names()
            displaced = _take_out(rivals)
            self.take_turn()  # again, since the names that the rivals had are free now
            try:
                yield
            finally:
                self._has_priority = had_priority
                self._put_away |= _take_out(rivals)
                sys.modules.update(displaced)

    def take_over_process(self) -> None:
        """Keep priority for good in a worker, and let the children of process pools find the modules too."""
        self.take_turn()
        self._has_priority = True
        os.environ[LAYOUT_VARIABLE] = json.dumps([self.root, self.packages, self.filled])
        sys.path.append(PATH_MARK)

    def _is_free(self, name: str) -> bool:
        """Return whether the caller has no other use for a name. A test suite must import what it did without us."""
        found = PathFinder.find_spec(name)
        if name in self.packages or name == "workflow":
            return found is None or not found.has_location or is_installed(str(found.origin))
        return found is None and self._is_module_beside(name)

    def _rival_names(self) -> set[str]:
        """Return the project's top-level names under which the caller has loaded modules of its own."""
        names = set(self.filled)
        for entry in os.listdir(self.root):
            name = entry.removesuffix(".py")
            if self._is_module_beside(name) and not name.startswith(("scouthost", "__")):
                names.add(name)
        names -= sys.stdlib_module_names
        return {name for name in names if name in sys.modules and not self._is_own(name, sys.modules[name])}

    def _is_module_beside(self, name: str) -> bool:
        return os.path.isfile(f"{self.root}/{name}.py") or os.path.isfile(f"{self.root}/{name}/__init__.py")

    def _is_loaded_by_us(self, name: str) -> bool:
        return name.partition(".")[0] in self.top_names and name in sys.modules and name not in self._put_away

    def _is_own(self, name: str, module: ModuleType) -> bool:
        """Return whether a module is the project's, even if the caller itself imported it from the project's folder."""
        top = name.partition(".")[0]
        if top in self.top_names:
            return name in self._put_away or top not in self._put_away
        file = getattr(module, "__dict__", {}).get("__file__")
        return top not in self.filled and (
            file == f"{self.root}/{top}.py" or is_within(str(file), f"{self.root}/{top}")
        )


class _Loader(FromSource):
    def __init__(self, name: str, file: str, importer: Importer) -> None:
        super().__init__(name, file)
        self.importer = importer

    def exec_module(self, module: ModuleType) -> None:
        importer, source = self.importer, self.get_data(self.path)
        importer.sources[self.name] = self.path, source
        if reason := importer.skipped.get(shown := os.path.relpath(self.path, importer.root)):
            raise DefinitionError(f"{shown}: {reason}")
        code = self.source_to_code(source, self.path)
        importer.announce(shown)
        try:
            exec(code, vars(module))
        finally:
            importer.announce(None)

    def __reduce__(self) -> tuple[Any, ...]:
        # cloudpickle takes a function's globals along, and those hold its module's loader.
        return FromSource, (self.name, self.path)


def importer_of(module_globals: Mapping[str, Any]) -> Importer | None:
    """Return the importer that loaded a module, or else the one whose turn it is, if the module is that project's."""
    if isinstance(loader := module_globals.get("__loader__"), _Loader):
        return loader.importer
    for finder in sys.meta_path:
        if isinstance(finder, Importer) and module_globals.get("__name__") in finder.modules:
            return finder
    return None


def _take_out(top_names: set[str]) -> dict[str, ModuleType]:
    """Remove some packages from `sys.modules`, with all their modules, and return those."""
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in top_names}


def _holds_python(place: str) -> bool:
    for _, _, names in os.walk(place.rstrip("/*"), followlinks=True):
        if any(name.endswith(".py") for name in names):
            return True
    return False
