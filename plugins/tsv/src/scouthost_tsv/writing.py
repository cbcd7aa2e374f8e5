"""A table as text: Scout TSV, or the rows that `plain_files.py` writes for other programs."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from typing import IO

import attrs
import polars as pl

from scouthost import ParameterError
from scouthost_tsv.formulas import marked, marked_texts, needs_mark
from scouthost_tsv.grid import INNER_PIPE, KEY, PIPE, WIDTH, Grid, any_of, to_text
from scouthost_tsv.header import with_names
from scouthost_tsv.losses import report
from scouthost_tsv.options import Warn
from scouthost_tsv.preamble import NO_COMMENTS, TEXT_MARKS, format_preamble

_OTHER_SEPARATORS = ";^~¦\x1f"


@attrs.frozen(eq=False)
class Dump:
    """A table that is ready to be written: its first lines, and cells that need only tabs between them."""

    top: list[str]
    rows: pl.DataFrame

    def write(self, file: IO[bytes]) -> None:
        file.write("".join(f"{line}\n" for line in self.top).encode())
        file.flush()
        self.rows.write_csv(file, include_header=False, separator="\t", quote_style="never")

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        self.write(buffer)
        return buffer.getvalue()


def scout_dump(grid: Grid, *, escape_formulas: bool = False, other_items: Mapping[str, str] | None = None) -> Dump:
    """Prepare Scout TSV, with any `other_items` in its preamble."""
    header, items = grid.header, dict(other_items or {})
    if grid.keys.str.starts_with("#").any():
        items[NO_COMMENTS] = "true"
        if header.key_field is None:
            header = with_names(header, len(grid.cells))
    if has_inner_pipes := _has_inner_pipes(grid):
        items["sep2"] = _free_separator(grid)
    names = list(header.columns)
    if escape_formulas and _needs_marks(grid, names[1:]):
        items[TEXT_MARKS] = "true"
        names[1:] = marked_texts(names[1:])  # the first stands behind the header's #
        grid = _with_marks(grid)
    top = [format_preamble(header, items)]
    if names:
        top.append("#" + "\t".join(names))
    if header.type == "flat":
        return Dump(top, grid.frame.with_columns(pl.col("0").str.replace_many([PIPE, INNER_PIPE], ["\t", PIPE])))
    rows = grid.frame
    if has_inner_pipes:
        rows = rows.with_columns(pl.col(grid.cells).str.replace_many([PIPE, INNER_PIPE], [items["sep2"], PIPE]))
    if grid.is_uneven:
        cells = [pl.when(pl.col(WIDTH) > int(cell)).then(pl.col(cell).fill_null("")) for cell in grid.cells]
        rows = rows.select(KEY, pl.concat_str(cells, separator="\t", ignore_nulls=True))
    return Dump(top, rows)


def plain_rows(grid: Grid, warn: Warn) -> tuple[Sequence[str], pl.DataFrame]:
    """Return the names, and rows of equal length, for a file with no preamble. A flat table's values share a cell."""
    return with_names(grid.header, len(grid.cells)).columns, _with_pipes(grid, warn).drop(WIDTH, strict=False)


def _needs_marks(grid: Grid, names: list[str]) -> bool:
    frames = [pl.DataFrame({"name": names}, {"name": pl.String}), grid.frame.select(KEY, *grid.cells)]
    if grid.header.type == "flat":  # each of its values is a cell of the file
        frames.append(grid.frame.select(pl.col("0").str.split(PIPE).explode()))
    return any(frame.select(pl.any_horizontal(needs_mark(pl.all()).any())).item() for frame in frames)


def _with_marks(grid: Grid) -> Grid:
    cells = [marked(pl.col(cell)).alias(cell) for cell in grid.cells]
    if grid.header.type == "flat":
        cells = [pl.col("0").str.split(PIPE).list.eval(marked(pl.element())).list.join(PIPE)]
    return grid.with_frame(grid.frame.with_columns(marked(pl.col(KEY)).alias(KEY), *cells))


def _has_inner_pipes(grid: Grid) -> bool:
    if not (grid.is_multivalued and grid.may_have_inner_pipes and grid.cells):
        return False
    return _holds(grid.frame.select(grid.cells), INNER_PIPE)


def _holds(frame: pl.DataFrame, text: str) -> bool:
    return bool(frame.select(pl.any_horizontal(pl.col(pl.String).str.contains(text, literal=True).any())).item())


def _free_separator(grid: Grid) -> str:
    """Return a character to separate values by, for a table in which | is text."""
    for separator in _OTHER_SEPARATORS:
        if not _holds(grid.frame, separator):
            return separator
    raise ParameterError(
        f"The values hold | and each of {_OTHER_SEPARATORS!r}, so nothing is left to separate them in a "
        f"{grid.header.type} table. Read it with type=list."
    )


def _with_pipes(grid: Grid, warn: Warn) -> pl.DataFrame:
    """Return the cells for a file with no preamble, where only | can separate values."""
    if not _has_inner_pipes(grid):
        return grid.frame
    if _holds(grid.frame.select(grid.cells), PIPE):
        keys = grid.keys_where(any_of([pl.col(cell).str.contains(INNER_PIPE, literal=True) for cell in grid.cells]))
        what = "Rows with a | inside a value, which now looks like the | between values"
        report(warn, keys, what, "Scout TSV and Parquet keep them apart.")
    return grid.frame.with_columns(to_text(pl.col(grid.cells)))
