"""Putting tables in the place of the lines that they are made of."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from scouthost_convert.pdf.layout import DOT_LEADER, SOFT_HYPHEN, Line, Page, Table
from scouthost_convert.pdf.tables.aligned import aligned_tables
from scouthost_convert.pdf.tables.columns import Cells, Column
from scouthost_convert.pdf.tables.continuing import columns_of, in_earlier_columns
from scouthost_convert.pdf.tables.grids import grid_table
from scouthost_convert.pdf.tables.pieces import Piece, pieces_of, rows_of
from scouthost_convert.pdf.tables.records import pieces_in

_MOST_PIECES_COMPARED = 300
_LAST_HYPHEN = re.compile(r"(?<=[^\W\d])-$")
_YEAR = re.compile(r"(?:19|20)\d\d(?:\D.*)?")


class TableFinder:
    """Takes a document's pages in turn, and remembers a table that ends one, since it may go on."""

    def __init__(self) -> None:
        self._open_columns: list[Column] = []
        self._open_header: list[list[str]] = []

    def with_tables(self, page: Page) -> list[Line | Table]:
        """Return a page's content in reading order. Each word is either in a table or still in its line."""
        parts = _lines_and_records(page)
        content = [part if isinstance(part, Line) else _table(page, part) for part in parts]
        columns = []
        if parts and self._open_columns and (table := self._continued(page, parts[0])):
            content[0] = table
            columns = self._open_columns if len(parts) == 1 else []
        if not columns and parts and not isinstance(parts[-1], Line):
            columns = columns_of(parts[-1])
            self._open_header = _table(page, parts[-1]).rows[0]
        self._open_columns = columns
        return content

    def _continued(self, page: Page, first: Line | list[Cells]) -> Table | None:
        """Return the first part of a page as more of the table before, if it is. It may be a single row."""
        records = [{n: [piece] for n, piece in enumerate(pieces_of(first, 0))}] if isinstance(first, Line) else first
        moved = in_earlier_columns(records, self._open_columns)
        if not moved or max(map(len, moved)) < 2:
            return None
        rows = _rows(moved, range(len(self._open_columns)))
        return Table(page.number, rows, has_header=rows[0] == self._open_header or _starts_bold(moved))


def _lines_and_records(page: Page) -> list[Line | list[Cells]]:
    free = [piece for number, line in enumerate(page.lines) for piece in pieces_of(line, number)]
    found: list[list[Cells]] = []
    for boxes in page.ruling.grids:
        if records := grid_table(boxes, free):
            found.append(records)
            free = _without(free, [records])
    for flow in _columns_of_text(free):
        found += aligned_tables(rows_of(flow), page.ruling.rules)
    content: dict[tuple[int, int], Line | list[Cells]] = {}
    for records in found:
        content[min(piece.order for record in records for piece in pieces_in(record))] = records
    rests: dict[Line, Line] = {}
    for piece in _without(free, found):
        if piece.line not in rests:
            content[piece.order] = rests[piece.line] = replace(piece.line, words=[])
        rests[piece.line].words += piece.words
    return [content[order] for order in sorted(content)]


def _without(pieces: list[Piece], tables: list[list[Cells]]) -> list[Piece]:
    # A table may have cut a piece up, but its first part has the same order.
    used = {piece.order for records in tables for record in records for piece in pieces_in(record)}
    return [piece for piece in pieces if piece.order not in used]


def _table(page: Page, records: list[Cells]) -> Table:
    columns = sorted({column for record in records for column in record})
    return Table(page.number, _rows(records, columns), has_header=_starts_with_header(records))


def _rows(records: list[Cells], columns: Sequence[int]) -> list[list[list[str]]]:
    return [[_lines_of(record.get(column, [])) for column in columns] for record in records]


def _lines_of(cell: list[Piece]) -> list[str]:
    texts = [DOT_LEADER.sub(" ", piece.text).strip() or piece.text for piece in cell]
    # PDFium marks a hyphen only at the end of a whole line, but any cell's line can end in one.
    return [_LAST_HYPHEN.sub(SOFT_HYPHEN, text) for text in texts]


def _starts_with_header(records: list[Cells]) -> bool:
    """Return whether a table's first row is a header. One with an amount or a label in it is data, as on a bill."""
    first = records[0]
    has_amount = any(cell[0].is_figure and not _YEAR.fullmatch(cell[0].text) for cell in first.values())
    has_label = first[min(first)][-1].text.endswith(":")
    return _starts_bold(records) or (len(records) > 1 and not has_amount and not has_label)


def _starts_bold(records: list[Cells]) -> bool:
    return [all(piece.line.is_bold for piece in pieces_in(record)) for record in records[:2]] == [True, False]


def _columns_of_text(pieces: list[Piece]) -> Iterator[list[Piece]]:
    """Part a page's pieces where the text goes on in its next column. Lines of two such columns make no row."""
    start = 0
    for index in range(1, len(pieces)):
        last, piece = pieces[index - 1], pieces[index]
        if piece.baseline - last.baseline > piece.size * 3 and piece.left > last.right:
            earlier = pieces[max(start, index - _MOST_PIECES_COMPARED) : index]
            if _are_columns(reversed(earlier), pieces[index : index + _MOST_PIECES_COMPARED]):
                yield pieces[start:index]
                start = index
    yield pieces[start:]


def _are_columns(earlier: Iterable[Piece], later: list[Piece]) -> bool:
    """Tell whether the text jumps up into a new column of the page, and not into the next cell of a table."""
    first = later[0]
    left = list(takewhile(lambda piece: piece.right < first.left and piece.baseline < first.baseline + 20, earlier))
    edge = max(piece.right for piece in left)
    right = list(takewhile(lambda piece: piece.left > edge, later))
    prose = sorted(sum(piece.is_prose for piece in side) for side in (left, right))
    if prose[0] >= 4 or prose[1] >= 10:
        return True
    # Short lines, as in an index. A table that is drawn column by column has its cells on shared baselines.
    heights = [{round(piece.baseline) for piece in side} for side in (left, right)]
    fewest = min(map(len, heights))
    return fewest >= 12 and len(heights[0] & heights[1]) < fewest * 0.9
