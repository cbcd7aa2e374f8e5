"""Between grids and the frames and Python values that users see."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from scouthost import ParameterError, suggest
from scouthost_tsv.breaks import without_breaks
from scouthost_tsv.casting import columns_that_a_cast_changes
from scouthost_tsv.choices import Cast
from scouthost_tsv.grid import KEY, PIPE, ROW, WIDTH, Grid, join_by_row, to_cell, to_text
from scouthost_tsv.header import Header, Labels, relabel, with_names
from scouthost_tsv.numerals import float_texts, to_numbers
from scouthost_tsv.options import Warn

_NUMBER = r"(?:[+-]?[0-9]+(?:\.[0-9]+)?(?:e[+-]?[0-9]+)?)?"
_ONLY_NUMBERS = rf"^{_NUMBER}(?:\|{_NUMBER})*$"


def to_frame(grid: Grid) -> pl.DataFrame:
    """Named columns, with lists for multivalued cells and numbers under a cast."""
    numeric = cells_of_numbers(grid)
    texts = [cell for cell in grid.cells if cell not in numeric]
    typed = grid.map_cells(lambda cells: _typed(grid, cells, grid.header.cast), list(numeric))
    typed += grid.map_cells(lambda cells: _typed(grid, cells, None), texts)
    columns = [grid.keys, *sorted(typed, key=lambda column: int(column.name))]
    names = distinct_names(with_names(grid.header, len(grid.cells)).columns)
    return pl.DataFrame([column.alias(name) for column, name in zip(columns, names, strict=True)])


def cells_of_numbers(grid: Grid) -> set[str]:
    """Return the columns that the table's cast has made into numbers. It leaves a column of text as it is."""
    if grid.header.cast is None or not grid.cells:
        return set()
    pattern = _ONLY_NUMBERS if grid.is_multivalued else f"^{_NUMBER}$"
    answers = grid.frame.select(pl.col(grid.cells).str.contains(pattern).all()).row(0, named=True)
    return {cell for cell, has_only_numbers in answers.items() if has_only_numbers}


def distinct_names(names: Sequence[str]) -> Iterator[str]:
    """Yield names that differ, as a frame's must.

    A repeat gets the next number that makes a free one: `a`, `a_2`, ...
    """
    given, numbers_used = set(names), Counter[str]()
    for name in names:
        numbers_used[name] += 1
        if numbers_used[name] == 1:
            yield name
            continue
        while f"{name}_{numbers_used[name]}" in given:
            numbers_used[name] += 1
        yield f"{name}_{numbers_used[name]}"


def _typed(grid: Grid, cells: pl.Series, cast: Cast | None) -> pl.Series:
    if not grid.is_multivalued:
        return to_numbers(cells, cast) if cast else cells
    lists = cells.str.split(PIPE)
    if cast:
        values = lists.to_frame("value").with_row_index(ROW).explode("value")
        values = values.with_columns(to_numbers(values["value"], cast))
        lists = values.group_by(ROW, maintain_order=True).agg("value")["value"]
    elif cells.str.contains("\t", literal=True).any():
        lists = lists.list.eval(to_text(pl.element()))
    return pl.select(pl.when(cells.is_not_null()).then(lists).otherwise(pl.lit([], lists.dtype))).to_series()


def to_items(grid: Grid) -> Iterator[tuple[str, Any]]:
    """Yield each key with its row, in the shape of the table's type."""
    rows = to_frame(grid).iter_rows()
    if grid.header.type in ("single", "flat"):
        return ((key, value) for key, value in rows)
    if grid.is_uneven:
        return ((row[0], list(row[1 : width + 1])) for row, width in zip(rows, grid.frame[WIDTH], strict=True))
    return ((key, values) for key, *values in rows)


def from_frame(frame: pl.DataFrame, key_field: str | None, warn: Warn) -> Grid:
    """Return a frame's rows as a `double` table if any column holds lists, and else as a `list`."""
    if not frame.columns:
        raise ParameterError("The frame has no columns, but a table needs one for its keys.")
    key_field = frame.columns[0] if key_field is None else key_field
    if key_field not in frame.columns:
        raise ParameterError(f"There is no column {key_field!r}. {suggest(key_field, frame.columns)}")
    others = frame.drop(key_field)
    has_lists = any(_is_list(column) for column in others)
    cells = [_cells(column, warn) if has_lists else _texts(column, warn) for column in others]
    keys = _texts(frame[key_field], warn).fill_null("").alias(KEY)
    header = Header("", ("",) * len(cells), "double" if has_lists else "list", _cast_of(others))
    header = relabel(header, len(cells), Labels(key_field, others.columns))
    return Grid(header, pl.DataFrame([keys, *(cell.alias(str(at)) for at, cell in enumerate(cells))]))


def keep_numbers(grid: Grid, fields: pl.DataFrame, warn: Warn) -> Grid:
    """Give a cast to the grid that was made of fields of several types, unless that would change a value."""
    values = {str(at): column.explode() if _is_list(column) else column for at, column in enumerate(fields)}
    numbers = {cell: column for cell, column in values.items() if column.dtype.is_numeric()}
    if not numbers:
        return grid
    cast: Cast = "to_i" if all(column.dtype.is_integer() for column in numbers.values()) else "to_f"
    texts = [cell for cell, column in values.items() if cell not in numbers and column.count()]
    unfit = [cell for cell, column in numbers.items() if cast == "to_f" and not _fits_floats(column)]
    unfit += columns_that_a_cast_changes(grid, texts, cast)
    if unfit:
        warn(
            f"The table's numbers are stored as text, since a cast would change values of {grid.name_of(unfit[0])}. "
            "Leave that column out, or return the frame itself."
        )
        return grid
    return grid.with_header(grid.header._replace(cast=cast))


def _fits_floats(numbers: pl.Series) -> bool:
    if numbers.dtype.is_float():
        return numbers.is_finite().all()
    return bool((numbers.cast(pl.Float64).cast(numbers.dtype, strict=False).eq_missing(numbers)).all())


def _is_list(column: pl.Series) -> bool:
    return isinstance(column.dtype, pl.List | pl.Array)


def _cast_of(frame: pl.DataFrame) -> Cast | None:
    """Return the cast that gives back just these values, if there is one."""
    values = [column.explode() if _is_list(column) else column for column in frame]
    if values and all(column.dtype.is_integer() for column in values):
        return "to_i"
    if values and all(column.dtype.is_float() and column.is_finite().all() for column in values):
        return "to_f"
    return None


def _cells(column: pl.Series, warn: Warn) -> pl.Series:
    if not _is_list(column):
        return pl.select(to_cell(pl.lit(_texts(column, warn)))).to_series()
    values = column.to_frame("value").with_row_index(ROW).explode("value", keep_nulls=False)
    values = values.with_columns(value=to_cell(pl.lit(_texts(values["value"].alias(column.name), warn).fill_null(""))))
    joined = join_by_row(values, "value")
    return pl.repeat(None, len(column), dtype=pl.String, eager=True).scatter(joined[ROW], joined["value"])


def _texts(column: pl.Series, warn: Warn) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object, pl.Duration):
        raise ParameterError(
            f"The column {column.name!r} holds {column.dtype}, which a table cannot. Make it text or numbers or, "
            "if it is not the key, lists of them."
        )
    if column.dtype.is_float():
        return float_texts(column)
    return column.cast(pl.String) if column.dtype.is_numeric() else without_breaks(column.cast(pl.String), warn)
