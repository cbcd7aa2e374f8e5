"""The journal's history. Entries do not change, so only the new ones are read."""

from __future__ import annotations

import itertools
import threading
from typing import NamedTuple

from scouthost import Host, JournalEntry


class Change(NamedTuple):
    entry: JournalEntry
    is_undone: bool


class Ledger:
    """Keeps what `host.journal.history()` gave."""

    def __init__(self, host: Host) -> None:
        self._journal = host.journal
        self._lock = threading.Lock()
        self._changes: list[Change] = []

    def changes(self) -> list[Change]:
        """Return the changes as they are now, newest first."""
        with self._lock:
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
            self._changes = new
            return new
