"""A text file or a workbook as frames of text cells, by the rules by which `tsv_read` finds a table in it."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, pairwise
from pathlib import Path

import attrs
import polars as pl

from scouthost import ParameterError
from scouthost_tsv.breaks import with_breaks
from scouthost_tsv.frames import distinct_names
from scouthost_tsv.grid import KEY, WIDTH, split_on
from scouthost_tsv.header import with_names
from scouthost_tsv.losses import open_with, shorten
from scouthost_tsv.options import Dialect, Warn
from scouthost_tsv.preamble import TEXT_MARKS
from scouthost_tsv.reading.content import Content, read_content
from scouthost_tsv.reading.rows import split_rows
from scouthost_tsv.reading.source import Source, read_source
from scouthost_tsv.reading.totals import closing_label
from scouthost_tsv.tidy.pieces import read_pieces
from scouthost_tsv.tidy.regular import RegularRows

# A file of up to this size is read at once.
WHOLE_BYTES = 16 << 20
_PIECES_AHEAD = 2
_ONLY_DASHES = re.compile(r"[-\u2013\u2014\s]+")


class Cells:
    """The rows of a file, which can be gone through any number of times. An empty cell is null.

    Attributes:
        source: The file or, if it is large, its first piece.
        names: A different name for each column.
        is_multivalued: Whether it is a Scout table whose cells hold several values, joined as in a `Grid`.
    """

    def __init__(self, path: Path, top: Content, dialect: Dialect, warn: Warn) -> None:
        self._path, self._top, self._dialect, self._warn = path, top, dialect, warn
        self._first: bytes | None = None
        may_be_small = top.is_cut and path.stat().st_size < WHOLE_BYTES
        content = read_content(path, top=WHOLE_BYTES) if may_be_small else top
        if not content.is_cut:
            self.source = read_source(content, dialect, warn)
        else:
            self._first = next(read_pieces(path, top, dialect.encoding))
            self.source = self._read(self._first, total_row=False)
        source = self.source
        if source.header.key_field is None and source.lines.is_empty():
            raise ParameterError(f"{source.name} is empty. Check that it was saved whole.")
        self._is_flat = source.header.type == "flat"
        self.is_multivalued = source.header.type in ("double", "flat") and not source.has_text_pipes
        width = 1 if self._is_flat else source.width
        named = with_names(source.header, width).columns[: width + 1]
        self.names = list(distinct_names([name.strip() or f"column_{at}" for at, name in enumerate(named, 1)]))
        self.names = with_breaks(pl.Series(self.names)).to_list()
        first_line = source.lines[0] if len(source.lines) else ""
        self._starts_with_dashes = width > 0 and not source.preamble and bool(_ONLY_DASHES.fullmatch(first_line))
        if self._starts_with_dashes:
            source.warn("The first row holds only dashes, as a rule or a row of units does, and was left out.")

    def pieces(self, names: Sequence[str]) -> Iterator[pl.DataFrame]:
        """Yield these columns, some rows at a time."""
        first_rows = self._split(self.source)
        yield self._finish(first_rows.select(names)[int(self._starts_with_dashes) :])
        if self._first is None:
            return
        regular = self._regular_rows(self._first, first_rows)
        later = read_pieces(self._path, self._top, self._dialect.encoding)
        next(later)
        pending: deque[Future[pl.DataFrame]] = deque()
        with ThreadPoolExecutor(_PIECES_AHEAD) as pool:
            for piece, following in pairwise(chain(later, [b""])):
                pending.append(pool.submit(self._later_rows, piece, names, regular, is_last=not following))
                if len(pending) > _PIECES_AHEAD:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def _read(self, data: bytes, *, total_row: bool) -> Source:
        dialect = self._dialect._replace(encoding="utf-8", total_row=total_row)
        return read_source(Content(self._top.name, data), dialect, self._warn)

    def _regular_rows(self, first: bytes, first_rows: pl.DataFrame) -> RegularRows | None:
        """Return the quick reader, if it reads the end of the first piece just as the thorough one did."""
        source = self.source
        if self._is_flat or TEXT_MARKS in source.preamble or len(source.sep.encode()) != 1:
            return None
        regular = RegularRows(self.names, source.sep, source.is_quoted, source.header.key_field or "")
        sample = regular.read(first[first.find(b"\n", len(first) // 2) + 1 :], self.names)
        return regular if sample is not None and sample.equals(first_rows.tail(len(sample))) else None

    def _later_rows(
        self, piece: bytes, names: Sequence[str], regular: RegularRows | None, *, is_last: bool
    ) -> pl.DataFrame:
        rows = regular.read(piece, names) if regular and not is_last else None
        if rows is not None:
            return self._finish(rows)
        # Behind the first piece, it is read under the same header and by the same rules.
        assert self._first is not None
        source = self._read(self._first + piece, total_row=is_last and bool(self._dialect.total_row))
        if source.header != self.source.header:
            raise ParameterError(f"{source.name} has no clear header. Say where it is: {open_with('skip')}.")
        if is_last and self._dialect.total_row is None and not source.preamble and (row := closing_label(source.lines)):
            raise ParameterError(
                f"{source.name} ends with {shorten(row)!r}, and is too large to check whether that is a total. To say "
                f"so, {open_with('total_row=true or total_row=false')}."
            )
        # Its line numbers are not the file's.
        source = attrs.evolve(source, lines=source.lines[len(self.source.lines) :], line_numbers=pl.Series([]))
        return self._finish(self._split(source).select(names))

    def _split(self, source: Source) -> pl.DataFrame:
        """Return the cells of the lines. A row with too many is refused, since its values are in the wrong columns."""
        grid = split_rows(source, "flat" if self._is_flat else "list")
        if grid.is_uneven and len(too_long := (grid.frame[WIDTH] > source.width).arg_true()):
            at = too_long[0]
            line = f", line {source.line_numbers[at]}" if len(source.line_numbers) else ""
            raise ParameterError(
                f"{source.name}{line}: {shorten(source.lines[at])!r} has {grid.frame[WIDTH][at] + 1} cells, but the "
                f"header has {source.width + 1}. Quote any value that holds the separator or, if the header "
                f"is further down, {open_with('skip')}."
            )
        rows = grid.frame.select(KEY, *grid.cells)
        rows.columns = self.names
        if not self.is_multivalued:
            rows = pl.DataFrame([with_breaks(column) for column in rows])
        return rows.with_columns(pl.all().replace("", None))

    def _finish(self, rows: pl.DataFrame) -> pl.DataFrame:
        if not self.is_multivalued or self._is_flat:
            return rows
        fields = [column for column in rows if column.name != self.names[0]]
        return rows.with_columns(split_on(pl.lit(field), self.source.sep2).alias(field.name) for field in fields)
