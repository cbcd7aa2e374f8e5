"""Keeping folder listings and texts between searches. Each is used again only while its `stat` stays the same."""

import os
import time
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from scouthost_cortex.search.texts import Text, load_text
from scouthost_cortex.store.folders import Listing, list_folder
from scouthost_cortex.store.shelf import Resource, Shelf
from scouthost_cortex.store.workspace import Workspace

MAX_CACHED = 512 * 1024 * 1024

_SECOND = 1_000_000_000

T = TypeVar("T")
_Known = dict[str, tuple[tuple[int, int, int, int], T]]
Cache = dict[str, tuple[_Known[Listing], _Known[Text]]]
"""By a shelf's folder."""


class _Pass(Generic[T]):
    """One look at some paths. It keeps only what it was asked for, so what is deleted is forgotten."""

    def __init__(self, known: _Known[T], load: Callable[[str], T], prefix: str = "") -> None:
        self.kept: _Known[T] = {}
        self._known = known
        self._load = load
        self._prefix = prefix
        self._room = MAX_CACHED
        self._start = time.time_ns()

    def get(self, name: str) -> T:
        try:
            status = os.stat(self._prefix + name)
        except OSError:
            return self._load(name)
        stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        found = self._known.get(name)
        if found is None or found[0] != stamp:
            found = stamp, self._load(name)
            # A second write within one tick of the file system's clock would leave the stamp as it is.
            # Whole seconds tell of a coarse clock, such as FAT's.
            tick = _SECOND // 20 if status.st_ctime_ns % _SECOND else 2 * _SECOND
            if self._start - status.st_ctime_ns < tick:
                return found[1]
        if status.st_size <= self._room:
            self._room -= status.st_size
            self.kept[name] = found
        return found[1]


def texts_on(workspace: Workspace, shelf: Shelf, cache: Cache) -> Iterator[tuple[str, Text]]:
    """Each resource's name and text, as its file is now."""
    folder = f"{shelf.folder}/"
    known_listings, known_texts = cache.get(folder, ({}, {}))
    listings = _Pass(known_listings, list_folder)
    texts = _Pass(known_texts, lambda name: load_text(workspace, Resource(shelf, name)), folder)
    for name in workspace.names(shelf, listing_of=listings.get):
        yield name, texts.get(name)
    cache[folder] = listings.kept, texts.kept
