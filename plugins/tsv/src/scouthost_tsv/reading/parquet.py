"""Reading a Parquet file, whether a Scout table or a plain frame was written to it."""

from __future__ import annotations

import io

import polars as pl

from scouthost import ParameterError
from scouthost_tsv.frames import from_frame
from scouthost_tsv.options import Warn
from scouthost_tsv.parquet import METADATA_KEY
from scouthost_tsv.preamble import declared_header, parse_preamble
from scouthost_tsv.reading.content import Content
from scouthost_tsv.reading.lines import text_lines
from scouthost_tsv.reshaping import convert
from scouthost_tsv.writing import scout_dump


def damaged_parquet(name: str, error: BaseException) -> ParameterError:
    return ParameterError(f"{name} is a damaged Parquet file ({error}). Fetch or write it again.")


def is_keyed_table(content: Content) -> bool:
    """Tell whether a Parquet file was written from a Scout table, rather than from a frame."""
    try:
        return METADATA_KEY in pl.read_parquet_metadata(io.BytesIO(content.data))
    except (pl.exceptions.PolarsError, OSError) as error:
        raise damaged_parquet(content.name, error) from None


def parquet_lines(content: Content, warn: Warn) -> pl.Series:
    """Return the rows of any Parquet file as the lines of Scout TSV."""
    try:
        frame = pl.read_parquet(io.BytesIO(content.data))
        preamble = pl.read_parquet_metadata(io.BytesIO(content.data)).get(METADATA_KEY, "")
    except (pl.exceptions.PolarsError, OSError) as error:
        raise damaged_parquet(content.name, error) from None
    grid = from_frame(frame, None, warn)
    if items := parse_preamble(preamble, "#"):
        declared = declared_header(content.name, items)
        grid = convert(grid, declared.type, warn)
        grid = grid.with_header(declared._replace(key_field=grid.header.key_field, fields=grid.header.fields))
    return text_lines(Content(content.name, scout_dump(grid).to_bytes()), "utf-8")
