"""The folders in which the host keeps its own state for a project."""

from pathlib import Path

JOBS = "var/jobs"
CACHE = "var/cache"
JOURNAL = "var/journal"
STATE_FOLDERS = (JOBS, CACHE, JOURNAL)


def make_ignored_folder(folder: Path) -> Path:
    """Create a folder that git ignores, without touching the project's own .gitignore."""
    marker = folder / ".gitignore"
    if not marker.exists():
        folder.mkdir(parents=True, exist_ok=True)
        marker.write_text("*\n")
    return folder
