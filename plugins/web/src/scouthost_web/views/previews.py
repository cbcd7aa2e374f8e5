"""How a file is shown: as a picture, a table, a page in a frame, JSON, Markdown or text."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from scouthost import ParameterError
from scouthost_web.visit import NotFound, Page, Visit

Kind = Literal["picture", "frame", "table", "json", "markdown", "text", "folder", "binary"]

_TABLES = (".parquet", ".csv", ".tsv", ".xlsx", ".csv.gz", ".tsv.gz")
_TYPES = {".svg": "image/svg+xml", ".webp": "image/webp", ".html": "text/html", ".htm": "text/html"}
# A job's result may have no extension.
_SIGNATURES = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF89a": "image/gif"}
_LONGEST_TEXT, _LONGEST_BRIEF_TEXT = 100_000, 4000
_ROWS, _BRIEF_ROWS = 50, 6
# A brief preview does not wait for the types of a larger text file's columns.
_LARGEST_BRIEF_TABLE = 1_000_000


class Preview(NamedTuple):
    """A file, ready to be drawn.

    Attributes:
        path: As the project names it.
        content: The text, the JSON value, the table's `Rows` or the folder's names, as its kind has it.
        is_cut: Whether the file has more than that.
        note: Why it is not shown in a better way.
        page: Of a table that can be paged and sorted.
    """

    path: str
    size: int
    kind: Kind
    content: Any = None
    is_cut: bool = False
    note: str | None = None
    page: Page[Any] | None = None


def readable(visit: Visit, path: str | Path) -> Path:
    """Return a file or a folder, if it is there and tools may read it."""
    real = visit.host.access.check_read(path)
    if not (real.is_file() or real.is_dir()):
        raise NotFound(f"There is no file {visit.host.access.relative(real)}. It may have been moved or deleted.")
    return real


def media_type(file: Path) -> str | None:
    """Return the type of a picture or an HTML page, which a browser may show; None for any other file."""
    with file.open("rb") as opened:
        start = opened.read(8)
    by_content = (found for signature, found in _SIGNATURES.items() if start.startswith(signature))
    return next(by_content, _TYPES.get(file.suffix.lower()))


def preview(visit: Visit, path: str | Path, *, is_brief: bool = False) -> Preview:
    """Return a file's preview. A brief one has only its start, and does not follow the query's page and order."""
    file = readable(visit, path)
    found = Preview(visit.host.access.relative(file), file.stat().st_size, "binary")
    if file.is_dir():
        names, most = sorted(os.listdir(file)), _BRIEF_ROWS if is_brief else 1000
        return found._replace(kind="folder", content=names[:most], is_cut=len(names) > most)
    if shown_as := media_type(file):
        return found._replace(kind="frame" if shown_as == "text/html" else "picture")
    is_slow = is_brief and found.size > _LARGEST_BRIEF_TABLE and file.suffix != ".parquet"
    if file.name.lower().endswith(_TABLES) and not is_slow and visit.site.tables:
        number = 1 if is_brief else max(visit.number("page", 1), 1)
        try:
            return _as_table(visit, file, found, None if is_brief else number)
        except ParameterError as error:
            found = found._replace(note=str(error))
    return _as_text(file, found, is_brief)


def _as_table(visit: Visit, file: Path, found: Preview, number: int | None) -> Preview:
    assert visit.site.tables
    if number is None:
        rows = visit.site.tables.read(file, 1, _BRIEF_ROWS)
        return found._replace(kind="table", content=rows)
    rows = visit.site.tables.read(file, number, _ROWS, visit.query.get("sort"), bool(visit.query.get("descending")))
    page = Page(rows.cells, number, _ROWS, rows.height)
    return found._replace(kind="table", content=rows, page=page._replace(number=min(number, page.last)))


def _as_text(file: Path, found: Preview, is_brief: bool) -> Preview:
    longest = _LONGEST_BRIEF_TEXT if is_brief else _LONGEST_TEXT
    with file.open(encoding="utf-8-sig", errors="replace") as opened:
        text, is_cut = opened.read(longest), bool(opened.read(1))
    if "\0" in text:
        return found
    if file.suffix == ".json" and not is_cut:
        with suppress(ValueError, RecursionError):
            return found._replace(kind="json", content=json.loads(text))
    if is_brief:
        lines = text.splitlines()
        text, is_cut = "\n".join(lines[:_BRIEF_ROWS]), is_cut or len(lines) > _BRIEF_ROWS
    return found._replace(kind="markdown" if file.suffix == ".md" else "text", content=text, is_cut=is_cut)
