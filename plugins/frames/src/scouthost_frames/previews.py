"""A stored frame as a short text: its shape, its columns with their types, and its first rows."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path

import polars as pl

_MOST_ROWS = 50
_MOST_COLUMNS = 40
_LONGEST_CELL = 100
# Past this many characters no more rows are added, so a narrow answer is shown whole and a wide frame stays short.
_ENOUGH_CHARACTERS = 3000
_NULL = "null"


def preview(path: Path) -> str:
    """Read only the file's first rows, since it may be larger than memory."""
    frame = pl.scan_parquet(path, glob=False)
    names = frame.collect_schema().names()
    height = frame.select(pl.len()).collect().item()
    top = frame.select(pl.nth(range(min(len(names), _MOST_COLUMNS)))).head(_MOST_ROWS).collect()
    lines = [f"{_counted(height, 'row')}, {_counted(len(names), 'column')}"]
    if names:
        lines += [_line(map(_shown, top.columns)), _line(map(_type_name, top.dtypes))]
    rows_shown = 0
    for row in zip(*map(_cells, top), strict=True):
        lines.append(_line(row))
        rows_shown += 1
        if sum(map(len, lines)) > _ENOUGH_CHARACTERS:
            break
    left_out = []
    if height > rows_shown:
        left_out.append(_counted(height - rows_shown, "more row"))
    if len(names) > top.width:
        left_out.append(_counted(len(names) - top.width, "more column"))
    if left_out:
        lines.append(f"[{' and '.join(left_out)}; query the whole frame with sql_query, or save it with tsv_export]")
    lines.append(f"Stored in {path}")
    return "\n".join(lines)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _line(cells: Iterable[str]) -> str:
    return " | ".join(cell if len(cell) <= _LONGEST_CELL else f"{cell[:_LONGEST_CELL]}..." for cell in cells)


def _type_name(dtype: pl.DataType) -> str:
    if isinstance(dtype, pl.Datetime):
        return f"Datetime({dtype.time_zone})" if dtype.time_zone else "Datetime"
    return _shown(str(dtype if dtype.is_nested() else dtype.base_type()))


def _cells(column: pl.Series) -> list[str]:
    try:
        return _texts(column)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, ValueError, OverflowError):
        # Parquet holds values that polars cannot spell, such as DuckDB's date `infinity`. The result is still good.
        return ["[cannot be shown]"] * len(column)


def _texts(column: pl.Series) -> list[str]:
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        return [_as_json(value) for value in column.to_list()]
    # polars writes the texts, since Python's own types hold neither nanoseconds nor years past 9999.
    if isinstance(column.dtype, pl.Duration):
        texts = column.dt.to_string("polars")
    elif isinstance(column.dtype, pl.Datetime):
        texts = column.cast(pl.String).str.replace(r"\.0+\b", "")
    else:
        texts = column.cast(pl.String)
    return [_NULL if text is None else _shown(text) for text in texts]


def _shown(text: str) -> str:
    """Quote a text that could be taken for something else, or that would break its line or steer a terminal."""
    text = text[: _LONGEST_CELL + 1]
    is_plain = text.isprintable() and text == text.strip() and "|" not in text and not text.startswith('"')
    if is_plain and text not in ("", _NULL):
        return text
    return _as_json(text)


def _as_json(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if text.isprintable() else json.dumps(value, default=str)
