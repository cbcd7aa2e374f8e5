"""Questions about absolute paths. They are strings here: a plan asks hundreds of them for every command."""

import os
from collections.abc import Iterable, Iterator

_MOST_LINKS = 40


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def is_within_any(path: str, folders: Iterable[str]) -> bool:
    return any(is_within(path, folder) for folder in folders)


def parents(path: str) -> Iterator[str]:
    """The folders above a path, nearest first."""
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)


def links_along(path: str) -> dict[str, str]:
    """Each symbolic link that is followed to reach a path, by its real location, with its target as written."""
    links: dict[str, str] = {}
    reached, pending, followed = "/", path.split("/")[::-1], 0
    while pending and followed < _MOST_LINKS:
        step = os.path.normpath(os.path.join(reached, pending.pop()))
        try:
            links[step] = target = os.readlink(step)
        except OSError:
            reached = step
        else:
            followed += 1
            reached = "/" if target.startswith("/") else reached
            pending += target.split("/")[::-1]
    return links


def read_pointer(file: str) -> str:
    """The text of a small file that names other paths; nothing if it is missing, or is a pipe that would block."""
    if not (os.path.isfile(file) and os.access(file, os.R_OK)):
        return ""
    with open(file, "rb") as opened:
        return os.fsdecode(opened.read(1 << 20)).replace("\0", "")
