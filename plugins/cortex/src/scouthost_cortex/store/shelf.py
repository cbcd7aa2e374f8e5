"""A shelf is one namespace of one map: a folder of resources and their sidecars."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from scouthost import Access, AccessDenied, ParameterError, StorageMap
from scouthost_cortex.store.folders import Listing, list_folder
from scouthost_cortex.store.names import FILES, INFO

MAX_SIZE = 64 * 1024 * 1024


def cannot_read(path: object, error: OSError) -> str:
    return f"{path} cannot be read: {error.strerror}. Check its permissions."


class Shelf(NamedTuple):
    """`folder` has its links resolved, so two maps of one store give equal folders."""

    type: str
    map: StorageMap
    folder: Path

    def names(self, access: Access, prefix: str = "", listing_of: Callable[[str], Listing] = list_folder) -> list[str]:
        """Those of its resources that start with a prefix, in no order. Links to folders are not followed."""
        found: list[str] = []
        pending = [""]
        while pending:
            parent = pending.pop()
            files, links, folders = listing_of(folder := f"{self.folder}/{parent}")
            links = [each for each in links if os.path.isfile(folder + each) and self.may_read(folder + each, access)]
            found += [parent + each for each in files + links]
            below = (f"{parent}{each}/" for each in folders)
            pending += (each for each in below if each.startswith(prefix) or prefix.startswith(each))
        return [name for name in found if name.startswith(prefix)] if prefix else found

    def may_read(self, path: str | Path, access: Access) -> bool:
        """A link in a store reaches no further than the store itself or a file tool does."""
        if self._lies_plainly_inside(os.fspath(path)):
            return True
        return Path(os.path.realpath(path)).is_relative_to(self.folder) or access.may_read(path)

    def _lies_plainly_inside(self, path: str) -> bool:
        """The usual case, told quickly: below the folder, which is resolved already, by plain names and no link."""
        inside = f"{self.folder}/"
        while path.startswith(inside):
            parent, _, name = path.rpartition("/")
            if name in ("", ".", "..") or os.path.islink(path):
                return False
            if f"{parent}/" == inside:
                return True
            path = parent
        return False


class Resource(NamedTuple):
    """A name on a shelf, whether or not anything is there."""

    shelf: Shelf
    name: str

    def __str__(self) -> str:
        return f"{self.shelf.type}/{self.name}"

    @property
    def path(self) -> Path:
        return self.shelf.folder / self.name

    @property
    def info(self) -> Path:
        return self.shelf.folder / (self.name + INFO)

    @property
    def files(self) -> Path:
        return self.shelf.folder / (self.name + FILES)

    def exists(self) -> bool:
        return os.path.isfile(self.path) and not self._is_in_sidecar()

    def parts(self) -> list[str]:
        """The endings of what is there: none for the resource itself, then those of its sidecars."""
        return [ending for ending in ("", INFO, FILES) if os.path.lexists(f"{self.path}{ending}")]

    def read(self, access: Access, path: Path | None = None) -> bytes | None:
        """Its content, or that of one of its sidecar files; None if there is no such file."""
        path = path or self.path
        if not os.path.isfile(path):
            return None
        if not self.shelf.may_read(path, access):
            access.check_read(path)
        try:
            with open(path, "rb") as file:
                if os.fstat(file.fileno()).st_size > MAX_SIZE:
                    raise ParameterError(
                        f"{access.relative(path)} is over {MAX_SIZE >> 20} MiB, which is more than Cortex handles. "
                        "Split it, or keep it in the project and cite it as evidence."
                    )
                return file.read()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise ParameterError(cannot_read(access.relative(path), error)) from None

    def check_changeable(self) -> None:
        """Refuse what would write through a link, or into something that is not this resource's."""
        for path in (self.path, self.info, self.files / "history", self.files / "recipes"):
            if os.path.realpath(path) != str(path):
                raise AccessDenied(
                    f"{self} cannot be changed: {path} is, or lies in, a symbolic link. Change its target instead, "
                    "or replace the link by a copy."
                )
        if self.path.is_dir():
            raise ParameterError(f"{self} is a folder of other resources. Choose another name.")
        if self.info.is_dir() or self.files.is_file():
            raise ParameterError(f"{self} needs the names {self.info.name} and {self.files.name}. Rename what has one.")
        if other := self._would_take_over():
            raise ParameterError(
                f"{self} needs the name {other.name} for its sidecar, and other {self.shelf.type} use it. "
                "Rename those first, or choose another name."
            )
        for parent in Path(self.name).parents[:-1]:
            if (self.shelf.folder / parent).is_file():
                raise ParameterError(f"{parent} is a resource, so it cannot hold {self.name}. Choose another name.")
        if self.path.exists() and not os.access(self.path, os.W_OK):
            raise AccessDenied(f"{self.path} is write-protected. Run chmod u+w on it first.")

    def would_be_sidecar_of(self) -> Resource | None:
        """The resource, here or deleted by hand, whose sidecar a file of this name would pass for or lie in."""
        for path in self._paths_named_like_sidecars():
            owner = Resource(self.shelf, str(path.with_suffix("")))
            if not owner.path.is_dir() and set(owner.parts()) - {path.suffix}:
                return owner
        return None

    def _would_take_over(self) -> Path | None:
        """What is listed now, but once this one exists would be hidden as its sidecar, and removed with it."""
        if os.path.lexists(self.path):
            return None
        # Artifacts and briefs read their .info, so they tell a stranger's by its content.
        if self.shelf.type == "conversations" and Resource(self.shelf, self.name + INFO).exists():
            return self.info
        if any(list_folder(str(self.files))) and not Resource(self.shelf, self.name + FILES)._is_in_sidecar():
            return self.files
        return None

    def _is_in_sidecar(self) -> bool:
        for path in self._paths_named_like_sidecars():
            files, links, folders = list_folder(str(self.shelf.folder / path.parent))
            if path.name not in (*files, *links, *folders):
                return True
        return False

    def _paths_named_like_sidecars(self) -> list[Path]:
        paths = (Path(self.name), *Path(self.name).parents)
        return [path for path in paths if path.name.casefold().endswith((INFO, FILES))]
