"""Dates and times as people write them, as numbers of seconds to sort by."""

from __future__ import annotations

from collections.abc import Callable

import polars as pl

from scouthost_tsv.choices import DateOrder

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY = r"(?<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_MONTH_NUMBER = r"(?<month>[0-9]{1,2})"
_YEAR = r"(?<year>[0-9]{4}|[0-9]{2})"
_FULL_YEAR = r"(?<year>[0-9]{4})"
_CLOCK = r"(?<hours>[0-9]+)(?::(?<minutes>[0-9]{2})(?::(?<seconds>[0-9]{2}(?:\.[0-9]+)?))?)?\s?(?<half>[ap]m)?"
_ZONE = r" ?(?:z|utc|gmt)?(?:(?<zone_sign>[+-])(?<zone_hours>[0-9]{2}):?(?<zone_minutes>[0-9]{2})?)?"
_DATES = (
    rf"{_FULL_YEAR}[-/.]{_MONTH_NUMBER}[-/.]{_DAY}",
    rf"{_DAY}\.?[ /-]?{_MONTH},?[ /-]?{_YEAR}",
    rf"{_MONTH}[ -]{_DAY},?[ -]{_YEAR}",
    rf"{_DAY}\. ?{_MONTH_NUMBER}\. ?{_FULL_YEAR}",
    rf"{_MONTH}[ -]{_FULL_YEAR}",
    rf"{_MONTH_NUMBER}/{_FULL_YEAR}",
    rf"{_FULL_YEAR}[-/]{_MONTH_NUMBER}",
    rf"{_DAY}[ -]{_MONTH}",
    rf"{_MONTH}(?: {_DAY})?",
)
_BY_ORDER = {
    "day_first": rf"{_DAY}[-/.]{_MONTH_NUMBER}[-/.]{_YEAR}",
    "month_first": rf"{_MONTH_NUMBER}[-/.]{_DAY}[-/.]{_YEAR}",
}
# As in POSIX, the years 69 to 99 are in the 1900s.
_FIRST_YEAR_OF_1900S = 69
_LEAP_YEAR = "2000"


def sort_well_as_text(values: pl.Series) -> bool:
    """Tell whether all are ISO dates of one length with no offset, which need not be parsed."""
    iso = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9:.]+Z?)?$"
    return values.drop_nulls().str.len_bytes().n_unique() == 1 and values.str.contains(iso).all()


def date_seconds(values: pl.Series, order: DateOrder) -> pl.Series:
    """Return the seconds since 1970 of each date, with its time and offset if it has them, and otherwise null."""

    def parse(texts: pl.Series) -> pl.Series:
        seconds = pl.repeat(None, len(texts), dtype=pl.Float64, eager=True)
        for date in (*_DATES, _BY_ORDER[order]):
            pattern = rf"^{_WEEKDAY}{date}(?:(?:t|,? ){_CLOCK}{_ZONE})?$"
            found = (seconds.is_null() & texts.str.contains(pattern)).arg_true()
            if len(found):
                seconds.scatter(found, _moment(texts.gather(found).str.extract_groups(pattern).struct.unnest()))
        return seconds

    return _once_each(values, parse)


def clock_seconds(values: pl.Series) -> pl.Series:
    """Return the seconds of each time of day or duration, such as 9:05 pm or -37:30:00, and otherwise null."""

    def parse(texts: pl.Series) -> pl.Series:
        parts = texts.str.extract_groups(rf"^(?<sign>-)?{_CLOCK}$").struct.unnest()
        is_time = pl.coalesce("minutes", "half").is_not_null()  # a bare number is none
        return parts.select(pl.when(is_time).then(_signed("sign", _time_of_day()))).to_series()

    return _once_each(values, parse)


def _once_each(values: pl.Series, parse: Callable[[pl.Series], pl.Series]) -> pl.Series:
    distinct = values.drop_nulls().unique()
    seconds = parse(distinct.str.strip_chars().str.to_lowercase())
    return values.replace_strict(distinct, seconds, default=None, return_dtype=pl.Float64)


def _moment(parts: pl.DataFrame) -> pl.Series:
    for name, default in (("year", _LEAP_YEAR), ("day", "1")):
        given = pl.col(name) if name in parts.columns else pl.lit(None, pl.String)
        parts = parts.with_columns(given.fill_null(default).alias(name))
    year = pl.col("year").cast(pl.Int32)
    century = pl.when(year < _FIRST_YEAR_OF_1900S).then(2000).otherwise(1900)
    year = pl.when(pl.col("year").str.len_bytes() == 2).then(year + century).otherwise(year)
    month = pl.col("month").str.head(3).replace({name: str(number) for number, name in enumerate(_MONTHS, 1)})
    day = pl.format("{}-{}-{}", year, month, "day").str.to_date("%Y-%m-%d", strict=False)
    offset = _signed("zone_sign", _number("zone_hours") * 3600 + _number("zone_minutes").fill_null(0) * 60)
    return parts.select(day.dt.epoch("s") + _time_of_day().fill_null(0) - offset.fill_null(0)).to_series()


def _time_of_day() -> pl.Expr:
    on_a_dial = _number("hours") % 12 + 12 * (pl.col("half") == "pm").cast(pl.Int8)
    hours = pl.coalesce(on_a_dial, _number("hours"))
    return hours * 3600 + _number("minutes").fill_null(0) * 60 + _number("seconds").fill_null(0)


def _number(part: str) -> pl.Expr:
    return pl.col(part).cast(pl.Float64)


def _signed(sign: str, amount: pl.Expr) -> pl.Expr:
    return pl.when(pl.col(sign) == "-").then(-amount).otherwise(amount)
