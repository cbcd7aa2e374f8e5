"""The order of a column: numbers as numbers, dates and times by time, and other text by its bytes."""

from __future__ import annotations

from collections.abc import Callable

import polars as pl

from scouthost import ParameterError
from scouthost_tsv import moments, notations
from scouthost_tsv.choices import DateOrder
from scouthost_tsv.losses import report, shorten
from scouthost_tsv.numerals import is_missing, read_numbers, to_numbers
from scouthost_tsv.options import Warn

_SAMPLE = 200
_NUMBER_AND_UNIT = r"^\s*(?<number>[+-]?[0-9][0-9.,]*)\s*(?<unit>[^0-9\s.,:/-][^0-9]*)$"
# Ways to read values, each under the input that asks for it. A way gives each value a number to sort by, or null.
_Readings = dict[str, Callable[[pl.Series], pl.Series]]


def sort_keys(values: pl.Series, name: str, date_order: DateOrder | None, warn: Warn) -> list[pl.Series]:
    """Return the series to sort by, in turn. In each, null goes last whatever the direction."""
    values = values.replace("", None)
    sample = _sample(values)
    measures = _measure(values, sample, name, date_order) if len(sample) else None
    if measures is None:
        return _as_text(values)
    unread = measures.is_null() & values.is_not_null()
    if not unread.any():
        return [measures]
    unread = unread.scatter(unread.arg_true(), ~is_missing(values.filter(unread)))
    report(warn, values.filter(unread), f"Values of {name} that are unlike the others, and were put after them")
    return [measures, values.set(~unread, None)]


def _sample(values: pl.Series) -> pl.Series:
    filled = values.drop_nulls()
    sample = filled.gather_every(len(filled) // _SAMPLE + 1)
    if is_missing(sample).all():
        filled = filled.filter(~is_missing(filled))
        return filled.gather_every(len(filled) // _SAMPLE + 1)
    return sample.filter(~is_missing(sample))


def _as_text(values: pl.Series) -> list[pl.Series]:
    """Order text by its bytes, after any numbers among it, as with the chromosomes 2, 10 and X."""
    numbers = values.cast(pl.Float64, strict=False)
    numbers = numbers.set(~numbers.is_finite().fill_null(True), None)
    if not numbers.count():
        return [values]
    return [numbers.fill_null(float("inf")).set(values.is_null(), None), values]


def _measure(values: pl.Series, sample: pl.Series, name: str, date_order: DateOrder | None) -> pl.Series | None:
    """Return a number for each value if most are numbers, dates or times, and otherwise None."""
    if _has_one_unit(sample) and _has_one_unit(values.filter(~is_missing(values))):
        values, sample = (texts.str.extract(_NUMBER_AND_UNIT) for texts in (values, sample))
    if moments.sort_well_as_text(sample) and moments.sort_well_as_text(values):
        return None
    if _reads_most(_number_readings(sample), sample):
        return _only_order(values, name, _number_readings(values))
    if _reads_most(_time_readings(date_order), sample):
        return _only_order(values, name, _time_readings(date_order))
    return None


def _reads_most(readings: _Readings, sample: pl.Series) -> bool:
    return any(2 * read(sample).count() > len(sample) for read in readings.values())


def _has_one_unit(values: pl.Series) -> bool:
    """Tell whether all values are like 5 kg, with the same unit. In 12 am and 1 am, the word is no unit."""
    units = values.str.extract(_NUMBER_AND_UNIT, 2)
    return not units.has_nulls() and units.n_unique() == 1 and units[0].strip().lower() not in ("am", "pm")


def _number_readings(values: pl.Series) -> _Readings:
    """Offer both notations only where some value calls for it, since plain numbers are read much faster."""
    integers = values.cast(pl.Int128, strict=False)
    if integers.count() == values.count():
        return {"cast=to_i": lambda texts: texts.cast(pl.Int128, strict=False)}
    is_plain = values.cast(pl.Float64, strict=False).is_not_null()
    has_other_notation = notations.is_in_any_notation(values.filter(~is_plain)).any()
    pointed = values.filter(is_plain & values.str.contains(".", literal=True))
    may_mark_thousands = len(pointed) > 0 and pointed.str.contains(notations.MAY_HAVE_THOUSANDS_POINT).all()
    if not (has_other_notation or may_mark_thousands):
        return {"cast=to_f": lambda texts: to_numbers(read_numbers(texts, "to_f"), "to_f")}
    return {
        "cast=decimal_point": lambda texts: to_numbers(read_numbers(texts, "decimal_point"), "to_f"),
        "cast=decimal_comma": lambda texts: to_numbers(read_numbers(texts, "decimal_comma"), "to_f"),
    }


def _time_readings(date_order: DateOrder | None) -> _Readings:
    readings: _Readings = {"times": moments.clock_seconds}
    if date_order != "month_first":
        readings["date_order=day_first"] = lambda texts: moments.date_seconds(texts, "day_first")
    if date_order != "day_first":
        readings["date_order=month_first"] = lambda texts: moments.date_seconds(texts, "month_first")
    return readings


def _only_order(values: pl.Series, name: str, readings: _Readings) -> pl.Series:
    """Take the reading that reads the most values. Refuse where another reads as many, and orders them otherwise."""
    measures = {choice: read(values) for choice, read in readings.items()}
    most = max(measure.count() for measure in measures.values())
    (first_choice, first), *rivals = (item for item in measures.items() if item[1].count() == most)
    for choice, rival in rivals:
        if first.rank("dense").ne_missing(rival.rank("dense")).any():
            example = values.filter(first.ne_missing(rival))[0]
            raise ParameterError(
                f"{name} holds values such as {shorten(example)!r}, which can be read in two ways that give "
                f"different orders. Pass {first_choice} or {choice}."
            )
    return first
