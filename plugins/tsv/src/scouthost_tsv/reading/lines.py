"""From a text file's bytes to its lines."""

from __future__ import annotations

import codecs

import polars as pl

from scouthost_tsv.reading.content import Content, decode, not_text

LINE = "line"
_SAMPLE = 4096


def text_lines(content: Content, encoding: str) -> pl.Series:
    """Return the lines, whichever way they end, without a byte order mark."""
    data = content.data if encoding == "utf-8" else decode(content, encoding).encode(errors="replace")
    data = data.removeprefix(codecs.BOM_UTF8)
    if data.count(b"\0", 0, _SAMPLE) > max(len(data[:_SAMPLE]) // 10, 1):
        raise not_text(content, f"is not {encoding} text: it is full of NUL bytes")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if content.is_cut:
        data = data[: data.rfind(b"\n") + 1]
    try:
        # polars would take text that starts with "x^" for a zlib stream.
        return _split(b"\n" + data)[1:] if data.startswith(b"x") else _split(data)
    except (pl.exceptions.ComputeError, OSError):
        decode(content, encoding)
        raise


def _split(data: bytes) -> pl.Series:
    return pl.read_lines(data, name=LINE).to_series()
