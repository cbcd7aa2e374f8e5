"""Tables whose cells are boxed by drawn lines."""

from bisect import bisect_right
from collections import defaultdict
from itertools import groupby

from scouthost_convert.pdf.layout import Box, Word
from scouthost_convert.pdf.tables.columns import Cells
from scouthost_convert.pdf.tables.pieces import Piece, rows_of
from scouthost_convert.pdf.tables.records import pieces_in, records_of

_LEAST_SHARE_FILLED = 0.2
_MOST_WORDS_IN_A_CELL = 300


def grid_table(boxes: list[Box], pieces: list[Piece]) -> list[Cells] | None:
    """Return the records of the text in a grid, or None if the grid is not a table, or is only a part of one."""
    grid = _Grid(boxes)
    contents: defaultdict[Box, list[Piece]] = defaultdict(list)
    outside = []
    for piece in pieces:
        if parts := grid.parts_of(piece):
            for box, part in parts:
                contents[box].append(part)
        else:
            outside.append(piece)
    if not _holds_a_table(boxes, contents) or _goes_on_outside(contents, outside):
        return None
    # Lines that part no text, such as the second of a double rule, make no column and no row.
    columns = {left: number for number, left in enumerate(sorted({box.left for box in contents}))}
    bands: defaultdict[float, Cells] = defaultdict(dict)
    for box, held in contents.items():
        bands[box.top][columns[box.left]] = [piece for row in rows_of(held) for piece in row]
    records: list[Cells] = []
    for top in sorted(bands, reverse=True):
        records += _records_in(bands[top], is_whole_body=len(bands) <= 3 and bool(records))
    return records if any(len(record) > 1 for record in records) else None


class _Grid:
    """Finds the box at a place in constant time."""

    def __init__(self, boxes: list[Box]) -> None:
        self._xs = sorted({x for box in boxes for x in (box.left, box.right)})
        self._ys = sorted({y for box in boxes for y in (box.bottom, box.top)})
        self._boxes: dict[tuple[int, int], Box] = {}
        for box in boxes:
            for across in range(bisect_right(self._xs, box.left), bisect_right(self._xs, box.right)):
                for up in range(bisect_right(self._ys, box.bottom), bisect_right(self._ys, box.top)):
                    self._boxes[across, up] = box

    def parts_of(self, piece: Piece) -> list[tuple[Box, Piece]]:
        """Cut a piece at the boxes' sides. Words that stick out of the grid stay with those before them."""
        up = bisect_right(self._ys, piece.baseline + piece.size * 0.3)
        placed: list[tuple[Box, Word]] = []
        for word in piece.words:
            x = min(word.left + piece.size / 2, (word.left + word.right) / 2)
            box = self._boxes.get((bisect_right(self._xs, x), up))
            if not box and not placed:
                return []
            placed.append((box or placed[-1][0], word))
        runs = groupby(placed, key=lambda pair: pair[0])
        return [(box, piece.part([word for _, word in run])) for box, run in runs]


def _holds_a_table(boxes: list[Box], contents: dict[Box, list[Piece]]) -> bool:
    """Return whether a grid of boxes is a table.

    A chart's grid is nearly empty, and a page's frame holds whole paragraphs or columns of its own.
    """
    if len(contents) < max(len(boxes) * _LEAST_SHARE_FILLED, 2):
        return False
    if any(sum(len(piece.words) for piece in held) > _MOST_WORDS_IN_A_CELL for held in contents.values()):
        return False
    rows = [row for held in contents.values() for row in rows_of(held)]
    undivided = sum(len(row) > 1 and row[-1].is_figure for row in rows)
    return undivided <= len(rows) * 0.15


def _goes_on_outside(contents: dict[Box, list[Piece]], outside: list[Piece]) -> bool:
    """Tell whether most of a grid's lines have further cells beside it, as when only some columns are boxed."""
    lines = {piece.line for held in contents.values() for piece in held}
    return len(lines & {piece.line for piece in outside}) > len(lines) / 2


def _records_in(band: Cells, *, is_whole_body: bool) -> list[Cells]:
    """Return what lies between two lines of a grid: one record, unless the table draws no line between its rows."""
    column_of = {piece: column for column, pieces in band.items() for piece in pieces}
    rows = rows_of(pieces_in(band))
    full = [row for row in rows if len({column_of[piece] for piece in row}) > 1]
    keyed = [row for row in full if column_of[row[0]] == min(band)]
    with_figures = [row for row in keyed if any(piece.is_figure for piece in row[1:])]
    # A figure with its error in brackets below it is still one cell.
    is_stack_of_figures = len(with_figures) > 1 and not with_figures[1][-1].text.startswith(("(", "["))
    if not is_stack_of_figures and not (is_whole_body and len(keyed) > 3):
        return [band]
    cells: list[Cells] = []
    for row in rows:
        cells.append({})
        for piece in row:
            cells[-1].setdefault(column_of[piece], []).append(piece)
    return records_of(rows, cells, [])
