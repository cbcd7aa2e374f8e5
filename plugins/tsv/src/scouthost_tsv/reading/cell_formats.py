"""The numbers in an xlsx sheet that their format makes into dates, times, durations or codes such as 004."""

from __future__ import annotations

import re
from collections.abc import Sequence

import polars as pl

from scouthost_tsv.losses import report
from scouthost_tsv.options import Warn
from scouthost_tsv.reading.xlsx import SheetParts

_LITERAL = r'"[^"]*"|\\.'
# Colours, locales, conditions, and spaces that only align; not [h], which counts hours past 24.
_DECORATION = r"\[(?!h+\]|m+\]|s+\])[^\]]*\]|[_*]."
# A condition, or optional digits that are not simply in front.
_INTRICATE = r"\[[<>=]|[#?](?![#?0])|0[#?]"
_DAY_MS = 86_400_000
_DAY_OF_1970 = 25_569
_DAY_OF_1904 = 1_462
_FIRST_OF_MARCH_1900 = 61
_YEARS_1_TO_9999 = (-693_593, 2_958_465)
# Under a format for the time of day, a number below this is a sum of hours rather than a moment before 1927.
_LONGEST_SUM_DAYS = 10_000
_NUMBER = pl.col("number")


def formatted_cells(parts: SheetParts, warn: Warn) -> pl.DataFrame:
    """Return the `address` and the `text` of each such cell."""
    kinds = [_kind(code) for code in parts.formats]
    cells = parts.numbers([style for style, kind in enumerate(kinds) if kind])
    cells = cells.with_columns(kind=pl.Series(kinds, dtype=pl.String).gather(cells["style"]))
    is_code = pl.col("kind") == "code"
    return pl.concat([_temporal(cells.filter(~is_code), parts, warn), *_codes(cells.filter(is_code), parts, warn)])


def _kind(code: str) -> str | None:
    sections = re.sub(f"{_LITERAL}|{_DECORATION}|general", "", code.lower())
    first = sections.partition(";")[0]
    if "[" in first:
        return "duration"
    if re.search("[hs]", first) and not re.search("[dy]", first):
        return "time"
    if re.search("[dmy]", first):
        return "date"
    return "code" if first.count("0") > 1 and not re.search("[.,%/e]", first) else None


def _temporal(cells: pl.DataFrame, parts: SheetParts, warn: Warn) -> pl.DataFrame:
    """Write out the cells that are dates or times, which a sheet holds as a number of days."""
    day = _NUMBER + (_DAY_OF_1904 if parts.counts_from_1904 else 0)
    is_in_calendar = day.floor().is_between(*_YEARS_1_TO_9999)
    beyond = cells.filter(~is_in_calendar)
    what = "Cells whose number is too large for their date or time format, and was kept as a number"
    report(warn, beyond["address"], what, "Give them a number format in the sheet.")
    cells = cells.filter(is_in_calendar)

    is_time, is_date = pl.col("kind") == "time", pl.col("kind") == "date"
    is_within_a_day = _NUMBER.is_between(0, 1, closed="left")
    is_sum = is_time & ~is_within_a_day & (_NUMBER < _LONGEST_SUM_DAYS)
    what = "Times below 0:00 or from 24:00 on, which were read as durations, though the sheet hides their days"
    report(
        warn, cells.filter(is_sum)["address"], what, "Give them the format [h]:mm, or MOD(..., 1) for the time of day."
    )
    # Day 0 has no date, unless days count from 1904.
    is_clock = (pl.col("kind") == "duration") | is_sum | (is_within_a_day & (is_time | (not parts.counts_from_1904)))
    clocks, dates = cells.filter(is_clock), cells.filter(~is_clock)

    if not (parts.counts_from_1904 or parts.is_from_libreoffice):
        # Excel counts a 29 February 1900, which never was.
        is_disputed = is_date & _NUMBER.is_between(1, _FIRST_OF_MARCH_1900, closed="left")
        what = "Dates early in 1900, which were read as Excel counts them, a day later than other programs do"
        report(warn, dates.filter(is_disputed)["address"], what, "Type them as text in the sheet.")
        day = day + (is_disputed & (_NUMBER < _FIRST_OF_MARCH_1900 - 1)).cast(pl.Int8)
    return pl.concat(
        [
            beyond.select("address", text=_NUMBER.cast(pl.String).str.strip_suffix(".0")),
            clocks.select("address", text=_clock_text(_NUMBER)),
            dates.select("address", text=_date_text(day)),
        ]
    )


def _milliseconds(days: pl.Expr) -> pl.Expr:
    return (days * _DAY_MS).round().cast(pl.Int64)


def _clock_text(days: pl.Expr) -> pl.Expr:
    signed = _milliseconds(days)
    sign = pl.when(signed < 0).then(pl.lit("-")).otherwise(pl.lit(""))
    hours = (signed.abs() // (_DAY_MS // 24)).cast(pl.String).str.zfill(2)
    return sign + hours + signed.abs().cast(pl.Datetime("ms")).dt.to_string(":%M:%S%.f")


def _date_text(day: pl.Expr) -> pl.Expr:
    moment = _milliseconds(day - _DAY_OF_1970).cast(pl.Datetime("ms"))
    return moment.dt.to_string("%F %T%.f").str.strip_suffix(" 00:00:00")


def _codes(cells: pl.DataFrame, parts: SheetParts, warn: Warn) -> list[pl.DataFrame]:
    """Whole numbers with the zeros and the text of formats such as 000 and "ID-"00-00. Others stay as they are."""
    cells = cells.filter(_NUMBER.is_between(0, 1e15), _NUMBER.floor() == _NUMBER)
    codes = []
    for (style,), alike in cells.group_by("style", maintain_order=True):
        code = parts.formats[style]
        if re.search(_INTRICATE, re.sub(_LITERAL, "x", code)):
            what = f"Numbers that were read without the zeros that their format {code} may add"
            report(warn, alike["address"], what, "Type them as text in the sheet, or save it as CSV.")
        else:
            codes.append(alike.select("address", text=_fill(_mask(code), _NUMBER.cast(pl.Int64).cast(pl.String))))
    return codes


def _mask(code: str) -> list[str]:
    """Return the texts before, between and after the digits of a format's first section."""
    texts = [""]
    for token in re.findall(f"{_LITERAL}|{_DECORATION}|.", code):
        if token == ";":
            break
        if token == "0":
            texts.append("")
        elif token.startswith(('"', "\\")):
            texts[-1] += token[1:-1] if token.startswith('"') else token[1:]
        elif token[0] not in "[_*#?":
            texts[-1] += token
    return texts


def _fill(mask: Sequence[str], digits: pl.Expr) -> pl.Expr:
    """Put digits into the places of a mask. The first place takes any digits that are left over."""
    places = len(mask) - 1
    digits = digits.str.zfill(places)
    pieces = [pl.lit(mask[0]), digits.str.head(1 - places), pl.lit(mask[1])]
    for at, text in enumerate(mask[2:], 1 - places):
        pieces += [digits.str.slice(at, 1), pl.lit(text)]
    return pl.concat_str(pieces)
