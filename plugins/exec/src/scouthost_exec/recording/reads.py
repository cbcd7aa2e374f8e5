"""Noting what a command reads, which is what the files that it writes were made from."""

from __future__ import annotations

import os
import re
import stat
from contextlib import suppress
from typing import TYPE_CHECKING

from scouthost_exec.recording.keeper import Keeper
from scouthost_exec.recording.log import Log, Scope, stamp_of, status_of

if TYPE_CHECKING:
    from scouthost import Use

_PACKAGE = re.compile(r".*/(?:site|dist)-packages/[^/]+")
_BYTECODE = re.compile(r"(.*)/__pycache__/([^/.]+)\..*\.pyc")
# Tools' own folders, whose content is no source of a result.
TOOLING = re.compile(r"/(?:\.git|\.?venv|node_modules|__pycache__|\.\w+_cache|\.hypothesis|\.playwright)(?:/|$)")


class Reads:
    """What one command has read so far."""

    def __init__(self, log: Log, scope: Scope, keeper: Keeper) -> None:
        self._log = log
        self._scope = scope
        self._keeper = keeper
        self._noted: set[tuple[str, str]] = set()
        self._own_temporaries: set[str] = set()
        self._pythons: set[int] = set()
        # For each process, the last path that it asked about and how many times in a row.
        self._asked: dict[int, tuple[str, int]] = {}

    def note(self, pid: int, use: Use, subject: str) -> None:
        asked, times = self._asked.pop(pid, ("", 0))
        if use == "stat":
            self._asked[pid] = subject, times + 1 if asked == subject else 1
        elif use == "run":
            is_python = os.path.basename(subject).startswith(("python", "pytest"))
            (self._pythons.add if is_python else self._pythons.discard)(pid)
        elif use == "list" and pid in self._pythons and times >= 3 and self._may_be_imported_from(pid, subject):
            # Python's importer asks about a folder several times and then lists it, which a glob seldom does.
            self._asked[pid] = asked, times
            return
        if (use, subject) in self._noted:
            return
        self._noted.add((use, subject))
        if use == "hidden":
            self._log.write("hidden", subject)
        elif use == "connect":
            if not subject.startswith("/"):
                self._once("unseen", "the network")
        elif use != "arguments":
            self._note_path(pid, use, subject)

    def note_change(self, pid: int, use: Use, path: str) -> None:
        """What is appended to, moved or linked is a source too, though nothing reads it."""
        if not self._scope.notes(path):
            if use in ("move", "link"):
                self.note(pid, "read", path)
            # Adding to what an earlier command left does not make it this one's own.
            if use not in ("edit", "chmod") or not self._is_left_in_tmp(pid, path):
                self._own_temporaries.add(path)
        elif use in ("edit", "move", "link") and os.path.isfile(path):
            self.note(pid, "read", path)
        elif use == "move" and not os.path.islink(path):
            for parent, _, names in os.walk(path):
                for name in names:
                    self.note(pid, "read", f"{parent}/{name}")

    def go_on(self, log: Log, keeper: Keeper) -> None:
        """Note the next call of a session in another log."""
        self._log, self._keeper = log, keeper
        self._noted.clear()

    def started(self, parent: int, child: int) -> None:
        if parent in self._pythons:
            self._pythons.add(child)

    def ended(self, pid: int) -> None:
        self._pythons.discard(pid)
        self._asked.pop(pid, None)

    def _may_be_imported_from(self, pid: int, folder: str) -> bool:
        with suppress(OSError):
            if self._scope.notes(folder) and folder != os.readlink(f"/proc/{pid}/cwd"):
                return holds_modules(folder, os.listdir(folder))
        return True

    def _is_tooling(self, path: str) -> bool:
        """The names of the folders above the project do not count."""
        project = self._scope.project
        return bool(TOOLING.search(path[len(project) - 1 :] if f"{path}/".startswith(project) else path))

    def _note_path(self, pid: int, use: Use, path: str) -> None:
        if package := _PACKAGE.match(path):
            if use == "read" and "-info" not in package[0]:
                self._once("package", package[0])
            return
        # With a current cache, Python never opens a module's source.
        if use == "read" and (bytecode := _BYTECODE.fullmatch(path)):
            path = f"{bytecode[1]}/{bytecode[2]}.py"
        path = os.path.normpath(path)
        if self._is_tooling(path):
            return
        if self._scope.notes(path):
            for name in {path, os.path.realpath(path)}:
                if self._scope.notes(name) and not self._keeper.has_changed(name):
                    self._note_source(pid, use, name)
        elif use == "read" and path.startswith("/tmp/") and not path.startswith("/tmp/."):
            is_known = path in self._own_temporaries or path.startswith(tuple(self._scope.ignored))
            if not is_known and self._is_left_in_tmp(pid, path):
                self._once("unseen", path)

    def _is_left_in_tmp(self, pid: int, path: str) -> bool:
        """Return whether a file is scratch work. A toolchain in the machine's /tmp is mounted there too, and is not."""
        inside = f"/proc/{pid}/root{path}"
        if not self._scope.wrappers:
            return os.path.isfile(inside) and not path.endswith("/pyvenv.cfg")
        return os.path.isfile(inside) and not (os.path.exists(path) and os.path.samefile(inside, path))

    def _note_source(self, pid: int, use: Use, path: str) -> None:
        status = status_of(os.path.realpath(path))
        if status is None:
            self._log.write("read", path, None)
        elif use == "list":
            with suppress(OSError):
                self._log.write("listed", path, sorted(os.listdir(path)), pid in self._pythons)
        elif use != "stat" and stat.S_ISREG(status.st_mode):
            self._log.write("read", path, stamp_of(status))

    def _once(self, kind: str, subject: str) -> None:
        if (kind, subject) not in self._noted:
            self._noted.add((kind, subject))
            self._log.write(kind, subject)


def holds_modules(folder: str, names: list[str]) -> bool:
    """Return whether a folder has a Python module or package among its names."""
    return any(name.endswith(".py") or os.path.exists(f"{folder}/{name}/__init__.py") for name in names)
