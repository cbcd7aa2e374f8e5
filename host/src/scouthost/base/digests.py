"""Content digests of input files and folders."""

from __future__ import annotations

import hashlib
import json
import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any

from scouthost.base.stamps import Stamp, is_settled, stamp_of
from scouthost.base.state import CACHE, STATE_FOLDERS, make_ignored_folder

# A smaller file is hashed in less time than it takes to store its digest.
_WORTH_STORING = 256 * 1024


def digest_file(path: str | os.PathLike[str]) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_json(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


class Digests:
    """SHA-256 digests, each reused while the file's inode, size, mtime and ctime stay the same."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._known: dict[str, tuple[Stamp, str]] = {}

    def of(self, path: str | os.PathLike[str]) -> str:
        """Return the digest of a file or of all that a folder holds, or `missing`.

        A path is relative to the project.
        """
        return self._digest(os.path.join(self._root, path), ())

    def _digest(self, path: str, ancestors: tuple[tuple[int, int], ...]) -> str:
        try:
            status = os.stat(path)
            if stat.S_ISDIR(status.st_mode):
                return self._folder(path, status, ancestors)
            return self._file(path, status) if stat.S_ISREG(status.st_mode) else "special"
        except OSError as error:
            return "unreadable" if isinstance(error, PermissionError) else "missing"

    def _folder(self, path: str, status: os.stat_result, ancestors: tuple[tuple[int, int], ...]) -> str:
        if (identity := (status.st_dev, status.st_ino)) in ancestors:
            return "loop"
        # Running a job changes the host's own state, which must not count as a change to its input.
        state = {os.path.join(self._root, folder) for folder in STATE_FOLDERS}
        children = {name: os.path.normpath(os.path.join(path, name)) for name in sorted(os.listdir(path))}
        digests = {
            name: self._digest(child, (*ancestors, identity)) for name, child in children.items() if child not in state
        }
        if children.get("var") == os.path.join(self._root, "var") and digests["var"] == digest_json({}):
            del digests["var"]
        return digest_json(digests)

    def _file(self, path: str, status: os.stat_result) -> str:
        stamp = stamp_of(status)
        if (known := self._known.get(path)) and known[0] == stamp:
            return known[1]
        stored = self._root / CACHE / "digests" / f"{status.st_dev}-{status.st_ino}"
        is_large = status.st_size >= _WORTH_STORING
        with suppress(OSError, ValueError):
            if is_large and (kept := json.loads(stored.read_bytes()))[:-1] == list(stamp):
                return str(kept[-1])
        settled = is_settled(status)
        digest = digest_file(path)
        if settled:
            self._known[path] = stamp, digest
        if settled and is_large:
            with suppress(OSError):  # a read-only project only loses the shortcut
                (make_ignored_folder(self._root / CACHE) / "digests").mkdir(exist_ok=True)
                stored.write_text(json.dumps([*stamp, digest]))
        return digest
