"""What `remove` has taken from a shelf, kept so that `restore` can put it back.

Each removal is a numbered folder in the shelf's `.removed`, which git ignores. It holds the resource and its sidecars
as they were, and the resource's name in the file `.name`.
"""

import os
from contextlib import suppress
from pathlib import Path

from scouthost import AccessDenied, make_ignored_folder
from scouthost_cortex.store.commits import committing
from scouthost_cortex.store.shelf import Resource, Shelf

_REMOVED = ".removed"
_NAME = ".name"


def set_aside(resource: Resource) -> None:
    """Take a resource and its sidecars off their shelf, whose lock the caller holds."""
    shelf, name = resource
    if (folder := shelf.folder / _REMOVED).is_symlink():
        raise AccessDenied(f"{resource} was not removed: {folder} is a symbolic link. Remove the link first.")
    make_ignored_folder(folder)
    removal = f"{_REMOVED}/{max(_numbers(folder), default=0) + 1}"
    with committing(shelf.folder) as commit:
        for ending in resource.parts():
            commit.rename(name + ending, f"{removal}/{name}{ending}")
        commit.write(f"{removal}/{_NAME}", name.encode())
        commit.apply()


def last_removed(resource: Resource) -> Resource | None:
    """Return what was last removed under this name, as a resource on a shelf of its own."""
    shelf, name = resource
    folder = shelf.folder / _REMOVED
    for number in sorted(_numbers(folder), reverse=True):
        removal = folder / str(number)
        with suppress(OSError):
            if (removal / _NAME).is_file() and (removal / _NAME).read_bytes() == name.encode():
                removed = Resource(Shelf(shelf.type, shelf.map, removal), name)
                # A repository could bring a link here, through which other files would be moved into the store.
                if removed.parts() and removed.path.parent.resolve() == removed.path.parent:
                    return removed
    return None


def put_back(removed: Resource, resource: Resource) -> None:
    """Return a removed resource to its shelf. The caller holds the lock, and has checked that the name is free."""
    removal = removed.shelf.folder.relative_to(resource.shelf.folder)
    with committing(resource.shelf.folder) as commit:
        for ending in removed.parts():
            commit.rename(f"{removal}/{resource.name}{ending}", resource.name + ending)
        commit.delete(f"{removal}/{_NAME}")
        commit.apply()


def _numbers(folder: Path) -> list[int]:
    try:
        return [int(name) for name in os.listdir(folder) if name.isdecimal()]
    except OSError:
        return []
