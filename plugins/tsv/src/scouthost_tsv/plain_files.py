"""Rows as CSV or plain TSV, for spreadsheets and other programs."""

from __future__ import annotations

import io
import json
from collections.abc import Sequence

import polars as pl

from scouthost import ParameterError
from scouthost_tsv.formulas import MARK, would_run
from scouthost_tsv.grid import PIPE, any_of
from scouthost_tsv.losses import report
from scouthost_tsv.options import Warn

# A spreadsheet may divide a CSV line at semicolons. In TSV only a leading quote would be taken for one.
_NEEDS_QUOTES = {",": r'[",;\t\r\n]', "\t": r'^"|[\t\r\n]'}


def plain_file(names: Sequence[str], rows: pl.DataFrame, sep: str, warn: Warn, *, escape_formulas: bool) -> bytes:
    """Return a line of names, and a line for each row. The names may repeat, so they are not the frame's own."""
    rows = pl.DataFrame([_as_cells(column).alias(str(at)) for at, column in enumerate(rows)])
    header = pl.DataFrame({"name": names}, {"name": pl.String})
    if escape_formulas:
        # With no preamble to say so, a program that reads the file cannot know to take the apostrophes off.
        done = "that a spreadsheet would run as a formula, and that got an apostrophe in front"
        cure = "For a program rather than a spreadsheet, pass escape_formulas=false."
        if pl.String in rows.dtypes:
            affected = rows.filter(any_of([would_run(pl.col(pl.String))])).to_series().cast(pl.String)
            report(warn, affected, f"Rows with a cell {done}", cure)
        report(warn, header.filter(would_run(pl.col("name")))["name"], f"Column names {done}", cure)
    header, rows = (_written(frame, sep, escape_formulas) for frame in (header, rows))
    if rows.width == 1:  # a blank line would be no row
        rows = rows.select(pl.all().cast(pl.String).replace("", None).fill_null('""'))
    buffer = io.BytesIO()
    buffer.write(f"{sep.join(header['name'])}\n".encode())
    rows.write_csv(buffer, include_header=False, separator=sep, quote_style="never")
    return buffer.getvalue()


def _written(frame: pl.DataFrame, sep: str, escape_formulas: bool) -> pl.DataFrame:
    """Mark formulas, and put CSV quotes around each text that a reader would otherwise change or divide."""
    # A program that reads plain TSV may know nothing of quotes, so for it only what would break a row gets them.
    needs_quotes = _NEEDS_QUOTES[sep] if escape_formulas or sep == "," else r"[\t\r\n]"
    columns = []
    for name in frame.select(pl.col(pl.String)).columns:
        cell = pl.col(name)
        if escape_formulas:
            cell = pl.when(would_run(cell)).then(MARK + cell).otherwise(cell)
        quoted = '"' + cell.str.replace_all('"', '""', literal=True) + '"'
        columns.append(pl.when(cell.str.contains(needs_quotes)).then(quoted).otherwise(cell).alias(name))
    return frame.with_columns(columns)


def _as_cells(column: pl.Series) -> pl.Series:
    """Leave numbers as they are, and make text of all else: lists are joined by |, and deeper values are JSON."""
    dtype = column.dtype
    if dtype.is_numeric():
        return column
    if dtype in (pl.Binary, pl.Object):
        raise ParameterError(f"The column {column.name!r} holds {dtype}, which text cannot. Export it as Parquet.")
    if isinstance(dtype, pl.Duration):
        return column.dt.to_string("iso")
    if isinstance(dtype, pl.Datetime):
        return column.cast(pl.String).str.replace(r"\.0+\b", "")
    if isinstance(dtype, pl.List) and not dtype.inner.is_nested():
        texts = column.cast(pl.List(pl.String)).list.eval(pl.element().fill_null(""))
        if not texts.explode().str.contains(PIPE, literal=True).any():
            return texts.list.join(PIPE)
    if dtype.is_nested():
        values = [
            None if value is None else json.dumps(value, ensure_ascii=False, default=str) for value in column.to_list()
        ]
        return pl.Series(column.name, values, pl.String)
    return column.cast(pl.String)
