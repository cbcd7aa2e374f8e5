"""From what a command read to the facts that the files which it wrote rest on."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from scouthost_exec.recording.log import Stamp, stamp_of, status_of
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
        for folder, (names, is_by_python) in self._listings.items():
            seen |= _matches(host, folder, names, _endings(folder, self._stamps, is_by_python), self._wrote)
        return dict(sorted(seen.items())), list(self._unseen)


def _digest_as_read(host: Host, path: str, stamp: list[int], effects: Effects) -> str:
    real = os.path.realpath(path)
    if stamp_of(status_of(real)) == stamp:
        return host.digests.of(real)
    return effects.earlier_digest(real) or host.facts.NEVER


def _endings(folder: str, files: Iterable[str], is_by_python: bool) -> set[str]:
    """Return the endings of the names that a listing was probably for. The empty one stands for all names.

    A shell lists a folder to expand `*.csv`, and nothing shows that pattern but the files which are then read.
    """
    endings = {os.path.splitext(path)[1] for path in files if os.path.dirname(path) == folder}
    # Python's libraries list the script's folder in search of plugins.
    return endings - {".py"} if is_by_python else endings or {""}


def _matches(
    host: Host, folder: str, names: list[str], endings: set[str], wrote: Mapping[str, str | None]
) -> dict[str, str]:
    facts = {}
    for ending in endings:
        # The command's own outputs are among the names from now on, whether or not they were then.
        own = {os.path.basename(path) for path, digest in wrote.items() if digest and os.path.dirname(path) == folder}
        matching = sorted(name for name in {*names, *own} if name.endswith(ending) and not name.startswith("."))
        facts[f"matches {host.access.relative(f'{folder}/*{ending}')}"] = "".join(f"{name}/" for name in matching)
    return facts
