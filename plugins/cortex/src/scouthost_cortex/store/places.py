"""Where a project's store and its map file are looked for. Every command loads this, so it stays light."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from scouthost import StorageMap, find_repository

if TYPE_CHECKING:
    from scouthost import Host

STORE = "var/cortex"
TYPES = ("conversations", "briefs", "artifacts")
MAP_FILE = "cortex_path_map.yaml"


@attrs.frozen(eq=False, repr=False)
class BrokenMaps(StorageMap):
    """Stands in for all of the store's maps while the map file cannot be used."""

    error: Exception = attrs.field(kw_only=True)


def store_maps(host: Host) -> list[StorageMap]:
    """Return the store's maps in read order, or raise what is wrong with the map file."""
    maps = host.storage_maps(STORE)
    for storage_map in maps:
        if isinstance(storage_map, BrokenMaps):
            raise storage_map.error
    return maps


def chat_folder(host: Host) -> Path | None:
    """The anchor that SCOUT_CHAT_DIR or the `chat_dir` setting gives."""
    given: str | None = host.settings("cortex")["chat_dir"]
    return Path(host.access.resolve(given)) if given else None


def map_file_places(host: Host) -> dict[Path, Path]:
    """Each path that the map file may have, the preferred one first, with the project folder that it belongs to."""
    projects = filter(None, (chat_folder(host), host.root, find_repository(host.root)))
    return {project / folder / MAP_FILE: project for project in projects for folder in (".", "etc")}


def owner_of(store: Path) -> Path:
    """The project folder that holds a store."""
    return store.parent.parent
