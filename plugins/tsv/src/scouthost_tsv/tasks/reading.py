"""tsv_read and tsv_query."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scouthost import Context, ParameterError
from scouthost_tsv.frames import to_items
from scouthost_tsv.grid import KEY, WIDTH, Grid
from scouthost_tsv.header import Labels, relabel
from scouthost_tsv.opening import open_file
from scouthost_tsv.options import Dialect, Opening
from scouthost_tsv.table import Table, table_of


def read(context: Context, file: Path, dialect: Dialect, opening: Opening, labels: Labels, persist: bool) -> Table:
    grid = open_file(file, context.warn, opening, dialect)
    grid = grid.with_header(relabel(grid.header, len(grid.cells), labels))
    if persist:
        from scouthost_tsv.parquet import write_parquet

        write_parquet(grid, context.files / "table.parquet")
    return table_of(grid, context.warn)


def query(context: Context, file: Path, keys: Sequence[str], opening: Opening, column: str | None) -> dict[str, Any]:
    if column and opening.field:
        raise ParameterError("field and column were both given. Give one of them.")
    grid = open_file(file, context.warn, opening._replace(keys=keys))
    found = _column_values(grid, grid.field(column, context.warn)) if column else dict(to_items(grid))
    return {
        "key_field": grid.header.key_field,
        "fields": grid.header.fields,
        "type": grid.header.type,
        "column": column or None,
        "queries": [{"key": key, "found": key in found, "value": found.get(key)} for key in keys],
        "missing_keys": [key for key in keys if key not in found],
    }


def _column_values(grid: Grid, column: str) -> dict[str, Any]:
    if column == KEY:
        return {key: key for key in grid.keys}
    rows = to_items(grid.with_frame(grid.frame.drop(WIDTH, strict=False)))
    if grid.header.type == "single":
        return dict(rows)
    return {key: row[int(column)] if grid.is_multivalued else [row[int(column)]] for key, row in rows}
