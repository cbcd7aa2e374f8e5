"""Keeping each path's state before a command first changes it.

Content is secured as late and as cheaply as possible. A file that is only moved, linked or given another mode needs
nothing. One that loses its last name is kept by a hard link, and only one that is written into is copied. So what must
be secured is looked up by inode, under whatever name the command reaches it.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from scouthost_exec.recording.log import Log, Scope, Stamp, copy_file, stamp_of, state_of, status_in_place, status_of

if TYPE_CHECKING:
    from scouthost import Use

MOST_PATHS = 200_000
# Digests are taken while the command waits, so there are only so many at each tick.
_MOST_DIGESTS, _LARGEST_DIGESTED = 200, 1024 * 1024


class _Kept(NamedTuple):
    number: int
    path: str
    stamp: Stamp | None


class Keeper:
    """The earlier states of one command.

    Args:
        log: Where it says what it has kept.
        scope: Which paths count.
        most_bytes: How much it may copy in all.
    """

    def __init__(self, log: Log, scope: Scope, most_bytes: int) -> None:
        self._log = log
        self._scope = scope
        self._room = most_bytes
        self._count = 0
        self._kept: dict[str, _Kept] = {}
        # The kept files that have no copy yet, by device and inode.
        self._uncopied: dict[tuple[int, int], list[_Kept]] = {}
        # Paths below which everything that there was has been kept. Whatever else turns up there is new.
        self._known_whole: set[str] = set()
        self._names: dict[int, list[str]] | None = None
        self._moving: str | None = None
        self._recent: set[str] = set()
        self._idle: set[str] = set()
        # The stamp of each path that lies still, and its digest if one was taken.
        self._settled: dict[str, tuple[Stamp | None, str]] = {}

    def before(self, use: Use, path: str) -> None:
        """Secure whatever a call is about to destroy."""
        moving, self._moving = self._moving, path if use in ("move", "link") else None
        paths = _tree(path) if use == "move" else [path]
        if len(paths) > 1:
            self._log.write("moved", [status.st_ino for status in map(status_of, paths) if status])
        if not self._scope.keeps(path):
            if moving and use == "replace" and self._scope.keeps(moving):  # it leaves the project
                for leaving in _tree(moving):
                    self._secure(leaving, is_written=True)
            return
        if use in ("write", "edit", "chmod"):
            paths += self._other_names(path)
        for inner in paths:
            self._keep(inner)
            if use in ("move", "replace", "chmod"):
                self._secure_folder(inner)
        if moving and use == "replace":
            self._expect_content(moving, path)
        if use in ("write", "edit", "replace"):
            self._secure(path, is_written=use != "replace")
        if use == "move" or (use == "replace" and _is_empty_or_no_folder(path)):
            self._known_whole.add(path)

    def has_changed(self, path: str) -> bool:
        """Return whether the command has given a path its present content."""
        if path in self._kept:
            return self._kept[path].stamp != stamp_of(status_of(path))
        return self._is_below_known_whole(path)

    def settle(self, pids: Iterable[int]) -> None:
        """Note the state of each path that lies still, so that another's later edit is not put down to the command."""
        idle, self._idle, self._recent = self._idle - self._recent, self._recent, set()
        in_use = idle & _open_files(pids) if idle else set()
        in_use |= idle & {name for path in in_use for name in self._other_names(path)}
        self._idle |= in_use
        for index, path in enumerate(idle - in_use):
            with suppress(OSError):
                state = state_of(path, status := status_in_place(path))
                if state and state[0] == "folder":
                    continue
                digest = ""
                if status and state and state[0] == "file" and index < _MOST_DIGESTS:
                    digest = state[2] = _digest(path) if status.st_size <= _LARGEST_DIGESTED else ""
                self._settled[path] = stamp_of(status), digest
                self._log.write("settled", path, state, stamp_of(status))

    def _keep(self, path: str) -> None:
        self._recent.add(path)
        is_edited_by_another = False
        if path in self._settled:
            is_edited_by_another = not _is_as_settled(path, *self._settled.pop(path))
            self._log.write("touched", path)
        if path in self._kept and not is_edited_by_another:
            return
        if self._count >= MOST_PATHS:
            if self._count == MOST_PATHS:
                self._log.write("hidden", f"it changed over {MOST_PATHS:,} paths")
            self._count = MOST_PATHS + 1
            return
        is_new = not is_edited_by_another and self._is_below_known_whole(path)
        status = None if is_new else status_of(path)
        state = state_of(path, status)
        kept = self._kept[path] = _Kept(self._count, path, stamp_of(status))
        self._count += 1
        self._log.write("kept", kept.number, path, state, kept.stamp, status.st_nlink if status else 0)
        if status and state is None:
            self._log.write("lost", path)
        elif status and state and state[0] == "file":
            self._uncopied.setdefault((status.st_dev, status.st_ino), []).append(kept)

    def _expect_content(self, folder: str, target: str) -> None:
        """A folder that moves brings its content along, perhaps to paths that the command had finished with."""
        for arriving in (target + inner.removeprefix(folder) for inner in _tree(folder)[1:]):
            if arriving in self._kept:
                self._keep(arriving)

    def _secure(self, path: str, *, is_written: bool) -> None:
        """Secure the content at a path for each kept name that it had."""
        status = status_of(path)
        if status is None or (inode := (status.st_dev, status.st_ino)) not in self._uncopied:
            return
        first, *others = self._uncopied[inode]
        # Through another name, a linked file could still be altered after the command has ended.
        if not is_written and not others and status.st_nlink == 1:
            with suppress(OSError):
                os.link(path, self._copy_of(first))
                return
        for kept in self._uncopied.pop(inode):
            try:
                if status.st_size > self._room:
                    raise OverflowError
                copy_file(path, self._copy_of(kept))
                self._room -= status.st_size
            except (OSError, OverflowError):
                with suppress(FileNotFoundError):
                    os.unlink(self._copy_of(kept))
                self._log.write("lost", kept.path)

    def _secure_folder(self, path: str) -> None:
        """An empty folder carries a folder's owner and attributes."""
        kept, status = self._kept.get(path), status_of(path)
        if kept and kept.stamp and status and stat.S_ISDIR(status.st_mode) and status.st_ino == kept.stamp[0]:
            import shutil

            with suppress(OSError):
                os.mkdir(copy := self._copy_of(kept))
                shutil.copystat(path, copy)
                os.chmod(copy, status.st_mode | stat.S_IRWXU)
                os.chown(copy, status.st_uid, status.st_gid)

    def _other_names(self, path: str) -> list[str]:
        """Return a file's other hard links in the project, which change with it. Only this takes a walk."""
        status = status_of(path)
        if status is None or status.st_nlink == 1 or not stat.S_ISREG(status.st_mode):
            return []
        if self._names is None:
            self._names = _names_by_inode(self._scope)
        names = (name for name in self._names.get(status.st_ino, ()) if name != path)
        return [name for name in names if (other := status_of(name)) and os.path.samestat(other, status)]

    def _is_below_known_whole(self, path: str) -> bool:
        while path := path.rpartition("/")[0]:
            if path in self._known_whole:
                return True
        return False

    def _copy_of(self, kept: _Kept) -> str:
        return f"{self._log.folder}/{kept.number}.before"


def _tree(top: str) -> list[str]:
    """Return a path and all below it, following no link."""
    paths = [top]
    if not os.path.islink(top):
        for parent, folders, files in os.walk(top):
            paths += (f"{parent}/{name}" for name in (*folders, *files))
    return paths


def _is_as_settled(path: str, stamp: Stamp | None, digest: str) -> bool:
    """A new time alone is no edit, and the command may have set it: the tracer does not stop for that."""
    now = stamp_of(status_of(path))
    if digest and stamp and now and now != stamp and now[:2] == stamp[:2]:
        with suppress(OSError):
            return os.path.isfile(path) and _digest(path) == digest
    return now == stamp


def _names_by_inode(scope: Scope) -> dict[int, list[str]]:
    names: dict[int, list[str]] = {}
    pending = list(scope.writable)
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    names.setdefault(entry.inode(), []).append(entry.path)
                elif scope.keeps(entry.path):
                    pending.append(entry.path)
    return names


def _is_empty_or_no_folder(path: str) -> bool:
    try:
        with os.scandir(path) as entries:
            return os.path.islink(path) or next(entries, None) is None
    except OSError as error:
        return not isinstance(error, PermissionError)


def _open_files(pids: Iterable[int]) -> set[str]:
    """Return the paths that some processes have open or mapped."""
    paths = set()
    for pid in pids:
        with suppress(OSError):
            for descriptor in os.listdir(f"/proc/{pid}/fd"):
                with suppress(OSError):
                    paths.add(os.readlink(f"/proc/{pid}/fd/{descriptor}"))
            with open(f"/proc/{pid}/maps", errors="surrogateescape") as maps:
                paths.update(line[line.find("/") :].rstrip("\n") for line in maps if "s " in line)
    return paths


def files_open_for_writing(pids: Iterable[int]) -> set[str]:
    """Return the paths that some processes can write through a descriptor or a shared mapping."""
    paths = set()
    for pid in pids:
        with suppress(OSError):
            for entry in os.scandir(f"/proc/{pid}/fd"):
                with suppress(OSError):
                    if entry.stat(follow_symlinks=False).st_mode & stat.S_IWUSR:
                        paths.add(os.readlink(entry.path))
            with open(f"/proc/{pid}/maps", errors="surrogateescape") as maps:
                paths.update(line[line.find("/") :].rstrip("\n") for line in maps if " rw-s " in line)
    return paths


def _digest(path: str) -> str:
    import hashlib

    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
