"""Repeated keys: each keeps its first position, and gathers the values of all its rows unless the last is asked for."""

from __future__ import annotations

import polars as pl

from scouthost import ParameterError
from scouthost_tsv.grid import KEY, PIPE, WIDTH, Grid, join_values, value_count
from scouthost_tsv.growth import check_growth
from scouthost_tsv.losses import report, tally
from scouthost_tsv.matching import Repeats, find_repeats
from scouthost_tsv.options import VIA_TSV_READ, Warn

_KEEP_ALL_OR_LAST = (
    f'Open it with type="double" to keep all the rows, with a key_field that does not repeat, or with merge=false to '
    f"keep only the last {VIA_TSV_READ}."
)


class RepeatedKeys(ParameterError):
    """A `list` or `single` table has several rows for one key."""


def merge_repeats(
    grid: Grid, warn: Warn, *, keep_last: bool = False, pad_short_cells: bool = True, cure: str = _KEEP_ALL_OR_LAST
) -> Grid:
    """Leave one row a key.

    Only `double` and `flat` tables can gather values. The others are refused, with the `cure`, if a row would be lost.
    """
    repeats = find_repeats(grid.keys)
    if repeats.rows.is_empty():
        return grid
    rows = repeats.pick(grid.frame)
    if grid.is_multivalued and not keep_last:
        merged = _append(grid, rows, repeats, pad_short_cells, warn)
    else:
        _check_lost_rows(grid, rows[repeats.rows.arg_sort()], keep_last, cure, warn)
        merged = rows.filter(repeats.is_first.shift(-1, fill_value=True))
    return grid.with_frame(repeats.replace(grid.frame, merged))


def keep_places(rows: pl.DataFrame, cells: list[str], *, pad_short_cells: bool = True) -> pl.DataFrame:
    """Pad each row's cells with empty values to the length of its longest, so that appended rows stay in step."""
    rows = rows.with_columns(pl.col(cells).fill_null(""))
    if len(cells) < 2:
        return rows
    counts = rows.select(value_count(pl.col(cells)))
    places = counts.max_horizontal()
    if not (places > 1).any():
        return rows
    cause = "each cell of a merged row keeps a place for every value of the row's longest cell"
    check_growth(places.sum() * len(cells), [rows], cause, "Keep fewer columns, with tsv_read's fields.")

    def padded(cell: str) -> pl.Expr:
        lacking = pl.lit(places - counts[cell])
        if not pad_short_cells:
            lacking = lacking * (pl.col(cell) == "")
        return pl.col(cell).str.pad_end(pl.col(cell).str.len_chars() + lacking, PIPE)

    return rows.with_columns(padded(cell) for cell in cells if (counts[cell] < places).any())


def _append(grid: Grid, rows: pl.DataFrame, repeats: Repeats, pad_short_cells: bool, warn: Warn) -> pl.DataFrame:
    """Return a row for each repeated key, with the values of all its rows."""
    cells = grid.cells
    if grid.header.type == "double" and cells:
        rows = keep_places(rows, cells, pad_short_cells=pad_short_cells)
        if not pad_short_cells:
            counts = value_count(pl.col(cells))
            in_order = rows[repeats.rows.arg_sort()]
            uneven = in_order.filter(pl.min_horizontal(counts) != pl.max_horizontal(counts))[KEY]
            what = "Keys that gathered whole cells of different lengths, whose values do not pair up by position"
            report(warn, uneven.unique(maintain_order=True), what, "one2one=true gives each key only its own values.")
    widths = [pl.col(WIDTH).max()] if grid.is_uneven else []
    groups = repeats.groups
    by_key = rows.with_columns(groups).group_by(groups.name, maintain_order=True)
    lists = by_key.agg(pl.first(KEY), pl.col(cells).drop_nulls(), *widths)
    return lists.with_columns(join_values(pl.col(cell)) for cell in cells).drop(groups.name)


def _check_lost_rows(grid: Grid, rows: pl.DataFrame, keep_last: bool, cure: str, warn: Warn) -> None:
    """Say which of the repeated keys' rows go, or refuse if they differ and nobody asked for the last."""
    distinct = rows.unique(maintain_order=True)[KEY]
    conflicts = distinct.filter(distinct.is_duplicated()).unique(maintain_order=True)
    if keep_last:
        report(warn, conflicts, "Repeated keys whose earlier rows were overwritten by the last")
    elif len(conflicts):
        raise RepeatedKeys(
            f"A {grid.header.type} table holds one row for each key, but keys repeat: {tally(conflicts)}. {cure}"
        )
    else:
        copies = rows[KEY].filter(~rows[KEY].is_first_distinct())
        report(warn, copies, "Rows that repeat an earlier row exactly, and were kept once", cure)
