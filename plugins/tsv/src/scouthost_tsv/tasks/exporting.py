"""tsv_export."""

from __future__ import annotations

import gzip
import io
from pathlib import Path
from typing import Literal

from scouthost import Context, ParameterError
from scouthost_tsv.grid import Grid
from scouthost_tsv.opening import PREPARED, open_source
from scouthost_tsv.options import Warn
from scouthost_tsv.parquet import write_parquet
from scouthost_tsv.reading.content import Content, read_content
from scouthost_tsv.reading.source import Source, read_source
from scouthost_tsv.tasks.json_tables import scout_text
from scouthost_tsv.writing import plain_dump, scout_dump

Format = Literal["scout", "tsv", "parquet"]
_MISLEADING_SUFFIXES = (".csv", ".xls", ".xlsx", ".json")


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
    format = format or _format_of(target)
    grid = _open(_origin(context, file, job), context.warn)
    data = _encode(grid, format, escape_formulas, context.warn)
    with context.change(f"export a table to {shown}") as change:
        if target.exists() and not overwrite:
            raise ParameterError(f"{shown} already exists. Pass overwrite, or choose a new path.")
        change.write(target, gzip.compress(data, 6, mtime=0) if target.suffix.lower() == ".gz" else data)
    return {"path": shown, "format": format, "rows": len(grid.frame)}


def _format_of(target: Path) -> Format:
    suffix = Path(target.name.lower().removesuffix(".gz")).suffix
    if suffix in _MISLEADING_SUFFIXES:
        raise ParameterError(f"A table cannot be saved as {suffix}. End the target in .tsv or .parquet.")
    return "parquet" if suffix == ".parquet" else "scout"


def _origin(context: Context, file: Path | None, job: str | None) -> Path:
    if file is not None and not job:
        return file
    if file is not None or not job:
        raise ParameterError("Give either file or job.")
    record = context.host.jobs.get(job)
    if record.status != "done":
        raise ParameterError(f"The job {record.id} has no result: its status is {record.status}. Run it again.")
    return context.host.access.check_read(record.path)


def _open(path: Path, warn: Warn) -> Grid:
    content = read_content(path)
    if path.suffix.lower() == ".json":
        content = Content(content.name, scout_text(content, warn))
    source = read_source(content, PREPARED, warn)
    if content.kind == "text" and not _is_table(source):
        raise ParameterError(
            f"{content.name} is not a table: it has no header, and tabs do not divide its lines into cells. Give a "
            "table or, if it is one in another form, the result of reading it with tsv_read."
        )
    return open_source(source)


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


def _encode(grid: Grid, format: Format, escape_formulas: bool, warn: Warn) -> bytes:
    if format != "parquet":
        dump = scout_dump if format == "scout" else plain_dump
        return dump(grid, warn, escape_formulas=escape_formulas).to_bytes()
    buffer = io.BytesIO()
    write_parquet(grid, buffer)
    return buffer.getvalue()
