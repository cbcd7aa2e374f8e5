"""Warnings about what an operation drops or misaligns. Each has a count and examples."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from scouthost_tsv.options import VIA_TSV_READ, Warn

_EXAMPLES = 3
_EXAMPLE_LENGTH = 60


def report(warn: Warn, affected: pl.Series | Sequence[str], what: str, cure: str = "") -> None:
    """Warn, unless nothing is affected: `<what>: 5 ('a', 'b', 'c', ...). <cure>`."""
    if len(affected):
        warn(f"{what}: {tally(affected)}. {cure}".strip())


def tally(affected: pl.Series | Sequence[str]) -> str:
    first = list(dict.fromkeys(affected[:100]))
    examples = [repr(shorten(example or "")) for example in first[:_EXAMPLES]]
    return f"{len(affected):,} ({', '.join(examples)}{', ...' if len(first) > _EXAMPLES else ''})"


def shorten(text: str) -> str:
    return text if len(text) <= _EXAMPLE_LENGTH else f"{text[:_EXAMPLE_LENGTH]}..."


def about(name: str, warn: Warn) -> Warn:
    """Have each warning say which file it is about."""
    return lambda message: warn(f"{name}: {message}")


def open_with(inputs: str) -> str:
    """Return a cure that holds in every task, though only some of them take inputs for a file's dialect."""
    return f"open it with {inputs} {VIA_TSV_READ}"
