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
    has_form_fields: bool


class Bookmark(NamedTuple):
    """An entry of the outline; `level` is 1 at its top."""

    title: str
    level: int
    page: int


def body_size(pages: list[Page]) -> float:
    """The font size of most of the prose."""
    sizes: Counter[float] = Counter()
    for page in pages:
        for line in page.lines:
            # Listings are often set smaller, and may outnumber the prose.
            sizes[line.size] += len(line.words) * (1 if line.is_monospaced else 10)
    return max(sizes, key=sizes.__getitem__, default=10)
