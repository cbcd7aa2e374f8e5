"""Repeated keys: each keeps its first position, and gathers the values of all its rows unless the last is asked for."""

from __future__ import annotations

import polars as pl

from scouthost import ParameterError
from scouthost_tsv.grid import KEY, PIPE, ROW, WIDTH, Grid, any_of, has_several, join_values, value_count
from scouthost_tsv.growth import check_growth
from scouthost_tsv.losses import report, tally
from scouthost_tsv.options import VIA_TSV_READ, Warn

_HALF = 1 << 32
_PLACES = "places"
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
    is_repeated = _may_repeat(grid.keys)
    if not is_repeated.any():
        return grid
    repeats = grid.frame.with_row_index(ROW).filter(is_repeated)
    if grid.is_multivalued and not keep_last:
        merged = _append(grid, repeats, pad_short_cells, warn)
    else:
        conflicts = _keys_of_differing_rows(repeats)
        if keep_last:
            report(warn, conflicts, "Repeated keys whose earlier rows were overwritten by the last")
        elif len(conflicts):
            raise RepeatedKeys(
                f"A {grid.header.type} table holds one row for each key, but keys repeat: {tally(conflicts)}. {cure}"
            )
        else:
            copies = repeats[KEY].filter(~repeats[KEY].is_first_distinct())
            report(warn, copies, "Rows that repeat an earlier row exactly, and were kept once", cure)
        merged = repeats.group_by(KEY).agg(pl.col(ROW).min(), pl.exclude(ROW, KEY).last())
    return grid.with_frame(_put_back(grid.frame, is_repeated, merged))


def keep_places(rows: pl.DataFrame, cells: list[str], *, pad_short_cells: bool = True) -> pl.DataFrame:
    """Pad each row's cells with empty values to the length of its longest, so that appended rows stay in step."""
    rows = rows.with_columns(pl.col(cells).fill_null(""))
    if len(cells) < 2 or not rows.select(any_of([has_several(pl.col(cells))]).any()).item():
        return rows
    rows = rows.with_columns(pl.max_horizontal(value_count(pl.col(cells))).alias(_PLACES))
    cause = "each cell of a merged row keeps a place for every value of the row's longest cell"
    check_growth(rows[_PLACES].sum() * len(cells), [rows], cause, "Keep fewer columns, with tsv_read's fields.")

    def padded(cell: str) -> pl.Expr:
        lacking = pl.col(_PLACES) - value_count(pl.col(cell))
        if not pad_short_cells:
            lacking = lacking * (pl.col(cell) == "")
        return pl.col(cell).str.pad_end(pl.col(cell).str.len_chars() + lacking, PIPE)

    return rows.with_columns(padded(cell) for cell in cells).drop(_PLACES)


def _may_repeat(keys: pl.Series) -> pl.Series:
    """True for each key that repeats, and for a few that only share a hash, which the grouping then tells apart.

    Half of a hash and the row's number make one integer, and sorting those brings equal keys together. Unlike
    `is_duplicated`, that does not slow down once a hash table would outgrow the processor's caches.
    """
    rows = pl.int_range(len(keys), dtype=pl.UInt64, eager=True)
    packed = (keys.hash() // _HALF * _HALF + rows).sort()
    hashes = packed // _HALF
    as_previous = hashes.eq_missing(hashes.shift(1))
    repeated = packed.filter(as_previous | as_previous.shift(-1, fill_value=False)) % _HALF
    return pl.repeat(False, len(keys), eager=True).scatter(repeated.sort(), True)


def _put_back(frame: pl.DataFrame, is_repeated: pl.Series, merged: pl.DataFrame) -> pl.DataFrame:
    """Put each merged row in the place of its key's first row, and drop the key's other rows."""
    merged = merged.sort(ROW)
    is_kept = (~is_repeated).scatter(merged[ROW], True)
    changed = [column.clone().rechunk().scatter(merged[ROW], merged[column.name]) for column in frame.drop(KEY)]
    return frame.with_columns(changed).filter(is_kept)


def _append(grid: Grid, repeats: pl.DataFrame, pad_short_cells: bool, warn: Warn) -> pl.DataFrame:
    cells = grid.cells
    # A key that only shares a hash with another has nothing to keep in step with, and must stay as it is.
    is_alone = repeats[KEY].is_unique()
    alone, repeats = repeats.filter(is_alone), repeats.filter(~is_alone)
    if grid.header.type == "double" and cells:
        repeats = keep_places(repeats, cells, pad_short_cells=pad_short_cells)
        if not pad_short_cells:
            counts = value_count(pl.col(cells))
            uneven = repeats.filter(pl.min_horizontal(counts) != pl.max_horizontal(counts))[KEY]
            what = "Keys that gathered whole cells of different lengths, whose values do not pair up by position"
            report(warn, uneven.unique(maintain_order=True), what, "one2one=true gives each key only its own values.")
    widths = [pl.col(WIDTH).max()] if grid.is_uneven else []
    lists = pl.concat([repeats, alone]).group_by(KEY).agg(pl.col(ROW).min(), pl.col(cells).drop_nulls(), *widths)
    return lists.with_columns(join_values(pl.col(cell)) for cell in cells)


def _keys_of_differing_rows(repeats: pl.DataFrame) -> pl.Series:
    distinct = repeats.drop(ROW).unique(maintain_order=True)[KEY]
    return distinct.filter(distinct.is_duplicated()).unique(maintain_order=True)
