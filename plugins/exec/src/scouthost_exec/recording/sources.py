"""From what a command read to the facts that the files which it wrote rest on."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scouthost_exec.recording.log import Stamp, stamp_of, status_of
from scouthost_exec.recording.reads import holds_modules
from scouthost_exec.recording.steps import Effects

if TYPE_CHECKING:
    from scouthost import Host

_MOST_MISSING = 20
_MOST_FILES_LOOKED_AT, _MOST_BYTES_LOOKED_AT = 200, 200_000_000


class Sources:
    """What a command has read, or all the calls of a session so far. Digests are taken only once they are needed."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._stamps: dict[str, Stamp] = {}
        self._missing: dict[str, None] = {}
        self._listings: dict[str, tuple[list[str], bool]] = {}
        self._packages: set[str] = set()
        self._unseen: dict[str, None] = {}
        self._wrote: dict[str, str | None] = {}
        # For each path that was changed, be it a file, a link or a folder: whether it is there afterwards.
        self._is_left: dict[str, bool] = {}
        self._own_stamps: dict[str, Stamp | None] = {}
        self._seen: dict[str, str] = {}

    def add(self, lines: Iterable[list[Any]], effects: Effects) -> None:
        """Take in the log of a command or a call that has just ended."""
        for line in lines:
            match line:
                case ["read", path, None]:
                    self._missing[path] = None
                # What an earlier call wrote is no source, unless somebody has changed it since.
                case ["read", path, stamp] if self._own_stamps.get(path) != stamp:
                    self._stamps.setdefault(path, stamp)
                case ["listed", folder, names, is_by_python]:
                    self._listings.setdefault(folder, (names, is_by_python))
                case ["package", path]:
                    self._packages.add(path)
                case ["unseen", phrase]:
                    self._unseen[phrase] = None
                case ["hidden", phrase]:
                    self._unseen[f"what could not be traced ({phrase})"] = None
        self._wrote |= effects.wrote
        self._is_left |= {self._host.facts.path_of(step.path): step.after is not None for step in effects.steps}
        self._is_left |= {path: True for path, digest in effects.wrote.items() if digest}
        self._own_stamps |= {path: stamp_of(status_of(path)) for path in effects.wrote}

    @property
    def are_few(self) -> bool:
        """What is printed may be cited, but a search through a whole project must not be followed by its digest."""
        sizes = [stamp[1] for stamp in self._stamps.values()]
        return len(sizes) <= _MOST_FILES_LOOKED_AT and sum(sizes) <= _MOST_BYTES_LOOKED_AT

    def facts(self, effects: Effects) -> tuple[dict[str, str], list[str]]:
        """Return each fact with its state, as `host.facts` tells them, and what was used that cannot be checked."""
        host = self._host
        for path, stamp in self._stamps.items():
            if (fact := f"file {host.access.relative(path)}") not in self._seen:
                self._seen[fact] = _digest_as_read(host, path, stamp, effects)
        while self._packages:
            site, entry = os.path.split(self._packages.pop())
            for name in host.facts.site(site).owners_of(entry):
                self._seen[f"package {site}/{name}"] = host.facts.state(f"package {site}/{name}")
        still_missing = [path for path in self._missing if path not in self._wrote and not os.path.lexists(path)]
        seen = self._seen | {f"file {host.access.relative(path)}": "missing" for path in still_missing[:_MOST_MISSING]}
        return dict(sorted((seen | self._listing_facts()).items())), list(self._unseen)

    def _listing_facts(self) -> dict[str, str]:
        facts: dict[str, str] = {}
        read, changed = _names_by_folder(self._stamps), _names_by_folder(self._is_left)
        written = {str(folder) for path in self._wrote for folder in Path(path).parents}
        for folder, (names, is_by_python) in self._listings.items():
            if not self._is_left.get(folder, True):  # it was listed in order to be removed
                continue
            # Python also lists a folder in search of code, or to clear or fill it.
            may_be_incidental = is_by_python and (
                folder == str(self._host.access.root) or folder in written or holds_modules(folder, names)
            )
            # What the command itself made or removed counts as it was left, whether or not it was there then.
            left = [name for name in {*names, *changed[folder]} if self._is_left.get(f"{folder}/{name}", True)]
            facts |= _matches(self._host, folder, left, _endings(read[folder], may_be_incidental))
        return facts


def _names_by_folder(paths: Iterable[str]) -> defaultdict[str, list[str]]:
    names = defaultdict(list)
    for folder, name in map(os.path.split, paths):
        names[folder].append(name)
    return names


def _digest_as_read(host: Host, path: str, stamp: list[int], effects: Effects) -> str:
    real = os.path.realpath(path)
    if stamp_of(status_of(real)) == stamp:
        return host.digests.of(real)
    return effects.earlier_digest(real) or host.facts.NEVER


def _endings(names_read: Iterable[str], may_be_incidental: bool) -> set[str]:
    """Return the endings of the names that a listing was probably for. The empty one stands for all names.

    A shell lists a folder to expand `*.csv`, and nothing shows that pattern but the files which are then read.
    """
    endings = {os.path.splitext(name)[1] for name in names_read}
    # Python's libraries list the script's folder in search of plugins.
    return endings - {".py"} if may_be_incidental else endings or {""}


def _matches(host: Host, folder: str, names: list[str], endings: set[str]) -> dict[str, str]:
    facts = {}
    for ending in endings:
        matching = sorted(name for name in names if name.endswith(ending) and not name.startswith("."))
        facts[f"matches {host.access.relative(f'{folder}/*{ending}')}"] = "".join(f"{name}/" for name in matching)
    return facts
