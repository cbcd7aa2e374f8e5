"""From the thousands of paths that a job touched to the few facts that its result rests on."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress

from scouthost.base.paths import is_within
from scouthost.base.state import JOBS, STATE_FOLDERS
from scouthost.observations.facts import MISSING, NEVER, PLACE, SYSTEM_FOLDERS, Facts, Seen
from scouthost.observations.installed import split_at_site
from scouthost.observations.notebook import NOT_A_FILE, VARIABLE_USE, Report, Touch

# What the system's loader, its locales and its resolver read. These differ between machines that compute alike.
_PLUMBING = re.compile(
    r"/(?:usr/)?lib\w*/(?:.*\.so[.\d]*$|.*/gconv/|locale/)|/usr/share/locale/"
    r"|/etc/(?:ld\.so\.|ssl/|(?:resolv|nsswitch|host|gai)\.conf$|(?:hosts|passwd|group)$)"
)
_LIBRARY = re.compile(r"\.so[.\d]*$|/lib/(?:glibc-hwcaps|tls|x86_64|aarch64|haswell)(?:/|$)")
_HOST_FOLDER = os.path.dirname(os.path.dirname(__file__))
_BOOKKEEPING = (".info", ".runs", ".lock", ".runlock", ".salt", ".written", ".gitignore")
# A program's own reads of variables make no system call. These steer most programs; scripts are searched for more.
_PROGRAM_VARIABLES = ("PATH", "LANG", "LC_ALL", "LC_COLLATE", "LC_NUMERIC", "TZ")
_LARGEST_SCRIPT = 1024 * 1024


class Summary:
    """What one report comes to.

    Args:
        report: The notes.
        facts: Tells the state of each fact, which is now, when the job has just ended.
        environment: The variables that the job was given.
        is_covered: Tells the paths that count in another way already, such as declared inputs.
        with_times: Whether the time of a file counts even if it was read, since the code asks for such times.

    Attributes:
        seen: The facts with their states.
        changed: The files that changed after the job had begun to use them.
        network: The addresses to which it connected.
        is_reflective: Whether project code was looked up in a way that its syntax does not show.
    """

    def __init__(
        self,
        report: Report,
        facts: Facts,
        environment: Mapping[str, str],
        is_covered: Callable[[str], bool] = lambda _: False,
        with_times: bool = False,
    ) -> None:
        self.seen: Seen = {}
        self.changed: list[str] = []
        self.network: list[str] = []
        self.is_reflective = False
        self._facts = facts
        self._root = facts.root
        self._environment = environment
        self._with_times = with_times
        self._touches = report.touches
        self._packages: dict[str, bool] = {}
        self._made = {path for path, touch in self._touches.items() if touch.stamp is None and touch.is_written}
        self._state_folders = tuple(f"{self._root}/{folder}/" for folder in STATE_FOLDERS)
        for path, touch in self._touches.items():
            if not self._is_noise(path, touch) and not self._add_installed(path, touch) and not is_covered(path):
                self._add_path(path, touch)
        for package, is_intact in self._packages.items():
            self._add("package", package, None if is_intact else NEVER)
        self._add_remarks(report)
        self.seen = dict(sorted(self.seen.items()))

    def _is_noise(self, path: str, touch: Touch) -> bool:
        if is_within(path, _HOST_FOLDER) or "/site-packages/scouthost/" in f"{path}/":
            return True
        # The loader tries each library in many folders, which depend on the processor.
        if touch.stamp is None and _LIBRARY.search(path) and not is_within(path, self._root):
            return True
        if path.startswith(SYSTEM_FOLDERS) and not is_within(path, self._root) and split_at_site(path) is None:
            # Of what is missing there, only a program that could come earlier on PATH would change anything.
            return bool(_PLUMBING.match(path)) or (touch.stamp is None and "bin/" not in path)
        if f"{path}/".startswith(self._state_folders):
            is_result = is_within(path, f"{self._root}/{JOBS}") and not path.endswith(_BOOKKEEPING)
            return not (is_result and touch.stamp and {"read", "run"} >= set(touch.uses) - {"stat"})
        return is_within(self._root, path) and "list" not in touch.uses

    def _add_installed(self, path: str, touch: Touch) -> bool:
        """Let a file of an installed distribution stand for all of it. Return False for any other path."""
        if (place := split_at_site(path)) is None:
            return False
        site, entry = place
        owners = self._facts.site(site).owners_of(entry) if entry else []
        for owner in owners:
            package = f"{site}/{owner}"
            self._packages[package] = self._packages.get(package, True) and touch.is_unchanged(path)
        # Every import lists the folder itself, and notes for itself a module that it did not find there.
        return bool(owners) or not entry

    def _add_path(self, path: str, touch: Touch) -> None:
        """Add the facts for a path that is not noise, by what was done to it."""
        if self._is_temporary(path):
            return
        # Below a folder that the job made, it found only its own work. But if that stays, others may add to it.
        made = self._made_above(path)
        if touch.listing and not made and touch.stamp is not None:
            self._add("listing", path, touch.listing)
        elif touch.listing and os.path.isdir(path):
            self._add("listing", path)  # as the job has left it

        is_read, is_intact = _is_read_first(touch), touch.is_unchanged(path)
        # Opening a file to update it is not yet a change: SQLite does so for every query.
        if "write" in touch.uses or ("edit" in touch.uses and not (is_read and is_intact)):
            self._add_output(path, touch, is_read)
        elif made:
            if touch.stamp is None and is_intact and os.path.lexists(made):
                self._add("metadata", path)
        elif is_intact:
            self._add_input(path, touch, is_read)
        else:
            self._add_changed(path)

    def _add_input(self, path: str, touch: Touch, is_read: bool) -> None:
        counts_by_time = self._with_times and "stat" in touch.uses
        if is_read and touch.stamp != NOT_A_FILE:
            self._add("file", path)
            if counts_by_time or os.path.islink(path):
                self._add("metadata", path)
        elif not is_within(self._root, path):
            self._add("metadata", path)
            if counts_by_time and self._is_jobs_folder(path):
                self._add("time", path)

    def _is_jobs_folder(self, path: str) -> bool:
        """Return whether a folder is the project's, or one that the job came upon. Libraries ask after busy others."""
        parent = self._touches.get(os.path.dirname(path))
        was_listed = parent is not None and "list" in parent.uses
        return (was_listed or is_within(path, self._root)) and os.path.isdir(path)

    def _add_output(self, path: str, touch: Touch, is_read: bool) -> None:
        was_there = touch.stamp is not None
        if is_read and was_there:  # it changed its own input, so a second run would begin differently
            self._add_changed(path)
        elif not was_there and not os.path.lexists(path):
            if is_read and not self._made_above(path):  # as SQLite's log, which counts if it is ever left there
                self._add("file", path, MISSING)
        elif os.path.isdir(path) and "edit" in touch.uses:
            self._add("presence", path)
        elif "read" in touch.uses or "write" in touch.uses:
            self._add("output", path)
        else:  # a file that is only appended to is a log, which other jobs and runs add to as well
            self._add("presence", path)

    def _add_changed(self, path: str) -> None:
        self.changed.append(self._names_of(path)[0])
        self._add("file", path, NEVER)

    def _made_above(self, path: str) -> str | None:
        """Return the nearest folder above a path that the job made itself, if there is one."""
        while path := path.rpartition("/")[0]:
            if path in self._made:
                return path
        return None

    def _is_temporary(self, path: str) -> bool:
        """Return whether it lies in something that the job made for itself among the temporary files."""
        for folder in (self._environment.get("TMPDIR", "/tmp").rstrip("/"), "/dev/shm"):
            if path.startswith(f"{folder}/") and not is_within(path, self._root):
                return f"{folder}/{path.removeprefix(f'{folder}/').partition('/')[0]}" in self._made
        return False

    def _add_remarks(self, report: Report) -> None:
        variables = set(self._variables_of_programs())
        for text in report.remarks:
            kind, _, subject = text.partition(" ")
            if kind == "variable":
                variables.add(subject)
            elif kind == "connect":
                self.network.append(subject)
            elif kind == "hidden":
                self.seen[text] = NEVER
            elif kind == "untraced":
                self.seen["tree ."] = self._tree_since(report.since)
            elif kind == "place":
                self.seen[PLACE] = self._facts.state(PLACE)
            elif kind == "reflection":
                self.is_reflective = True

        # A shell sets these four by itself.
        names = {"*"} if "*" in variables else variables - {"PWD", "OLDPWD", "SHLVL", "_"}
        for name in names:
            self.seen[f"variable {name}"] = self._facts.state(f"variable {name}", self._environment)

    def _variables_of_programs(self) -> list[str]:
        if not any("run" in touch.uses for touch in self._touches.values()):
            return []
        names = list(_PROGRAM_VARIABLES)
        for path, touch in self._touches.items():
            is_small = touch.stamp and touch.stamp[1] <= _LARGEST_SCRIPT
            is_the_users = not path.startswith(SYSTEM_FOLDERS) and split_at_site(path) is None
            if is_small and is_the_users and "read" in touch.uses:
                with suppress(OSError), open(path, encoding="latin-1") as file:
                    names += VARIABLE_USE.findall(file.read())
        return names

    def _tree_since(self, start: int) -> str:
        """Return the state of all the project's files, unless something else changed one during the job."""
        state = self._facts.state("tree .")
        written = {path for path, touch in self._touches.items() if touch.is_written}
        explained = {*written, *map(os.path.dirname, written), f"{self._root}/var"}
        is_disturbed = any(status.st_ctime_ns > start and path not in explained for path, status in self._facts.walk())
        return NEVER if is_disturbed else state

    def _add(self, kind: str, path: str, state: str | None = None) -> None:
        names = self._names_of(path)
        state = state or self._facts.state(f"{kind} {names[0]}")
        # The digest is taken after the check that the file is as the job saw it, so that check is made again.
        if kind == "file" and state not in (NEVER, MISSING) and not self._touches[path].is_unchanged(path):
            state = NEVER
        if kind == "metadata" and state == "special":  # a terminal or a pipe is another one each time
            return
        for name in names[:1] if kind == "package" else names:
            self.seen[f"{kind} {name}"] = state

    def _names_of(self, path: str) -> list[str]:
        """Return a path as facts name it.

        One near the project has two spellings, and after a move both must still hold.
        """
        if is_within(path, self._root):
            return [path[len(self._root) + 1 :] or "."]
        is_near = os.path.commonpath([path, self._root]) != "/"
        return [path, os.path.relpath(path, self._root)] if is_near else [path]


def _is_read_first(touch: Touch) -> bool:
    """Return whether a path was read before the job had given it its content. What it reads back is its own work."""
    if touch.stamp == NOT_A_FILE and "list" in touch.uses:  # a folder is opened to be listed, which counts by itself
        return False
    for use in touch.uses:
        if use in ("read", "run"):
            return True
        if use == "write" or (use == "edit" and touch.stamp is None):
            return False
    return False
