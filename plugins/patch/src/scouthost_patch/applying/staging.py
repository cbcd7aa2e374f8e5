"""The project's files as the patch has left them so far. Nothing is written before `commit`."""

import os
import stat
from pathlib import Path
from typing import NamedTuple

from scouthost import Access, Change
from scouthost_patch.model import Refusal

MAX_FILE_SIZE = 64 * 1024 * 1024


class File(NamedTuple):
    """`mode` is None for a new file that takes the usual permissions."""

    content: bytes
    mode: int | None


class StagedTree:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._guard = access.write_guard()
        self._staged: dict[Path, File | None] = {}
        self._prunable: set[Path] = set()

    def resolve(self, name: str, *, follow: bool = True, as_typed: bool = False) -> Path:
        """Return the real path of a name that the patch may write. By default it may only look like a file's."""
        path = str(self._access.root / name)
        real = self._access.resolve(path if as_typed else self._access.as_stored(path), follow=follow)
        self._guard(real, name)
        return Path(real)

    def shown(self, path: Path) -> str:
        return self._access.relative(path)

    def may_list(self, folder: Path) -> bool:
        return os.path.isdir(folder) and self._access.may_read(folder)

    def read(self, path: Path) -> File | None:
        return self._staged[path] if path in self._staged else self.read_original(path)

    def read_original(self, path: Path) -> File | None:
        if os.path.islink(path):
            raise Refusal("unsupported", f"{self.shown(path)} is a symbolic link. Use delete, or a command, on it.")
        if not os.path.isfile(path):
            return None
        status = path.stat()
        if status.st_size > MAX_FILE_SIZE:
            raise Refusal("unsupported", f"{self.shown(path)} is over {MAX_FILE_SIZE >> 20} MiB. Use a command on it.")
        return File(path.read_bytes(), stat.S_IMODE(status.st_mode))

    def write(self, path: Path, file: File) -> None:
        if os.path.isfile(path) and not os.access(path, os.W_OK):
            raise Refusal("conflict", f"{self.shown(path)} is write-protected. Run chmod u+w on it first.")
        self._staged[path] = file

    def delete(self, path: Path, *, prune: bool) -> None:
        """Stage a file's deletion. With `prune`, folders that this leaves empty go too."""
        self._staged[path] = None
        if prune:
            self._prunable.update(folder for folder in path.parents if self._access.root in folder.parents)

    def check(self) -> None:
        """Refuse a file where a folder stays, and a folder where a file stays."""
        for path in self._written():
            if os.path.lexists(path) and not os.path.isfile(path) and not self._is_emptied(path):
                raise Refusal("conflict", f"{self.shown(path)} is a folder or a device. Choose another path.")
            for folder in path.parents:
                if self._staged[folder] if folder in self._staged else os.path.isfile(folder):
                    raise Refusal("conflict", f"{self.shown(folder)} is a file, so it cannot hold {self.shown(path)}.")

    def commit(self, change: Change) -> None:
        written = self._written()
        needed = {folder for path in written for folder in path.parents}
        for path, file in self._staged.items():
            if file is None and os.path.isfile(path):
                change.delete(path)
        for folder in (self._prunable | set(written)) - needed:
            if self._is_emptied(folder):
                change.delete(folder)
        for path, file in written.items():
            change.write(path, file.content, mode=file.mode)

    def _written(self) -> dict[Path, File]:
        return {path: file for path, file in self._staged.items() if file}

    def _is_emptied(self, folder: Path) -> bool:
        """Return whether this is a folder that holds files, all of which the patch deletes."""
        if os.path.islink(folder) or not os.path.isdir(folder):
            return False
        entries = list(folder.iterdir())
        return bool(entries) and all(
            self._staged.get(entry, True) is None or self._is_emptied(entry) for entry in entries
        )
