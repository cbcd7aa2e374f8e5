"""Storage maps: the places where a store is looked for."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from scouthost.errors import DefinitionError
from scouthost_hookspecs import StorageMap

if TYPE_CHECKING:
    from scouthost.host import Host


def standard_maps(root: Path, store: str) -> list[StorageMap]:
    """The project, the repository that holds it, and the user's own folder, which Ruby Scout uses too."""
    repository = next((folder for folder in (root, *root.parents) if os.path.lexists(folder / ".git")), root)
    return [
        StorageMap("current", root / store, rank=10),
        StorageMap("lib", repository / store, rank=20),
        StorageMap("user", Path.home() / ".scout" / store, rank=30),
    ]


def storage_maps(host: Host, store: str) -> list[StorageMap]:
    """Every plugin's maps for a store, in read order."""
    maps: dict[str, StorageMap] = {}
    for given in reversed(host.plugins.call("scouthost_storage_maps", host=host, store=store)):
        for each in given:
            if first := maps.get(each.name):
                raise DefinitionError(
                    f"The storage map {each.name} of {store} is claimed for both {first.directory} and "
                    f"{each.directory}. Rename one, or disable the plugin that adds it."
                )
            maps[each.name] = each
    return sorted(maps.values(), key=lambda each: each.rank)
