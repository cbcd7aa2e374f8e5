"""A table as text: Scout TSV, or plain TSV for other programs."""

from __future__ import annotations

import io
from collections.abc import Mapping
from typing import IO

import attrs
import polars as pl

from scouthost_tsv.formulas import MARK, marked, marked_texts, needs_mark, would_run
from scouthost_tsv.grid import INNER_PIPE, KEY, PIPE, WIDTH, Grid, any_of, to_text
from scouthost_tsv.header import with_names
from scouthost_tsv.losses import report
from scouthost_tsv.options import Warn
from scouthost_tsv.preamble import NO_COMMENTS, TEXT_MARKS, format_preamble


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


def scout_dump(
    grid: Grid, warn: Warn, *, escape_formulas: bool = False, other_items: Mapping[str, str] | None = None
) -> Dump:
    """Prepare Scout TSV, with any `other_items` in its preamble."""
    header, items = grid.header, dict(other_items or {})
    if grid.keys.str.starts_with("#").any():
        items[NO_COMMENTS] = "true"
        if header.key_field is None:
            header = with_names(header, len(grid.cells))
    names = list(header.columns)
    if escape_formulas and _needs_marks(grid, names[1:]):
        items[TEXT_MARKS] = "true"
        names[1:] = marked_texts(names[1:])  # the first stands behind the header's #
        grid = _with_marks(grid)
    top = [format_preamble(header, items)]
    if names:
        top.append("#" + "\t".join(names))
    if header.type == "flat":
        _report_pipes(grid, warn)
        return Dump(top, grid.frame.with_columns(pl.col("0").str.replace_many([PIPE, INNER_PIPE], ["\t", PIPE])))
    rows = _with_pipes(grid, warn)
    if grid.is_uneven:
        cells = [pl.when(pl.col(WIDTH) > int(cell)).then(pl.col(cell).fill_null("")) for cell in grid.cells]
        rows = rows.select(KEY, pl.concat_str(cells, separator="\t", ignore_nulls=True))
    return Dump(top, rows)


def plain_dump(grid: Grid, warn: Warn, *, escape_formulas: bool) -> Dump:
    """Prepare one line of names, and rows of equal length. A flat table's values share a cell."""
    rows = _with_pipes(grid, warn).drop(WIDTH, strict=False)
    names = pl.DataFrame({"name": with_names(grid.header, len(grid.cells)).columns})
    if escape_formulas:
        # With no preamble to say so, a program that reads the file cannot know to take the apostrophes off.
        done = "that a spreadsheet would run as a formula, and that got an apostrophe in front"
        cure = "For a program rather than a spreadsheet, pass escape_formulas=false."
        report(warn, rows.filter(any_of([would_run(pl.all())]))[KEY], f"Rows with a cell {done}", cure)
        report(warn, names.filter(would_run(pl.col("name")))["name"], f"Column names {done}", cure)
        rows, names = _as_plain_text(rows), _as_plain_text(names)
    return Dump(["\t".join(names["name"])], rows)


def _as_plain_text(frame: pl.DataFrame) -> pl.DataFrame:
    """Mark formulas, and put CSV quotes around a cell whose own leading quote a reader would take off."""
    columns = []
    for name in frame.columns:
        cell = pl.col(name)
        quoted = '"' + cell.str.replace_all('"', '""', literal=True) + '"'
        safe = pl.when(would_run(cell)).then(MARK + cell).when(cell.str.starts_with('"')).then(quoted).otherwise(cell)
        columns.append(safe.alias(name))
    return frame.select(columns)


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


def _with_pipes(grid: Grid, warn: Warn) -> pl.DataFrame:
    return grid.frame.with_columns(to_text(pl.col(grid.cells))) if _report_pipes(grid, warn) else grid.frame


def _report_pipes(grid: Grid, warn: Warn) -> bool:
    if not (grid.is_multivalued and grid.may_have_inner_pipes):
        return False
    keys = grid.keys_where(any_of([pl.col(cell).str.contains(INNER_PIPE, literal=True) for cell in grid.cells]))
    what = f"Rows with a | inside a value, which a {grid.header.type} table will read back as several values"
    report(warn, keys, what, "A list table keeps it as text.")
    return len(keys) > 0
