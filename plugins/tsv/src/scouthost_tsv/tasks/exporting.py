"""tsv_export."""

from __future__ import annotations

import gzip
import io
from pathlib import Path
from typing import Literal

import polars as pl

from scouthost import Context, ParameterError
from scouthost_tsv.files import scan_frame
from scouthost_tsv.frames import from_frame
from scouthost_tsv.grid import Grid
from scouthost_tsv.opening import PREPARED, open_source
from scouthost_tsv.options import Warn
from scouthost_tsv.parquet import write_parquet
from scouthost_tsv.plain_files import plain_file
from scouthost_tsv.reading.content import Content, read_content
from scouthost_tsv.reading.parquet import is_keyed_table
from scouthost_tsv.reading.rows import split_rows
from scouthost_tsv.reading.source import Source, read_source
from scouthost_tsv.reshaping import convert
from scouthost_tsv.tidy import json_rows
from scouthost_tsv.writing import plain_rows, scout_dump

Format = Literal["scout", "tsv", "csv", "parquet"]
_SEPARATORS = {"tsv": "\t", "csv": ","}
_MISLEADING_SUFFIXES = (".xls", ".xlsx", ".json")


def export(
    context: Context,
    file: Path | None,
    job: str | None,
    target: Path,
    format: Format | None,
    overwrite: bool,
    escape_formulas: bool,
) -> dict[str, object]:
    shown = context.host.access.relative(target)
    origin = _origin(context, file, job)
    rows = _open(origin, context.warn)
    is_frame_result = origin.suffix == ".parquet" and bool(context.host.jobs.id_of(str(origin)))
    format = format or _format_of(target, "tsv" if is_frame_result and isinstance(rows, pl.DataFrame) else "scout")
    data, count = _encode(rows, format, escape_formulas, context.warn)
    with context.change(f"export a table to {shown}") as change:
        if target.exists() and not overwrite:
            raise ParameterError(f"{shown} already exists. Pass overwrite, or choose a new path.")
        change.write(target, gzip.compress(data, 6, mtime=0) if target.suffix.lower() == ".gz" else data)
    return {"path": shown, "format": format, "rows": count}


def _format_of(target: Path, otherwise: Format) -> Format:
    suffix = Path(target.name.lower().removesuffix(".gz")).suffix
    if suffix in _MISLEADING_SUFFIXES:
        raise ParameterError(f"A table cannot be saved as {suffix}. End the target in .tsv, .csv or .parquet.")
    by_suffix: dict[str, Format] = {".parquet": "parquet", ".csv": "csv"}
    return by_suffix.get(suffix, otherwise)


def _origin(context: Context, file: Path | None, job: str | None) -> Path:
    if file is not None and not job:
        return file
    if file is not None or not job:
        raise ParameterError("Give either file or job.")
    record = context.host.jobs.get(job)
    if record.status != "done":
        raise ParameterError(f"The job {record.id} has no result: its status is {record.status}. Run it again.")
    return context.host.access.check_read(record.path)


def _open(path: Path, warn: Warn) -> Source | pl.DataFrame:
    """Return a keyed table's lines, or the rows of a frame."""
    content = read_content(path)
    if content.kind == "parquet" and not is_keyed_table(content):
        return scan_frame(path).collect()
    if path.suffix.lower() in json_rows.SUFFIXES:
        value = json_rows.parse_json(content)
        if not json_rows.is_sorted_page(value):
            return json_rows.json_frame(json_rows.objects_in(content, value))
        content = Content(content.name, value["tsv"].encode())
    source = read_source(content, PREPARED, warn)
    if content.kind == "text" and not _is_table(source):
        raise ParameterError(
            f"{content.name} is not a table: it has no header, and tabs do not divide its lines into cells. Give a "
            "table or, if it is one in another form, the result of reading it with tsv_read."
        )
    return source


def _is_table(source: Source) -> bool:
    """Tell a table from prose, code or a log, each of which would otherwise pass for one column of keys."""
    if source.preamble:
        return True
    rows_with_cells = source.lines.str.contains(r"^[^\t]+\t").sum()
    if source.header.fields:
        return rows_with_cells > 0 or source.lines.is_empty()
    if source.header.key_field is not None:  # a list of identifiers, below a name rather than `#!/bin/sh`
        return source.header.key_field[:1].isalnum() and not source.lines.str.contains(r"\s").any()
    return 2 * rows_with_cells > len(source.lines)


def _encode(rows: Source | pl.DataFrame, format: Format, escape_formulas: bool, warn: Warn) -> tuple[bytes, int]:
    """Return the file's bytes, and its number of rows."""
    if format in _SEPARATORS:
        names, frame = (rows.columns, rows) if isinstance(rows, pl.DataFrame) else plain_rows(_plain_grid(rows), warn)
        return plain_file(names, frame, _SEPARATORS[format], warn, escape_formulas=escape_formulas), len(frame)
    buffer = io.BytesIO()
    if format == "parquet" and isinstance(rows, pl.DataFrame):
        rows.write_parquet(buffer)
        return buffer.getvalue(), len(rows)
    grid = open_source(_keyed(rows, warn) if isinstance(rows, pl.DataFrame) else rows)
    if format == "parquet":
        write_parquet(grid, buffer)
    else:
        scout_dump(grid, escape_formulas=escape_formulas).write(buffer)
    return buffer.getvalue(), len(grid.frame)


def _plain_grid(source: Source) -> Grid:
    """Return a file's rows, merged by key only if it is a Scout table.

    A sheet's rows stay as they are, since its first column need not be a key.
    """
    return split_rows(source, "list") if source.has_text_pipes else open_source(source)


def _keyed(frame: pl.DataFrame, warn: Warn) -> Source:
    """Key a frame on its first column. If keys repeat, a double table gathers all their rows."""
    keys = frame.to_series()
    if keys.dtype.is_float() and keys.is_finite().all():  # the key 1 must not become 1.0 for standing beside 2.5
        frame = frame.with_columns(keys.cast(pl.String).str.strip_suffix(".0"))
    grid = from_frame(frame, None, warn)
    if grid.keys.is_duplicated().any():
        grid = convert(grid, "double", warn)
    return read_source(Content("the frame", scout_dump(grid).to_bytes()), PREPARED, warn)
