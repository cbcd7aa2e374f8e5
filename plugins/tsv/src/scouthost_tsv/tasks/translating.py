"""tsv_translate."""

from __future__ import annotations

from pathlib import Path

import polars as pl

from scouthost import Context
from scouthost_tsv.casting import keep_cast_if_true
from scouthost_tsv.grid import INNER_PIPE, KEY, PIPE, Grid, map_values
from scouthost_tsv.growth import check_growth
from scouthost_tsv.identifiers import build_map
from scouthost_tsv.losses import report
from scouthost_tsv.opening import open_file
from scouthost_tsv.options import Opening, Warn
from scouthost_tsv.repeats import merge_repeats
from scouthost_tsv.table import Table, table_of


def translate(context: Context, file: Path, opening: Opening, field: str, target: str, identifiers: Path) -> Table:
    warn = context.warn
    grid = open_file(file, warn, opening)
    column = grid.column(field, warn)
    mapping = build_map([identifiers], grid.name_of(column), target, warn)
    if column == KEY:
        keys = _look_up(grid.keys, mapping, target, "whose rows were dropped", warn)
        mapped = Grid(grid.header._replace(key_field=target), grid.frame.with_columns(keys).drop_nulls(KEY))
        cure = f'Several identifiers have one {target}: pass type="double" to keep the rows of them all.'
        return table_of(merge_repeats(mapped, warn, cure=cure))

    fields = tuple(target if str(at) == column else name for at, name in enumerate(grid.header.fields))
    if grid.is_multivalued:
        as_cells = mapping.with_columns(pl.col("source", "target").str.replace_all(PIPE, INNER_PIPE, literal=True))

        def translate_values(values: pl.Series) -> pl.Series:
            found = _look_up(values, as_cells, target, "whose places are now empty", warn)
            return found.fill_null("").zip_with(values.is_not_null(), values)

        cells = map_values(grid.frame[column], translate_values).replace("", None)
    else:
        cells = _look_up(grid.frame[column], mapping, target, "whose cells are now empty", warn)
    translated = Grid(grid.header._replace(fields=fields), grid.frame.with_columns(cells))
    return table_of(keep_cast_if_true(translated, [column], warn))


def _look_up(values: pl.Series, mapping: pl.DataFrame, target: str, fate: str, warn: Warn) -> pl.Series:
    found = values.to_frame("source").join(mapping, on="source", how="left", maintain_order="left")
    cause = f"long values of {target} are repeated many times"
    size = found["target"].str.len_bytes().cast(pl.Int64).sum()
    check_growth(size, [values.to_frame(), mapping], cause, "Translate to a shorter format, or translate fewer rows.")
    unmapped = found.filter(pl.col("target").is_null(), pl.col("source").is_not_null())["source"]
    unmapped = unmapped if values.name == KEY else unmapped.filter(unmapped != "")
    report(warn, unmapped.unique(maintain_order=True), f"Identifiers with no {target}, {fate}")
    ambiguous = found.filter(pl.col("choices") > 1)["source"].unique(maintain_order=True)
    report(warn, ambiguous, f"Identifiers with more than one {target}, of which the first was taken")
    return found["target"].alias(values.name)
