"""Finding the entries that are protected by their names, such as `.git` and `.vscode`, before and after a command."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from typing import NamedTuple

from scouthost import Access

# Every command waits for the search, so it is bounded. Opening a folder costs as much as reading so many entries.
_ENTRIES_BEFORE, _FOLDER_COST = 1000, 10
# Afterwards only the same folders are read, and those that the command made, so this is seldom reached.
_ENTRIES_AFTER = 100_000
_NOT_SEARCHED = (".git", "node_modules", ".venv", "venv", "site-packages", "__pycache__")
# Some file systems keep times in whole seconds.
_CLOCK_SLACK = 1.0


class _Listing(NamedTuple):
    """What was read of one folder. Of a large one that is not all, but its protected entries are then tried by name."""

    inode: int
    protected: list[str]
    subfolders: set[str]
    is_whole: bool
    cost: int


class Survey:
    """The shallowest part of each writable folder, as it is before a launch.

    Args:
        access: Gives the names, and the grants that free some.
        tops: The writable folders.
        skipped: Folders that are read-only as a whole.
    """

    def __init__(self, access: Access, tops: Collection[str], skipped: Collection[str]) -> None:
        self._autorun = access.autorun
        self._git_names = () if access.git else (".git",)
        self._tops = tops
        self._skipped = skipped
        self._started = time.time()
        self._listings: dict[str, _Listing] = {}
        for top in tops:
            pending, budget = deque([top]), _ENTRIES_BEFORE
            while pending and budget > 0:
                folder = pending.popleft()
                if listing := self._list(folder, budget):
                    self._listings[folder] = listing
                    pending += sorted(listing.subfolders)
                    budget -= listing.cost

    @property
    def entries(self) -> list[str]:
        """The protected entries that were found."""
        return [entry for listing in self._listings.values() for entry in listing.protected]

    def absent_at_the_top(self) -> list[str]:
        """Return the protected names that the writable folders themselves lack, as paths."""
        paths = [os.path.join(top, name) for top in self._tops for name in (*self._git_names, *self._autorun.names)]
        present = {*self.entries, *self._tops}
        return [path for path in paths if path not in present and os.path.dirname(path) in self._listings]

    def new_entries(self, unlock: Callable[[str], None]) -> Iterator[str]:
        """Yield the protected entries that have appeared since. `unlock` is called on each folder before it is read.

        One that was there all along, but lay too deep to be seen, must never be taken for new.
        """
        pending, budget = deque(self._tops), _ENTRIES_AFTER
        while pending:
            folder = pending.popleft()
            before = self._listings.get(folder)
            if budget <= 0 and not before:
                continue
            unlock(folder)
            most = _ENTRIES_BEFORE if before and not before.is_whole else max(budget, _ENTRIES_BEFORE)
            if not (now := self._list(folder, most)):
                continue
            budget -= now.cost
            if before and before.inode == now.inode:
                yield from (entry for entry in now.protected if entry not in before.protected)
                pending += self._searched_or_new(before, now)
            else:
                # The folder may be new, or an old one that was moved here.
                yield from filter(self._is_recent, now.protected)
                pending += sorted(now.subfolders)

    def _searched_or_new(self, before: _Listing, now: _Listing) -> list[str]:
        searched = [folder for folder in before.subfolders if folder in self._listings and not os.path.islink(folder)]
        made = now.subfolders - before.subfolders if before.is_whole else set()
        return sorted([*searched, *made])

    def _is_recent(self, entry: str) -> bool:
        try:
            return os.lstat(entry).st_ctime >= self._started - _CLOCK_SLACK
        except OSError:
            return False

    def _list(self, folder: str, most: int) -> _Listing | None:
        try:
            inode = os.lstat(folder).st_ino
            with os.scandir(folder) as listing:
                entries = list(islice(listing, most))
        except OSError:
            return None
        found = {entry.path for entry in entries if entry.name in self._git_names or self._autorun.is_name(entry.name)}
        is_whole = len(entries) < most
        if not is_whole:
            candidates = (os.path.join(folder, name) for name in (*self._git_names, *self._autorun.names))
            found.update(filter(os.path.lexists, candidates))
        subfolders = set()
        for entry in entries:
            if entry.is_dir(follow_symlinks=False) and entry.name not in _NOT_SEARCHED:
                subfolders.add(entry.path)
        subfolders = subfolders.difference(found, self._skipped, self._tops)
        protected = [path for path in sorted(found) if path.endswith("/.git") or path not in self._tops]
        return _Listing(inode, protected, subfolders, is_whole, len(entries) + _FOLDER_COST)
