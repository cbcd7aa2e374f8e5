"""tsv_merge."""

from __future__ import annotations

from pathlib import Path

import polars as pl

from scouthost import Context, ParameterError
from scouthost_tsv.casting import keep_cast_if_true
from scouthost_tsv.frames import cells_of_numbers
from scouthost_tsv.grid import WIDTH, Grid
from scouthost_tsv.opening import open_file
from scouthost_tsv.repeats import merge_repeats
from scouthost_tsv.table import Table, table_of

_MUST_AGREE = ("key_field", "fields", "type", "namespace", "identifiers", "serializer", "entity_options")


def merge(context: Context, left_file: Path, right_file: Path, zips: bool) -> Table:
    left, right = open_file(left_file, context.warn), open_file(right_file, context.warn)
    for name in _MUST_AGREE:
        ours, theirs = getattr(left.header, name), getattr(right.header, name)
        if ours != theirs:
            raise ParameterError(
                f"The tables differ in {name}: {ours!r} on the left, {theirs!r} on the right. "
                "Make them agree with tsv_read, or join them with tsv_attach."
            )
    if zips and left.header.type != "double":
        raise ParameterError(f"zip needs double tables, not {left.header.type}. Convert them with tsv_read first.")
    frames = [left.frame, right.frame]
    if left.frame.columns != right.frame.columns:
        frames = [_with_width(left), _with_width(right)]
    both = merge_repeats(Grid(left.header, pl.concat(frames, how="diagonal")), context.warn, keep_last=not zips)
    # Under one cast, a column may still be text on one side and numbers on the other.
    unlike = sorted(cells_of_numbers(left) ^ cells_of_numbers(right), key=int)
    both = keep_cast_if_true(both, both.cells if left.header.cast != right.header.cast else unlike, context.warn)
    return table_of(both)


def _with_width(grid: Grid) -> pl.DataFrame:
    return grid.frame if grid.is_uneven else grid.frame.with_columns(pl.lit(len(grid.cells), pl.UInt32).alias(WIDTH))
