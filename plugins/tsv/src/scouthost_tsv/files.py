"""The public functions that read a file without making a `Table` of it. None checks the host's access policy."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from scouthost_tsv.choices import DateOrder, Notation, TableType
from scouthost_tsv.header import Header
from scouthost_tsv.options import Dialect, DialectOptions, Warn, warn_by_default

if TYPE_CHECKING:
    import polars as pl


def read_header(path: str | PathLike[str], **dialect: Unpack[DialectOptions]) -> Header:
    """Return a file's column names and metadata. Of a text file, only the top is read."""
    from scouthost_tsv.reading.source import read_top

    return read_top(Path(path), Dialect(**dialect))


def read_rows(
    path: str | PathLike[str],
    *,
    type: TableType | None = None,
    warn: Warn | None = None,
    **dialect: Unpack[DialectOptions],
) -> pl.DataFrame:
    """Return a row for each line of a file, with nothing merged or cast, in the columns of `Table.to_polars`.

    `type` says how to split a file that declares none.
    """
    from scouthost_tsv.frames import to_frame
    from scouthost_tsv.opening import open_rows

    return to_frame(open_rows(Path(path), Dialect(**dialect), type or "double", warn or warn_by_default))


def scan_frame(
    path: str | PathLike[str],
    *,
    columns: Callable[[Sequence[str]], Sequence[str]] = list,
    sep: str | None = None,
    encoding: str = "utf-8",
    sheet: str | int | None = None,
    skip: int | None = None,
    quoted: bool | None = None,
    total_row: bool | None = None,
    cast: Notation | None = None,
    date_order: DateOrder | None = None,
    text: Sequence[str] = (),
    kept_bytes: int = 1 << 30,
    warn: Warn | None = None,
) -> pl.LazyFrame:
    """Read a CSV, TSV, workbook, Parquet or JSON file as tidy rows, in which each column has a type.

    The options are the inputs of `frame_read`. `columns` is given the file's column names, and returns those to read.
    Any refusal or warning comes at once. A text or Parquet file may be larger than memory: rows that take more than
    `kept_bytes` are not kept, but read again whenever they are needed.
    """
    from scouthost_tsv.tidy.columns import Typing
    from scouthost_tsv.tidy.scanning import Scanner

    dialect = Dialect(encoding=encoding, sheet=sheet, skip=skip, quoted=quoted, total_row=total_row)
    scanner = Scanner(sep, dialect, Typing(cast, date_order, text), columns, kept_bytes, warn or warn_by_default)
    return scanner.scan(Path(path))


def identifier_map(
    files: Iterable[str | PathLike[str] | pl.DataFrame], source: str | None, target: str, *, warn: Warn | None = None
) -> pl.DataFrame:
    """Map one format to another through identifier files, chaining up to three by the columns that they share.

    A file is a path, or a frame as `read_rows` gives it.
    Each identifier that maps has a row: `source`, its first `target` in file order, and the number of `choices` that it
    had. With no source format, an identifier of any format that leads to the target maps. Earlier columns win, starting
    with those of the first file that has the target.
    """
    from scouthost_tsv.identifiers import build_map

    tables = [Path(file) if isinstance(file, str | PathLike) else file for file in files]
    return build_map(tables, source, target, warn or warn_by_default)
