"""Opening a table, in Scout's order: rows are split, re-keyed, cut to the fields, cast, converted, then merged."""

from __future__ import annotations

import re
from pathlib import Path
from typing import get_args

import attrs
import polars as pl

from scouthost import ParameterError
from scouthost_tsv.casting import Origin, cast_grid
from scouthost_tsv.choices import AnyCast, TableType
from scouthost_tsv.grid import INNER_PIPE, KEY, PIPE, Grid, any_of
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
    grid = _cast_rows(source, opening)
    is_selected = _selection(grid, opening.select, warn) if opening.select else None
    if is_selected is not None:
        grid = grid.with_frame(grid.frame.filter(pl.col(KEY).is_in(grid.keys_where(is_selected).implode())))
    is_rekeyed = bool(opening.key_field) and grid.header.key_field != source.header.key_field
    _report_empty_keys(grid, warn, is_prepared=bool(source.preamble) and not is_rekeyed)
    del source  # merging can use the memory of its lines
    # Re-keying without one2one hands each key whole cells, whose positions mean nothing.
    grid = merge_repeats(grid, warn, keep_last=opening.keeps_last, pad_short_cells=opening.one2one or not is_rekeyed)
    if is_selected is not None:  # again, since the row that held it may have been overwritten
        grid = grid.with_frame(grid.frame.filter(is_selected))
    return grid if opening.keys is None else grid.with_frame(grid.frame.sort(KEY))


def open_unmerged(source: Source, *, as_written: bool) -> Grid:
    """Open the whole table but leave its repeated keys, for a task that needs few of the merged rows."""
    grid = _uncast_rows(source, WHOLE) if as_written else _cast_rows(source, WHOLE)
    _report_empty_keys(grid, source.warn, is_prepared=bool(source.preamble))
    return grid


def _cast_rows(source: Source, opening: Opening) -> Grid:
    grid = _uncast_rows(source, opening)
    cast = opening.cast or source.header.cast
    return cast_grid(grid, cast, source.warn, origin_of(source, opening)) if cast else grid


def origin_of(source: Source, opening: Opening) -> Origin:
    """Tell a cast where the rows of this opening come from, so that it reads a value alike in any subset of them."""
    if opening.keys is None and not opening.grep:
        return Origin(source)
    quiet = attrs.evolve(source, warn=lambda _: None)
    # With one2one each value is met once, however many keys its row has.
    unfiltered = _checked(opening)._replace(keys=None, grep=None, one2one=True)
    return Origin(source, lambda: _uncast_rows(quiet, unfiltered))


def _uncast_rows(source: Source, opening: Opening) -> Grid:
    """Split, re-key, cut and convert the lines.

    Scout casts before it converts. The other way round, a value that is dropped anyway is no cause for a refusal.
    """
    warn = source.warn
    type = opening.type or source.header.type
    wanted = attrs.evolve(source, lines=_wanted_lines(source, opening))
    grid = split_rows(wanted, _written_type(source, type, picks_columns=bool(opening.key_field or opening.fields)))
    key = grid.column(opening.key_field, warn) if opening.key_field else KEY
    columns = [grid.column(name, warn) for name in opening.fields] if opening.fields else None
    if source.has_text_pipes and grid.is_multivalued:
        _report_pipes(grid, [key, *(columns or grid.cells)], warn)
    grid = arrange(grid, key, columns, source.value_separator, opening.one2one, warn, opening.keys)
    if not source.preamble:
        padded = grid.keys_where(pl.col(KEY).str.starts_with(" ") | pl.col(KEY).str.ends_with(" "))
        report(warn, padded, "Keys with spaces around them, which were kept", "They match only with those spaces.")
    if opening.keys is not None:
        grid = grid.with_frame(grid.frame.filter(pl.col(KEY).is_in(list(opening.keys))))
    if source.header.type == "single":  # it was split as a list, so that any column could be picked
        grid = convert(grid, "single", warn)
    return convert(grid, type, warn)


def _report_pipes(grid: Grid, columns: list[str], warn: Warn) -> None:
    """Say that a | was kept, in a file that may after all have come from a program that separates values by it."""
    kept = grid.keys_where(any_of([pl.col(cell).str.contains(INNER_PIPE, literal=True) for cell in columns]))
    cure = f"""If it separates values, {open_with('sep2="|"')}."""
    report(warn, kept, "Rows with a | in a cell, which was kept as text", cure)


def open_as_written(source: Source, opening: Opening) -> Grid:
    """Return the table with no cast applied to its cells, though its header keeps the file's."""
    uncast = attrs.evolve(source, header=source.header._replace(cast=None))
    grid = open_source(uncast, opening._replace(cast=None))
    return grid.with_header(grid.header._replace(cast=source.header.cast))


def open_rows(path: Path, dialect: Dialect, undeclared_type: TableType, warn: Warn) -> Grid:
    """Return a row for each line, with nothing merged or cast."""
    check_choices(undeclared_type, None)
    source = read_source(read_content(path), dialect, warn)
    grid = split_rows(source, _written_type(source, undeclared_type))
    if source.has_text_pipes and grid.is_multivalued:
        _report_pipes(grid, grid.cells, source.warn)
    return grid.with_header(grid.header._replace(cast=None))


def _written_type(source: Source, requested: TableType, *, picks_columns: bool = False) -> TableType:
    """Return how lines are split: by the type that the file declares, or else by the one requested."""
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
    return opening._replace(field=None, fields=[opening.field], type=opening.type or "single")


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


def _selection(grid: Grid, text: str, warn: Warn) -> pl.Expr:
    """Return the condition for `select`: any value is the text or, if none is and it reads Field=value, that one is."""
    anywhere = _holds(grid, [KEY, *grid.cells], text)
    comparison = re.fullmatch(r"(.+?)\s*(==|[!<>]=|[=<>])\s*(.*)", text)
    if comparison is None or comparison[1] not in grid.header.columns or len(grid.keys_where(anywhere)):
        return anywhere
    name, operator, value = comparison.groups()
    if operator not in ("=", "=="):
        raise ParameterError(
            f"select cannot compare with {operator}. Give a value, or {name}=value, or order the rows with tsv_sort."
        )
    return _holds(grid, [grid.column(name, warn)], value)


def _holds(grid: Grid, columns: list[str], text: str) -> pl.Expr:
    among_values = rf"(?:^|\|){pl.escape_regex(text.replace(PIPE, INNER_PIPE))}(?:\||$)"
    conditions = []
    for column in columns:
        cell = pl.col(column).fill_null("")
        has_values = grid.is_multivalued and column != KEY
        conditions.append(cell.str.contains(among_values) if has_values else cell == text)
    return any_of(conditions)


def _report_empty_keys(grid: Grid, warn: Warn, *, is_prepared: bool) -> None:
    """Warn of rows with an empty key.

    One such row in a prepared table loses nothing, and was reported when the table was made.
    """
    is_empty = grid.keys == ""
    if grid.cells and is_empty.sum() > (1 if is_prepared else 0):
        what = "Rows with an empty key, which count as one key"
        report(warn, grid.frame["0"].filter(is_empty), what, "tsv_read's key_field chooses another column.")
