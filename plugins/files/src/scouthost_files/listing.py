"""What a folder holds, and what a file is."""

import codecs
import hashlib
import itertools
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scouthost import Context, ParameterError
from scouthost_files.text_forms import OPENING, encoding_of, is_binary

PAGE = 1000
_TOOLS_FOLDERS = (".git", ".hg", ".svn", ".nox", ".tox")
_TOOLS_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG")


def list_folder(context: Context, folder: Path, recursive: bool, with_stats: bool, offset: int) -> dict[str, Any]:
    if offset < 0:
        raise ParameterError("offset cannot be negative. Pass 0 for the first page.")
    relative = context.host.access.relative
    first = min(offset, 1 << 60)  # islice takes no larger number.
    entries = list(itertools.islice(_entries(context, folder, recursive), first, first + PAGE + 1))
    files = [entry for entry in entries[:PAGE] if not os.path.isdir(entry)]
    listing: dict[str, Any] = {
        "files": [relative(entry) for entry in files],
        "directories": [relative(entry) for entry in entries[:PAGE] if os.path.isdir(entry)],
    }
    if with_stats:
        listing["stats"] = {relative(entry): _size_and_time(entry.stat()) for entry in files if entry.is_file()}
    if recursive and (unopened := [relative(entry) for entry in entries[:PAGE] if _is_left_unopened(entry)]):
        listing["unopened"] = unopened
    if len(entries) > PAGE:
        listing["truncated"] = (
            f"Cut at {PAGE:,} entries. For the rest pass offset={offset + PAGE}, or list a subfolder."
        )
    return listing


def _entries(context: Context, top: Path, recursive: bool) -> Iterator[os.DirEntry[str]]:
    access = context.host.access
    # Thousands of job records would crowd out the project's own files; they are listed when asked for by name.
    state = {str(protected.path) for protected in access.protected}
    folders = [str(top)]
    for folder in folders:
        context.check_cancelled()
        try:
            children = sorted(os.scandir(folder), key=lambda child: child.name)
        except OSError as error:
            context.warn(f"{access.relative(folder)} was not listed: {error.strerror}.")
            continue
        for child in children:
            if not child.is_symlink() or _leads_inside(context, child):
                yield child
                is_folder = child.is_dir(follow_symlinks=False)
                if recursive and is_folder and child.path not in state and not _belongs_to_a_tool(child):
                    folders.append(child.path)


def _is_left_unopened(entry: os.DirEntry[str]) -> bool:
    return _belongs_to_a_tool(entry) or (entry.is_symlink() and os.path.isdir(entry))


def _belongs_to_a_tool(entry: os.DirEntry[str]) -> bool:
    """Tell whether an entry is a hidden folder of version control, a virtual environment or a cache."""
    if not entry.name.startswith(".") or not entry.is_dir(follow_symlinks=False):
        return False
    return entry.name in _TOOLS_FOLDERS or any(os.path.exists(f"{entry.path}/{mark}") for mark in _TOOLS_MARKS)


def _leads_inside(context: Context, link: os.DirEntry[str]) -> bool:
    return os.path.exists(link) and context.host.access.may_read(link.path)


def describe(context: Context, path: Path) -> dict[str, Any]:
    status = path.stat()
    if not path.is_file():
        return {"type": "directory" if path.is_dir() else "special", "mtime": _size_and_time(status)["mtime"]}
    digest, lines, last = hashlib.sha256(), 0, b"\n"
    with path.open("rb") as file:
        opening = file.read(OPENING)
        encoding = encoding_of(opening)
        decoder = codecs.getincrementaldecoder(encoding)("replace")
        file.seek(0)
        while block := file.read(1 << 20):
            context.check_cancelled()
            digest.update(block)
            if encoding != "utf-8":
                block = decoder.decode(block).encode()
            lines, last = lines + block.count(b"\n"), block[-1:]
    counted = {"lines": lines + (last != b"\n"), "sha256": digest.hexdigest()}
    return {"type": "file", "binary": is_binary(opening), **_size_and_time(status), **counted}


def _size_and_time(status: os.stat_result) -> dict[str, Any]:
    return {"size": status.st_size, "mtime": time.strftime("%Y-%m-%d %H:%M:%S %z", time.localtime(status.st_mtime))}
