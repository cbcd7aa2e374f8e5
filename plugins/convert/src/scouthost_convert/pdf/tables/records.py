"""Telling where one row of a table ends and the next begins, when its cells wrap over several lines.

Here a `Row` is one line of print, and a record is a row of the table.
"""

import statistics
from itertools import pairwise

from scouthost_convert.pdf.layout import SOFT_HYPHEN, Rule
from scouthost_convert.pdf.tables.columns import Cells
from scouthost_convert.pdf.tables.pieces import Piece, Row, drop_between

_WIDEST_LEADING = 1.45


def records_of(rows: list[Row], cells: list[Cells], rules: list[Rule]) -> list[Cells]:
    """Join rows, each given with its cells, into records. `rules` are those that cross the table."""
    layout = _Layout(rows, cells, rules)
    records: list[Cells] = []
    for index, row_cells in enumerate(cells):
        if not records or not layout.continues(records[-1], index):
            records.append({})
        for column, pieces in row_cells.items():
            records[-1].setdefault(column, []).extend(pieces)
    return records


def has_rule_between(above: Row, row: Row, rules: list[Rule]) -> bool:
    return any(row[0].baseline + row[0].size * 0.4 < rule.y < above[0].baseline for rule in rules)


def pieces_in(cells: Cells) -> list[Piece]:
    return [piece for pieces in cells.values() for piece in pieces]


class _Layout:
    """How one table is set, which tells what its rules, its spacing and its order of drawing mean."""

    def __init__(self, rows: list[Row], cells: list[Cells], rules: list[Rule]) -> None:
        self._rows, self._cells = rows, cells
        self._is_ruled_off = [False, *(has_rule_between(above, row, rules) for above, row in pairwise(rows))]
        openers = [index for index in range(1, len(rows)) if 0 in cells[index] and len(cells[index]) > 1]
        drops = [drop_between(rows[index - 1], rows[index]) for index in openers]
        self._record_drop = statistics.median_high(drops) if drops else 0
        ruled_off = sum(self._is_ruled_off)
        self._has_rule_for_each = ruled_off > 2 and ruled_off > len(openers) * 0.6
        self._widths: dict[int, float] = {}
        self._orders: dict[int, list[tuple[int, int]]] = {}
        for row_cells in cells:
            for column, pieces in row_cells.items():
                self._widths[column] = max(self._widths.get(column, 0), pieces[-1].right - pieces[0].left)
                self._orders.setdefault(column, []).append(pieces[0].order)

    def continues(self, record: Cells, index: int) -> bool:
        """Tell whether a row holds more lines of the record above it. The surest signs are tried first."""
        drop = drop_between(self._rows[index - 1], self._rows[index])
        cells = self._cells[index]
        if self._is_ruled_off[index]:
            return False
        if drop < 0.85:
            return True  # Its cells are centred beside a taller one.
        if any(column in record and record[column][-1].is_figure and cells[column][0].is_figure for column in cells):
            return False
        if self._is_drawn_amid(record, cells):
            return True
        if self._has_rule_for_each or drop < min(self._record_drop * 0.88, _WIDEST_LEADING):
            return True
        return drop < _WIDEST_LEADING and self._reads_on(record, cells)

    def _is_drawn_amid(self, record: Cells, cells: Cells) -> bool:
        """Most programs draw cell by cell, so a cell's second line comes before the next cell's first."""
        first = min(cells)
        last = max(record, key=lambda column: record[column][-1].order)
        if cells[first][0].order > record[last][-1].order:
            return False
        is_drawn_by_column = max(self._orders[first]) < min(self._orders[last])
        return first < last and not is_drawn_by_column

    def _reads_on(self, record: Cells, cells: Cells) -> bool:
        """Tell whether each of a row's cells holds words for which the line above had no room."""
        if record.keys() == {0} and 0 in cells:
            cells = {0: cells[0]}  # The other cells stand level with a later line of the first.
        elif not cells.keys() <= record.keys() or (0 in cells and len(cells) == len(record)):
            return False
        for column, pieces in cells.items():
            above, word = record[column][-1], pieces[0].words[0]
            if above.text.endswith(SOFT_HYPHEN):
                continue
            needed = above.right - record[column][0].left + above.size / 2 + word.right - word.left
            words_above = sum(len(piece.words) for piece in record[column])
            is_amid_phrase = words_above > 1 if word.text[0].islower() else words_above > 2 and column > 0
            if needed < self._widths[column] or not is_amid_phrase:
                return False
        return True
