"""Finding runs of lines in a file, exactly or despite drift, without reading the file again for each."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

_PLAIN = str.maketrans(
    dict.fromkeys("‘’‚‛", "'")
    | dict.fromkeys("“”„‟", '"')
    | dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("\u00a0\u2002\u2003\u2007\u2009\u200a\u202f\u3000", " ")
    | {"…": "...", "\ufeff": ""}
    # Bytes that are not UTF-8 were shown to the patch's author as replacement characters.
    | dict.fromkeys(map(chr, range(0xDC80, 0xDD00)), "\ufffd")
)
_FEW = 8


def _trimmed(line: str) -> str:
    return line.rstrip(" \t\r")


def _plain(line: str) -> str:
    return _trimmed(line if line.isascii() else line.translate(_PLAIN))


def loosest(line: str) -> str:
    """Return a line without its typography, its indent, or the width of its gaps."""
    return " ".join(_plain(line).split())


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def has_other_cells(one: str, other: str) -> bool:
    """Return whether two lines that match loosely are different rows of a table: an empty cell is not drift."""
    cells = [re.sub(r"[^\t]+", "x", line.strip()) for line in (one, other)]
    return all("\t" in cell for cell in cells) and cells[0] != cells[1]


_FORMS: tuple[Callable[[str], str], ...] = (str, _trimmed, _plain, loosest)
# A level of drift is a place among those forms.
EXACT, TRAILING_SPACE, LOOSEST = 0, 1, len(_FORMS) - 1


class Matches(NamedTuple):
    """Where a run of lines starts, in order, and how much drift it took to find it: 0 for none."""

    starts: Sequence[int]
    drift: int


class LineIndex:
    """The lines of one file."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self._tables = [_Table(lines, form) for form in _FORMS]

    def __len__(self) -> int:
        return len(self.lines)

    def best(self, run: Sequence[str]) -> Matches:
        """Return the matches that need the least drift."""
        for drift in range(len(_FORMS)):
            if starts := self.find(run, drift):
                return Matches(starts, drift)
        return Matches((), len(_FORMS))

    def find(self, run: Sequence[str], drift: int = LOOSEST) -> Sequence[int]:
        """Return every match within a level of drift, by default the loosest."""
        return self._tables[drift].find(run) if run else ()

    def holds(self, run: Sequence[str], start: int, drift: int = LOOSEST) -> bool:
        if not 0 <= start <= len(self.lines) - len(run):
            return False
        form = _FORMS[drift]
        return all(form(self.lines[at]) == form(line) for at, line in enumerate(run, start))


class _Table:
    """Hashes of the file's windows of 1, 2, 4, ... lines. Wider ones are made only if narrow ones are too common."""

    def __init__(self, lines: list[str], form: Callable[[str], str]) -> None:
        self._lines = lines
        self._form = form
        self._hashes: dict[int, list[int]] = {}
        self._places: dict[int, dict[int, list[int]]] = {}
        self._found: dict[tuple[str, ...], list[int]] = {}

    @cached_property
    def _keys(self) -> tuple[str, ...]:
        return tuple(map(self._form, self._lines))

    def find(self, run: Sequence[str]) -> list[int]:
        keys = tuple(map(self._form, run))
        if keys not in self._found:
            self._found[keys] = self._search(keys)
        return self._found[keys]

    def _search(self, keys: tuple[str, ...]) -> list[int]:
        width, hashes = 1, list(map(hash, keys))
        while True:
            places = self._places_at(width)
            counts = [len(places.get(window, ())) for window in hashes]
            if min(counts) <= _FEW or 2 * width > len(keys):
                break
            hashes, width = _widened(hashes, width), 2 * width
        rarest = counts.index(min(counts))
        starts = [at - rarest for at in places.get(hashes[rarest], ()) if at >= rarest]
        if len(starts) <= _FEW:
            return [start for start in starts if self._keys[start : start + len(keys)] == keys]
        # The first and the last window cover the run between them.
        windows, last = self._hashes[width], len(keys) - width
        return [
            start
            for start in starts
            if start + last < len(windows) and windows[start] == hashes[0] and windows[start + last] == hashes[last]
        ]

    def _places_at(self, width: int) -> dict[int, list[int]]:
        if width not in self._places:
            half = width // 2
            self._hashes[width] = _widened(self._hashes[half], half) if half else list(map(hash, self._keys))
            self._places[width] = defaultdict(list)
            for at, window in enumerate(self._hashes[width]):
                self._places[width][window].append(at)
        return self._places[width]


def _widened(hashes: list[int], width: int) -> list[int]:
    return list(map(hash, zip(hashes, hashes[width:], strict=False)))
