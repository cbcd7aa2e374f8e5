"""Changing a table's key, its fields and its type."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from scouthost_tsv.choices import TableType
from scouthost_tsv.grid import (
    KEY,
    PIPE,
    ROW,
    WIDTH,
    Grid,
    any_of,
    first_value,
    has_several,
    split_on,
    to_cell,
    to_text,
    value_count,
)
from scouthost_tsv.growth import check_growth, row_sizes
from scouthost_tsv.losses import report
from scouthost_tsv.options import Warn

_POSITION = "position"


def arrange(
    grid: Grid,
    key: str,
    columns: Sequence[str] | None,
    sep2: str,
    one2one: bool,
    warn: Warn,
    wanted_keys: Sequence[str] | None = None,
) -> Grid:
    """Make one column the key, and others the fields: by default all the rest, the old key first.

    With `wanted_keys`, the rows of other keys may be left out.
    """
    if key == KEY and columns is None:
        return grid
    keeps_width = grid.is_uneven and columns is None
    named = {KEY, *grid.cells[: len(grid.header.fields)]}
    if columns is None:
        columns = [column for column in (KEY, *grid.cells) if column != key]
    header = grid.header
    if header.key_field is not None:
        fields = tuple(grid.name_of(column) for column in columns if column in named)
        header = header._replace(key_field=grid.name_of(key), fields=fields)

    old_key = split_on(pl.col(KEY), sep2) if grid.is_multivalued else pl.col(KEY)
    cells = [(old_key if column == KEY else pl.col(column)).alias(str(at)) for at, column in enumerate(columns)]
    if key != KEY:
        keyless = grid.keys_where(pl.col(key).is_null())
        report(warn, keyless, f"Rows that were dropped because they have no {grid.name_of(key)}")
    frame = grid.frame.filter(pl.col(key).is_not_null())
    frame = frame.select(pl.col(key).alias(KEY), *cells, *([WIDTH] if keeps_width else []))
    if header.type == "flat" and len(cells) > 1:
        header = header._replace(type="double")
    arranged = grid.with_header(header).with_frame(frame)
    if key == KEY or not grid.is_multivalued:
        return arranged
    return _spread_keys(arranged, one2one and header.type == "double", wanted_keys, warn)


def _spread_keys(grid: Grid, one2one: bool, wanted_keys: Sequence[str] | None, warn: Warn) -> Grid:
    """Give each value of the key cell a row: the whole row or, with `one2one`, the values in its own position."""
    gaps = grid.keys_where(pl.col(KEY).str.contains(r"(?:^|\|)(?:\||$)"))
    report(warn, gaps, "Cells with an empty value, which was dropped because it cannot be a key")
    keys = pl.col(KEY).str.split(PIPE)
    places = grid.frame.with_row_index(ROW).select(ROW, keys, pl.int_ranges(keys.list.len()).alias(_POSITION))
    places = places.explode(KEY, _POSITION).filter(pl.col(KEY) != "").with_columns(to_text(pl.col(KEY)))
    if wanted_keys is not None:
        places = places.filter(pl.col(KEY).is_in(list(wanted_keys)))
    _check_spread(grid, places[ROW], one2one)
    if not one2one:
        return grid.with_frame(grid.frame[places[ROW]].with_columns(places[KEY]))

    has_surplus = any_of([value_count(pl.col(cell)) > value_count(pl.col(KEY)) for cell in grid.cells])
    report(warn, grid.keys_where(has_surplus), "Rows with more values than keys, whose surplus one2one dropped")
    # Cells are split before rows multiply, and are then only indexed.
    lists = grid.frame.with_columns(pl.col(grid.cells).str.split(PIPE))
    frame = places.select(KEY).with_columns(
        _value_at(lists[cell], places[ROW], places[_POSITION]) for cell in grid.cells
    )
    if grid.is_uneven:
        frame = frame.with_columns(lists[WIDTH].gather(places[ROW]))
    return grid.with_frame(frame)


def _check_spread(grid: Grid, rows: pl.Series, one2one: bool) -> None:
    """Refuse to copy each of these rows once for each time that it is listed, if the copies would be too large."""
    if not grid.cells:
        return
    copied = grid.frame.select(grid.cells)
    cure = "Keep fewer columns with fields, or fewer rows with keys."
    if one2one:
        # Only a cell that runs out of values is copied from, and what is copied is its first.
        key_counts = grid.frame.select(value_count(pl.col(KEY))).to_series()
        copied = copied.select(
            pl.when(value_count(pl.col(cell)) < key_counts).then(first_value(pl.col(cell))).alias(cell)
            for cell in grid.cells
        )
    else:
        cure += " If the values of a row pair up by position, pass one2one=true."
    cause = f"each value of {grid.name_of(KEY)} gets a copy of its row"
    check_growth(row_sizes(copied).gather(rows).sum(), [grid.frame], cause, cure)


def _value_at(lists: pl.Series, rows: pl.Series, positions: pl.Series) -> pl.Series:
    """Return the value at each row and position, or the row's first value if it has too few."""
    lengths = lists.list.len().fill_null(1).cast(pl.Int64)  # a null cell explodes into one null
    starts = (lengths.cum_sum() - lengths).gather(rows)
    return lists.explode().gather(starts + positions * (positions < lengths.gather(rows)))


def convert(grid: Grid, type: TableType, warn: Warn) -> Grid:
    if type == grid.header.type:
        return grid
    header, frame, cells = grid.header._replace(type=type), grid.frame, grid.cells
    if type == "single":
        dropped = [grid.name_of(cell) for cell in cells[1:]]
        report(warn, dropped, "Fields that were dropped, since a single table has one", "Choose it with field.")
        cells = cells[:1]
    if grid.is_multivalued and type in ("single", "list"):
        cut = grid.keys_where(any_of([has_several(pl.col(cell)) for cell in cells]))
        cure = "A double table keeps them all. If the | is text, read the original file with type=list."
        report(warn, cut, f"Rows with several values in a cell, of which a {type} table keeps the first", cure)
        frame = frame.with_columns(to_text(first_value(pl.col(cell))).alias(cell) for cell in cells)
    elif not grid.is_multivalued and type in ("double", "flat"):
        frame = frame.with_columns(to_cell(pl.col(cell)) for cell in cells)
    if type in ("list", "double"):
        return Grid(header, frame)
    value = pl.lit(None, pl.String)
    if cells:
        is_filled = any_of([pl.col(cell).is_not_null() for cell in cells])
        value = pl.when(is_filled).then(pl.concat_str(cells, separator=PIPE, ignore_nulls=True))
    return Grid(header._replace(fields=header.fields[:1]), frame.select(KEY, value.alias("0")))


def even_out(grid: Grid, warn: Warn) -> Grid:
    """Give every row one cell for each field, so that more can follow."""
    if not grid.is_uneven:
        return grid
    surplus = grid.cells[len(grid.header.fields) :] if grid.header.key_field is not None else []
    cut = grid.keys_where(any_of([pl.col(cell).str.contains("[^|]") for cell in surplus]))
    report(warn, cut, "Rows whose cells past the last field were dropped", "Give those cells a name in the header.")
    return grid.with_frame(grid.frame.drop(WIDTH, *surplus))
