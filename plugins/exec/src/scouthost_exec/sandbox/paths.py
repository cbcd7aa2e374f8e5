"""Questions about absolute paths. They are strings here: a plan asks hundreds of them for every command."""

import os
from collections.abc import Iterator

from scouthost import follow_links


def is_within(path: str, *folders: str) -> bool:
    """Whether a path is one of the folders, or lies below one."""
    return f"{path}/".startswith(tuple(f"{folder.rstrip('/')}/" for folder in folders))


def parents(path: str) -> Iterator[str]:
    """The folders above a path, nearest first."""
    while path != "/":
        yield (path := path.rpartition("/")[0] or "/")


def is_redirectable(path: str, *writable: str) -> bool:
    """Whether a link on the way to a path lies where a command could have made it, to choose where the path leads."""
    return any(is_within(link, *writable) for link in follow_links(path)[1])


def is_python_environment(prefix: str) -> bool:
    return os.path.isfile(f"{prefix}/pyvenv.cfg") or os.path.isdir(f"{prefix}/conda-meta")


def read_pointer(file: str) -> str:
    """The text of a small file that names other paths; nothing if it is missing, or is a pipe that would block."""
    if not (os.path.isfile(file) and os.access(file, os.R_OK)):
        return ""
    with open(file, "rb") as opened:
        return os.fsdecode(opened.read(1 << 20)).replace("\0", "")
