"""tsv_sort."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import polars as pl

from scouthost import Context, ParameterError
from scouthost_tsv.casting import Origin, number_columns
from scouthost_tsv.choices import AnyCast, DateOrder
from scouthost_tsv.grid import INNER_PIPE, KEY, PIPE, ROW, Grid, first_value, to_text
from scouthost_tsv.matching import find_repeats, find_rows
from scouthost_tsv.notations import NOTATIONS
from scouthost_tsv.numerals import read_numbers, ruby_cast, to_numbers
from scouthost_tsv.opening import PREPARED, open_unmerged
from scouthost_tsv.options import Warn
from scouthost_tsv.ordering import sort_keys
from scouthost_tsv.reading.content import read_content
from scouthost_tsv.reading.source import read_source
from scouthost_tsv.repeats import merge_repeats
from scouthost_tsv.writing import scout_dump

_VALUE = "value"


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
    grid = open_unmerged(source, as_written=cast in NOTATIONS)
    if not grid.is_multivalued:  # a list's repeats may be refused, whichever page they are on
        grid = merge_repeats(grid, source.warn)
    field = grid.field(column, context.warn)
    firsts = _first_values(grid, field)
    total = len(firsts)
    size = page_size or total
    if cast and number_columns(grid, [field], cast, source.warn, Origin(source)):
        keys = [to_numbers(read_numbers(firsts[_VALUE], cast), ruby_cast(cast))]
    else:
        keys = sort_keys(firsts[_VALUE], grid.name_of(field), date_order, source.warn)
    ranks = pl.DataFrame({f"rank {at}": key for at, key in enumerate(keys)})
    # Ties go by row, so that no key is on two pages.
    order = ranks.with_columns(firsts[ROW]).lazy()
    order = order.sort(*ranks.columns, ROW, descending=direction == "descending", nulls_last=True)
    rows = order.slice(min((page - 1) * size, total), min(size, total)).collect()[ROW]
    page_keys = grid.keys.gather(rows)
    result = {"column": column, "direction": direction, "page": page, "page_size": size, "total_keys": total}
    if just_keys:
        return result | {"keys": page_keys.to_list()}
    return result | {"tsv": scout_dump(_merged_rows(grid, page_keys, source.warn)).to_bytes().decode()}


def _first_values(grid: Grid, column: str) -> pl.DataFrame:
    """Return the number of each key's first row, and the first value that any of its rows has in the column."""
    values = grid.frame[column]
    if grid.is_multivalued and column != KEY and values.str.contains(f"[{PIPE}{INNER_PIPE}]").any():
        # The places that empty cells kept in a merge are passed over.
        first = to_text(first_value(pl.col(column).str.strip_chars_start(PIPE)))
        values = grid.frame.select(first).to_series()
    frame = values.rechunk().to_frame(_VALUE).with_row_index(ROW)
    if not grid.is_multivalued:
        return frame
    repeats = find_repeats(grid.keys)
    groups = repeats.groups
    rows = frame[repeats.rows].with_columns(groups, pl.col(_VALUE).replace("", None))
    firsts = rows.group_by(groups.name, maintain_order=True).agg(pl.first(ROW), pl.col(_VALUE).drop_nulls().first())
    return repeats.replace(frame, firsts)


def _merged_rows(grid: Grid, keys: pl.Series, warn: Warn) -> Grid:
    """Return these keys' rows in this order. No others are merged, which for a page saves most of the work."""
    chosen = merge_repeats(grid.with_frame(grid.frame.filter(pl.col(KEY).is_in(keys.implode()))), warn)
    return chosen.with_frame(chosen.frame.rechunk()[find_rows(keys, chosen.keys)])
