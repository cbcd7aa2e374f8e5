"""Single values as numbers: which texts are numbers or stand for a missing one, and how numbers are written."""

from __future__ import annotations

import polars as pl

from scouthost_tsv import notations
from scouthost_tsv.choices import AnyCast, Cast

_MISSING = r"(?i)^\s*(?:|na|n/a|n\.a\.|#n/a|<na>|-?nan|null|none|nil|missing|\\N|[.?]|-{1,3}|[\x{2013}\x{2014}])\s*$"
_GROUPED_BY_UNDERSCORES = r"^[+-]?[0-9]{1,3}(?:_[0-9]{3})+(?:\.[0-9]+)?$"
_WHOLE_NUMBER = r"^([+-]?[0-9]+)(?:\.0*)?$"
_LARGEST_EXACT_FLOAT = 2.0**53


def ruby_cast(cast: AnyCast) -> Cast:
    """Return the cast that a table declares once it has been read with this one."""
    return "to_i" if cast == "to_i" else "to_f"


def is_missing(values: pl.Series) -> pl.Series:
    """Tell which values are empty, or one of the usual spellings of a missing number."""
    return values.str.contains(_MISSING).fill_null(True)


def read_numbers(values: pl.Series, cast: AnyCast) -> pl.Series:
    """Return each value as a program would write it, such as -1200.5, or null if it is no number to this cast."""
    if cast == "decimal_point" or cast == "decimal_comma":
        return _if_finite(notations.plain_numbers(values, cast))
    is_plain = _parse(values, cast).is_not_null()
    # Nearly all values are plain numbers, so only the rest go through regular expressions.
    others = (~is_plain & values.is_not_null()).arg_true()
    if others.is_empty():
        return values
    tidied = notations.in_ascii(values.gather(others)).str.strip_chars()
    tidied = tidied.str.replace_all("_", "").zip_with(tidied.str.contains(_GROUPED_BY_UNDERSCORES), tidied)
    tidied = _if_finite(tidied)
    return values.clone().scatter(others, _if_whole(tidied) if cast == "to_i" else tidied)


def to_numbers(plain: pl.Series, cast: Cast) -> pl.Series:
    """Parse what `read_numbers` gave. Whole numbers get the narrowest of Int64, Int128 and Float64."""
    if cast == "to_i":
        for dtype in (pl.Int64, pl.Int128):
            parsed = plain.cast(dtype, strict=False)
            if parsed.count() == (plain != "").sum():
                return parsed
    return plain.cast(pl.Float64, strict=False)


def number_texts(values: pl.Series, cast: AnyCast) -> pl.Series:
    """Write values as Ruby writes their numbers. Null stays null, and a missing value becomes empty."""
    plain = read_numbers(values, cast)
    parsed = to_numbers(plain, ruby_cast(cast))
    if cast != "to_i":
        texts = float_texts(parsed)
    elif parsed.dtype.is_integer():
        texts = parsed.cast(pl.String)
    else:
        texts = plain.str.replace(r"^\+?(-?)0*([0-9])", "${1}${2}").replace("-0", "0")
    return texts.fill_null("").zip_with(values.is_not_null(), values).alias(values.name)


def float_texts(floats: pl.Series) -> pl.Series:
    """polars writes 0.00001 and 1e+16 where Ruby has 1.0e-05 and 1.0e+16."""
    texts = floats.cast(pl.String)
    far = ((floats != 0) & ~floats.abs().is_between(1e-4, 1e16, closed="left")).arg_true()
    if far.is_empty():
        return texts
    scientific = texts.gather(far).str.replace(r"^(-?)0\.0000([1-9])([0-9]*)$", "${1}${2}.${3}e-5")
    scientific = scientific.str.replace(r"^(-?[0-9])\.?e", "${1}.0e").str.replace("e-([0-9])$", "e-0${1}")
    return texts.scatter(far, scientific)


def _parse(values: pl.Series, cast: Cast) -> pl.Series:
    if cast == "to_i":
        return values.cast(pl.Int64, strict=False)
    floats = values.cast(pl.Float64, strict=False)
    return floats.set(~floats.is_finite().fill_null(True), None)


def _if_finite(texts: pl.Series) -> pl.Series:
    return texts.set(_parse(texts, "to_f").is_null(), None)


def _if_whole(plain: pl.Series) -> pl.Series:
    """Return the digits of 12, 12.0 and 1.2e1, and null for a fraction."""
    floats = plain.cast(pl.Float64)
    is_exact = (floats.floor() == floats) & (floats.abs() < _LARGEST_EXACT_FLOAT)
    from_float = floats.set(~is_exact.fill_null(False), None).cast(pl.Int64).cast(pl.String)
    digits = plain.str.extract(_WHOLE_NUMBER)
    return digits.zip_with(digits.is_not_null(), from_float)
