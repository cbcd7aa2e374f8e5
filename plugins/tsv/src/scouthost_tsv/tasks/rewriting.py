"""Replacing a user's file with a changed table, for tsv_edit and tsv_info."""

from __future__ import annotations

import codecs
import gzip
from collections.abc import Callable
from pathlib import Path

from scouthost import Context, ParameterError
from scouthost_tsv.grid import Grid
from scouthost_tsv.losses import report
from scouthost_tsv.opening import open_as_written
from scouthost_tsv.options import Dialect, Opening
from scouthost_tsv.preamble import foreign_items
from scouthost_tsv.reading.content import read_content
from scouthost_tsv.reading.source import Source, read_source
from scouthost_tsv.writing import scout_dump

_UNDO = "scouthost undo brings back the file as it was."


def rewrite(context: Context, file: Path, dialect: Dialect, opening: Opening, change: Callable[[Grid], Grid]) -> Grid:
    shown = context.host.access.relative(file)
    if file.is_symlink():
        raise ParameterError(f"{shown} is a symbolic link. Give the path of the file itself.")
    # The file is read inside the change, so that of two edits at once neither is lost.
    with context.change(f"rewrite the table {shown}") as writer:
        content = read_content(file)
        if content.kind != "text":
            raise ParameterError(f"{shown} is not a text file, so it cannot be rewritten. Copy it with tsv_export.")
        source = read_source(content, dialect, context.warn)
        if source.preamble.get("sep2", "|") not in ("|", source.sep2):
            raise ParameterError(f'{shown} declares sep2="{source.preamble["sep2"]}". Pass that, or its values fuse.')
        opened = open_as_written(source, opening)
        changed = change(opened)
        text = scout_dump(changed, context.warn).to_bytes()
        writer.write(file, gzip.compress(text, 6, mtime=0) if content.was_gzipped else text)
    _report_losses(source, opened)
    if source.sep != "\t":
        source.warn(f"It is now Scout TSV, separated by tabs rather than {source.sep!r}. {_UNDO}")
    if not content.data.isascii() and codecs.lookup(dialect.encoding).name not in ("utf-8", "utf-8-sig"):
        source.warn(f"It is now UTF-8 rather than {dialect.encoding}. {_UNDO}")
    return changed


def _report_losses(source: Source, opened: Grid) -> None:
    kept = set(opened.header.columns)
    losses = {
        "Comments and titles": source.remarks.to_list(),
        "Items of the first line": foreign_items(source.preamble),
        "Columns": [name for name in source.header.columns if name not in kept],
    }
    for what, lost in losses.items():
        report(source.warn, lost, f"{what} that the rewritten file no longer has", _UNDO)
