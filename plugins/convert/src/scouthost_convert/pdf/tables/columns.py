"""Finding the columns in which the pieces of some rows line up."""

from dataclasses import dataclass, field
from itertools import pairwise

from scouthost_convert.pdf.tables.pieces import Piece, Row

_MOST_HEADER_LINES = 3

Cells = dict[int, list[Piece]]
"""Pieces by the number of their column. An empty cell has no entry."""


@dataclass(eq=False)
class Column:
    """A stretch of the page's width, with the numbers of the rows that have a piece within it."""

    left: float
    right: float
    rows: set[int] = field(default_factory=set)
    has_figures: bool = False

    def meets(self, piece: Piece) -> bool:
        return piece.left < self.right and piece.right > self.left

    def take(self, other: "Column") -> None:
        self.left, self.right = min(self.left, other.left), max(self.right, other.right)
        self.rows |= other.rows
        self.has_figures |= other.has_figures


def find_columns(rows: list[Row]) -> list[Column]:
    """Return the columns from left to right.

    Narrow pieces come first, so that a title over two columns is seen to span them and does not join them.
    """
    numbered = [(number, piece) for number, row in enumerate(rows) for piece in row]
    columns: list[Column] = []
    spanning = _place(sorted(numbered, key=lambda pair: pair[1].right - pair[1].left), columns)
    while pair := _halves_of_one_column(columns, spanning, rows[0][0].size):
        pair[0].take(pair[1])
        columns.remove(pair[1])
        spanning = _place(spanning, columns)
    return columns


def _place(numbered: list[tuple[int, Piece]], columns: list[Column]) -> list[tuple[int, Piece]]:
    """Add each piece to the column that it meets, or as a new one. Return those that meet several."""
    spanning = []
    for number, piece in numbered:
        own = Column(piece.left, piece.right, {number}, piece.is_figure)
        met = [column for column in columns if column.meets(piece)]
        if len(met) > 1:
            spanning.append((number, piece))
        elif met:
            met[0].take(own)
        else:
            columns.append(own)
    columns.sort(key=lambda column: column.left)
    return spanning


def _halves_of_one_column(
    columns: list[Column], spanning: list[tuple[int, Piece]], size: float
) -> tuple[Column, Column] | None:
    """Find two neighbours that are one column, such as a header on the left and its figures on the right."""
    for first, second in sorted(pairwise(columns), key=lambda pair: pair[1].left - pair[0].right):
        side_by_side = len(first.rows & second.rows)
        across = sum(first.meets(piece) and second.meets(piece) for _, piece in spanning)
        if across > side_by_side:
            return first, second
        is_touching = second.left - first.right < size / 2
        if not side_by_side and (is_touching or _is_only_header(first) or _is_only_header(second)):
            return first, second
    return None


def _is_only_header(column: Column) -> bool:
    return column.rows == {0} or (max(column.rows) < _MOST_HEADER_LINES and not column.has_figures)


def cells_of(row: Row, columns: list[Column]) -> Cells:
    """Put a row's pieces into columns. One that spans several goes into the first."""
    cells: Cells = {}
    for whole in row:
        for piece in _cut_between_columns(whole, columns):
            distances = [max(column.left - piece.right, piece.left - column.right, 0) for column in columns]
            cells.setdefault(distances.index(min(distances)), []).append(piece)
    return cells


def spans_columns(row: Row, columns: list[Column]) -> bool:
    parts = (piece for whole in row for piece in _cut_between_columns(whole, columns))
    return any(sum(column.meets(piece) for column in columns) > 1 for piece in parts)


def _cut_between_columns(piece: Piece, columns: list[Column]) -> list[Piece]:
    """Part cells that stand so close that they were taken for one piece."""
    met = [column for column in columns if column.meets(piece)]
    if len(met) < 2:
        return [piece]
    groups = [[piece.words[0]]]
    for before, word in pairwise(piece.words):
        is_wide = word.left - before.right > piece.size * 0.42
        if is_wide and any(before.right < second.left and word.left > first.right for first, second in pairwise(met)):
            groups.append([])
        groups[-1].append(word)
    return [piece.part(words) for words in groups] if len(groups) == len(met) else [piece]
