"""One column between pandas and polars.

Both libraries leave this to pyarrow, which pandas does not install and which is too large to ask of every project.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd  # type: ignore[import-untyped]
import polars as pl

from scouthost import TaskError


def to_polars(column: pd.Series[Any]) -> pl.Series:
    """Return the column in the nearest type that polars has. Whatever pandas counts as missing becomes null."""
    dtype, name = column.dtype, str(column.name)
    if isinstance(dtype, pd.CategoricalDtype):
        categories = to_polars(pd.Series(dtype.categories, name=name))
        if categories.dtype == pl.String:
            categories = categories.cast(pl.Enum(categories))
        return categories.gather(pl.Series(column.cat.codes.to_numpy()).replace(-1, None))
    if isinstance(dtype, pd.IntervalDtype):
        intervals = pd.IntervalIndex(column)
        ends = [to_polars(pd.Series(getattr(intervals, end), name=end)) for end in ("left", "right")]
        return pl.DataFrame(ends).to_struct(name)
    if isinstance(dtype, pd.PeriodDtype):
        return to_polars(column.dt.start_time)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return _with_zone(to_polars(column.dt.tz_convert(None)), str(dtype.tz))
    if isinstance(dtype, np.dtype) and dtype.kind in "Mm":
        is_too_coarse = np.datetime_data(dtype)[0] == "s"
        return pl.Series(name, (column.dt.as_unit("ms") if is_too_coarse else column).to_numpy())
    if dtype.kind in "biuf":
        plain = getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype))
        values = column.to_numpy(plain, na_value=plain.type(0)) if column.hasnans else column.to_numpy(plain)
        return pl.Series(name, values).set(pl.Series(column.isna().to_numpy(bool)), None)
    objects = column.to_numpy(object, na_value=None).tolist()
    return pl.Series(name, objects, pl.String) if isinstance(dtype, pd.StringDtype) else _from_objects(name, objects)


def to_pandas(column: pl.Series, dtype: Any = None) -> pd.Series[Any]:
    """Return the column with the dtype that it had in pandas, or else with the one that loses nothing."""
    if isinstance(dtype, pd.CategoricalDtype):
        plain = column.cast(pl.String) if isinstance(column.dtype, pl.Enum) else column
        # Only the values that are there are converted, since a dtype such as int64 has no place for a missing one.
        codes = np.full(len(column), -1)
        present = to_pandas(plain.drop_nulls(), dtype.categories.dtype)
        codes[plain.is_not_null().to_numpy()] = dtype.categories.get_indexer(pd.Index(present))
        return pd.Series(pd.Categorical.from_codes(codes, dtype=dtype))
    if isinstance(dtype, pd.IntervalDtype):
        left, right = (to_pandas(end, dtype.subtype) for end in column.struct.unnest())
        return pd.Series(pd.arrays.IntervalArray.from_arrays(left, right, dtype.closed))
    if isinstance(dtype, pd.PeriodDtype):
        return to_pandas(column).dt.to_period(dtype.freq)
    if dtype == np.dtype(object):
        return pd.Series(column.to_list(), dtype=object)
    natural = _natural(column)
    return natural if dtype is None else natural.astype(dtype)


def _natural(column: pl.Series) -> pd.Series[Any]:
    dtype = column.dtype
    if isinstance(dtype, pl.Enum):
        texts = pd.Series(column.to_list(), dtype=object)
        return texts.astype(pd.CategoricalDtype(dtype.categories.to_list(), ordered=True))
    if isinstance(dtype, pl.Categorical):
        return _natural(column.cast(pl.String)).astype("category")
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        return pd.Series(column.to_numpy()).dt.tz_localize("UTC").dt.tz_convert(dtype.time_zone)
    if dtype == pl.Date:
        return _natural(column.cast(pl.Datetime))
    if (dtype.is_integer() and dtype not in (pl.Int128, pl.UInt128)) or dtype == pl.Boolean:
        values = column.fill_null(strategy="zero").to_numpy(writable=True)
        if not column.has_nulls():
            return pd.Series(values)
        # pandas' nullable types, since floats would lose the last digits of a large integer.
        masked = pd.arrays.BooleanArray if dtype == pl.Boolean else pd.arrays.IntegerArray
        return pd.Series(masked(values, column.is_null().to_numpy(writable=True)))
    if dtype.is_float() or isinstance(dtype, pl.Datetime | pl.Duration):
        return pd.Series(column.to_numpy(writable=True))
    # Before pandas 3, text is an object column, in which the dtype "str" would spell out each None.
    is_text = dtype == pl.String and pd.Series([""]).dtype != object
    return pd.Series(column.to_list(), dtype="str" if is_text else object)


def _with_zone(in_utc: pl.Series, zone: str) -> pl.Series:
    moments = in_utc.dt.replace_time_zone("UTC")
    try:
        return moments.dt.convert_time_zone(zone)
    except pl.exceptions.ComputeError:  # a fixed offset, which the dtype's name brings back
        return moments


def _from_objects(name: str, objects: list[Any]) -> pl.Series:
    """Let polars find a type for Python's own values, and refuse them unless they all come back as they are."""
    try:
        column = pl.Series(name, objects)
        if column.dtype != pl.Object and column.to_list() == objects:
            return column
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        pass
    held = " and ".join(sorted({type(value).__name__ for value in objects if value is not None})[:4])
    raise TaskError(
        f"its column {name!r} holds values ({held}) that no Parquet column keeps as they are. Give the column one "
        "type, as astype(str), pandas.to_numeric or map(list) does."
    )
