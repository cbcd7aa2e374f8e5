"""tsv_sort."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import polars as pl

from scouthost import Context, ParameterError
from scouthost_tsv.casting import numbers, report_non_numbers
from scouthost_tsv.grid import KEY, ROW, Grid, first_value, to_text
from scouthost_tsv.header import Cast
from scouthost_tsv.opening import open_file
from scouthost_tsv.options import Warn
from scouthost_tsv.writing import scout_dump


def sort(
    context: Context,
    file: Path,
    column: str,
    direction: str,
    page: int,
    page_size: int | None,
    cast: Cast | None,
    just_keys: bool,
) -> dict[str, Any]:
    for name, number in (("page", page), ("page_size", page_size)):
        if number is not None and number < 1:
            raise ParameterError(f"{name} must be 1 or more, not {number}.")
    grid = open_file(file, context.warn)
    total = len(grid.frame)
    size = page_size or total
    ranks = _sort_values(grid, grid.field(column, context.warn), cast, context.warn).to_frame("rank")
    # Ties go by row, so that no key is on two pages.
    order = ranks.lazy().with_row_index(ROW).sort("rank", ROW, descending=direction == "descending")
    rows = order.slice(min((page - 1) * size, total), min(size, total)).collect()[ROW]
    shown = grid.with_frame(grid.frame.rechunk()[rows])
    result = {"column": column, "direction": direction, "page": page, "page_size": size, "total_keys": total}
    if just_keys:
        return result | {"keys": shown.keys.to_list()}
    return result | {"tsv": scout_dump(shown, context.warn).to_bytes().decode()}


def _sort_values(grid: Grid, column: str, cast: Cast | None, warn: Warn) -> pl.Series:
    if column == KEY:
        return grid.keys
    value = to_text(first_value(pl.col(column))) if grid.is_multivalued else pl.col(column)
    values = grid.frame.select(value.fill_null("")).to_series()
    if cast := cast or grid.header.cast:
        report_non_numbers(values, cast, grid.name_of(column), warn)
        return numbers(values, cast).fill_null(0)
    return values
