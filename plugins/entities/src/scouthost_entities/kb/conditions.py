"""Conditions on a field of the evidence: an exact value, or a comparison such as `>0.9`."""

from __future__ import annotations

import operator
import re

import polars as pl

from scouthost import ParameterError

_COMPARISON = re.compile(r"\s*(>=|<=|!=|>|<)\s*(.*?)\s*")
_OPERATORS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_MISSING = r"(?i)^(?:|na|n/a|nan|null|none|[.?-])$"


def meets(cells: pl.Series, field: str, wanted: str, separator: str) -> pl.Series:
    """Tell which cells meet the condition, or have a value among several that does.

    If some cell holds the very text, such as `>90` in a field of age groups, then it is a value and no comparison.
    """
    values = cells.str.split(separator)

    def holding(text: str) -> pl.Series:
        return (cells == text) | values.list.contains(pl.lit(text))

    comparison = _COMPARISON.fullmatch(wanted)
    if (is_held := holding(wanted)).any() or comparison is None:
        return is_held
    sign, operand = comparison.groups()
    if sign == "!=":
        return ~holding(operand)
    try:
        limit = float(operand)
    except ValueError:
        raise ParameterError(
            f"{field} can be compared only with a number, such as {sign}0.5, not {operand!r}."
        ) from None
    texts = values.explode().str.strip_chars()
    strays = texts.filter(texts.cast(pl.Float64, strict=False).is_null() & ~texts.str.contains(_MISSING))
    if len(strays):
        raise ParameterError(
            f"{field} cannot be compared with {sign}, since it holds {strays[0][:60]!r}, which is not a plain number. "
            "Give an exact value, or convert the field with tsv_read's cast and register the result."
        )
    number = pl.element().str.strip_chars().cast(pl.Float64, strict=False).fill_nan(None)
    return values.list.eval(_OPERATORS[sign](number, limit)).list.any()
