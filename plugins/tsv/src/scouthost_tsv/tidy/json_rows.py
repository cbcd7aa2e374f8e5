"""JSON as a frame: an array of objects, or an object on each line."""

from __future__ import annotations

import json
from typing import Any

import polars as pl

from scouthost import ParameterError
from scouthost_tsv.reading.content import Content, decode

SUFFIXES = (".json", ".jsonl", ".ndjson")
_INT64_LIMIT = 1 << 63
_EXACT_FLOAT_LIMIT = 1 << 53


def parse_json(content: Content, encoding: str = "utf-8") -> Any:
    """Return the file's value. Several values, one after another, make an array."""
    text = decode(content, encoding).removeprefix("\ufeff")
    try:
        try:
            return json.loads(text, object_pairs_hook=_object)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
        return [json.loads(line, object_pairs_hook=_object) for line in text.split("\n") if line.strip()]
    except (ValueError, RecursionError) as error:
        raise ParameterError(f"{content.name} is not valid JSON ({error}). Mend it, or write it again.") from None


def _object(members: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(members)
    if len(found) < len(members):
        raise ValueError(f"an object has a name twice, among {', '.join(found)[:200]}")
    return found


def is_sorted_page(value: Any) -> bool:
    """Tell whether this is a result of tsv_sort, whose rows are Scout TSV text."""
    return isinstance(value, dict) and isinstance(value.get("tsv"), str)


def objects_in(content: Content, value: Any) -> list[dict[str, Any]]:
    """Return the rows: the value itself, or the only array of objects among its members, as web services send it."""
    if isinstance(value, dict) and ".jsonl" in content.name.lower():
        return [value]
    candidates = value.values() if isinstance(value, dict) else [value]
    arrays = [candidate for candidate in candidates if isinstance(candidate, list) and any(candidate)]
    arrays = [array for array in arrays if all(isinstance(row, dict) for row in array)]
    if len(arrays) != 1:
        raise ParameterError(
            f"{content.name} holds no table. Give a table, a page from tsv_sort, or an array of objects."
        )
    return arrays[0]


def json_frame(objects: list[dict[str, Any]]) -> pl.DataFrame:
    """Give each name a column. Values that fit no one type become text, and nested ones JSON text."""
    names = dict.fromkeys(name for row in objects for name in row)
    return pl.DataFrame({name: _column([row.get(name) for row in objects]) for name in names})


def _column(values: list[Any]) -> pl.Series:
    """Left to infer a type, polars would turn `true` into 1 beside numbers, and round or drop large integers."""
    if dtype := _exact_type(values):
        return pl.Series(values, dtype=dtype)
    if not any(isinstance(value, list) for value in values):
        return pl.Series([_text(value) for value in values], dtype=pl.String)
    lists = [value if value is None or isinstance(value, list) else [value] for value in values]
    if dtype := _exact_type([item for cell in lists for item in cell or ()]):
        return pl.Series(lists, dtype=pl.List(dtype), strict=False)
    return pl.Series([cell and [_text(item) for item in cell] for cell in lists], dtype=pl.List(pl.String))


def _exact_type(values: list[Any]) -> type[pl.DataType] | None:
    """Return the type that holds all these values exactly, if they are all numbers or all truth values."""
    types = {type(value) for value in values if value is not None}
    if types == {bool}:
        return pl.Boolean
    if not types or not types <= {int, float}:
        return None
    dtype, limit = (pl.Float64, _EXACT_FLOAT_LIMIT) if float in types else (pl.Int64, _INT64_LIMIT)
    return dtype if all(abs(value) < limit for value in values if type(value) is int) else None


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
