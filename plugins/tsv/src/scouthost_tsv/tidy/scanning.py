"""A file of any kind as a lazy frame with typed columns."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import attrs
import polars as pl
from polars.io.plugins import register_io_source

from scouthost import ParameterError, suggest
from scouthost_tsv.losses import about
from scouthost_tsv.options import VIA_TSV_READ, Dialect, Warn
from scouthost_tsv.reading.content import Content, read_content, read_signature
from scouthost_tsv.reading.parquet import damaged_parquet
from scouthost_tsv.tidy import json_rows
from scouthost_tsv.tidy.cells import Cells
from scouthost_tsv.tidy.columns import Column, Typing
from scouthost_tsv.tidy.dialects import dialect_of
from scouthost_tsv.tidy.pieces import FIRST_BYTES

Choose = Callable[[Sequence[str]], Sequence[str]]
_VIA_FRAME_READ = "(in frame_read, whose result any task can take in the file's place)"
# Advice that suits only keyed tables.
_KEYED_ADVICE = re.compile(r' and header_hash=""|header_hash="" and | If it really has one column.*')


@attrs.frozen
class Scanner:
    """The options of `scan_frame`."""

    sep: str | None
    dialect: Dialect
    typing: Typing
    choose: Choose
    kept_bytes: int
    warn: Warn

    def scan(self, path: Path) -> pl.LazyFrame:
        """Check the whole file now, so that going through the frame later cannot fail."""
        try:
            return self._scan(path)
        except ParameterError as error:
            raise ParameterError(_reworded(str(error))) from None

    def _scan(self, path: Path) -> pl.LazyFrame:
        dialect = self.dialect._replace(keeps_breaks=True)
        if read_signature(path).kind == "parquet":
            return _chosen(_scan_parquet(path), self.choose)
        if path.name.lower().removesuffix(".gz").endswith(json_rows.SUFFIXES):
            content = read_content(path)
            value = json_rows.parse_json(content, dialect.encoding)
            if not json_rows.is_sorted_page(value):
                return self._typed_texts(path.name, json_rows.json_frame(json_rows.objects_in(content, value)))
            top, dialect = Content(content.name, value["tsv"].encode()), Dialect()
        else:
            top = read_content(path, top=FIRST_BYTES)
        cells = Cells(path, top, dialect_of(top, self.sep, dialect), self._warn)
        self._check_names(path.name, cells.names)
        return _typed(cells, self.choose(cells.names) or cells.names[:1], self.typing, self.kept_bytes)

    def _typed_texts(self, file: str, rows: pl.DataFrame) -> pl.LazyFrame:
        """Read JSON's texts as a CSV file's, since it has no dates, and services often send numbers in quotes."""
        self._check_names(file, rows.columns)
        rows = _chosen(rows.lazy(), self.choose).collect()
        for texts in rows.select(pl.col(pl.String)):
            column = Column(texts.name, self.typing, is_multivalued=False)
            rows = rows.with_columns(column.take(texts))
            column.conclude(file, about(file, self._warn), may_have_decimal_commas=lambda: False, declares_cast=False)
        return rows.lazy()

    def _check_names(self, file: str, names: Sequence[str]) -> None:
        for name in self.typing.text:
            if name not in names:
                raise ParameterError(f"{file} has no column {name!r}. {suggest(name, names)}")

    def _warn(self, message: str) -> None:
        # Here names are trimmed and long rows are refused, so the warnings about keeping them would be untrue.
        if "Column names with spaces" not in message and "Ragged rows, with more" not in message:
            self.warn(_reworded(message))


def _reworded(message: str) -> str:
    return _KEYED_ADVICE.sub("", message.replace(VIA_TSV_READ, _VIA_FRAME_READ))


def _chosen(frame: pl.LazyFrame, choose: Choose) -> pl.LazyFrame:
    names = frame.collect_schema().names()
    if not names:
        return frame
    chosen = choose(names) or names[:1]  # a frame without a column would have no rows either
    return frame.select(pl.nth(names.index(name)) for name in chosen)


def _scan_parquet(path: Path) -> pl.LazyFrame:
    is_gzipped = read_signature(path).was_gzipped
    frame = pl.scan_parquet(io.BytesIO(read_content(path).data) if is_gzipped else path, glob=False)
    try:
        frame.collect_schema()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise damaged_parquet(path.name, error) from None
    return frame


def _typed(cells: Cells, names: Sequence[str], typing: Typing, most_kept_bytes: int) -> pl.LazyFrame:
    columns = [Column(name, typing, is_multivalued=cells.is_multivalued and name != cells.names[0]) for name in names]
    kept: list[pl.DataFrame] | None = []
    kept_bytes, forms = 0.0, set()
    for piece in cells.pieces(names):
        converted = pl.DataFrame([column.take(piece[column.name]) for column in columns])
        forms.add(tuple(column.form for column in columns))
        kept_bytes += _size(converted)
        if kept is not None:
            kept = [*kept, converted] if kept_bytes <= most_kept_bytes and len(forms) == 1 else None
    source = cells.source
    for column in columns:
        column.conclude(
            source.name,
            source.warn,
            may_have_decimal_commas=lambda: source.may_have_decimal_commas,
            declares_cast=bool(source.header.cast),
        )
    if kept is not None:
        return pl.concat(kept, rechunk=False).lazy()

    def read_again(
        wanted: list[str] | None, predicate: pl.Expr | None, most_rows: int | None, _batch_size: int | None
    ) -> Iterator[pl.DataFrame]:
        for piece in cells.pieces(names):
            rows = pl.DataFrame([column.convert(piece[column.name]) for column in columns])
            if most_rows is not None:
                rows = rows.head(most_rows)
                most_rows -= len(rows)
            rows = rows if predicate is None else rows.filter(predicate)
            yield rows if wanted is None else rows[wanted]
            if most_rows == 0:
                return

    return register_io_source(read_again, schema=converted.schema)


def _size(frame: pl.DataFrame) -> float:
    """Estimate a frame's memory. polars counts only the bytes of a text, not the 16 that refer to it."""
    return frame.estimated_size() + 16 * len(frame) * frame.dtypes.count(pl.String())
