"""tsv_sort."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import polars as pl

from scouthost import Context, ParameterError
from scouthost_tsv.casting import Origin, number_columns
from scouthost_tsv.choices import AnyCast, DateOrder
from scouthost_tsv.grid import KEY, PIPE, ROW, Grid, first_value, to_text
from scouthost_tsv.notations import NOTATIONS
from scouthost_tsv.numerals import read_numbers, ruby_cast, to_numbers
from scouthost_tsv.opening import PREPARED, WHOLE, open_as_written, open_source
from scouthost_tsv.ordering import sort_keys
from scouthost_tsv.reading.content import read_content
from scouthost_tsv.reading.source import Source, read_source
from scouthost_tsv.writing import scout_dump


def sort(
    context: Context,
    file: Path,
    column: str,
    direction: str,
    page: int,
    page_size: int | None,
    cast: AnyCast | None,
    just_keys: bool,
    date_order: DateOrder | None,
) -> dict[str, Any]:
    for name, number in (("page", page), ("page_size", page_size)):
        if number is not None and number < 1:
            raise ParameterError(f"{name} must be 1 or more, not {number}.")
    source = read_source(read_content(file), PREPARED, context.warn)
    # A cast that the file declares would refuse 1,5 before the notation saw it.
    grid = open_as_written(source, WHOLE) if cast in NOTATIONS else open_source(source)
    total = len(grid.frame)
    size = page_size or total
    keys = _sort_keys(grid, grid.field(column, context.warn), cast, date_order, source)
    ranks = pl.DataFrame({f"rank {at}": key for at, key in enumerate(keys)})
    # Ties go by row, so that no key is on two pages.
    order = ranks.lazy().with_row_index(ROW)
    order = order.sort(*ranks.columns, ROW, descending=direction == "descending", nulls_last=True)
    rows = order.slice(min((page - 1) * size, total), min(size, total)).collect()[ROW]
    shown = grid.with_frame(grid.frame.rechunk()[rows])
    result = {"column": column, "direction": direction, "page": page, "page_size": size, "total_keys": total}
    if just_keys:
        return result | {"keys": shown.keys.to_list()}
    return result | {"tsv": scout_dump(shown).to_bytes().decode()}


def _sort_keys(
    grid: Grid, column: str, cast: AnyCast | None, date_order: DateOrder | None, source: Source
) -> list[pl.Series]:
    value = pl.col(column)
    if grid.is_multivalued and column != KEY:
        # The places that empty cells kept in a merge are passed over.
        value = to_text(first_value(value.str.strip_chars_start(PIPE)))
    values = grid.frame.select(value).to_series()
    if cast and number_columns(grid, [column], cast, source.warn, Origin(source)):
        return [to_numbers(read_numbers(values, cast), ruby_cast(cast))]
    return sort_keys(values, grid.name_of(column), date_order, source.warn)
