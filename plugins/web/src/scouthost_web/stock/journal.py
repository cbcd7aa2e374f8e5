"""The journal's history. Entries do not change, so only the new ones are read."""

from __future__ import annotations

import itertools
import threading
from typing import NamedTuple

from scouthost import Host, JournalEntry, is_settled, stamp_of


class Change(NamedTuple):
    entry: JournalEntry
    is_undone: bool


class Ledger:
    """Keeps what `host.journal.history()` gave."""

    def __init__(self, host: Host) -> None:
        self._journal = host.journal
        self._lock = threading.Lock()
        self._folder = host.root / "var/journal"
        self._stamp: object = None
        self._changes: list[Change] = []

    def changes(self) -> list[Change]:
        """Return the changes as they are now, newest first."""
        with self._lock:
            stamp = self._stamp_now()
            if stamp and stamp == self._stamp:
                return self._changes
            history = itertools.starmap(Change, self._journal.history())
            latest = self._changes[0].entry if self._changes else None
            new: list[Change] = []
            for change in history:
                if latest and (change.entry.number, change.entry.time) == (latest.number, latest.time):
                    numbers = set(self._journal.numbers())
                    new += (known for known in self._changes if known.entry.number in numbers)
                    break
                new.append(change)
                # An undo alters what is in effect further back, so then everything is read again.
                if change.entry.undoes is not None:
                    latest = None
            self._changes, self._stamp = new, stamp
            return new

    def _stamp_now(self) -> object:
        """Return what changes when an entry is added or dropped, or None if that cannot be relied on yet."""
        try:
            status = self._folder.stat()
        except OSError:
            return None
        return stamp_of(status) if is_settled(status) else None
