"""tsv_edit."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import polars as pl

from scouthost import Context, ParameterError, suggest
from scouthost_tsv.casting import foretell_cast
from scouthost_tsv.choices import TableType
from scouthost_tsv.grid import INNER_PIPE, KEY, PIPE, WIDTH, Grid
from scouthost_tsv.opening import PREPARED
from scouthost_tsv.options import Opening, Warn
from scouthost_tsv.table import Table, table_of
from scouthost_tsv.tasks.rewriting import rewrite

_KEYS_TO_SUGGEST = 2000
_SHAPES = {
    "single": 'one value, such as "a"',
    "list": 'an array with a value for each field, such as ["a", 1]',
    "flat": 'an array of values, such as ["a", "b"]',
    "double": 'an array with an array of values for each field, such as [["a", "b"], [1]]',
}


def edit(
    context: Context,
    file: Path,
    key: str,
    field: str | None,
    value: str | None,
    row: str | None,
    type: TableType | None,
) -> Table:
    edits_cell = field is not None and value is not None and row is None
    edits_row = field is None and value is None and row is not None
    if not (edits_cell or edits_row):
        raise ParameterError("Give either field and value, or row.")

    def change(grid: Grid) -> Grid:
        if row is not None:
            return _replace(grid, key, _row_cells(grid, row), context.warn, is_whole_row=True)
        return _replace(grid, key, _field_cell(grid, str(field), str(value), context.warn), context.warn)

    return table_of(rewrite(context, file, PREPARED, Opening(type=type), change), context.warn)


def _replace(grid: Grid, key: str, cells: dict[str, str | None], warn: Warn, *, is_whole_row: bool = False) -> Grid:
    at = grid.keys.index_of(key)
    if at is None:
        raise ParameterError(f"The table has no key {key!r}. {suggest(key, grid.keys.head(_KEYS_TO_SUGGEST))}")
    columns = grid.frame.to_dict()
    for cell, text in cells.items():
        columns[cell] = columns[cell].clone().scatter(at, text)
    if grid.is_uneven:
        reach = max((int(cell) + 1 for cell in cells), default=0)
        width = reach if is_whole_row else max(columns[WIDTH][at], reach)
        columns[WIDTH] = columns[WIDTH].clone().scatter(at, width)
    if cast := grid.header.cast:
        new_values = {KEY: pl.Series([key])} | {
            cell: pl.Series([text], dtype=pl.String) for cell, text in cells.items()
        }
        foretell_cast(grid.with_frame(pl.DataFrame(new_values)), cast, warn)
    return Grid(grid.header, pl.DataFrame(columns))


def _field_cell(grid: Grid, field: str, value: str, warn: Warn) -> dict[str, str | None]:
    fields = grid.header.fields
    # A loose match is good enough to read by, but not to write by.
    if grid.header.key_field is not None and field not in fields:
        raise ParameterError(f"The table has no value field {field!r}. {suggest(field, fields)}")
    column = str(fields.index(field)) if field in fields else grid.column(field, warn)
    if grid.header.type == "flat" or column == KEY:
        raise ParameterError(f"{field!r} is a key or part of a flat row, and cannot be edited alone. Give row instead.")
    return {column: _checked(value) or (None if grid.is_multivalued else "")}


def _row_cells(grid: Grid, row: str) -> dict[str, str | None]:
    type = grid.header.type
    misfit = ParameterError(f"In a {type} table, row must be JSON for {_SHAPES[type]}.")
    try:
        # Numbers keep the digits that they were written with.
        parsed = json.loads(row, parse_int=str, parse_float=str, parse_constant=str)
    except (ValueError, RecursionError):
        raise misfit from None

    def items(value: Any) -> list[Any]:
        if not isinstance(value, list):
            raise misfit
        return value

    def text(value: Any) -> str:
        if isinstance(value, list | dict):
            raise misfit
        return json.dumps(value) if isinstance(value, bool) else _checked(value or "")

    cells = [parsed] if type in ("single", "flat") else items(parsed)
    expected = len(grid.cells) if grid.header.key_field is None else len(grid.header.fields)
    if type in ("list", "double") and len(cells) != expected:
        raise ParameterError(f"row has {len(cells)} items, but the table has {expected} fields. Give one for each.")
    if not grid.is_multivalued:
        return {str(at): text(cell) for at, cell in enumerate(cells)}
    values = [[text(value).replace(PIPE, INNER_PIPE) for value in items(cell)] for cell in cells]
    return {str(at): PIPE.join(cell) or None for at, cell in enumerate(values)}


def _checked(text: str) -> str:
    if not set(text).isdisjoint("\t\r\n"):
        raise ParameterError(f"{text!r} holds a tab or a line break, which a value cannot. Use a space instead.")
    return text
