"""A table as text: Scout TSV, or plain TSV for other programs."""

from __future__ import annotations

import io
import re
from typing import IO

import attrs
import polars as pl

from scouthost_tsv.grid import INNER_PIPE, KEY, PIPE, WIDTH, Grid, any_of, to_text
from scouthost_tsv.header import with_names
from scouthost_tsv.losses import report
from scouthost_tsv.options import Warn
from scouthost_tsv.preamble import format_preamble

_FORMULA = r"^(?:[=@]|[+-].*[(!])"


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


def scout_dump(grid: Grid, warn: Warn) -> Dump:
    has_hash_keys = grid.keys.str.starts_with("#").any()
    header = grid.header
    if has_hash_keys and header.key_field is None:
        header = with_names(header, len(grid.cells))
    top = [format_preamble(header, has_hash_keys=has_hash_keys)]
    if header.columns:
        top.append("#" + "\t".join(header.columns))
    if header.type == "flat":
        _report_pipes(grid, warn)
        return Dump(top, grid.frame.with_columns(pl.col("0").str.replace_many([PIPE, INNER_PIPE], ["\t", PIPE])))
    rows = _with_pipes(grid, warn)
    if grid.is_uneven:
        cells = [pl.when(pl.col(WIDTH) > int(cell)).then(pl.col(cell).fill_null("")) for cell in grid.cells]
        rows = rows.select(KEY, pl.concat_str(cells, separator="\t", ignore_nulls=True))
    return Dump(top, rows)


def plain_dump(grid: Grid, warn: Warn) -> Dump:
    """One line of names, and rows of equal length. A flat table's values share a cell."""
    rows = _with_pipes(grid, warn).drop(WIDTH, strict=False)
    names = with_names(grid.header, len(grid.cells)).columns
    formulas = grid.keys_where(any_of([pl.col(name).str.contains(_FORMULA) for name in rows.columns]))
    cure = "Import the file with its columns as text, rather than opening it."
    report(warn, formulas, "Rows with a cell that a spreadsheet would run as a formula", cure)
    risky_names = [name for name in names if re.search(_FORMULA, name)]
    report(warn, risky_names, "Column names that a spreadsheet would run as a formula", cure)
    quoted = grid.keys_where(any_of([pl.col(name).str.starts_with('"') for name in rows.columns]))
    what = "Rows with a cell that starts with a quote, which a spreadsheet or a CSV reader would take off"
    report(warn, quoted, what, "Import the file with no quote character (string delimiter), or export Parquet.")
    return Dump(["\t".join(names)], rows)


def _with_pipes(grid: Grid, warn: Warn) -> pl.DataFrame:
    return grid.frame.with_columns(to_text(pl.col(grid.cells))) if _report_pipes(grid, warn) else grid.frame


def _report_pipes(grid: Grid, warn: Warn) -> bool:
    if not (grid.is_multivalued and grid.may_have_inner_pipes):
        return False
    keys = grid.keys_where(any_of([pl.col(cell).str.contains(INNER_PIPE, literal=True) for cell in grid.cells]))
    what = f"Rows with a | inside a value, which a {grid.header.type} table will read back as several values"
    report(warn, keys, what, "A list table keeps it as text.")
    return len(keys) > 0
