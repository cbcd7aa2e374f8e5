"""Opening a table, in Scout's order: rows are split, re-keyed, cut to the fields, cast, converted, then merged."""

from __future__ import annotations

from pathlib import Path
from typing import get_args

import attrs
import polars as pl

from scouthost import ParameterError
from scouthost_tsv.casting import cast_grid
from scouthost_tsv.choices import AnyCast, TableType
from scouthost_tsv.grid import INNER_PIPE, KEY, PIPE, Grid, any_of, has_several
from scouthost_tsv.losses import open_with, report
from scouthost_tsv.options import Dialect, Opening, Warn
from scouthost_tsv.reading.content import read_content
from scouthost_tsv.reading.lines import LINE
from scouthost_tsv.reading.rows import split_rows
from scouthost_tsv.reading.source import Source, read_source
from scouthost_tsv.repeats import merge_repeats
from scouthost_tsv.reshaping import arrange, convert

PREPARED = Dialect()
WHOLE = Opening()
# Past this many keys, searching whole lines for them is slower than splitting the lines.
_MOST_KEYS_TO_SEARCH = 10_000


def open_file(path: Path, warn: Warn, opening: Opening = WHOLE, dialect: Dialect = PREPARED) -> Grid:
    return open_source(read_source(read_content(path), dialect, warn), opening)


def open_source(source: Source, opening: Opening = WHOLE) -> Grid:
    opening, warn = _checked(opening), source.warn
    type = opening.type or source.header.type
    wanted = attrs.evolve(source, lines=_wanted_lines(source, opening))
    grid = split_rows(wanted, _written_type(source, type, picks_columns=bool(opening.key_field or opening.fields)))
    key = grid.column(opening.key_field, warn) if opening.key_field else KEY
    columns = [grid.column(name, warn) for name in opening.fields] if opening.fields else None
    grid = arrange(grid, key, columns, source.sep2, opening.one2one, warn)
    if not source.preamble:
        padded = grid.keys_where(pl.col(KEY).str.starts_with(" ") | pl.col(KEY).str.ends_with(" "))
        report(warn, padded, "Keys with spaces around them, which were kept", "They match only with those spaces.")
    if source.is_spreadsheet and source.sep2 == PIPE and grid.is_multivalued:
        split = grid.keys_where(any_of([has_several(pl.col(cell)) for cell in grid.cells]))
        cure = f"If it is text, {open_with('type=list')}."
        report(warn, split, "Rows with a | in a cell, which was split there into several values", cure)
    if opening.keys is not None:
        grid = grid.with_frame(grid.frame.filter(pl.col(KEY).is_in(list(opening.keys))))
    if source.header.type == "single":  # it was split as a list, so that any column could be picked
        grid = convert(grid, "single", warn)
    grid = _convert_and_cast(grid, type, opening.cast or source.header.cast, source)
    if opening.select:
        holders = grid.keys_where(_holds(grid, opening.select))
        grid = grid.with_frame(grid.frame.filter(pl.col(KEY).is_in(holders.implode())))
    _report_empty_keys(grid, warn, is_prepared=bool(source.preamble) and key == KEY)
    grid = merge_repeats(grid, warn, append=opening.appends, one2one=opening.one2one)
    if opening.select:  # again, since the row that held it may have been overwritten
        grid = grid.with_frame(grid.frame.filter(_holds(grid, opening.select)))
    return grid if opening.keys is None else grid.with_frame(grid.frame.sort(KEY))


def open_as_written(source: Source, opening: Opening) -> Grid:
    """The table with no cast applied to its cells, though its header keeps the file's."""
    uncast = attrs.evolve(source, header=source.header._replace(cast=None))
    grid = open_source(uncast, opening._replace(cast=None))
    return grid.with_header(grid.header._replace(cast=source.header.cast))


def open_rows(path: Path, dialect: Dialect, undeclared_type: TableType, warn: Warn) -> Grid:
    """A row for each line, with nothing merged or cast."""
    check_choices(undeclared_type, None)
    source = read_source(read_content(path), dialect, warn)
    grid = split_rows(source, _written_type(source, undeclared_type))
    return grid.with_header(grid.header._replace(cast=None))


def _written_type(source: Source, requested: TableType, *, picks_columns: bool = False) -> TableType:
    """How lines are split: by the type that the file declares, or else by the one requested."""
    type = source.header.type if "type" in source.preamble else requested
    if type == "flat" and picks_columns and len(source.header.fields) > 1:
        return "double"
    return "list" if type == "single" else type


def check_choices(type: str | None, cast: str | None) -> None:
    for name, value, allowed in (("type", type, get_args(TableType)), ("cast", cast, get_args(AnyCast))):
        if value and value not in allowed:
            raise ParameterError(f"{name} must be one of {', '.join(allowed)}, not {value!r}.")


def _checked(opening: Opening) -> Opening:
    check_choices(opening.type, opening.cast)
    # A lone text is a sequence too, and would be taken letter by letter.
    if isinstance(opening.fields, str) and opening.fields:
        opening = opening._replace(fields=[opening.fields])
    if isinstance(opening.keys, str):
        opening = opening._replace(keys=[opening.keys])
    if not opening.field:
        return opening
    if opening.fields:
        raise ParameterError("field and fields were both given. Give one of them.")
    return opening._replace(fields=[opening.field], type=opening.type or "single")


def _convert_and_cast(grid: Grid, type: TableType, cast: AnyCast | None, source: Source) -> Grid:
    """Scout casts first. Converting first gives the same table, with no warning about values that it drops anyway."""
    if cast is None:
        return convert(grid, type, source.warn)
    if type == "double" and not grid.is_multivalued:  # a cast makes an empty text null, which is then no value
        grid = grid.with_frame(grid.frame.with_columns(pl.col(grid.cells).replace("", None)))
    return cast_grid(convert(grid, type, source.warn), cast, source.warn, source)


def _wanted_lines(source: Source, opening: Opening) -> pl.Series:
    lines = source.lines
    if opening.keys is not None and len(opening.keys) <= _MOST_KEYS_TO_SEARCH:
        holds_key = pl.col(LINE).str.contains_any(pl.lit(list(opening.keys), pl.List(pl.String)))
        lines = lines.to_frame(LINE).lazy().filter(holds_key).collect().to_series()
    if not opening.grep:
        return lines
    as_written = lines if source.sep == "\t" else lines.str.replace_all("\t", source.sep, literal=True)
    try:
        pl.Series([""]).str.contains(opening.grep)
    except pl.exceptions.ComputeError as error:
        reason = next((line for line in str(error).splitlines() if line.startswith("error: ")), "it is too large")
        raise ParameterError(
            f"grep is not a usable regular expression: {reason.removeprefix('error: ')}. "
            "Put a backslash before a character that is meant as text."
        ) from None
    return lines.filter(as_written.str.contains(opening.grep))


def _holds(grid: Grid, text: str) -> pl.Expr:
    if grid.is_multivalued:
        value = pl.escape_regex(text.replace(PIPE, INNER_PIPE))
        in_cells = [pl.col(cell).str.contains(rf"(?:^|\|){value}(?:\||$)") for cell in grid.cells]
    else:
        in_cells = [pl.col(cell) == text for cell in grid.cells]
    return any_of([pl.col(KEY) == text, *in_cells])


def _report_empty_keys(grid: Grid, warn: Warn, *, is_prepared: bool) -> None:
    """One such row in a prepared table loses nothing, and was reported when the table was made."""
    is_empty = grid.keys == ""
    if grid.cells and is_empty.sum() > (1 if is_prepared else 0):
        what = "Rows with an empty key, which count as one key"
        report(warn, grid.frame["0"].filter(is_empty), what, "tsv_read's key_field chooses another column.")
