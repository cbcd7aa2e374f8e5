"""One page of a table's rows, in the order of any column. It needs the plugin `tsv`, which reads the files."""

from __future__ import annotations

import functools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from scouthost import ParameterError, is_settled, stamp_of
from scouthost_tsv import scan_frame

_MOST_COLUMNS = 100
_LONGEST_CELL = 300
_ROW = "scouthost_web:row"
_POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


class Column(NamedTuple):
    name: str
    type: str
    is_number: bool
    is_sortable: bool


class Rows(NamedTuple):
    """Some of a table's rows.

    Attributes:
        cells: As text, or None for a missing value.
        height: How many rows the whole table has.
        width: How many columns it has, of which the first are shown.
        warnings: What the file's reader had to say.
    """

    columns: list[Column]
    cells: list[tuple[str | None, ...]]
    height: int
    width: int
    warnings: Sequence[str]


class _Table:
    def __init__(self, path: Path, stamp: object) -> None:
        self.warnings: list[str] = []
        if path.suffix == ".parquet":
            self.frame = pl.scan_parquet(path, glob=False)
        else:
            self.frame = scan_frame(path, kept_bytes=1 << 28, warn=self.warnings.append)
        self.schema = self.frame.collect_schema()
        self.height: int = self.frame.select(pl.len()).collect().item()
        self._order: tuple[tuple[int, bool], pl.Series] | None = None

    def rows(self, start: int, count: int, column: int | None, descending: bool) -> pl.DataFrame:
        shown = self.frame.select(pl.nth(range(min(len(self.schema), _MOST_COLUMNS))))
        if column is None:
            return shown.slice(start, count).collect()
        # The order is kept, so that turning the page does not sort again.
        if (order := self._order) is None or order[0] != (column, descending):
            values = self.frame.select(pl.nth(column).alias("value")).with_row_index()
            ordered = values.sort("value", descending=descending, nulls_last=True, maintain_order=True)
            order = self._order = (column, descending), ordered.select("index").collect().to_series()
        # Streaming picks the page's rows out without holding the whole table. They come in the file's order.
        wanted = order[1].slice(start, count)
        rows = shown.with_row_index(_ROW).filter(pl.col(_ROW).is_in(wanted.implode())).collect(engine="streaming")
        return rows.sort(_ROW).drop(_ROW)[wanted.rank("ordinal") - 1]


class Tables:
    """Reads tables, and keeps the last few open."""

    def __init__(self) -> None:
        self._open = functools.lru_cache(maxsize=4)(_Table)

    def read(self, path: Path, page: int, size: int, sort: str | None = None, descending: bool = False) -> Rows:
        """Return a page of rows, counted from 1; the last one if there are fewer."""
        status = path.stat()
        try:
            table = self._open(path, stamp_of(status)) if is_settled(status) else _Table(path, None)
            columns = [
                Column(name, str(dtype.base_type()), dtype.is_numeric(), not dtype.is_nested())
                for name, dtype in list(table.schema.items())[:_MOST_COLUMNS]
            ]
            by = next((at for at, column in enumerate(columns) if column.name == sort and column.is_sortable), None)
            start = min(page - 1, max(table.height - 1, 0) // size) * size
            cells = list(zip(*map(_cells, table.rows(start, size, by, descending)), strict=True))
        except _POLARS_ERRORS as error:
            raise ParameterError(f"{path.name} cannot be read as a table: {str(error)[:300]}") from None
        return Rows(columns, cells, table.height, len(table.schema), table.warnings)


def _cells(column: pl.Series) -> list[str | None]:
    try:
        if column.dtype.is_nested() or column.dtype == pl.Binary:
            texts = [None if cell is None else json.dumps(cell, default=str) for cell in column.to_list()]
        elif column.dtype == pl.Duration:
            texts = column.dt.to_string("polars").to_list()
        else:
            texts = column.cast(pl.String).to_list()
    except (*_POLARS_ERRORS, ValueError, OverflowError):
        # Parquet holds values that polars cannot spell, such as DuckDB's date `infinity`.
        return ["[cannot be shown]"] * len(column)
    return [f"{text[:_LONGEST_CELL]}…" if text and len(text) > _LONGEST_CELL else text for text in texts]
