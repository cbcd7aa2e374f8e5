"""The ways in which a column of texts can be read as numbers, truth values or dates.

Each reading gives null for a value that it cannot read. A column takes the first reading that reads all its values.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import polars as pl

from scouthost_tsv import moments, notations
from scouthost_tsv.choices import DateOrder, Notation

# Identifiers that would pass for numbers but not come back from one: 007, and telephone numbers.
_CODE = r"^\s*(?:[+-]?0[0-9]|\+[0-9][0-9 ]{6,}$)"
_LONG_INTEGER = r"^\s*[+-]?[0-9]{16,}\s*$"
_ISO_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_ISO_CLOCK = r"[T ][0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]{1,6})?"
# Only whole dates count. Parts of one, such as `March` or `1.2.10`, are as likely to be names or versions.
_DATE = (
    r"(?:[a-z]{3,9}\.?,? )?(?:[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{1,2}[-/.] ?[0-9]{1,2}[-/.] ?[0-9]{4}"
    r"|[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}|[0-9]{2}\.[0-9]{2}\.[0-9]{2}|[a-z]{3,9}\.? [0-9]{1,2}[a-z]{0,2},? [0-9]{4}"
    r"|[0-9]{1,2}[a-z]{0,2}\.?[ /-][a-z]{3,9}\.?,?[ /-](?:[0-9]{2}){1,2})"
)
_CLOCK = r"(?:t|,? )(?:[01]?[0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:\.[0-9]{1,6})?)?(?:\s?[ap]m)?"
_ZONE = r" ?(?:z|(?:utc|gmt)?[+-][0-9]{2}(?::?[0-9]{2})?|utc|gmt)"


class Reading(NamedTuple):
    """One way to read a column.

    Attributes:
        name: Tells it from the others.
        convert: Gives each text's value, or null.
        choice: The value of `cast` or `date_order` that asks for it, if a rival reading exists.
        implies: Later readings that read whatever this one does, as the same values, and so need not be tried.
    """

    name: str
    convert: Callable[[pl.Series], pl.Series]
    choice: Notation | DateOrder | None = None
    implies: tuple[str, ...] = ()


def _without(numbers: pl.Series, texts: pl.Series, is_suspect: pl.Series, pattern: str) -> pl.Series:
    """Empty the numbers whose text has the pattern. Only suspects are searched, since a search is slow."""
    if not is_suspect.any():
        return numbers
    suspects = is_suspect.arg_true()
    found = suspects.filter(texts.gather(suspects).str.contains(pattern))
    return numbers.scatter(found, None) if len(found) else numbers


def _plain(dtype: type[pl.DataType], texts: pl.Series) -> pl.Series:
    numbers = texts.cast(dtype, strict=False)
    if numbers.null_count() > texts.null_count():
        texts = texts.str.strip_chars()
        numbers = texts.cast(dtype, strict=False)
    # Zeros and signs come before 1 in the order of bytes.
    return _without(numbers, texts, texts < "1", _CODE)


def _integers(texts: pl.Series) -> pl.Series:
    return _plain(pl.Int64, texts)


def _floats(texts: pl.Series) -> pl.Series:
    numbers = _plain(pl.Float64, texts).fill_nan(None)
    # A float would lose the last digits of a long identifier, and 1E999 is a name rather than infinity.
    return _without(numbers, texts, numbers.abs() >= 1e15, f"{_LONG_INTEGER}|[eE][0-9]{{3}}")


def _short_integers(texts: pl.Series) -> pl.Series:
    numbers = _integers(texts)
    return numbers.set(~numbers.is_between(-(10**15), 10**15, closed="none").fill_null(True), None)


def _in_notation(notation: Notation, plain: Callable[[pl.Series], pl.Series], texts: pl.Series) -> pl.Series:
    written = notations.plain_numbers(texts, notation).set(texts.str.contains(_CODE).fill_null(False), None)
    numbers = plain(written)
    return numbers.fill_null(plain(texts)) if notation == "decimal_point" else numbers


def _truths(texts: pl.Series) -> pl.Series:
    words = texts.str.strip_chars().str.to_lowercase()
    return words.replace_strict({"true": True, "false": False}, default=None, return_dtype=pl.Boolean)


def _matching(texts: pl.Series, pattern: str) -> pl.Series:
    return texts.set(~texts.str.contains(pattern).fill_null(True), None)


def _iso_dates(texts: pl.Series) -> pl.Series:
    return _matching(texts, f"^{_ISO_DATE}$").str.to_date("%Y-%m-%d", strict=False)


def _iso_times(texts: pl.Series) -> pl.Series:
    texts = _matching(texts, f"^{_ISO_DATE}{_ISO_CLOCK}$").str.replace("T", " ", literal=True)
    return texts.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)


def _moments(order: DateOrder, after_date: str, dtype: pl.DataType, texts: pl.Series) -> pl.Series:
    dates = _matching(texts, rf"(?i)^\s*{_DATE}{after_date}\s*$")
    if not dates.count():  # compiling the patterns that take dates apart would be most of a small file's cost
        return pl.repeat(None, len(texts), dtype=dtype, eager=True)
    seconds = moments.date_seconds(dates, order)
    return (seconds * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us")).cast(dtype)


def _all_readings() -> list[Reading]:
    whole = ("whole decimal_point", "whole decimal_comma")
    readings = [
        Reading("integer", _short_integers, implies=("long integer", "float", *whole, *notations.NOTATIONS)),
        Reading("long integer", _integers),
        Reading("float", _floats, "decimal_point", implies=("decimal_point",)),
    ]
    for notation in notations.NOTATIONS:
        readings += [
            Reading(f"whole {notation}", partial(_in_notation, notation, _short_integers), notation, (notation,)),
            Reading(notation, partial(_in_notation, notation, _floats), notation),
        ]
    times = ("day_first time", "month_first time")
    readings += [
        Reading("truth", _truths),
        Reading("ISO date", _iso_dates, implies=("day_first date", "month_first date", *times)),
        Reading("ISO time", _iso_times, implies=times),
    ]
    orders: tuple[DateOrder, ...] = ("day_first", "month_first")
    for kind, after_date, dtype in (
        ("date", "", pl.Date()),
        ("time", f"(?:{_CLOCK})?", pl.Datetime("us")),
        ("instant", _CLOCK + _ZONE, pl.Datetime("us", "UTC")),
    ):
        readings += [Reading(f"{order} {kind}", partial(_moments, order, after_date, dtype), order) for order in orders]
    return readings


READINGS = {reading.name: reading for reading in _all_readings()}
