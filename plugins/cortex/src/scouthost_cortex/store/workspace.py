"""The stores as one call sees them: finding a resource, and getting the right to change it."""

import os
import shlex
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
from scouthost_cortex.store.places import MAP_FILE, TYPES, owner_of, store_maps
from scouthost_cortex.store.removed import last_removed
from scouthost_cortex.store.shelf import Resource, Shelf, cannot_read
from scouthost_cortex.store.spelling import as_stored, check_no_twin

T = TypeVar("T")


class Workspace:
    """Opening one finishes any change that was killed in a store that it may write.

    Args:
        host: Acts for the caller.
        warn: Takes each warning.
        map: The map that the caller named. Resources are then sought there alone, and may be changed there.
    """

    def __init__(self, host: Host, warn: Callable[[str], object], map: str | None = None) -> None:
        self.host = host
        self.access = host.access
        self.warn = warn
        self._named = map_name(map) if map else None
        self._maps = {each.name: each for each in store_maps(host)}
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
        return [each for shelf in self.shelves(type) if (each := as_stored(shelf, name)).exists()]

    def places(self, type: str, name: str) -> list[Resource]:
        """Return where a name is sought, in order: in the named map, or else in the searched ones."""
        shelves = self.shelves(type) if self._named is None else [self.shelf(type, self._named)]
        return [as_stored(shelf, name) for shelf in shelves]

    def find(self, type: str, name: str, *, deleted: bool = False) -> Resource:
        """The first resource of this name. With `deleted`, the sidecar of one that was deleted by hand will do."""
        places = self.places(type, name)
        if found := next((each for each in places if each.exists()), None):
            return found
        remains = next((each for each in places if os.path.isfile(each.info) and os.path.isdir(each.files)), None)
        if remains and deleted:
            return remains
        if remains and type == "artifacts":
            hint = (
                "Its file was deleted by hand: cortex_history lists its versions, and cortex_restore brings one back."
            )
        elif any(map(last_removed, places)):
            hint = "It was removed: cortex_restore brings it back."
        elif others := [each for other in TYPES for each in self.copies(other, name)]:
            hint = f"There is one among the {others[0].shelf.type} of :{others[0].shelf.map.name}."
        else:
            hint = suggest(name, (each for shelf in self.shelves(type) for each in self.names(shelf)))
        where = f" in :{self._named}" if self._named else ""
        raise ParameterError(f"There is no {type[:-1]} {name}{where}. {hint}")

    def place(self, type: str, name: str) -> Resource:
        """Return where a write goes: to the named map, to the resource that a read finds, or to the write map."""
        if self._named is None and (copies := self.copies(type, name)):
            return copies[0]
        resource = as_stored(self.shelf(type, self._named or self._write_map), name)
        if not resource.exists():
            check_not_reserved(name)
            check_no_twin(resource)
        if not is_searched(resource.shelf.map):
            self.warn(f"The map :{resource.shelf.map.name} is not in the read order, so {name} will not be found.")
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
            self.check_may_change(resource)
            for shelf in others:
                self._check_writable(shelf, resource)
            shelves = {shelf.folder for shelf in (*others, resource.shelf)}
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

    def check_may_change(self, resource: Resource) -> None:
        """Refuse a change that the resource's map forbids, or one to another project's copy that nobody asked for."""
        shelf = resource.shelf
        if shelf.map.writable and not self._was_chosen(shelf):
            raise ParameterError(
                f"{resource} was not changed: it is in the map :{shelf.map.name} ({shelf.map.directory}), which is not "
                f"this project's store. Give map={shelf.map.name} to change that copy, or map=current for one of "
                "this project's own."
            )
        self._check_writable(shelf, resource)

    @property
    def _write_map(self) -> str:
        return map_name(self.host.settings("cortex")["write_map"])

    def _was_chosen(self, shelf: Shelf) -> bool:
        """Return whether a shelf is the project's own, or one that the call or the user's `write_map` names."""
        names = [name for name in ("current", self._named, self._write_map) if name in self._shelves]
        return any(self.shelf(shelf.type, name).folder == shelf.folder for name in names if name)

    def _is_granted(self, shelf: Shelf) -> bool:
        """Return whether the caller may write there. A person may; an MCP client or an agent only as tools may."""
        caller = self.host.caller
        if caller.client is None and caller.grant.specs is None:
            return True
        if shelf.map.name == "current" and caller.client is None:
            return True  # the user may keep the project's own store elsewhere, behind a link
        return any(shelf.folder.is_relative_to(folder) for folder in self.access.writable)

    def _check_writable(self, shelf: Shelf, resource: Resource) -> None:
        if not shelf.map.writable:
            raise AccessDenied(
                f"{resource} was not changed: the map :{shelf.map.name} is read-only. Use another name, give "
                f"map=current for a copy of this project's own, or remove read_only from {MAP_FILE}."
            )
        if not self._is_granted(shelf):
            store = shelf.folder.parent if shelf.folder.name == shelf.type else shelf.folder
            raise AccessDenied(
                f"{resource} was not changed: the map :{shelf.map.name} lies outside the folders that tools may "
                f"write. Start scouthost with --allow-write {shlex.quote(str(store))} to permit this."
            )
        nearest = next(each for each in (shelf.folder, *shelf.folder.parents) if os.path.exists(each))
        if not os.access(nearest, os.W_OK):
            raise AccessDenied(f"{resource} was not changed: you may not write to {nearest}. Check its permissions.")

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
        granted = (owner, *self.access.writable, *self.access.readable)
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
