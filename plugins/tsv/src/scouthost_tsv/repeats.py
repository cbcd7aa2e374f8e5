"""Repeated keys: each keeps its first position, and either gathers the values of all its rows or takes the last."""

from __future__ import annotations

import polars as pl

from scouthost_tsv.grid import KEY, ROW, WIDTH, Grid, join_values
from scouthost_tsv.losses import report
from scouthost_tsv.options import Warn

_HALF = 1 << 32


def merge_repeats(grid: Grid, warn: Warn, *, append: bool = True, one2one: bool = False) -> Grid:
    """Leave one row a key. Only `double` and `flat` tables can append."""
    is_repeated = _may_repeat(grid.keys)
    if not is_repeated.any():
        return grid
    frame = grid.frame.with_row_index(ROW)
    repeats = frame.filter(is_repeated)
    if append and grid.is_multivalued:
        merged = _append(grid, repeats, one2one and grid.header.type == "double", warn)
    else:
        merged = _overwrite(grid, repeats, warn)
    return grid.with_frame(_put_back(grid.frame, is_repeated, merged))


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


def _append(grid: Grid, repeats: pl.DataFrame, one2one: bool, warn: Warn) -> pl.DataFrame:
    cells = grid.cells
    if one2one:
        repeats = repeats.with_columns(pl.col(cells).fill_null(""))
    elif len(cells) > 1 and any(repeats[cell].has_nulls() for cell in cells):
        counts = repeats.group_by(KEY, maintain_order=True).agg(pl.col(cells).count())
        filled = [pl.when(pl.col(cell) > 0).then(cell) for cell in cells]
        shifted = counts.filter(pl.min_horizontal(filled) != pl.max_horizontal(filled))[KEY]
        what = "Repeated keys with an empty cell, whose values no longer line up across fields"
        report(warn, shifted, what, "one2one=true in tsv_read keeps a place for each empty cell.")
    widths = [pl.col(WIDTH).max()] if grid.is_uneven else []
    lists = repeats.group_by(KEY).agg(pl.col(ROW).min(), pl.col(cells).drop_nulls(), *widths)
    return lists.with_columns(join_values(pl.col(cell)) for cell in cells)


def _overwrite(grid: Grid, repeats: pl.DataFrame, warn: Warn) -> pl.DataFrame:
    distinct = repeats.drop(ROW).unique(maintain_order=True)[KEY]
    overwritten = distinct.filter(distinct.is_duplicated()).unique(maintain_order=True)
    cure = "" if grid.is_multivalued else "A double table keeps them all."
    report(warn, overwritten, "Repeated keys whose earlier rows were overwritten by the last", cure)
    return repeats.group_by(KEY).agg(pl.col(ROW).min(), pl.exclude(ROW, KEY).last())
