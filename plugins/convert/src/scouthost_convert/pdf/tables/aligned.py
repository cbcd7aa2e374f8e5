"""Tables that have no grid: runs of rows whose pieces line up in columns."""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from scouthost_convert.pdf.layout import Rule
from scouthost_convert.pdf.tables.columns import Cells, Column, cells_of, find_columns, spans_columns
from scouthost_convert.pdf.tables.pieces import Piece, Row, drop_between
from scouthost_convert.pdf.tables.records import has_rule_between, pieces_in, records_of

_CAPTION = re.compile(
    r"(?i)(?:table|tab\.|figure|fig\.|exhibit|tabelle|tableau|tabla) [A-Z]?[\dIVX]|(?:source|note)s?:"
)
# Formulas and program code have wide gaps too. Their large brackets are often letters without a name.
_FORMULA = re.compile(r"(?<!\S)[=\ufffd]+(?!\S)|[{};]$")
# What a list, a footnote, a reference or a numbered heading starts with.
_MARKER = re.compile(r"\W|[(\[]?(?:\d{1,3}(?:\.\d+)*|[a-zA-Z](?:\.\d+)*|[ivx]+)[.)\]]?|\[\w+\]")
# What stands in the right margin beside a formula or a function's signature.
_TAG = re.compile(r"\[[^\W\d][\w ]*\]|\(\d{1,2}(?:\.\d)?\)")
_WIDEST_DROP = 3.6
_MOST_COLUMNS = 100


def aligned_tables(rows: list[Row], rules: list[Rule]) -> Iterator[list[Cells]]:
    """Yield the records of each table among the rows of one column of text."""
    taken = 0
    pending = list(_runs(rows))[::-1]
    while pending:
        start, end = _trimmed(rows, *pending.pop())
        if end - start < 2:
            continue
        columns = find_columns(rows[start:end])
        if _is_stray_prose(rows[start], columns):
            pending.append((start + 1, end))
        elif _is_stray_prose(rows[end - 1], columns):
            pending.append((start, end - 1))
        elif not _lines_up(rows[start:end], columns):
            # It may be two tables, or a table beside something else.
            cut = max(range(start + 1, end), key=lambda at: (_rounded_drop(rows, at), -abs(2 * at - start - end)))
            pending += [(cut, end), (start, cut)]
        else:
            table = _Table(rows, start, end, columns, rules)
            table.take_lines_around(taken)
            if _is_table(records := table.records()):
                taken = table.end
                yield records


def _rounded_drop(rows: list[Row], index: int) -> float:
    return round(drop_between(rows[index - 1], rows[index]), 1)


def _has_cells(row: Row) -> bool:
    if len(row) < 2 or _CAPTION.match(row[0].text) or any(piece.is_entry for piece in row):
        return False
    # Listings that stand side by side are still listings.
    return not all(piece.line.is_monospaced and len(piece.words) > 3 for piece in row)


def _runs(rows: list[Row]) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each stretch that opens with a row of cells, and that no other text interrupts."""
    start, fullest = 0, None
    for index, row in enumerate(rows):
        if fullest and not _may_follow(rows[index - 1], row, fullest):
            yield start, index
            fullest = None
        if _has_cells(row):
            start = start if fullest else index
            fullest = max(fullest or row, row, key=len)
    if fullest:
        yield start, len(rows)


def _may_follow(above: Row, row: Row, fullest: Row) -> bool:
    if drop_between(above, row) > _WIDEST_DROP:
        return False
    if _has_cells(row):
        return True
    piece = row[0]
    if len(row) > 1 or piece.size > fullest[0].size * 1.12 or _CAPTION.match(piece.text) or piece.is_entry:
        return False
    met = sum(piece.left < cell.right and piece.right > cell.left for cell in fullest)
    # A few words across the columns are the title of a group of rows.
    return met < 2 or (not piece.is_prose and len(above) > 1)


def _trimmed(rows: list[Row], start: int, end: int) -> tuple[int, int]:
    """Narrow a stretch so that it starts and ends with a row of cells."""
    while start < end and not _has_cells(rows[start]):
        start += 1
    while start < end and not _has_cells(rows[end - 1]):
        end -= 1
    return start, end


def _is_stray_prose(row: Row, columns: list[Column]) -> bool:
    return spans_columns([piece for piece in row if len(piece.words) > 6], columns)


def _lines_up(rows: list[Row], columns: list[Column]) -> bool:
    if not 2 <= len(columns) <= _MOST_COLUMNS:
        return False
    fitting = sum(not spans_columns(row, columns) and len(cells_of(row, columns)) > 1 for row in rows)
    shared = sum(len(column.rows) > 1 for column in columns)
    is_filled = fitting >= max(2, sum(map(_has_cells, rows)) * 0.6) and shared >= max(2, len(columns) / 2)
    # A header is often set in another way than its column.
    return is_filled and _share_flush(rows[1:] if len(rows) > 3 else rows, columns) >= 0.85


def _share_flush(rows: list[Row], columns: list[Column]) -> float:
    """Return the share of the pieces that start, end or are centred where most of their column's do.

    Formulas and loosely set prose have gaps too, but at no fixed places. Figures may be aligned by their point.
    """
    by_column: defaultdict[int, list[Piece]] = defaultdict(list)
    for row in filter(_has_cells, rows):
        for column, pieces in cells_of(row, columns).items():
            by_column[column] += pieces
    flush = 0
    for column, pieces in by_column.items():
        texts = [piece for piece in pieces if not piece.is_figure]
        sides = [[piece.left, piece.right, (piece.left + piece.right) / 2] for piece in texts]
        # The first column may indent its entries, to a few depths.
        depths = 3 if column == 0 and len(texts) > 3 else 1
        flush += len(pieces) - len(texts)
        flush += max((_most_alike(places, depths) for places in zip(*sides, strict=True)), default=0)
    return flush / sum(map(len, by_column.values()))


def _most_alike(places: Sequence[float], groups: int) -> int:
    """Return how many places lie in the largest few groups of nearly equal ones."""
    sizes = [1]
    for before, place in pairwise(sorted(places)):
        if place - before > 1.5:
            sizes.append(0)
        sizes[-1] += 1
    return sum(sorted(sizes)[-groups:])


def _is_table(records: list[Cells]) -> bool:
    """Tell a table from what also lines up: columns of prose, formulas, and lines with a marker or a tag."""
    full = [record for record in records if len(record) > 1]
    columns = sorted({column for record in records for column in record})
    if len(full) < max(2, len(records) * 0.4):
        return False
    by_column = [[piece for record in records for piece in record.get(column, ())] for column in columns]
    if all(statistics.mean(piece.is_prose for piece in pieces) >= 0.5 for pieces in by_column):
        return False
    if statistics.mean(bool(_TAG.fullmatch(piece.text)) for piece in by_column[-1]) > 0.7:
        return False
    if statistics.mean(any(_FORMULA.search(piece.text) for piece in pieces_in(record)) for record in full) > 0.6:
        return False
    if len(columns) == 2 and not any(piece.is_figure for piece in by_column[1]):
        markers = [bool(_MARKER.fullmatch(piece.text)) for piece in (record[min(record)][0] for record in full)]
        return not (markers[0] and statistics.mean(markers) > 0.7)
    if len(full) == 2:
        # Two loosely set lines of prose can have a space in the same place by chance.
        has_wide_gaps = all(_widest_gap(record) > by_column[0][0].size * 1.1 for record in full)
        return has_wide_gaps and not any(piece.is_prose for piece in by_column[0])
    return True


def _widest_gap(record: Cells) -> float:
    cells = [record[column] for column in sorted(record)]
    return max(after[0].left - max(piece.right for piece in before) for before, after in pairwise(cells))


class _Table:
    """The rows from `start` to `end` of a column of text, which are known to line up."""

    def __init__(self, rows: list[Row], start: int, end: int, columns: list[Column], rules: list[Rule]) -> None:
        self._rows, self._columns = rows, columns
        self.start, self.end = start, end
        left, right = columns[0].left, columns[-1].right
        self._rules = [rule for rule in rules if min(rule.right, right) - max(rule.left, left) > (right - left) * 0.8]
        self._drop = max(drop_between(above, row) for above, row in pairwise(rows[start:end]))

    def records(self) -> list[Cells]:
        rows = self._rows[self.start : self.end]
        return records_of(rows, [cells_of(row, self._columns) for row in rows], self._rules)

    def take_lines_around(self, earliest: int) -> None:
        """Take in the lines above and below that have one piece only: headers, wrapped cells and sparse rows."""
        while self.start > earliest and self._is_header(self._rows[self.start - 1], self._rows[self.start]):
            self.start -= 1
        while self.end < len(self._rows) and self._is_last_line(self._rows[self.end - 1], self._rows[self.end]):
            self.end += 1

    def _is_within(self, row: Row) -> bool:
        piece, first = row[0], self._rows[self.start][0]
        is_inside = piece.left > self._columns[0].left - piece.size and piece.left < self._columns[-1].right
        return len(row) == 1 and is_inside and piece.size < first.size * 1.12 and not _CAPTION.match(piece.text)

    def _is_header(self, row: Row, below: Row) -> bool:
        drop, piece = drop_between(row, below), row[0]
        if not self._is_within(row) or drop > min(self._drop * 1.35, _WIDEST_DROP):
            return False
        is_in_one_column = not spans_columns(row, self._columns)
        if is_in_one_column and (drop < 0.85 or piece.order > min(cell.order for cell in below)):
            return True
        is_under_rule = any(0 < rule.y - piece.baseline < piece.size * 2 for rule in self._rules)
        if has_rule_between(row, below, self._rules) and not is_under_rule:
            return False
        return piece.left > self._columns[0].right and not piece.is_prose

    def _is_last_line(self, above: Row, row: Row) -> bool:
        drop, piece = drop_between(above, row), row[0]
        if not self._is_within(row) or drop > self._drop * 1.05 or spans_columns(row, self._columns):
            return False
        is_over_rule = any(0 < piece.baseline - rule.y < piece.size * 1.5 for rule in self._rules)
        if has_rule_between(above, row, self._rules):
            return is_over_rule
        if is_over_rule or piece.left > self._columns[0].right or piece.text[0].islower():
            return True
        return piece.right <= self._columns[0].right and not piece.text.endswith((".", ":"))
