"""Keeping text from running as a formula when a spreadsheet opens an exported file.

Such a cell gets an apostrophe in front. In Scout TSV the preamble says so, and reading takes the apostrophes off again.
"""

from __future__ import annotations

import polars as pl

MARK = "'"
_STARTS_FORMULA = r"^\s*[=@+-]."
# A sign before digits alone calculates nothing: -5, -1.5e-3, -$1,200, -01:15, +34 600 123, or several in one cell.
_SIGNED = r"[+-]?\p{Sc}?(?:[0-9.,: ]+(?:[eE][+-]?[0-9]+)?)?\s?[%\p{Sc}]?"
_ONLY_NUMBERS = rf"^\s*{_SIGNED}(?:\|{_SIGNED})*$"


def would_run(cell: pl.Expr) -> pl.Expr:
    """Tell whether a spreadsheet would take a cell for a formula."""
    return cell.str.contains(_STARTS_FORMULA) & ~cell.str.contains(_ONLY_NUMBERS)


def needs_mark(cell: pl.Expr) -> pl.Expr:
    """Tell which cells a spreadsheet could run as a formula.

    A leading quote counts too, since a spreadsheet would take it off and then run what is inside.
    """
    return would_run(cell) | cell.str.starts_with('"')


def marked(cell: pl.Expr) -> pl.Expr:
    """Mark a cell of Scout TSV. One that starts with an apostrophe of its own gets a second, to keep the first."""
    return pl.when(needs_mark(cell) | cell.str.starts_with(MARK)).then(MARK + cell).otherwise(cell)


def marked_texts(texts: list[str]) -> list[str]:
    """Mark a few cells, such as a header's."""
    return pl.DataFrame({"cell": texts}, {"cell": pl.String}).select(marked(pl.col("cell"))).to_series().to_list()


def without_marks(lines: pl.Series) -> pl.Series:
    """Take one apostrophe off the start of each cell of these lines."""
    return lines.str.replace_all(f"(^|\t){MARK}", "${1}")
