"""Changing a user's Scout TSV file in place, for tsv_edit and tsv_info."""

from __future__ import annotations

import codecs
import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scouthost import Context, ParameterError
from scouthost_tsv.options import Dialect
from scouthost_tsv.reading.content import Content, read_content
from scouthost_tsv.reading.source import Source, read_source

MAKE_A_COPY = "Make a Scout TSV copy with tsv_read, which can also rename and cast, and save it with tsv_export."


class Draft:
    """A file's lines, as bytes. Those that are not changed keep every byte, and so does a byte order mark."""

    def __init__(self, content: Content, source: Source) -> None:
        self.source = source
        self._has_mark = content.data.startswith(codecs.BOM_UTF8)
        self._lines = content.data.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)

    def line(self, number: int) -> str:
        """Return a line without its ending. Lines are numbered from 1."""
        return self._lines[number - 1].rstrip(b"\r\n").decode()

    def replace(self, number: int, text: str) -> None:
        self._lines[number - 1] = text.encode() + _ending(self._lines[number - 1])

    def insert(self, number: int, text: str) -> None:
        """Add a line that will have this number."""
        ending = _ending(b"".join(self._lines[:1])) or b"\n"
        if number > len(self._lines) > 0 and not _ending(self._lines[-1]):
            self._lines[-1] += ending
        self._lines.insert(number - 1, text.encode() + ending)

    def replace_all(self, data: bytes) -> None:
        self._lines = data.splitlines(keepends=True)

    def to_bytes(self) -> bytes:
        return (codecs.BOM_UTF8 if self._has_mark else b"") + b"".join(self._lines)

    def read_again(self, dialect: Dialect) -> Source:
        """Read the lines as they now are. What there is to say of the file was said when it was first read."""
        return read_source(Content(self.source.name, self.to_bytes()), dialect, lambda _: None)


def _ending(line: bytes) -> bytes:
    return line[len(line.rstrip(b"\r\n")) :]


@contextmanager
def rewriting(context: Context, file: Path, dialect: Dialect) -> Iterator[Draft]:
    """Give a draft of the file, and save it as one change unless the block raises."""
    shown = context.host.access.relative(file)
    if file.is_symlink():
        raise ParameterError(f"{shown} is a symbolic link. Give the path of the file itself.")
    # The file is read inside the change, so that of two edits at once neither is lost.
    with context.change(f"rewrite the table {shown}") as writer:
        content = read_content(file)
        if content.kind != "text":
            raise ParameterError(f"{shown} is not a text file, so it cannot be rewritten. Copy it with tsv_export.")
        source = read_source(content, dialect, context.warn)
        if form := _other_form(content, source, dialect):
            raise ParameterError(f"{shown} {form}, and only Scout TSV is changed in place. {MAKE_A_COPY}")
        draft = Draft(content, source)
        yield draft
        data = draft.to_bytes()
        writer.write(file, gzip.compress(data, 6, mtime=0) if content.was_gzipped else data)


def _other_form(content: Content, source: Source, dialect: Dialect) -> str | None:
    """Say how a file is not Scout TSV, if it is not. Other programs could no longer read it after a rewrite."""
    is_named_csv = content.name.lower().removesuffix(".gz").endswith(".csv")
    if source.is_quoted or (is_named_csv and not source.preamble):
        return "is a CSV file"
    if source.sep != source.preamble.get("sep", "\t"):
        return f"is separated by {source.sep!r}"
    if dialect.header_hash != "#":
        return "has a header without #"
    if not content.data.isascii() and codecs.lookup(dialect.encoding).name not in ("utf-8", "utf-8-sig"):
        return f"is {dialect.encoding} text"
    return None
