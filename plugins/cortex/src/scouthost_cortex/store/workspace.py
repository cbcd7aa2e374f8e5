"""The stores as one call sees them: finding a resource, and getting the right to change it."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from scouthost import AccessDenied, Host, ParameterError, StorageMap, git_ignore_warning, suggest
from scouthost_cortex.store import commits
from scouthost_cortex.store.folders import Listing, list_folder
from scouthost_cortex.store.map_file import map_name, misnamed_map_files
from scouthost_cortex.store.maps import WithheldMap, is_searched
from scouthost_cortex.store.names import check_not_reserved
from scouthost_cortex.store.places import MAP_FILE, STORE, TYPES, owner_of
from scouthost_cortex.store.shelf import Resource, Shelf, cannot_read

T = TypeVar("T")


class Workspace:
    """Opening one finishes any change that was killed in a store that it may write."""

    def __init__(self, host: Host, warn: Callable[[str], object]) -> None:
        self.host = host
        self.access = host.access
        self.warn = warn
        self._maps = {each.name: each for each in host.storage_maps(STORE)}
        self._refusals: dict[str, str] = {}
        self._shelves: dict[str, list[Shelf]] = {}
        for each in self._maps.values():
            shelves = [Shelf(type, each, Path(os.path.realpath(each.directory / type))) for type in TYPES]
            if reason := self._refusal(each, shelves):
                self._refusals[each.name] = reason
                warn(reason)
            else:
                self._shelves[each.name] = shelves
                self._prepare(each, shelves)
        for path in misnamed_map_files(host):
            warn(f"{path} is not read. Rename it to {MAP_FILE}.")

    def shelves(self, type: str, *, unsearched: bool = False) -> list[Shelf]:
        """Those of a namespace in read order. Maps of one folder count once."""
        distinct: dict[Path, Shelf] = {}
        for shelf in (self.shelf(type, name) for name in self._shelves):
            if unsearched or is_searched(shelf.map):
                distinct.setdefault(shelf.folder, shelf)
        return list(distinct.values())

    def shelf(self, type: str, map: str) -> Shelf:
        name = map_name(map)
        if name in self._refusals:
            raise AccessDenied(self._refusals[name])
        if name not in self._shelves:
            raise ParameterError(f"There is no path map {name[:100]}. {suggest(name, self._maps)}")
        return self._shelves[name][TYPES.index(type)]

    def names(self, shelf: Shelf, prefix: str = "", listing_of: Callable[[str], Listing] = list_folder) -> list[str]:
        """`Shelf.names`, passing over a folder that cannot be read with a warning."""

        def listing_or_warning(folder: str) -> Listing:
            try:
                return listing_of(folder)
            except OSError as error:
                self.warn(cannot_read(folder.rstrip("/"), error))
                return Listing([], [], [])

        return shelf.names(self.access, prefix, listing_or_warning)

    def copies(self, type: str, name: str) -> list[Resource]:
        """What has this name in the searched maps. The first is the one that counts."""
        return [each for shelf in self.shelves(type) if (each := Resource(shelf, name)).exists()]

    def find(self, type: str, name: str, *, map: str | None = None, deleted: bool = False) -> Resource:
        """The first resource of this name. With `deleted`, the sidecar of one that was deleted by hand will do."""
        places = [Resource(shelf, name) for shelf in ([self.shelf(type, map)] if map else self.shelves(type))]
        if found := next((each for each in places if each.exists()), None):
            return found
        remains = next((each for each in places if os.path.isfile(each.info) and os.path.isdir(each.files)), None)
        if remains and deleted:
            return remains
        if remains and type == "artifacts":
            hint = (
                "Its file was deleted by hand: cortex_history lists its versions, and cortex_restore brings one back."
            )
        elif others := [each for other in TYPES for each in self.copies(other, name)]:
            hint = f"There is one among the {others[0].shelf.type} of :{others[0].shelf.map.name}."
        else:
            hint = suggest(name, (each for shelf in self.shelves(type) for each in self.names(shelf)))
        raise ParameterError(f"There is no {type[:-1]} {name}{f' in :{map_name(map)}' if map else ''}. {hint}")

    def place(self, type: str, name: str) -> Resource:
        """Where a write to this name goes: to the resource that a read finds, or else to the write map."""
        if copies := self.copies(type, name):
            return copies[0]
        resource = Resource(self.shelf(type, self.host.settings("cortex")["write_map"]), name)
        if not resource.exists():
            check_not_reserved(name)
        if not is_searched(resource.shelf.map):
            self.warn(
                f"The write map :{resource.shelf.map.name} is not in the read order, so {name} will not be found."
            )
        return resource

    def notes(self, resource: Resource) -> list[str]:
        """The line that makes it plain, if it is so, that other maps have the same name."""
        if len(copies := self.copies(resource.shelf.type, resource.name)) < 2:
            return []
        paths = " | ".join(str(each.path) for each in copies)
        return [f"[note] {resource.name} exists in more than one path map; using :{resource.shelf.map.name} ({paths})"]

    @contextmanager
    def changing(self, locate: Callable[[], Resource], *others: Shelf) -> Iterator[Resource]:
        """Lock the shelf of the resource that `locate` gives, and any others, against all who would change them."""
        while True:
            resource = locate()
            shelves = {shelf.folder: self.writable(shelf, resource) for shelf in (*others, resource.shelf)}
            new = [folder for folder in shelves if not folder.exists()]
            with ExitStack() as locks:
                for folder in sorted(shelves):  # in one order, so that two moves cannot wait for each other
                    locks.enter_context(commits.locked(folder, self.host.caller.check_cancelled))
                for folder in new:
                    if warning := git_ignore_warning(self.host.root, folder):
                        self.warn(warning)
                if locate() == resource:  # it may have moved while we waited
                    yield resource
                    return

    def writable(self, shelf: Shelf, resource: Resource) -> Shelf:
        if not shelf.map.writable:
            raise AccessDenied(
                f"{resource} was not changed: the map :{shelf.map.name} is read-only. Use another name or map, "
                f"or remove read_only from {MAP_FILE}."
            )
        nearest = next(each for each in (shelf.folder, *shelf.folder.parents) if os.path.exists(each))
        if not os.access(nearest, os.W_OK):
            raise AccessDenied(f"{resource} was not changed: you may not write to {nearest}. Check its permissions.")
        return shelf

    def steadily(self, resource: Resource, read: Callable[[], T]) -> T:
        """Read a resource with its sidecars as they stood at one moment, without a lock, which would be a write."""
        shelf = resource.shelf
        while True:
            before = _stamp(resource.info)
            value = read()
            if not self._is_changing(shelf) and _stamp(resource.info) == before:
                return value
            self.host.caller.check_cancelled()
            time.sleep(0.002)

    def _is_changing(self, shelf: Shelf) -> bool:
        if not commits.is_unsettled(shelf.folder):
            return False
        if commits.is_locked(shelf.folder):
            return True
        # Its writer has just ended, or was killed. Read again, unless the change must stay as it is.
        self._recover(shelf)
        return _can_write(shelf) or not commits.is_unsettled(shelf.folder)

    def _recover(self, shelf: Shelf) -> None:
        if _can_write(shelf):
            commits.recover(shelf.folder)
        elif commits.is_unsettled(shelf.folder) and not commits.is_locked(shelf.folder):
            self.warn(
                f"A change to the {shelf.type} of :{shelf.map.name} was interrupted, so one history may lag. "
                "Any Cortex call from a project that may write there finishes it."
            )

    def _prepare(self, storage_map: StorageMap, shelves: list[Shelf]) -> None:
        if storage_map.name != "user" and not os.path.isdir(owner := owner_of(storage_map.directory)):
            self.warn(f"The map :{storage_map.name} points at {owner}, which does not exist. Check its dir.")
        for shelf in shelves:
            try:
                os.stat(f"{shelf.folder}/.")
            except PermissionError as error:  # to a look-up by name, it would just seem empty
                self.warn(cannot_read(shelf.folder, error))
            except OSError:
                continue
            else:
                self._recover(shelf)

    def _refusal(self, storage_map: StorageMap, shelves: list[Shelf]) -> str | None:
        if isinstance(storage_map, WithheldMap):
            return storage_map.reason
        owner, root = owner_of(storage_map.directory), self.host.root
        if self.host.caller.client is None or not (root.is_relative_to(owner) or owner.is_relative_to(root)):
            return None
        # A repository can ship its store as a link to anywhere.
        granted = (owner, *self.access.writable, *(() if storage_map.writable else self.access.readable))
        for shelf in shelves:
            if not any(shelf.folder.is_relative_to(folder) for folder in granted):
                return (
                    f"The map :{storage_map.name} leads through a link to {shelf.folder.parent}, so over MCP it is "
                    "not used. Start scouthost with --allow-write and that folder to permit this."
                )
        return None


def _can_write(shelf: Shelf) -> bool:
    return shelf.map.writable and os.access(shelf.folder, os.W_OK)


def _stamp(path: Path) -> tuple[int, int, int] | None:
    with suppress(OSError):
        return (status := path.stat()).st_ino, status.st_size, status.st_ctime_ns
    return None
