"""Telling the resources in one folder from their sidecars."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from scouthost_cortex.store.names import FILES, INFO


class Listing(NamedTuple):
    """The names in a folder, without sidecars and those that start with a dot."""

    files: list[str]
    links: list[str]
    folders: list[str]


def list_folder(path: str) -> Listing:
    listing = Listing([], [], [])
    try:
        with os.scandir(path) as found:
            entries = {entry.name: entry for entry in found}
    except (FileNotFoundError, NotADirectoryError):
        return listing
    for name, entry in entries.items():
        if name[0] == "." or (name.endswith((INFO, FILES)) and _is_sidecar(name, entries)):
            continue
        if entry.is_file(follow_symlinks=False):
            listing.files.append(name)
        elif entry.is_symlink():
            listing.links.append(name)
        elif entry.is_dir():
            listing.folders.append(name)
    return listing


def _is_sidecar(name: str, beside: Mapping[str, os.DirEntry[str]]) -> bool:
    owner = name[: name.rindex(".")]
    if owner in beside and not beside[owner].is_dir(follow_symlinks=False):
        return True
    # Those of a resource that was deleted by hand.
    files = beside.get(owner + FILES)
    return files is not None and (owner + INFO in beside or os.path.isdir(f"{files.path}/history"))
