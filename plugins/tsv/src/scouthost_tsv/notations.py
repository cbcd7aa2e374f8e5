"""Numbers as spreadsheets show them: with a decimal point or comma, thousands marks, a currency or a percent sign."""

from __future__ import annotations

from typing import get_args

import polars as pl

from scouthost_tsv.choices import Notation

NOTATIONS: tuple[Notation, ...] = get_args(Notation)
_DECIMAL = {"decimal_point": r"\.", "decimal_comma": ","}
_THOUSANDS = {"decimal_point": ",", "decimal_comma": r"\."}
_SIGN = "[+-]"
# Named one by one, since other letters beside a number may scale it, as in 5 MIO.
_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|BRL|SEK|NOK|DKK|PLN|CZK|HUF|kr\.?|zł|Kč|Ft)"
# A value that is 1.2 in one notation and 1200 in the other.
MAY_HAVE_THOUSANDS_POINT = r"^ *[+-]?[1-9][0-9]{0,2}\.[0-9]{3} *$"
# The typographic minus, and the full-width forms that East Asian keyboards type.
_TO_ASCII = {"\u2212": "-"} | {chr(ord(plain) + 0xFEE0): plain for plain in "0123456789+-.,%"}
# A value, other than a key, with a comma that cannot mark thousands.
_ONLY_DECIMAL_COMMA = (
    r"[\t|][-+ \p{Sc}]*(?:[0-9][0-9.]*,(?:[0-9]{1,2}|[0-9]{4,})|(?:0|[0-9.]{4,}),[0-9]{3})"
    r"[\p{Zs}%\p{Sc}]*(?:[\t|]|$)"
)


def in_ascii(values: pl.Series) -> pl.Series:
    """Replace other forms of digits and signs by the plain ones."""
    return values.str.replace_many(_TO_ASCII)


def is_in_any_notation(values: pl.Series) -> pl.Series:
    """Tell which values are a number to either notation."""
    return in_ascii(values).str.contains("|".join(_whole(notation) for notation in NOTATIONS))


def plain_numbers(values: pl.Series, notation: Notation) -> pl.Series:
    """Return each value as a program would write it, such as -1200.5; null if it is no number in this notation."""
    value = pl.col("value")
    digits = value.str.replace_all(rf"kr\.|[eE][+-]?[0-9]+|[^0-9{_DECIMAL[notation]}]", "")
    sign = pl.when(value.str.contains(r"\(|(?:^|[^eE])-")).then(pl.lit("-")).otherwise(pl.lit(""))
    written = value.str.extract("[eE][+-]?[0-9]+", 0).fill_null("")
    # An exponent rather than a division, which would make 0.07% 0.0007000000000000001.
    exponent = pl.when(value.str.contains("%", literal=True)).then(pl.lit("e-2")).otherwise(written)
    plain = pl.when(value.str.contains(_whole(notation))).then(sign + digits.str.replace(",", ".") + exponent)
    return in_ascii(values).to_frame("value").select(plain.alias(values.name)).to_series()


def _digits(notation: Notation) -> str:
    decimal, mark = _DECIMAL[notation], rf"[{_THOUSANDS[notation]}\p{{Zs}}'\x{{2019}}]"
    grouped = rf"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+"
    if notation == "decimal_point":
        grouped += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # as in India: 12,34,567
    return rf"(?:{grouped}|[0-9]+)(?:{decimal}[0-9]+)?|{decimal}[0-9]+"


def _whole(notation: Notation) -> str:
    digits = f"(?:{_digits(notation)})"
    amount = rf"(?:{_CURRENCY}\s*{digits}|{digits}(?:\s*(?:%|{_CURRENCY}))?)"
    forms = [
        rf"{_SIGN}?\s*{amount}",
        rf"{_CURRENCY}\s*{_SIGN}\s*{digits}",
        rf"{amount}-",
        rf"\({amount}\)|{_CURRENCY}\s*\({digits}\)",
        rf"{_SIGN}?{digits}[eE][+-]?[0-9]+",
    ]
    return rf"^\s*(?:{'|'.join(forms)})\s*$"


def write_decimal_commas(lines: pl.Series) -> bool:
    return lines.filter(lines.str.contains(",", literal=True)).str.contains(_ONLY_DECIMAL_COMMA).any()
