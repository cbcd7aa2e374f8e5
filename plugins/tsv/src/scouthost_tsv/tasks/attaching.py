"""tsv_attach."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl

from scouthost import Context, ParameterError
from scouthost_tsv.casting import keep_cast_if_true
from scouthost_tsv.grid import KEY, PIPE, ROW, Grid, any_of, has_several, join_values, to_text
from scouthost_tsv.growth import check_growth, row_sizes
from scouthost_tsv.header import with_names
from scouthost_tsv.losses import about, report, shorten, tally
from scouthost_tsv.matching import find_rows
from scouthost_tsv.opening import open_file
from scouthost_tsv.options import Warn
from scouthost_tsv.repeats import keep_places
from scouthost_tsv.reshaping import arrange, convert, even_out
from scouthost_tsv.table import Table, table_of

_MATCH = "match"


def attach(
    context: Context,
    source_file: Path,
    other_file: Path,
    match_key: str,
    other_key: str,
    fields: Sequence[str] | None,
    one2one: bool,
) -> Table:
    warn = context.warn
    source, other = _open_both(source_file, other_file, warn)
    match = _match_column(source, match_key, warn)
    source = convert(source, "list", warn) if source.header.type == "single" else source
    lookup = _lookup_table(other, other_key, fields, one2one, about(other_file.name, warn))
    names = set(source.header.columns)
    if taken := [name for name in lookup.header.fields if name in names]:
        raise ParameterError(
            f"Both tables have {', '.join(taken)}. Choose other fields, or rename with tsv_read's rename_fields."
        )
    new = _look_up(source, match, lookup, other, warn)
    added = {cell: str(len(source.cells) + int(cell)) for cell in lookup.cells}
    header = source.header
    if header.key_field is not None:
        header = header._replace(fields=(*header.fields, *lookup.header.fields))
    frame = source.frame.with_columns(new[cell].alias(name) for cell, name in added.items())
    # A `|` that was text in a list is now inside a value.
    joined = Grid(header, frame, source.may_have_inner_pipes or other.may_have_inner_pipes or not other.is_multivalued)
    return table_of(keep_cast_if_true(joined, list(added.values()), warn))


def _open_both(source: Path, other: Path, warn: Warn) -> tuple[Grid, Grid]:
    """Side by side, since parts of opening a table use only one core. The warnings keep their order."""
    held: list[str] = []
    with ThreadPoolExecutor(1) as pool:
        later = pool.submit(_open, other, held.append)
        grids = _open(source, warn), later.result()
    for message in held:
        warn(message)
    return grids


def _open(file: Path, warn: Warn) -> Grid:
    grid = open_file(file, warn)
    if grid.header.type == "flat":
        raise ParameterError(f"{file.name} is a flat table, which has no fields. Convert it with tsv_read first.")
    return even_out(grid, about(file.name, warn))


def _match_column(grid: Grid, name: str, warn: Warn) -> str:
    """Return the column to match on. The word `key` stands for the key only where no field has that name."""
    return grid.column(name, warn) if name in grid.header.fields else grid.field(name, warn)


def _lookup_table(other: Grid, other_key: str, fields: Sequence[str] | None, one2one: bool, warn: Warn) -> Grid:
    """Return the fields to attach, keyed on the column to match."""
    key = _match_column(other, other_key, warn)
    if key != KEY and other.header.type == "single":
        raise ParameterError("A single table can only be matched on its key. Convert it with tsv_read first.")
    asked_for = [other.column(name, warn) for name in fields or ()]
    columns = asked_for or [cell for cell in other.cells if cell != key]
    if KEY in columns:
        raise ParameterError(
            f"{other.name_of(KEY)} is the other table's key, and only value fields can be attached. "
            "Make it one with tsv_read's key_field."
        )
    named = other.with_header(with_names(other.header, len(other.cells)))
    lookup = arrange(named, key, list(dict.fromkeys(columns)), PIPE, one2one, warn)
    if key == KEY:
        return lookup
    lookup = lookup.with_frame(lookup.frame.filter(pl.col(KEY) != ""))
    if len(repeated := lookup.keys.filter(lookup.keys.is_duplicated()).unique(maintain_order=True)):
        raise ParameterError(
            f"Values of {other_key} that repeat in the other table, so that a match is ambiguous: {tally(repeated)}. "
            f"Merge their rows first, with tsv_read and key_field={other_key}."
        )
    return lookup


def _look_up(source: Grid, match: str, lookup: Grid, other: Grid, warn: Warn) -> pl.DataFrame:
    """Return the new cells for each row of the source."""
    wanted = source.frame.select(pl.col(match).alias(_MATCH))
    is_split = source.is_multivalued and match != KEY
    has_lists = is_split and wanted.select(has_several(pl.col(_MATCH)).any()).item()
    if has_lists:
        wanted = wanted.with_row_index(ROW).with_columns(pl.col(_MATCH).str.split(PIPE)).explode(_MATCH)
    if is_split:
        wanted = wanted.with_columns(to_text(pl.col(_MATCH)))
    positions = find_rows(wanted[_MATCH], lookup.keys)
    unmatched = wanted[_MATCH].filter(positions.is_null() & (wanted[_MATCH] != ""))
    report(warn, unmatched, f"Values of {source.name_of(match)} with no match, for which nothing was attached")
    if lookup.header.type != source.header.type:
        # Rows are converted before they multiply. Those that nothing matches are emptied, so as to raise no warning.
        is_used = pl.int_range(pl.len()).is_in(positions.drop_nulls().unique().implode())
        used = lookup.frame.with_columns(pl.when(is_used).then(pl.col(lookup.cells)))
        lookup = convert(lookup.with_frame(used), source.header.type, warn)
    if match != KEY:  # keys do not repeat, so no row is copied twice
        _check_size(source, match, other, wanted[_MATCH], row_sizes(lookup.frame).gather(positions))
    found = lookup.frame.rechunk()[positions]  # picking from several chunks is five times slower
    return _gather(source, wanted[ROW], found, lookup.cells, warn) if has_lists else found


def _check_size(source: Grid, match: str, other: Grid, matched: pl.Series, sizes: pl.Series) -> None:
    if (largest := sizes.arg_max()) is None:
        return
    name = source.name_of(match)
    cause = f"each row with a repeated {name}, such as {shorten(matched[largest])!r}, gets a copy of all its matches"
    cure = (
        "Match on a column whose values do not repeat, attach fewer fields, or first leave the other table one row "
        "for each value, with tsv_read and merge=false."
    )
    check_growth(sizes.sum(), [source.frame, other.frame], cause, cure)


def _gather(source: Grid, rows: pl.Series, found: pl.DataFrame, cells: list[str], warn: Warn) -> pl.DataFrame:
    """Gather the matches into one line for each row.

    Where a row has several values to match, each gets its own place in the new cells, empty if it has no match.
    """
    found = found.with_columns(rows)
    several = found.filter(pl.col(ROW).is_duplicated())
    crowded = several.filter(any_of([has_several(pl.col(cell)) for cell in cells]))[ROW].unique(maintain_order=True)
    what = "Rows in which one of several values brought several more, so that the new fields have more places"
    report(warn, source.keys.gather(crowded), what, "To keep them apart, first make that column the key with tsv_read.")
    joined = keep_places(several, cells).group_by(ROW, maintain_order=True).agg(cells)
    joined = joined.with_columns(join_values(pl.col(cell)) for cell in cells)
    gathered = found.filter(pl.col(ROW).is_first_distinct())
    return gathered.with_columns(gathered[cell].clone().scatter(joined[ROW], joined[cell]) for cell in cells)
