"""A quick reader for a piece of a large file that holds nothing but even rows."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl


class RegularRows:
    """Reads with polars' CSV parser, after proving that none of our own rules would apply to the piece."""

    def __init__(self, names: Sequence[str], sep: str, is_quoted: bool, first_name: str) -> None:
        self._names, self._sep, self._is_quoted, self._first_name = list(names), sep, is_quoted, first_name
        self._other_bytes = bytes(set(range(256)) - set(f'{sep}"\t\r\n'.encode()))
        mark = pl.escape_regex(sep)
        cell = rf'(?:"(?:[^"\t\r]|"")*"|[^"\t\r{mark}]*)'
        self._quoted_row = f"^{cell}(?:{mark}{cell}){{{len(names) - 1}}}$"

    def read(self, piece: bytes, names: Sequence[str]) -> pl.DataFrame | None:
        """Return these columns, or None if the piece needs the thorough reader."""
        # polars would take text that starts with "x^" for a zlib stream, and drop a byte order mark.
        data = b"\n" + piece if piece[:1] in b"x\xef" else piece
        try:
            if not self._is_even(piece):
                return None
            rows = pl.read_csv(
                data,
                has_header=False,
                skip_lines=len(data) - len(piece),
                separator=self._sep,
                infer_schema=False,
                columns=sorted({0, *(self._names.index(name) for name in names)}),
            )
        except pl.exceptions.PolarsError:
            return None
        rows.columns = [name for at, name in enumerate(self._names) if at == 0 or name in names]
        if b'"' in piece:
            rows = rows.with_columns(pl.all().replace("", None))
        # A blank row, a comment and a copy of the header all show in the first cell. Spaces and # sort before $.
        first = rows.to_series()
        if first.has_nulls() or (first < "$").any() or (first == self._first_name).any():
            return None
        return rows.select(names)

    def _is_even(self, piece: bytes) -> bool:
        if b'"' in piece:
            return self._is_quoted and pl.read_lines(b"\n" + piece).to_series()[1:].str.contains(self._quoted_row).all()
        skeleton = piece.translate(None, self._other_bytes)
        row = (self._sep * (len(self._names) - 1) + ("\r\n" if piece.endswith(b"\r\n") else "\n")).encode()
        return skeleton == row * (len(skeleton) // len(row))
