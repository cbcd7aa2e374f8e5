"""Questions about absolute paths. Most take strings, since a sandbox's plan asks hundreds of them for each command."""

import os
from pathlib import Path

StrPath = str | os.PathLike[str]

MOST_LINKS = 40  # as many as Linux follows


def is_within(path: str, folder: str) -> bool:
    """Return whether a normalized absolute path is the folder or lies below it."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def follow_links(path: str) -> tuple[str, dict[str, str]]:
    """Return the real path, and each symbolic link on the way to it: where it lies, and its target as written."""
    links: dict[str, str] = {}
    reached, pending, followed = "", path.split("/")[::-1], 0
    while pending:
        name = pending.pop()
        if name == "..":
            reached = reached.rpartition("/")[0]
        elif name not in ("", "."):
            step = f"{reached}/{name}"
            if not os.path.islink(step):
                reached = step
                continue
            if (followed := followed + 1) > MOST_LINKS:
                # This is a loop. The path as given fails to open, whereas the point that was reached might not.
                return path, links
            links[step] = target = os.readlink(step)
            if target.startswith("/"):
                reached = ""
            pending += target.split("/")[::-1]
    return reached or "/", links


def find_repository(folder: Path) -> Path | None:
    """Return the nearest folder, this one or one above it, that is the top of a git repository."""
    for candidate in (folder, *folder.parents):
        if os.path.lexists(candidate / ".git"):
            return candidate
    return None
