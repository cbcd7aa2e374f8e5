"""Finding a project's `.env` files, and the variables that they set."""

from __future__ import annotations

import io
import itertools
import json
import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from scouthost import find_repository

_MOST_BYTES = 1024 * 1024
# Every write to a store looks for these files, so a project full of data must not be walked to its end.
_DEEPEST = 4
_MOST_FOLDERS = 1000
_MOST_ENTRIES = 1000

_ENV_FILE = re.compile(r"\.env(?:rc)?(?:[._-].*)?|.+\.env", re.IGNORECASE)
_EXAMPLE = re.compile(r"(?:^|[._-])(?:example|sample|template|tmpl|dist)(?:[._-]|$)", re.IGNORECASE)
_NOT_SEARCHED = {".git", "node_modules", "__pycache__", "var"}
# A comment counts only with `=`, since prose has colons too.
_LOOSE_ASSIGNMENT = re.compile(r"(?:#+ *(?=[^:=]*=))?(?:export +|set +|\$env:)?(\w+)[ \t]*[=:][ \t]*(\S.*)")


def env_variables(root: Path) -> Iterator[tuple[str, str]]:
    """Yield the name and value of each variable in the project's `.env` files. A name may come several times."""
    for path in _env_files(root):
        # What cannot be read here cannot be read by a tool either.
        with suppress(OSError), open(path, "rb") as file:
            content = file.read(_MOST_BYTES)
            yield from _variables(content.decode(json.detect_encoding(content), errors="replace"))


def _variables(text: str) -> Iterator[tuple[str, str]]:
    # Unlike `dotenv_values`, this gives every value of a name that is set twice, and the lines that it cannot read.
    from dotenv.parser import parse_stream

    for binding in parse_stream(io.StringIO(text)):
        line = binding.original.string.strip()
        if binding.key and binding.value:
            yield binding.key, binding.value
            if binding.value in line:
                continue
        # Whoever reads the file also sees a value with its escapes, one that is commented out, and a mistyped line.
        if loose := _LOOSE_ASSIGNMENT.match(line):
            yield loose[1], loose[2].partition(" #")[0].strip().strip("\"'")


def is_env_file(name: str) -> bool:
    """Return whether a file of this name holds a project's real settings, and so perhaps its secrets."""
    return bool(_ENV_FILE.fullmatch(name)) and not _EXAMPLE.search(name)


def _env_files(root: Path) -> Iterator[str]:
    """Yield those of the project, shallowest first, and those above it in its repository, where programs look too."""
    pending = deque([(str(root), 0)])
    if repository := find_repository(root.parent):
        pending += ((str(folder), _DEEPEST) for folder in root.parents if folder.is_relative_to(repository))
    for _ in range(_MOST_FOLDERS):
        if not pending:
            return
        folder, depth = pending.popleft()
        entries = _entries(folder, None if depth == 0 else _MOST_ENTRIES)
        # A pipe is left alone: reading it would wait for its writer.
        for name in {".env", *filter(_ENV_FILE.fullmatch, entries)}:
            if not _EXAMPLE.search(name) and os.path.isfile(path := f"{folder}/{name}"):
                yield path
        is_environment = depth > 0 and ("pyvenv.cfg" in entries or "conda-meta" in entries)
        if depth < _DEEPEST and not is_environment:
            below = sorted(name for name, is_folder in entries.items() if is_folder and name not in _NOT_SEARCHED)
            pending += ((f"{folder}/{name}", depth + 1) for name in below)


def _entries(folder: str, limit: int | None) -> dict[str, bool]:
    """Return the names in a folder, each with whether it is a folder itself, and not a link to one."""
    try:
        with os.scandir(folder) as found:
            return {entry.name: entry.is_dir(follow_symlinks=False) for entry in itertools.islice(found, limit)}
    except OSError:
        return {}
