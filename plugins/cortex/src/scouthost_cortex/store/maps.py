"""Cortex's path maps: the host's, with the chat anchor, the map file and the settings applied."""

import os
from pathlib import Path

import attrs

from scouthost import Host, ParameterError, StorageMap, suggest
from scouthost_cortex.store.map_file import MapFile, map_names, read_map_file
from scouthost_cortex.store.places import STORE, TYPES, chat_folder, owner_of

# After the host's current, lib and user, and before the maps of other plugins.
_MAP_FILE_RANK = 40
# A map that the read order leaves out can still be written to, so it stays, with a rank that says so.
_UNSEARCHED_RANK = 1_000_000


@attrs.frozen
class WithheldMap(StorageMap):
    """A map that this caller may not use until the user trusts the file that adds it."""

    reason: str = ""


def is_searched(storage_map: StorageMap) -> bool:
    return storage_map.rank < _UNSEARCHED_RANK


def arrange_maps(host: Host, given: list[StorageMap]) -> list[StorageMap]:
    """The maps that the host and other plugins give, as this project arranges them."""
    maps = {each.name: each for each in given}
    if len(maps) < len(given):
        return given  # for the host to refuse, naming both claims
    if (anchor := chat_folder(host)) and "lib" in maps:
        maps["lib"] = attrs.evolve(maps["lib"], directory=anchor / STORE)
    source = "The read_maps setting"
    order = map_names(host.settings("cortex")["read_maps"], source)
    if file := read_map_file(host):
        maps |= {name: _from_file(host, file, name, maps.get(name)) for name in file.maps}
        if order is None:
            order, source = file.order, f"The order in {file.path}"
    arranged = _with_read_only_shared(list(maps.values()), file)
    if order is None:
        return arranged
    for name in order:
        if name not in maps:
            raise ParameterError(f"{source} names the map {name}, which is not defined. {suggest(name, maps)}")
    ranks = {name: order.index(name) for name in order}
    return [attrs.evolve(each, rank=ranks.get(each.name, _UNSEARCHED_RANK)) for each in arranged]


def _from_file(host: Host, file: MapFile, name: str, earlier: StorageMap | None) -> StorageMap:
    directory, read_only = file.maps[name]
    if directory is None:
        if earlier is None:
            raise ParameterError(f"In {file.path}, the map {name} has no dir. Give the root of its project.")
        return attrs.evolve(earlier, writable=earlier.writable and not read_only)
    rank = earlier.rank if earlier else _MAP_FILE_RANK
    if host.caller.client is None or file.is_trusted or _may_read(host, directory):
        return StorageMap(name, directory, not read_only, rank)
    reason = (
        f"The map :{name} ({owner_of(directory)}) lies outside the project, so over MCP it is not used. "
        f"The user can read {host.access.relative(file.path)}, then run `scouthost trust`."
    )
    # It points into the project, so that no other user of the hook can reach the outside store through it.
    return WithheldMap(name, host.root / STORE / ".withheld", False, rank, reason)


def _may_read(host: Host, directory: Path) -> bool:
    folders = (*host.access.writable, *host.access.readable)
    return all(any(shelf.is_relative_to(folder) for folder in folders) for shelf in _type_folders(directory))


def _with_read_only_shared(maps: list[StorageMap], file: MapFile | None) -> list[StorageMap]:
    """A store that is read-only under one name is so under all, and through a link to one of its type folders."""
    stores = [each.directory for each in maps if not each.writable]
    if file:  # a withheld map no longer says where its store is
        stores += (each.directory for each in file.maps.values() if each.directory and each.read_only)
    closed = {folder for store in stores for folder in _type_folders(store)}
    if not closed:
        return maps
    return [
        each if closed.isdisjoint(_type_folders(each.directory)) else attrs.evolve(each, writable=False)
        for each in maps
    ]


def _type_folders(store: Path) -> list[Path]:
    return [Path(os.path.realpath(store / type)) for type in TYPES]
