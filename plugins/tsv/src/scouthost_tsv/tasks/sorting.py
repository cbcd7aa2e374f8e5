"""tsv_sort."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import polars as pl

from scouthost import Context, ParameterError
from scouthost_tsv.casting import casts_that_read, numbers, prepare, ruby_cast
from scouthost_tsv.choices import AnyCast
from scouthost_tsv.grid import KEY, ROW, Grid, first_value, to_text
from scouthost_tsv.losses import shorten
from scouthost_tsv.notations import NOTATIONS, plain_numbers
from scouthost_tsv.opening import PREPARED, WHOLE, open_as_written, open_source
from scouthost_tsv.options import Warn
from scouthost_tsv.reading.content import read_content
from scouthost_tsv.reading.source import Source, read_source
from scouthost_tsv.writing import scout_dump

_SAMPLE = 200
_DAY_OR_MONTH_FIRST = r"^[0-9]{1,2}[./-][0-9]{1,2}[./-](?:[0-9]{2}|[0-9]{4})(?: |$)"
_HOURS = r"^-?[0-9]+:[0-9]{2}(?::[0-9.]+)?(?: ?[AaPp][Mm])?$"


def sort(
    context: Context,
    file: Path,
    column: str,
    direction: str,
    page: int,
    page_size: int | None,
    cast: AnyCast | None,
    just_keys: bool,
) -> dict[str, Any]:
    for name, number in (("page", page), ("page_size", page_size)):
        if number is not None and number < 1:
            raise ParameterError(f"{name} must be 1 or more, not {number}.")
    source = read_source(read_content(file), PREPARED, context.warn)
    # A cast that the file declares would cut 1,5 to 1 before the notation saw it.
    grid = open_as_written(source, WHOLE) if cast in NOTATIONS else open_source(source)
    total = len(grid.frame)
    size = page_size or total
    ranks = _sort_values(grid, grid.field(column, context.warn), cast, source).to_frame("rank")
    # Ties go by row, so that no key is on two pages.
    order = ranks.lazy().with_row_index(ROW).sort("rank", ROW, descending=direction == "descending")
    rows = order.slice(min((page - 1) * size, total), min(size, total)).collect()[ROW]
    shown = grid.with_frame(grid.frame.rechunk()[rows])
    result = {"column": column, "direction": direction, "page": page, "page_size": size, "total_keys": total}
    if just_keys:
        return result | {"keys": shown.keys.to_list()}
    return result | {"tsv": scout_dump(shown, context.warn).to_bytes().decode()}


def _sort_values(grid: Grid, column: str, cast: AnyCast | None, source: Source) -> pl.Series:
    if column == KEY:
        _report_text_order(grid.keys, grid.name_of(KEY), source.warn, is_key=True)
        return grid.keys
    value = to_text(first_value(pl.col(column))) if grid.is_multivalued else pl.col(column)
    values = grid.frame.select(value.fill_null("")).to_series()
    if cast := cast or grid.header.cast:
        # What the file's own cast has rewritten is no longer as the file has it.
        written_in = None if grid.header.cast else source
        return numbers(prepare(values, cast, grid.name_of(column), source.warn, written_in), ruby_cast(cast)).fill_null(
            0
        )
    _report_text_order(values, grid.name_of(column), source.warn, is_key=False)
    return values


def _report_text_order(values: pl.Series, name: str, warn: Warn, *, is_key: bool) -> None:
    """Warn where most values are numbers, dates or times, unless they are of a form that sorts well as text."""
    filled = values.filter(values != "")
    sample = filled.gather_every(len(filled) // _SAMPLE + 1)
    if len(sample) < 2 or (_are_digits_of_one_length(sample) and _are_digits_of_one_length(filled)):
        return
    start = f"{name} was sorted as text, though it holds"
    if _are_most(sample.str.contains(_DAY_OR_MONTH_FIRST)):
        warn(f"{start} dates such as {shorten(sample[0])!r}. Write them as 2024-01-31, as a workbook's are read.")
    elif _are_most(sample.str.contains(_HOURS)):
        warn(f"{start} times such as {shorten(sample[0])!r}. Only those of equal length, with no sign, sort by time.")
    elif any(_are_most(plain_numbers(sample, notation).is_not_null()) for notation in NOTATIONS):
        step = "Keys are never cast: choose another key with tsv_read's key_field, and then pass" if is_key else "Pass"
        warn(f"{start} numbers, so 10 comes before 9. {step} {casts_that_read(sample)} to sort them as numbers.")


def _are_digits_of_one_length(values: pl.Series) -> bool:
    return values.str.len_bytes().n_unique() == 1 and values.str.contains("^[0-9:]+$").all()


def _are_most(flags: pl.Series) -> bool:
    return 2 * flags.sum() > len(flags)
