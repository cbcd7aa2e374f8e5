"""The folders in which the host keeps its own state for a project."""

import json
import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any

from scouthost.base.errors import ParameterError, explaining_storage_faults
from scouthost.base.writing import write_atomically

JOBS = "var/jobs"
CACHE = "var/cache"
JOURNAL = "var/journal"
STATE_FOLDERS = (JOBS, CACHE, JOURNAL)
# These hold what tools read and replaced, whatever the permissions of the files that it came from.
_PRIVATE_FOLDERS = (JOBS, JOURNAL)


def check_project_is_there(root: Path) -> None:
    """Refuse to go on once the project's folder is gone, since the next write would make it anew."""
    if not os.path.isdir(root):
        raise ParameterError(
            f"The project folder {root} has been moved or deleted. Start scouthost again where the project is now."
        )


def keep_records_private(root: Path) -> None:
    """Close the job store and the journal to everyone who may not write in the project's folder."""
    for name in _PRIVATE_FOLDERS:
        with suppress(OSError):  # it may be missing, read-only or someone else's
            project_mode, mode = os.stat(root).st_mode, os.lstat(root / name).st_mode
            closed = 0 if project_mode & stat.S_IWOTH else stat.S_IRWXO
            if not project_mode & stat.S_IWGRP:
                closed = stat.S_IRWXG | stat.S_IRWXO
            # A link is left alone: one that came with a cloned repository could lead to any folder.
            if stat.S_ISDIR(mode) and mode & closed:
                os.chmod(root / name, stat.S_IMODE(mode) & ~closed)


@explaining_storage_faults()
def make_ignored_folder(folder: Path) -> Path:
    """Create a folder that git ignores, without touching the project's own .gitignore.

    Missing parents are made too, but never the project's folder, which is the one that holds `var`.
    """
    marker = folder / ".gitignore"
    if marker.exists():
        return folder
    root = _project_of(folder)
    if root:
        check_project_is_there(root)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        obstacle = next(filter(os.path.lexists, (folder, *folder.parents)))
        raise ParameterError(
            f"scouthost keeps its records in {folder}, but {obstacle} is not a folder. Rename or remove it."
        ) from None
    if root:
        keep_records_private(root)
    try:
        marker.write_text("*\n")
    except OSError:
        marker.unlink(missing_ok=True)  # a full disk leaves it empty, and git would see the folder for ever
        raise
    return folder


def _project_of(folder: Path) -> Path | None:
    for parent in folder.parents:
        if parent.name == "var":
            return parent.parent
    return None


def read_cached(root: Path, name: str) -> dict[str, Any]:
    """Return the object that `write_cached` stored under a name, or an empty one."""
    with suppress(OSError, ValueError, TypeError), open(f"{root}/{CACHE}/{name}.json", "rb") as file:
        return dict(json.load(file))
    return {}


def write_cached(root: Path, name: str, value: dict[str, Any]) -> None:
    """Store an object in the cache, whole or not at all. A project that cannot be written only loses the shortcut."""
    with suppress(OSError, ParameterError):
        file = make_ignored_folder(root / CACHE) / f"{name}.json"
        file.parent.mkdir(mode=0o700, exist_ok=True)
        write_atomically(file, json.dumps(value))
