"""tsv_read and tsv_query."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from scouthost import Context, ParameterError
from scouthost_tsv.casting import Origin, cast_grid
from scouthost_tsv.choices import AnyCast
from scouthost_tsv.frames import to_items
from scouthost_tsv.grid import KEY, Grid
from scouthost_tsv.header import Labels, relabel
from scouthost_tsv.opening import PREPARED, open_as_written, open_file, open_source, origin_of
from scouthost_tsv.options import Dialect, Opening, Warn
from scouthost_tsv.reading.content import read_content
from scouthost_tsv.reading.source import read_source
from scouthost_tsv.table import Table, table_of


def read(context: Context, file: Path, dialect: Dialect, opening: Opening, labels: Labels, persist: bool) -> Table:
    grid = open_file(file, context.warn, opening, dialect)
    grid = grid.with_header(relabel(grid.header, len(grid.cells), labels))
    if persist:
        from scouthost_tsv.parquet import write_parquet

        write_parquet(grid, context.files / "table.parquet")
    return table_of(grid)


def query(context: Context, file: Path, keys: Sequence[str], opening: Opening, column: str | None) -> dict[str, Any]:
    if column and opening.field:
        raise ParameterError("field and column were both given. Give one of them.")
    source = read_source(read_content(file), PREPARED, context.warn)
    opening = opening._replace(keys=keys)
    if column:
        # Only that column is cast, so that text in the others is no cause for a refusal.
        grid = open_as_written(source, opening)
        cast = opening.cast or grid.header.cast
        found = _column_values(grid, grid.field(column, source.warn), cast, source.warn, origin_of(source, opening))
    else:
        grid = open_source(source, opening)
        found = dict(to_items(grid))
    return {
        "key_field": grid.header.key_field,
        "fields": grid.header.fields,
        "type": grid.header.type,
        "column": column or None,
        "queries": [{"key": key, "found": key in found, "value": found.get(key)} for key in keys],
        "missing_keys": [key for key in keys if key not in found],
    }


def _column_values(grid: Grid, column: str, cast: AnyCast | None, warn: Warn, origin: Origin) -> dict[str, Any]:
    if column == KEY:
        return {key: key for key in grid.keys}
    grid = cast_grid(grid, cast, warn, origin, [column]) if cast else grid
    header = grid.header._replace(key_field=KEY, fields=(grid.name_of(column),))
    rows = to_items(Grid(header, grid.frame.select(KEY, pl.col(column).alias("0"))))
    return {key: row[0] if header.type == "double" else row for key, row in rows}
