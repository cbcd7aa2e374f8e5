"""Finding a project's modules under their ordinary names, and keeping imports from hiding what they depend on.

This also runs in the Pythons that a job starts, from version 3.8 on, so it imports little and nothing of scouthost.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, FileFinder, ModuleSpec, PathFinder
from importlib.machinery import SourceFileLoader as _SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from types import CodeType
    from typing import Any

SITES = ("/site-packages", "/dist-packages")
LAYOUT_VARIABLE = "SCOUTHOST_LAYOUT"
PATH_MARK = "/dev/null/scouthost-project"
"""An entry of a worker's `sys.path`. Process pools hand that list on, and so tell their children from other Pythons."""


class FromSource(_SourceFileLoader):
    """Ignores bytecode files, which pass for current after an edit that keeps the size and the second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class ProjectFinder:
    """Finds the modules in a project's folder, and the packages that are spread over its drafts and promoted files.

    The folder itself stays off `sys.path`, where libraries would list it and so depend on every name in it.

    Args:
        root: The project's folder.
        packages: The folders of each such package, drafts first. A final `/*` takes only the subfolders.
        filled: Those packages that have a file. An empty one gives way to any other module of its name.
    """

    def __init__(self, root: str, packages: Mapping[str, Sequence[str]], filled: Sequence[str]) -> None:
        self.root = root
        self.packages = packages
        self.filled = filled
        self.top_names: set[str] = set()

    def loader_for(self, name: str, file: str) -> FromSource:
        return FromSource(name, file)

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        if path is not None:
            return self._search(name, path) if name.partition(".")[0] in self.top_names else None
        if name == "scouthost" or name in getattr(sys, "stdlib_module_names", ()):
            return None
        spec = self._search(name, [self.root])
        if name not in self.filled and not (spec and spec.has_location) and self._is_installed(name):
            return None  # a mere folder, such as data/, does not hide an installed package
        if name in self.filled or (name in self.packages and not (spec and spec.has_location)):
            spec = self._package(name)
        if spec:
            self.top_names.add(name)
        return spec

    def _is_installed(self, name: str) -> bool:
        own = os.path.join(self.root, name)
        if name not in self.packages and not os.path.isdir(own):
            return True  # or missing altogether, which is for Python to find
        found = PathFinder.find_spec(name)
        return found is not None and (found.has_location or list(found.submodule_search_locations or ()) != [own])

    def _package(self, name: str) -> ModuleSpec:
        folders = [*(place.rstrip("/*") for place in self.packages[name]), os.path.join(self.root, name)]
        files = (os.path.join(folder, "__init__.py") for folder in folders if f"{folder}/*" not in self.packages[name])
        file = next(filter(os.path.isfile, files), None)
        spec = ModuleSpec(name, self.loader_for(name, file) if file else None, origin=file, is_package=True)
        spec.submodule_search_locations, spec.has_location = folders, file is not None
        return spec

    def _search(self, name: str, folders: Sequence[str]) -> ModuleSpec | None:
        """Look in each folder as Python would. A folder without `__init__.py` counts only if there is nothing else."""
        loaders: Any = [(ExtensionFileLoader, EXTENSION_SUFFIXES), (self.loader_for, [".py"])]
        portions: list[str] = []
        for folder in folders:
            takes_files = f"{folder}/*" not in self.packages.get(name.partition(".")[0], ())
            spec = FileFinder(folder, *(loaders if takes_files else ())).find_spec(name)
            if spec and spec.loader:
                return spec
            portions += (spec and spec.submodule_search_locations) or ()
        if not portions:
            return None
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = portions
        return spec

    def take_place(self) -> None:
        """Stand before `sys.path`, and after the modules that are built in."""
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)


class _PoolFinder(ProjectFinder):
    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        return super().find_spec(name, path) if PATH_MARK in sys.path else None


class _NamesOnRequest:
    """Stands for a folder's listing, and looks for each name only when asked."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def __contains__(self, name: str) -> bool:
        return os.path.exists(os.path.join(self._folder, name))


class _MissingModules:
    """The last finder. It finds nothing, but shows an observer where a module that is installed later would appear."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: Any = None) -> None:
        for folder in sys.path if path is None else ():
            if str(folder).endswith(SITES):
                os.path.exists(os.path.join(folder, name))
                os.path.exists(os.path.join(folder, f"{name}.py"))


def _editable_installs() -> set[str]:
    """Return the folders that `.pth` files have added to the path, but for those near the work, which often change."""
    here, found, is_after_site = os.path.join(os.getcwd(), ""), set(), False
    for folder in sys.path:
        is_after_site = is_after_site or folder.endswith(SITES)
        if is_after_site and not here.startswith(f"{folder}/") and not folder.startswith(here):
            found.add(folder)
    return found


def make_imports_observable() -> None:
    """Outside installed packages, compile from source and look for modules by name instead of listing folders."""
    finder: Any = FileFinder
    loader: Any = _SourceFileLoader
    list_folder, get_cached_code, library = finder._fill_cache, loader.get_code, os.path.dirname(os.__file__)
    layout = os.environ.get(LAYOUT_VARIABLE)
    # A Python that a job started is observed from its start, so its listings are seen. A worker's forks inherit theirs.
    editable = _editable_installs() if layout else set()

    def is_installed(path: str) -> bool:
        return path.startswith(library) or any(f"{site}/" in f"{path}/" for site in SITES)

    def fill_cache(self: Any) -> None:
        # On macOS a file would be found under any case of its name.
        if is_installed(self.path) or self.path in editable or sys.platform != "linux":
            list_folder(self)
        else:
            self._path_cache = _NamesOnRequest(self.path)

    def get_code(self: Any, name: str) -> Any:
        is_stable = is_installed(self.path) or name.startswith("scouthost")
        return get_cached_code(self, name) if is_stable else FromSource.get_code(self, name)

    finder._fill_cache, loader.get_code = fill_cache, get_code
    sys.meta_path.append(_MissingModules)
    if layout:
        import json

        _PoolFinder(*json.loads(layout)).take_place()
