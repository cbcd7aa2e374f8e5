"""A table that goes on from the page before. It keeps its columns, also those that this page leaves empty."""

from scouthost_convert.pdf.tables.columns import Cells, Column, cells_of, find_columns, spans_columns
from scouthost_convert.pdf.tables.pieces import rows_of
from scouthost_convert.pdf.tables.records import pieces_in


def columns_of(records: list[Cells]) -> list[Column]:
    return find_columns(rows_of([piece for record in records for piece in pieces_in(record)]))


def in_earlier_columns(records: list[Cells], columns: list[Column]) -> list[Cells] | None:
    """Return the records with the column numbers of the earlier page, or None if they do not stand in those columns."""
    moved = []
    for record in records:
        pieces = pieces_in(record)
        if spans_columns(pieces, columns) or not all(
            any(column.meets(piece) for column in columns) for piece in pieces
        ):
            return None
        moved.append(cells_of(pieces, columns))
        if len(moved[-1]) != len(record):
            return None
    return moved
