"""What is on a PDF's pages. Lengths are in points; x grows along the text, and y upward."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

SOFT_HYPHEN = "\xad"
"""Ends a line whose last word goes on in the next. Whether the word has a hyphen of its own is not yet known."""
DOT_LEADER = re.compile(r" ?(?:\. ?){5,}")
"""Leads to a page number in a table of contents."""


class Word(NamedTuple):
    text: str
    left: float
    right: float
    baseline: float


@dataclass(eq=False, slots=True)
class Line:
    """A run of words on one baseline. Lines come in the order in which the PDF draws them."""

    page: int
    words: list[Word]
    baseline: float
    size: float
    is_bold: bool
    is_monospaced: bool

    @property
    def text(self) -> str:
        return " ".join([word.text for word in self.words])

    @property
    def left(self) -> float:
        return self.words[0].left

    @property
    def right(self) -> float:
        return self.words[-1].right


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float


class Rule(NamedTuple):
    """A drawn line that runs along the text."""

    y: float
    left: float
    right: float


class Ruling(NamedTuple):
    """The lines that a page draws. A grid is a set of boxes that touch each other."""

    rules: list[Rule]
    grids: list[list[Box]]


class Table(NamedTuple):
    """A table's rows. Each has a cell for every column, and a cell is a list of its lines."""

    page: int
    rows: list[list[list[str]]]
    has_header: bool


class Page(NamedTuple):
    """One page.

    Attributes:
        number: From 1, as a viewer counts, whatever is printed on the page.
        bottom: The paper's edge, on the scale of the baselines; `top` likewise.
        has_graphics: Whether it draws what could be a scan, or letters as outlines.
    """

    number: int
    lines: list[Line]
    bottom: float
    top: float
    images: int
    has_graphics: bool
    ruling: Ruling


class Bookmark(NamedTuple):
    """An entry of the outline; `level` is 1 at its top."""

    title: str
    level: int
    page: int


def body_size(pages: list[Page]) -> float:
    """Return the font size of most of the prose."""
    sizes: Counter[float] = Counter()
    for page in pages:
        for line in page.lines:
            # Listings are often set smaller, and may outnumber the prose.
            sizes[line.size] += len(line.words) * (1 if line.is_monospaced else 10)
    return max(sizes, key=sizes.__getitem__, default=10)
