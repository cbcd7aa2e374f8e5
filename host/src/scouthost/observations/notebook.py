"""Taking notes of what processes touch, at the moment when they do."""

from __future__ import annotations

import json
import os
import re
import signal
import stat
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from scouthost.base.paths import MOST_LINKS
from scouthost.base.stamps import stamp_of
from scouthost.observations.facts import listing_of
from scouthost.startup.scouthost_remarks import REMARKS, remark
from scouthost_hookspecs import Use

# The kernel's own files, bytecode, and the standard library, which counts by Python's version.
_NOISE = re.compile(
    r"^/(?:proc|sys|dev(?!/shm/))(?:/|$)|/__pycache__(?:/|$)|/lib(?:64)?/python3[\d.t]*(?:zip|$|/(?!\w+-packages))"
)
# How the common languages spell the use of a variable: $NAME, ${NAME}, getenv("NAME"), ENV["NAME"], env.NAME.
VARIABLE_USE = re.compile(r"(?:\$\{?|(?i:env(?:iron)?(?:\.get|\.fetch)?)\W{1,4})([A-Z_][A-Z0-9_]{0,99})\b")
# For a replay it matters only whether a path was read, and whether it was changed.
_PLAIN_USES: dict[Use, tuple[Use, ...]] = {
    "chmod": ("edit",),
    "replace": ("write",),
    "move": ("read", "write"),
    "link": ("read",),
}
_FOLLOWING_USES = ("read", "run", "list", "stat")

NOT_A_FILE: list[int] = []
"""The stamp of a folder, a pipe or a device."""


class Touch(NamedTuple):
    """What was done to one path.

    Attributes:
        uses: In the order in which they first happened. `write` replaces or removes, whereas `edit` keeps the content.
        stamp: That of the file before the first use; else `NOT_A_FILE`, or None if nothing was there.
        listing: The state of a folder when it was first listed.
    """

    uses: list[Use]
    stamp: list[int] | None
    listing: str | None = None

    @property
    def is_written(self) -> bool:
        return "write" in self.uses or "edit" in self.uses

    def is_unchanged(self, path: str) -> bool:
        """Return whether the path has what it had before its first use."""
        return _stamp_at(path) == self.stamp


class Report(NamedTuple):
    """All that was heard since a moment.

    Attributes:
        since: In nanoseconds since the epoch.
        remarks: Whatever is not a path, each as a kind and a subject, such as `variable HOME`.
    """

    since: int
    touches: dict[str, Touch]
    remarks: list[str]

    @classmethod
    def from_json(cls, data: Sequence[Any]) -> Report:
        since, touches, remarks = data
        return cls(since, {path: Touch(*touch) for path, touch in touches.items()}, remarks)


class Notebook:
    """The notes on one job, or on one load of a project."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._since = time.time_ns()
        self._touches: dict[str, Touch] = {}
        self._remarks: set[str] = set()
        self._written: set[str] = set()

    def note(self, use: Use, subject: str) -> None:
        if use == "arguments":
            self._remarks.update(f"variable {name}" for name in VARIABLE_USE.findall(subject))
        elif use in ("connect", "hidden"):
            self._remarks.add(f"{use} {subject}")
        elif subject.startswith(REMARKS):
            self._remarks.add(subject.removeprefix(REMARKS))
        elif not _NOISE.search(path := _normalized(subject)):
            self._note_path(use, path)
            if self._written and use in _FOLLOWING_USES:
                self._note_link_targets(use, path)

    def take(self) -> Report:
        """Return the notes so far, and start anew."""
        report = Report(since=self._since, touches=self._touches, remarks=sorted(self._remarks))
        self._since, self._touches, self._remarks, self._written = time.time_ns(), {}, set(), set()
        return report

    def _note_path(self, use: Use, path: str) -> None:
        if path not in self._touches:
            self._touches[path] = Touch([], _stamp_at(path))
        touch = self._touches[path]
        if use == "list" and use not in touch.uses:
            self._touches[path] = touch._replace(listing=listing_of(path, self._root))
        for plain in _PLAIN_USES.get(use, (use,)):
            if plain not in touch.uses:
                touch.uses.append(plain)
                if plain == "write":
                    self._written.add(path)

    def _note_link_targets(self, use: Use, path: str) -> None:
        """Note where a path leads through links that the job made itself, since those may be gone when it ends."""
        for _ in range(MOST_LINKS):
            if (link := self._own_link_on(path)) is None:
                return
            try:
                target = os.path.join(os.path.dirname(link), os.readlink(link))
            except OSError:  # another process has just removed it
                return
            path = _normalized(target + path.removeprefix(link))
            if not _NOISE.search(path):
                self._note_path(use, path)

    def _own_link_on(self, path: str) -> str | None:
        """Return the first link on a path that the job put there, by itself or inside a folder that it moved."""
        step, is_own = "", False
        for name in path.split("/")[1:]:
            step = f"{step}/{name}"
            is_own = is_own or step in self._written
            if is_own and os.path.islink(step):
                return step
        return None


class Recorder:
    """A tracer's listener. It keeps a notebook for the worker, and one for each fork that asks for its own."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._workers = Notebook(root)
        self._notebooks: dict[int, Notebook] = {}
        self._owners: set[int] = set()

    def touched(self, pid: int, use: Use, subject: str) -> None:
        if subject == f"{REMARKS}begin":
            self._notebooks[pid] = Notebook(self._root)
            self._owners.add(pid)
        elif subject.startswith(f"{REMARKS}report "):
            with suppress(OSError), open(f"/proc/{pid}/fd/{subject.rpartition(' ')[2]}", "w") as file:
                file.write(json.dumps(self._notebooks.get(pid, self._workers).take()))
        else:
            self._notebooks.get(pid, self._workers).note(use, subject)

    def started(self, parent: int, child: int) -> None:
        if parent in self._notebooks:
            self._notebooks[child] = self._notebooks[parent]

    def ended(self, pid: int) -> None:
        notebook = self._notebooks.pop(pid, None)
        if pid in self._owners:
            self._owners.remove(pid)
            # Only the tracer knows of descendants that left the job's process group.
            for straggler in [other for other, its in self._notebooks.items() if its is notebook]:
                with suppress(OSError):
                    os.kill(straggler, signal.SIGKILL)


def fetch_report() -> Report:
    """Take this traced process's notes from the `Recorder`, which writes them while the process is stopped."""
    with open(_file_in_memory(), "rb") as file:
        remark(f"report {file.fileno()}")
        return Report.from_json(json.load(file))


def _file_in_memory() -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("scouthost-report")
    # conda's Pythons are built against an old C library, and so lack the function that the system has.
    import ctypes

    return int(ctypes.CDLL(None).memfd_create(b"scouthost-report", 0))


def _normalized(path: str) -> str:
    """Return a path without `.` and `..`.

    Links stay in a path, so that it leads elsewhere once one is changed. Only a `..` needs them resolved.
    """
    if "/../" in f"{path}/":
        start, _, rest = f"{path}/".rpartition("/../")
        path = f"{os.path.realpath(f'{start}/..')}/{rest}"
    return "/" + os.path.normpath(path).lstrip("/")


def _stamp_at(path: str) -> list[int] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return list(stamp_of(status)) if stat.S_ISREG(status.st_mode) else NOT_A_FILE
