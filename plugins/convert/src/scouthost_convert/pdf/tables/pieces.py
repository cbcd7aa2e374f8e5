"""Cutting lines into the pieces that could be cells, and gathering the pieces that stand side by side."""

import re
import statistics
from dataclasses import dataclass
from itertools import pairwise

from scouthost_convert.pdf.layout import DOT_LEADER, Line, Word
from scouthost_convert.pdf.lines import BULLETS, ends_sentence

_FIGURE = re.compile(r"[^\w]*\d[\d\W]*[^\W\d]{0,2}\W*|[-–—−]+")
# A dot leader with one word after it, as in a table of contents or an index.
_ENTRY = re.compile(rf"{DOT_LEADER.pattern}\S+(?:, \S+)*$")
_FEWEST_WORDS_OF_PROSE = 5


@dataclass(eq=False, slots=True)
class Piece:
    """Words that stand close together on one line.

    Attributes:
        order: The number of its line, in the order of drawing, and that of its first word within the line.
    """

    line: Line
    words: list[Word]
    order: tuple[int, int]

    @property
    def text(self) -> str:
        return " ".join([word.text for word in self.words])

    @property
    def left(self) -> float:
        return min(self.words[0].left, self.words[-1].left)  # Some scripts run from right to left.

    @property
    def right(self) -> float:
        return max(self.words[0].right, self.words[-1].right)

    @property
    def baseline(self) -> float:
        return self.words[0].baseline

    @property
    def size(self) -> float:
        return self.line.size

    @property
    def is_figure(self) -> bool:
        return is_figure(self.text)

    @property
    def is_prose(self) -> bool:
        return len(self.words) >= _FEWEST_WORDS_OF_PROSE and not self.is_figure

    @property
    def is_entry(self) -> bool:
        return bool(_ENTRY.search(self.text))

    def part(self, words: list[Word]) -> "Piece":
        """Return a run of its words as a piece of their own."""
        return Piece(self.line, words, (self.order[0], self.order[1] + self.words.index(words[0])))


Row = list[Piece]
"""The pieces on one baseline, from left to right."""


def is_figure(text: str) -> bool:
    """Tell whether a text is a number, perhaps with signs or a short unit, or a dash that stands for one."""
    return bool(_FIGURE.fullmatch(text))


def pieces_of(line: Line, number: int) -> list[Piece]:
    """Cut a line at the gaps that are too wide for a space. `number` is its place among the page's lines."""
    whole = Piece(line, line.words, (number, 0))
    gaps = [after.left - before.right for before, after in pairwise(line.words)]
    if line.is_monospaced or max(gaps, default=0) < line.size * 0.45 or whole.is_entry:
        return [whole]
    widest_space = _widest_space(line, gaps)
    groups = [[line.words[0]]]
    for (before, word), gap in zip(pairwise(line.words), gaps, strict=True):
        if is_figure(before.text) and is_figure(word.text) and not before.text.endswith(","):
            limit = widest_space - line.size * 0.25
        elif ends_sentence(before) and word.text[0].isalpha() and len(groups[-1]) >= 3:
            limit = widest_space * 2.5  # Justified prose stretches the space after a sentence most.
        elif groups == [[before]] and before.text in BULLETS:
            limit = line.size * 4
        else:
            limit = widest_space
        if gap > limit:
            groups.append([])
        groups[-1].append(word)
    return [whole.part(words) for words in groups]


def _widest_space(line: Line, gaps: list[float]) -> float:
    """Return the widest gap that is still a space. Justifying a line widens all its spaces alike."""
    amid_sentence = [
        gap for gap, word in zip(gaps, line.words[1:], strict=True) if word.text[0].islower() and gap < line.size * 2
    ]
    usual = statistics.median_low(amid_sentence) if len(amid_sentence) > 1 else 0
    return max(line.size * 0.7, usual * 1.4)


def rows_of(pieces: list[Piece]) -> list[Row]:
    """Gather pieces by their baselines, from the top down, in whatever order they were drawn."""
    rows: list[Row] = []
    for piece in sorted(pieces, key=lambda piece: -piece.baseline):
        if rows and rows[-1][0].baseline - piece.baseline < piece.size * 0.35:
            rows[-1].append(piece)
        else:
            rows.append([piece])
    return [sorted(row, key=lambda piece: piece.left) for row in rows]


def drop_between(above: Row, row: Row) -> float:
    """Return how far a row lies below another, in font sizes."""
    return (above[0].baseline - row[0].baseline) / max(above[0].size, row[0].size)
