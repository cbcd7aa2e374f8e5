"""tsv_attach."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl

from scouthost import Context, ParameterError
from scouthost_tsv.casting import keep_cast_if_true
from scouthost_tsv.grid import KEY, PIPE, ROW, Grid, has_several, join_by_row, to_text
from scouthost_tsv.header import with_names
from scouthost_tsv.losses import about, report, tally
from scouthost_tsv.opening import open_file
from scouthost_tsv.options import Warn
from scouthost_tsv.reshaping import arrange, convert, even_out
from scouthost_tsv.table import Table, table_of

_MATCH = "match"
_TURN = "turn"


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
    new = _look_up(source, match, lookup, warn)
    added = {cell: str(len(source.cells) + int(cell)) for cell in lookup.cells}
    header = source.header
    if header.key_field is not None:
        header = header._replace(fields=(*header.fields, *lookup.header.fields))
    frame = source.frame.with_columns(new[cell].alias(name) for cell, name in added.items())
    # A `|` that was text in a list is now inside a value.
    joined = Grid(header, frame, source.may_have_inner_pipes or other.may_have_inner_pipes or not other.is_multivalued)
    return table_of(keep_cast_if_true(joined, list(added.values()), warn), warn)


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
    """The word `key` stands for the key only where no field has that name."""
    return grid.column(name, warn) if name in grid.header.fields else grid.field(name, warn)


def _lookup_table(other: Grid, other_key: str, fields: Sequence[str] | None, one2one: bool, warn: Warn) -> Grid:
    """The fields to attach, keyed on the column to match."""
    key = _match_column(other, other_key, warn)
    if key != KEY and other.header.type == "single":
        raise ParameterError("A single table can only be matched on its key. Convert it with tsv_read first.")
    columns = [other.column(name, warn) for name in fields] if fields else [each for each in other.cells if each != key]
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


def _look_up(source: Grid, match: str, lookup: Grid, warn: Warn) -> pl.DataFrame:
    """The new cells for each row of the source."""
    wanted = source.frame.select(pl.col(match).alias(_MATCH))
    is_split = source.is_multivalued and match != KEY
    has_lists = is_split and wanted.select(has_several(pl.col(_MATCH)).any()).item()
    if has_lists:
        wanted = wanted.with_row_index(ROW).with_columns(pl.col(_MATCH).str.split(PIPE)).explode(_MATCH)
    if is_split:
        wanted = wanted.with_columns(to_text(pl.col(_MATCH)))
    rows = lookup.with_frame(_rows_for(wanted[_MATCH], lookup.frame))
    unmatched = wanted[_MATCH].filter(rows.keys.is_null() & (wanted[_MATCH] != ""))
    report(warn, unmatched, f"Values of {source.name_of(match)} with no match, for which nothing was attached")
    cells = convert(rows, source.header.type, warn).frame
    return _gather(source, wanted[ROW], cells, lookup.cells, warn) if has_lists else cells


def _rows_for(keys: pl.Series, frame: pl.DataFrame) -> pl.DataFrame:
    """The frame's row for each key, or a row of nulls."""

    def join(wanted: pl.Series, held: pl.Series) -> pl.DataFrame:
        places = held.to_frame(KEY).with_row_index(ROW)
        found = wanted.to_frame(KEY).join(places, on=KEY, how="left", maintain_order="left")
        return frame.rechunk()[found[ROW]]  # picking from several chunks is five times slower

    # Joining on hashes takes half the time. Should two keys ever share one, the text decides.
    rows = join(keys.hash(), frame[KEY].hash())
    return rows if len(rows) == len(keys) and (rows[KEY] == keys).all() else join(keys, frame[KEY])


def _gather(source: Grid, rows: pl.Series, found: pl.DataFrame, cells: list[str], warn: Warn) -> pl.DataFrame:
    """Where a row matched several times, each match adds the values that the new cell does not hold yet."""
    found = found.with_columns(rows).with_row_index(_TURN)
    is_shared = pl.col(ROW).is_duplicated()
    several = found.filter(is_shared)
    gathered = found.filter(pl.col(ROW).is_first_distinct())
    shifted = [several.filter(pl.col(KEY).is_null() & pl.col(KEY).is_not_null().any().over(ROW))[ROW]]
    for cell in cells:
        values = several.select(ROW, _TURN, pl.col(cell).str.split(PIPE)).explode(cell)
        is_new = pl.col(_TURN) == pl.col(_TURN).min().over(ROW, cell)
        shifted.append(values.filter(~is_new, pl.col(cell).is_not_null())[ROW])
        joined = join_by_row(values.filter(is_new), cell)
        gathered = gathered.with_columns(gathered[cell].clone().scatter(joined[ROW], joined[cell]))
    what = "Rows whose new values do not line up with those matched, since one had no match or repeated another"
    report(warn, source.keys.gather(pl.concat(shifted).unique().sort()), what)
    return gathered
