"""Reading a project's files once, and noticing later that any of them has changed."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from scouthost.jobs.digests import digest_file, digest_json
from scouthost.projects.opens import noting_opens
from scouthost.stamps import Stamp, is_settled, stamp_of

T = TypeVar("T")


class _Seen(NamedTuple):
    value: Any
    stamp: Stamp | None
    settled: bool


class Watch:
    """A snapshot that grows as files are asked for: each answer stays the same for as long as the snapshot lives."""

    def __init__(self) -> None:
        self._seen: dict[tuple[str, Callable[[str], Any]], _Seen] = {}

    def read(self, file: Path) -> bytes | None:
        """A file's bytes; None if it is missing or is no regular file."""
        return self.ask(file, _content)

    def digest(self, file: Path) -> str | None:
        """Of a file's content, or of the names in a folder."""
        return self.ask(file, _digest)

    def names(self, folder: Path) -> tuple[str, ...] | None:
        """A folder's entries, sorted, with `/` after each subfolder; None if it is missing."""
        return self.ask(folder, _names)

    def is_folder(self, path: Path) -> bool:
        return self.ask(path, os.path.isdir)

    def files(self, folder: Path, suffix: str = "") -> list[Path]:
        """The files below a folder: shallow before deep, then by name."""
        found: list[Path] = []
        level, visited = [folder], set[str]()
        while level:
            entries = [(parent, name) for parent in level for name in self.names(parent) or ()]
            found += [parent / name for parent, name in entries if name.endswith(suffix) and not name.endswith("/")]
            below = {os.path.realpath(parent / name): parent / name for parent, name in entries if name.endswith("/")}
            level = [path for real, path in below.items() if real not in visited]
            visited.update(below)
        return found

    def ask(self, path: Path, probe: Callable[[str], T]) -> T:
        key = (str(path), probe)
        seen = self._seen.get(key) or self._seen.setdefault(key, _look(*key))
        value: T = seen.value
        return value

    def has_changed(self) -> bool:
        for key, seen in list(self._seen.items()):
            status = _status(key[0])
            if seen.settled and seen.stamp == (status and stamp_of(status)):
                continue
            if (now := _look(*key)).value != seen.value:
                return True
            self._seen[key] = now
        return False


def _look(path: str, probe: Callable[[str], Any]) -> _Seen:
    # The stamp is taken first, so a write during the probe shows as a change next time.
    status = _status(path)
    settled = status is None or is_settled(status)
    with noting_opens(None):
        return _Seen(probe(path), status and stamp_of(status), settled)


def _status(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except OSError:
        return None


def _content(path: str) -> bytes | None:
    return Path(path).read_bytes() if os.path.isfile(path) and os.access(path, os.R_OK) else None


def _digest(path: str) -> str | None:
    if os.path.isdir(path):
        return digest_json(_names(path))
    return digest_file(path) if os.path.isfile(path) and os.access(path, os.R_OK) else None


def _names(path: str) -> tuple[str, ...] | None:
    try:
        with os.scandir(path) as entries:
            shown = (entry for entry in entries if not entry.name.startswith(".") and entry.name != "__pycache__")
            return tuple(sorted(entry.name + "/" * entry.is_dir() for entry in shown))
    except OSError:
        return None
