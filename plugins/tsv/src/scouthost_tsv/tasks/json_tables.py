"""The table in a JSON result, for tsv_export."""

from __future__ import annotations

import json
from typing import Any

import polars as pl

from scouthost import ParameterError
from scouthost_tsv.options import Warn
from scouthost_tsv.reading.content import Content
from scouthost_tsv.table import Table

_INT64_LIMIT = 1 << 63
_EXACT_FLOAT_LIMIT = 1 << 53


def scout_text(content: Content, warn: Warn) -> bytes:
    """The Scout TSV text of a page from tsv_sort, or of an array of objects."""
    try:
        value = json.loads(content.data)
        if isinstance(value, dict) and isinstance(value.get("tsv"), str):
            return str(value["tsv"]).encode()
        if isinstance(value, list) and all(isinstance(each, dict) for each in value) and any(value):
            return str(_table(value, warn)).encode()
    except (ValueError, RecursionError) as error:
        raise ParameterError(f"{content.name} is not valid JSON ({error}). Mend it, or write it again.") from None
    raise ParameterError(f"{content.name} holds no table. Give a table, a page from tsv_sort, or an array of objects.")


def _table(objects: list[dict[str, Any]], warn: Warn) -> Table:
    key, *fields = dict.fromkeys(name for each in objects for name in each)
    keys = pl.Series(key, [_text(key, each.get(key)) for each in objects], pl.String)
    frame = pl.DataFrame({key: keys} | {name: _column(name, [each.get(name) for each in objects]) for name in fields})
    return Table.from_polars(frame, type="double" if keys.is_duplicated().any() else None, warn=warn)


def _column(name: str, values: list[Any]) -> pl.Series:
    """Left to infer a type, polars would turn `true` into 1 beside numbers, and round or drop large integers."""
    if not any(isinstance(each, list) for each in values):
        if dtype := _number_type(values):
            return pl.Series(values, dtype=dtype)
        return pl.Series([_text(name, each) for each in values], dtype=pl.String)
    lists = [_as_list(each) for each in values]
    if dtype := _number_type([each for cell in lists for each in cell]):
        return pl.Series(lists, dtype=pl.List(dtype), strict=False)
    return pl.Series([[_text(name, each) for each in cell] for cell in lists], dtype=pl.List(pl.String))


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _number_type(values: list[Any]) -> type[pl.DataType] | None:
    """The type that holds all these values exactly, if they are numbers."""
    types = {type(each) for each in values if each is not None}
    if not types or not types <= {int, float}:
        return None
    dtype, limit = (pl.Float64, _EXACT_FLOAT_LIMIT) if float in types else (pl.Int64, _INT64_LIMIT)
    return dtype if all(abs(each) < limit for each in values if type(each) is int) else None


def _text(column: str, value: Any) -> str | None:
    if isinstance(value, list | dict):
        raise ParameterError(
            f"The column {column!r} holds nested values, which a table cannot. Make it text or numbers or, "
            "if it is not the key, lists of them."
        )
    return value if value is None or isinstance(value, str) else json.dumps(value)
