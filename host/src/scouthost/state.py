"""The folders in which the host keeps its own state for a project."""

import os
from pathlib import Path

from scouthost.errors import ParameterError

JOBS = "var/jobs"
CACHE = "var/cache"
JOURNAL = "var/journal"
STATE_FOLDERS = (JOBS, CACHE, JOURNAL)


def make_ignored_folder(folder: Path) -> Path:
    """Create a folder that git ignores, without touching the project's own .gitignore."""
    marker = folder / ".gitignore"
    if not marker.exists():
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            obstacle = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
            raise ParameterError(
                f"scouthost keeps its records in {folder}, but {obstacle} is not a folder. Rename or remove it."
            ) from None
        marker.write_text("*\n")
    return folder
