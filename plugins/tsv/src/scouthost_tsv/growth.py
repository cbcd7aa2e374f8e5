"""The limit on how much an operation may multiply a table. Sizes are worked out before any text is copied."""

from __future__ import annotations

from typing import SupportsInt

import polars as pl

from scouthost import ParameterError
from scouthost_tsv.limits import MOST_BYTES, MOST_GROWTH

_ALWAYS_ALLOWED_BYTES = 10_000_000


def row_sizes(frame: pl.DataFrame) -> pl.Series:
    """Return the bytes that each row's texts take in a file, with a separator after each."""
    texts = pl.col(pl.String).str.len_bytes().cast(pl.Int64).fill_null(0) + 1
    return frame.select(pl.sum_horizontal(texts)).to_series()


def check_growth(size: SupportsInt, inputs: list[pl.DataFrame], cause: str, cure: str) -> None:
    """Refuse to make `size` bytes from these inputs, if that is past the limit. Only their text columns count."""
    size = int(size)
    if size <= _ALWAYS_ALLOWED_BYTES:
        return
    input_size = sum(int(row_sizes(frame).sum()) for frame in inputs)
    if size > min(MOST_GROWTH * input_size, MOST_BYTES):
        raise ParameterError(
            f"The result would take {size / 1e6:,.0f} MB, from {input_size / 1e3:,.0f} kB of input, because {cause}. "
            f"A result may be {MOST_GROWTH} times the size of its inputs, and {MOST_BYTES >> 30} GiB at most. {cure}"
        )
