"""Saving and loading pandas frames.

The file is ordinary Parquet, in which the index comes first among the columns. What only pandas knows of a frame is
its *layout*, which is kept as JSON in the file's metadata.
"""

from __future__ import annotations

import base64
import io
import json
from pathlib import Path
from typing import IO, Any, TypedDict

import pandas as pd  # type: ignore[import-untyped]
import polars as pl

from scouthost import TaskError
from scouthost_frames.pandas_columns import to_pandas, to_polars
from scouthost_frames.polars_frames import load_frame, wrong_result

_LAYOUT_KEY = "scouthost_pandas_1"


class Dtype(TypedDict, total=False):
    """A dtype's name or, for a category, its packed categories and whether they are ordered."""

    name: str
    categories: str
    ordered: bool


class Layout(TypedDict):
    """What brings a pandas frame back from its columns.

    Attributes:
        dtypes: One for each of the file's columns.
        index: The name of each level of the index. There are none if it only counted the rows.
        frequency: That of an index of times.
        labels: The packed column labels, unless they are just the file's column names.
    """

    dtypes: list[Dtype]
    index: list[Any]
    frequency: str | None
    labels: str | None


def save_pandas(value: object, target: Path | IO[bytes]) -> None:
    if not isinstance(value, pd.DataFrame):
        raise wrong_result(value, "a pandas DataFrame")
    index = value.index
    counts_rows = index.names == [None] and index.dtype == "int64" and index.equals(pd.RangeIndex(len(value)))
    levels = [] if counts_rows and value.shape[1] else [index.get_level_values(at) for at in range(index.nlevels)]
    columns = [pd.Series(level) for level in levels] + [value.iloc[:, at] for at in range(value.shape[1])]
    level_names = ["index" if level.name is None else level.name for level in levels]
    # The frame's own columns have the first claim to a name.
    names = _distinct_names([*value.columns, *level_names])
    own_names, index_names = names[: value.shape[1]], names[value.shape[1] :]
    names = index_names + own_names
    are_labels_plain = value.columns.names == [None] and list(value.columns) == own_names
    needs_labels = not are_labels_plain or value.columns.dtype == "category"
    layout = Layout(
        dtypes=[_dtype_data(column.dtype, name) for column, name in zip(columns, names, strict=True)],
        index=[level.name for level in levels],
        frequency=index.freqstr if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) else None,
        labels=_packed(value.columns) if needs_labels else None,
    )
    frame = pl.DataFrame([to_polars(column.rename(name)) for column, name in zip(columns, names, strict=True)])
    frame.write_parquet(target, metadata={_LAYOUT_KEY: json.dumps(layout, default=str)})


def load_pandas(path: Path) -> pd.DataFrame:
    """Read any data file. One that `save_pandas` wrote gets its index and its own dtypes back."""
    frame = load_frame(path)
    with path.open("rb") as file:
        layout = _layout_of(file) if file.peek(5).startswith(b"PAR1\x15") else None
    if layout is None:
        return pd.DataFrame({column.name: to_pandas(column) for column in frame}, copy=False)
    return _restored(frame, layout)


def _layout_of(file: IO[bytes]) -> Layout | None:
    layout: Layout | None = json.loads(pl.read_parquet_metadata(file).get(_LAYOUT_KEY, "null"))
    return layout


def _restored(frame: pl.DataFrame, layout: Layout) -> pd.DataFrame:
    columns = [to_pandas(column, _dtype_from(dtype)) for column, dtype in zip(frame, layout["dtypes"], strict=True)]
    depth = len(layout["index"])
    restored = pd.DataFrame(
        dict(zip(frame.columns[depth:], columns[depth:], strict=True)), pd.RangeIndex(len(frame)), copy=False
    )
    names = [tuple(name) if isinstance(name, list) else name for name in layout["index"]]
    if depth > 1:
        restored.index = pd.MultiIndex.from_arrays(columns[:depth], names=names)
    elif depth:
        restored.index = pd.Index(columns[0], name=names[0])
        if layout["frequency"]:
            restored.index.freq = layout["frequency"]
    if layout["labels"]:
        restored.columns = _unpacked(layout["labels"])
    return restored


def _distinct_names(labels: list[Any]) -> list[str]:
    """Return a name for each label: `("mass", "mean")` becomes `mass_mean`, and a second `a` becomes `a_2`."""
    names: dict[str, None] = {}
    for label in labels:
        parts = label if isinstance(label, tuple) else (label,)
        name = wanted = "_".join(str(part) for part in parts if part != "")
        number = 1
        while name in names:
            number += 1
            name = f"{wanted}_{number}"
        names[name] = None
    return list(names)


def _dtype_data(dtype: Any, column: str) -> Dtype:
    if isinstance(dtype, pd.CategoricalDtype):
        return Dtype(categories=_packed(dtype.categories), ordered=bool(dtype.ordered))
    try:
        pd.api.types.pandas_dtype(str(dtype))
    except (TypeError, ValueError, NotImplementedError):
        raise TaskError(f"its column {column!r} has the dtype {dtype}, which cannot be stored. Convert it.") from None
    return Dtype(name=str(dtype))


def _dtype_from(data: Dtype) -> Any:
    if "categories" in data:
        return pd.CategoricalDtype(_unpacked(data["categories"]), data["ordered"])
    return pd.api.types.pandas_dtype(data["name"])


def _packed(labels: pd.Index[Any]) -> str:
    """Return labels of any type as text, by saving a frame that has nothing but them as its index."""
    buffer = io.BytesIO()
    save_pandas(pd.DataFrame(index=labels), buffer)
    return base64.b64encode(buffer.getvalue()).decode()


def _unpacked(text: str) -> pd.Index[Any]:
    data = base64.b64decode(text)
    layout = _layout_of(io.BytesIO(data))
    assert layout
    return _restored(pl.read_parquet(data), layout).index
