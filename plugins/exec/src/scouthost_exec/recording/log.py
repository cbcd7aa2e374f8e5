"""What the recorder and its caller share: which paths count, and the log from which the caller makes the entry.

Each line of the log is a JSON list that starts with its kind. It is written before the call that it tells of goes on,
so the log is whole even if the recorder is killed.

| Line | Says |
|---|---|
| `traced` | the command runs under the tracer |
| `kept` number path state stamp links | the path is about to change; `<number>.before` gets its content at need |
| `moved` inodes | these are about to move with their folder |
| `lost` path | its earlier state could not be kept |
| `settled` path state stamp | the command has finished with it, for now |
| `touched` path | the command is at it again |
| `read` path stamp | a file's content was used; a missing file has no stamp |
| `listed` folder names by_python | a folder's names were used |
| `package` path | something below this entry of a site-packages folder was used |
| `unseen` phrase | the command used something that cannot be checked later |
| `hidden` phrase | it may have made changes that could not be seen |
"""

from __future__ import annotations

import json
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

LOG = "log"
TICK = 0.5
"""Seconds between two looks at which files the command has finished with."""

CALL_BEGINS, CALL_ENDS = "/.scouthost-call-begins", "/.scouthost-call-ends"
"""A session's kernel asks about these paths, which stops it until the tracer has dealt with the news."""

Stamp = list[int]
"""A file's inode, size and mtime. Its ctime would change with the recorder's own hard links."""


class Scope(NamedTuple):
    """The paths that a recording covers. Each folder ends in a slash.

    Attributes:
        project: The project's folder.
        writable: Changes below these are kept.
        readable: Reads below these are noted too.
        ignored: Exceptions to both: the host's own folders.
        wrappers: How many programs, of which bubblewrap is the last, run before the command. 0 without a sandbox.
    """

    project: str
    writable: list[str]
    readable: list[str]
    ignored: list[str]
    wrappers: int

    def keeps(self, path: str) -> bool:
        return path.startswith(tuple(self.writable)) and not f"{path}/".startswith(tuple(self.ignored))

    def notes(self, path: str) -> bool:
        folder = f"{path}/"
        return folder.startswith((*self.writable, *self.readable)) and not folder.startswith(tuple(self.ignored))


class Log:
    """The log in a recording's folder."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._path = f"{folder}/{LOG}"
        self._changing = f"{folder}/changing"
        self._next = f"{folder}/next"
        self._descriptor: int | None = None

    def write(self, *line: Any) -> None:
        """Append a line. On a full disk this raises, and the command ends with its tracer before it changes more."""
        # The tracer closes all that it inherits, so the file is opened only now.
        if self._descriptor is None:
            self._descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        os.write(self._descriptor, json.dumps(line).encode() + b"\n")

    def beat(self) -> None:
        """Show, by the log's time, until when the command was alive."""
        with suppress(OSError):
            os.utime(self._path)

    def note_change(self) -> None:
        """Show, by a file's time, that the command is about to change something, wherever that is."""
        try:
            os.utime(self._changing)
        except FileNotFoundError:
            os.close(os.open(self._changing, os.O_WRONLY | os.O_CREAT, 0o600))

    def last_change(self) -> float:
        status = status_of(self._changing)
        return status.st_mtime if status else 0

    def name_next(self, folder: str) -> None:
        """Tell the recorder of a session where to go on when the running call ends."""
        os.symlink(folder, self._next)

    def go_on(self) -> Log | None:
        """Close this log and return the next, if the caller has named one."""
        try:
            following = Log(os.readlink(self._next))
        except OSError:
            return None
        if self._descriptor is not None:
            os.close(self._descriptor)
        return following

    def is_traced(self) -> bool:
        return next(self.lines(), None) == ["traced"]

    def last_beat(self) -> float:
        return os.stat(self._path).st_mtime if os.path.exists(self._path) else 0

    def lines(self) -> Iterator[list[Any]]:
        with suppress(FileNotFoundError), open(self._path, "rb") as file:
            for line in file:
                with suppress(ValueError):  # a kill may have cut the last one
                    yield json.loads(line)

    def remove(self) -> None:
        for path in (self._path, self._changing, self._next):
            with suppress(FileNotFoundError):
                os.unlink(path)


def status_of(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None


def status_in_place(path: str) -> os.stat_result | None:
    """Nothing is at a path once a link has taken the place of one of its folders."""
    status, folder = status_of(path), os.path.dirname(path)
    return status if status and os.path.realpath(folder) == folder else None


def stamp_of(status: os.stat_result | None) -> Stamp | None:
    return [status.st_ino, status.st_size, status.st_mtime_ns] if status else None


def state_of(path: str, status: os.stat_result | None) -> list[Any] | None:
    """Return a path's state as the journal spells it, without a digest. A device, pipe or socket counts as nothing."""
    if status is None:
        return None
    if stat.S_ISLNK(status.st_mode):
        return ["link", 0, os.readlink(path)]
    if stat.S_ISDIR(status.st_mode):
        return ["folder", stat.S_IMODE(status.st_mode), ""]
    return ["file", stat.S_IMODE(status.st_mode), ""] if stat.S_ISREG(status.st_mode) else None


def copy_file(source: str, copy: str) -> None:
    """Copy a file with its owner, mode and attributes. The copy appears whole or not at all."""
    import shutil  # most commands change no file in place

    status, partial = os.stat(source), f"{copy}.partial"
    try:
        shutil.copy2(source, partial)
        with suppress(OSError):
            os.chown(partial, status.st_uid, status.st_gid)
        os.replace(partial, copy)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(partial)
