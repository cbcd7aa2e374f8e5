"""From data lines to cells."""

from __future__ import annotations

import polars as pl

from scouthost import ParameterError
from scouthost_tsv.choices import TableType
from scouthost_tsv.grid import KEY, PIPE, WIDTH, Grid, split_on
from scouthost_tsv.losses import open_with, report, shorten
from scouthost_tsv.reading.lines import LINE
from scouthost_tsv.reading.source import Source
from scouthost_tsv.reading.top import SKIP_TO_HEADER

# Uneven rows are held in a frame as wide as the longest. Past these bounds most of it would be padding.
_MOST_PADDING = 10
_SMALL_FRAME = 1_000_000
_MOST_SURPLUS_CELLS = 50_000


def split_rows(source: Source, type: TableType) -> Grid:
    """Return a row for each line, as a `list`, `double` or `flat` table."""
    header = source.header._replace(type=type)
    keeps_pipes = source.value_separator != PIPE
    if type == "flat":
        return Grid(header._replace(fields=header.fields[:1]), _flat_cells(source), keeps_pipes)
    grid = Grid(header, _cells(source))
    if type == "list":
        return grid
    cells = [split_on(pl.col(cell), source.value_separator) for cell in grid.cells]
    return Grid(header, grid.frame.with_columns(cells), keeps_pipes)


def _flat_cells(source: Source) -> pl.DataFrame:
    parts = source.lines.str.splitn("\t", 2).struct.rename_fields([KEY, "0"]).struct.unnest()
    # Each empty cell goes. The tabs step aside for a line break, since `split_on` has its own use for them.
    cells = pl.col("0").str.strip_chars("\t").str.replace_all("\t+", "\n")
    return parts.with_columns(split_on(cells, source.value_separator).str.replace_all("\n", PIPE, literal=True))


def _cells(source: Source) -> pl.DataFrame:
    width = source.width
    frame = _split(source.lines, width + 1)
    has_long_rows = frame[str(width)].null_count() < len(frame)
    if not has_long_rows and not frame.to_series(width).has_nulls():
        return frame.drop(str(width))

    def cells_in(lines: pl.Series) -> pl.Series:
        return lines.str.count_matches("\t", literal=True)

    # Empty cells past the last column are only a trailing separator.
    filled = cells_in(source.lines.str.strip_chars_end("\t"))
    widths = filled.zip_with(filled > width, cells_in(source.lines).clip(upper_bound=width))
    keys = frame[KEY]
    report(source.warn, keys.filter(widths < width), f"Ragged rows, with fewer than {width + 1} cells")
    cure = f"Their last cells have no field. If rows are lists of any length, {open_with('type=flat')}."
    if source.header.key_field is not None and (widths > width).all():
        cure += f" If a title was taken for the header, {SKIP_TO_HEADER}."
    report(source.warn, keys.filter(widths > width), f"Ragged rows, with more than {width + 1} cells", cure)
    longest = widths.arg_max() or 0
    if widths[longest] > width:
        frame = _split(source.lines, _check_padding(source, widths, longest))
    else:
        frame = frame.drop(str(width))
    return frame.with_columns(widths.alias(WIDTH)) if (widths != width).any() else frame


def _check_padding(source: Source, widths: pl.Series, longest: int) -> int:
    most: int = widths[longest]
    is_wasteful = most * len(widths) > _MOST_PADDING * widths.cast(pl.Int64).sum() + _SMALL_FRAME
    if is_wasteful or most - source.width > _MOST_SURPLUS_CELLS:
        raise ParameterError(
            f"The rows of {source.name} are too uneven for columns: {shorten(source.lines[longest])!r} has "
            f"{most + 1:,} cells, not {source.width + 1}. Mend that row, or {open_with('type=flat')}."
        )
    return most


def _split(lines: pl.Series, cells: int) -> pl.DataFrame:
    parts = pl.col(LINE).str.split_exact("\t", cells).struct.rename_fields([KEY, *map(str, range(cells))])
    return lines.to_frame(LINE).lazy().select(parts).unnest(LINE).collect()
