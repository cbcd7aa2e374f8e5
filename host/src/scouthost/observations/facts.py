"""Facts about files and variables, which say what a result rests on and can be checked without running anything.

A fact is its kind and its subject, such as `file data/n.txt`, and what was seen maps facts to their states.
"""

from __future__ import annotations

import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from scouthost.base.digests import Digests, digest_json
from scouthost.base.errors import ScouthostError
from scouthost.base.stamps import Stamp, is_settled, stamp_of
from scouthost.base.state import JOBS, STATE_FOLDERS, make_ignored_folder
from scouthost.observations.installed import Site, version_of
from scouthost.observations.outlines import Outlines

Seen = dict[str, str]

PLACE = "place ."
"""The fact of where the project lies. It counts only for a job whose code or result spells that out."""

MISSING = "missing"
UNSET = "unset"
NEVER = "changed meanwhile"
"""A state that nothing is ever found in."""

SYSTEM_FOLDERS = ("/usr/", "/lib/", "/lib64/", "/bin/", "/sbin/", "/etc/")

_LARGEST_HASHED = 256 * 1024 * 1024
_DIGITS = 32
_NOUNS = {"metadata": "file", "presence": "output", "listing": "the listing of", "time": "the time of"}
# These differ between any two shells, and say nothing about the work. PYTHONPATH counts with the code.
_SESSION_VARIABLES = ("_", "OLDPWD", "PWD", "SHLVL", "TMUX_PANE", "WINDOWID", "PYTEST_CURRENT_TEST", "PYTHONPATH")
_SESSION_PREFIXES = ("SSH_", "TERM_SESSION", "XDG_SESSION")


class Facts:
    """Tells the present state of facts about one project. Paths in them are relative to it where they lie inside."""

    NEVER = NEVER
    """The state to record for something that changed while it was being read. Such a fact never holds."""

    def __init__(self, root: Path, digests: Digests) -> None:
        self.root = str(root)
        self.environment: Mapping[str, str] = os.environ
        self.outlines = Outlines()
        self._digests = digests
        self._sites: dict[str, tuple[Stamp | None, Site]] = {}
        self._of_path: dict[str, Callable[[str], str]] = {
            "file": self._content,
            "output": self._output,
            "metadata": self._metadata,
            "time": _time,
            "presence": _presence,
            "listing": lambda path: listing_of(path, self.root),
            "matches": _matches,
            "package": self._package,
            "tree": self._tree,
            "place": lambda _: digest_json(self.root)[:_DIGITS],
        }

    def hold(self, seen: Mapping[str, str]) -> bool:
        """Return whether everything is still as it was seen."""
        return next(self.changed(seen), None) is None

    def changed(self, seen: Mapping[str, str]) -> Iterator[str]:
        """Yield each fact whose state is no longer the one that was seen."""
        return (fact for fact, state in seen.items() if self.state(fact) != state)

    def state(self, fact: str, environment: Mapping[str, str] | None = None) -> str:
        kind, _, subject = fact.partition(" ")
        if kind == "variable":
            return self._variable(subject, self.environment if environment is None else environment)
        if kind == "code":
            names, _, path = subject.partition(" ")
            return self.outlines.state(self.path_of(path), names.split(",")) or MISSING
        return self._of_path[kind](self.path_of(subject)) if kind in self._of_path else "unknown"  # never holds

    def path_of(self, subject: str) -> str:
        path = os.path.join(self.root, subject)
        return os.path.normpath(path) if subject.startswith(".") else path

    def site(self, folder: str) -> Site:
        """Return what is installed in a folder. Installing, upgrading or removing anything changes its stamp."""
        stamp = None
        with suppress(OSError):
            if is_settled(status := os.stat(folder)):
                stamp = stamp_of(status)
        known = self._sites.get(folder)
        if known is None or stamp is None or known[0] != stamp:
            known = self._sites[folder] = stamp, Site(folder)
        return known[1]

    def walk(self) -> Iterator[tuple[str, os.stat_result]]:
        """Yield the project's own files and folders: not git's, the host's, nor those of a virtual environment."""
        skipped = {f"{self.root}/{folder}" for folder in STATE_FOLDERS}
        pending, visited = [self.root], set[int]()
        for folder in pending:
            names = []
            with suppress(OSError):
                names = sorted(set(os.listdir(folder)) - {".git", "__pycache__"})
            if "pyvenv.cfg" in names and folder != self.root:
                continue
            for name in names:
                path = f"{folder}/{name}"
                if path in skipped:
                    continue
                with suppress(OSError):
                    status = os.stat(path)
                    yield path, status
                    if stat.S_ISDIR(status.st_mode) and status.st_ino not in visited:
                        visited.add(status.st_ino)  # a link may lead back up
                        pending.append(path)

    def _content(self, path: str) -> str:
        try:
            status = os.stat(path)
        except OSError:
            return MISSING
        if not stat.S_ISREG(status.st_mode):
            return _presence(path)
        if status.st_size > _LARGEST_HASHED:
            return f"stamp {stamp_of(status)}"
        return self._digests.of(path)

    def _output(self, path: str) -> str:
        """Return an output's digest. A folder that a job moved into place counts with all that it holds."""
        return self._digests.of(path) if os.path.isdir(path) else self._content(path)

    def _metadata(self, path: str) -> str:
        link = f"link to {os.readlink(path)}, " if os.path.islink(path) else ""
        try:
            status = os.stat(path)
        except OSError:
            return link + MISSING
        if stat.S_ISDIR(status.st_mode):
            # Whatever is then read below it is known only by its real path.
            real = os.path.realpath(path)
            return "folder" if real == path else f"folder at {real.removeprefix(f'{self.root}/')}"
        if not stat.S_ISREG(status.st_mode):
            return link + "special"
        # A system's files have other times on each machine of a cluster.
        changed = "" if path.startswith(SYSTEM_FOLDERS) else f", changed at {status.st_mtime_ns}"
        return f"{link}{status.st_size} bytes, mode {stat.S_IMODE(status.st_mode):o}{changed}"

    def _package(self, path: str) -> str:
        folder, name = os.path.split(path)
        if (record := self.site(folder).distributions.get(name)) is None:
            return MISSING
        # A package that is built again from its source keeps its version.
        return f"{version_of(record)} ({self._digests.of(record / 'RECORD')[:8]})"

    def _tree(self, _: str) -> str:
        """Return the stamps of all the project's files, which stand in for reads that could not be seen."""
        stamps = [
            (path.removeprefix(self.root), None if stat.S_ISDIR(status.st_mode) else stamp_of(status))
            for path, status in self.walk()
        ]
        return digest_json(stamps)[:_DIGITS]

    def _variable(self, name: str, environment: Mapping[str, str]) -> str:
        """Return a salted digest of a variable's value, since the value may be a secret."""
        if name == "*":
            names = [key for key in environment if not _is_of_session(key)]
            value = repr(sorted((key, environment[key]) for key in names))
        elif name in environment:
            value = environment[name]
        else:
            return UNSET
        return hashlib.sha256(self._salt + os.fsencode(value)).hexdigest()[:_DIGITS]

    @cached_property
    def _salt(self) -> bytes:
        file, salt = Path(self.root, JOBS, ".salt"), os.urandom(16).hex().encode()
        with suppress(OSError, ScouthostError):  # it is there already, or the project is read-only
            make_ignored_folder(file.parent)
            with file.open("xb") as new:
                new.write(salt)
        with suppress(OSError):
            return file.read_bytes() or salt
        return salt


class Lookout:
    """Checks the same facts again and again. While a few stamps stay the same, none of the files needs a look."""

    def __init__(self, facts: Facts, seen: Seen) -> None:
        self._facts = facts
        self._seen = seen
        self._without_stamp = {fact: seen[fact] for fact in seen if fact.startswith(("variable ", "tree "))}
        self._stamps: dict[str, Stamp] | None = None

    def holds(self) -> bool:
        with suppress(OSError):
            known = self._stamps
            if known and all(stamp_of(os.stat(path)) == stamp for path, stamp in known.items()):
                return self._facts.hold(self._without_stamp)
        # The stamps are taken first, so that a change during the check shows next time.
        stamps = self._take_stamps()
        holds = self._facts.hold(self._seen)
        self._stamps = stamps if holds else None
        return holds

    def _take_stamps(self) -> dict[str, Stamp] | None:
        """Return None if stamps cannot be relied on yet. For a missing path, that of the folder above stands in."""
        stamps = {}
        for fact in self._seen.keys() - self._without_stamp.keys():
            path = self._facts.path_of(fact.partition(" ")[2])
            path = os.path.dirname(path) if fact.startswith("package ") else path
            while path not in stamps and not os.path.lexists(path):
                path = os.path.dirname(path)
            if path not in stamps:
                if not os.path.exists(path) or not is_settled(status := os.stat(path)):
                    return None
                stamps[path] = stamp_of(status)
        return stamps


def subjects_of(kind: str, facts: Iterable[str]) -> list[str]:
    """Return the subjects of the facts of one kind, such as the path in each `file PATH`."""
    return [fact.removeprefix(f"{kind} ") for fact in facts if fact.startswith(f"{kind} ")]


def listing_of(folder: str, root: str) -> str:
    """Return a digest of a folder's names and their kinds, but for those that come and go as jobs run."""
    ignored = {"__pycache__"}
    if folder == f"{root}/var":
        ignored.update(os.path.basename(state) for state in STATE_FOLDERS)
    try:
        with os.scandir(folder) as entries:
            names = [entry.name + "/" * entry.is_dir() for entry in entries if entry.name not in ignored]
    except OSError:
        return MISSING
    return digest_json(sorted(names))[:_DIGITS]


def describe_change(fact: str, before: str | None, after: str | None) -> str:
    """Say for a person how a fact differs. A state is None where the job did not depend on it at all."""
    kind, _, subject = fact.partition(" ")
    if kind == "tree":
        return "a file of the project changed, and the job was not traced"
    if kind == "place":
        return "the project's folder is another, and the job names it in full"
    if kind == "hidden":
        return subject
    if fact == "variable *":
        return "a variable changed, and the job went through them all"
    noun = _NOUNS.get(kind, kind)
    name = f"{noun} {os.path.basename(subject) if kind == 'package' else subject}"
    if before is None or after is None:
        return f"{name} {'is used now' if before is None else 'is no longer used'}"
    if MISSING in (before, after):
        return f"{name} {'has appeared' if before == MISSING else 'is gone'}"
    return f"{name} changed from {before} to {after}" if kind == "package" else f"{name} changed"


def _is_of_session(variable: str) -> bool:
    return variable in _SESSION_VARIABLES or variable.startswith(_SESSION_PREFIXES)


def _matches(pattern: str) -> str:
    """Return the names that match a pattern such as `data/*.csv`, each followed by a slash."""
    folder, _, ending = pattern.rpartition("/*")
    try:
        names = os.listdir(folder)
    except OSError:
        return MISSING
    return "".join(f"{name}/" for name in sorted(names) if name.endswith(ending) and not name.startswith("."))


def _time(folder: str) -> str:
    """Return when a folder last gained or lost a name. Its `metadata` leaves that out, since few jobs care."""
    with suppress(OSError):
        return f"changed at {os.stat(folder).st_mtime_ns}"
    return MISSING


def _presence(path: str) -> str:
    if os.path.isdir(path):
        return "folder"
    return "present" if os.path.exists(path) else MISSING
