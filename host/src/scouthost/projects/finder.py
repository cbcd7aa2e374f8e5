"""Which modules a project has, and where each one's source lies. Nothing here runs any."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from scouthost.projects.packages import find_installed, is_installed_from
from scouthost.projects.watch import Watch


class Source(NamedTuple):
    """Where a module comes from. A plain folder is a package without a file."""

    file: Path | None
    content: bytes
    is_package: bool


class Package(NamedTuple):
    """A top-level package that is spread over a folder of drafts and then one of promoted files."""

    folders: tuple[Path, Path]
    nested: bool


class ModuleFinder:
    """Each answer holds for the whole revision, since files are read through its snapshot."""

    def __init__(self, root: Path, packages: Mapping[str, Package], watch: Watch) -> None:
        self.root = root
        self._packages = packages
        self._watch = watch
        self._owned: dict[str, bool] = {}
        self._located: dict[str, Source | None] = {}

    def owns(self, name: str) -> bool:
        """Whether an absolute import of this name means a module of the project."""
        top = name.partition(".")[0]
        if top not in self._owned:
            self._owned[top] = top != "scouthost" and top not in sys.stdlib_module_names and self._is_own(top)
        return self._owned[top]

    def _is_own(self, top: str) -> bool:
        source = self.locate(top)
        if top in self._packages:
            return source is not None or not self._is_installed(top)
        if source is None:
            return False
        if source.file is None:  # a mere folder, such as data/, does not hide an installed package
            return not self._is_installed(top)
        # Entry points and compiled modules lead to the installed copy, so a second one would not do.
        return not (source.is_package and is_installed_from(top, self.root))

    def _is_installed(self, top: str) -> bool:
        spec = find_installed(top)
        places = list(spec.submodule_search_locations or ()) if spec else []
        return spec is not None and (not places or any(Path(place).resolve() != self.root / top for place in places))

    def locate(self, name: str) -> Source | None:
        if name not in self._located:
            self._located[name] = self._search(name)
        return self._located[name]

    def _search(self, name: str) -> Source | None:
        top, *rest = name.split(".")
        package = self._packages.get(top)
        # A repository's own tasks.py or helpers.py gives way only to drafts that exist.
        is_hidden = package is not None and not rest and any(self._watch.files(each, ".py") for each in package.folders)
        bases = self.bases(name)
        for base in bases:
            is_anothers = package is not None and package.nested and base.parent == package.folders[-1]
            single = [] if is_hidden or is_anothers else [base.with_name(f"{base.name}.py")]
            for file in (base / "__init__.py", *single):
                if (content := self._watch.read(file)) is not None:
                    return Source(file, content, file.name == "__init__.py")
        return Source(None, b"", True) if any(map(self._watch.is_folder, bases)) else None

    def top_names(self) -> list[str]:
        """The modules and packages that lie in the project's own folder, and those of drafts."""
        stems = filter(None, map(_module_stem, self._watch.names(self.root) or ()))
        return [*self._packages, *(stem for stem in stems if self._holds_code(stem))]

    def _holds_code(self, top: str) -> bool:
        source = self.locate(top)
        names = self._watch.names(self.root / top) or ()
        return source is not None and (source.file is not None or any(name.endswith(".py") for name in names))

    def submodules(self, name: str) -> list[str]:
        """The modules and packages directly inside a package."""
        entries = {entry for base in self.bases(name) for entry in self._watch.names(base) or ()}
        return sorted(f"{name}.{stem}" for entry in entries if (stem := _module_stem(entry)))

    def bases(self, name: str) -> list[Path]:
        """Where a module may lie, without `.py`, in the order in which to look."""
        top, *rest = name.split(".")
        folders = self._packages[top].folders if top in self._packages else ()
        return [each.joinpath(*rest) for each in (*filter(self._watch.is_folder, folders), self.root / top)]

    def name_of(self, file: Path) -> str:
        """The module that a file of the project holds. A draft of the same name stands in for a promoted file."""
        names = [
            ".".join((top, *file.relative_to(folder).with_suffix("").parts))
            for top, package in sorted(self._packages.items(), key=lambda item: not item[1].nested)
            for folder in package.folders
            if file.is_relative_to(folder) and not (package.nested and file.parent == package.folders[-1])
        ]
        name = names[0] if names else ".".join(file.relative_to(self.root).with_suffix("").parts)
        return name.removesuffix(".__init__")


def _module_stem(entry: str) -> str | None:
    stem = entry.removesuffix("/") if entry.endswith("/") else entry.removesuffix(".py")
    return stem if stem != entry and "." not in stem and stem != "__init__" else None
