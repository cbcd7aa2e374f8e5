"""pandas frames to Parquet and back, and other files as pandas frames."""

import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from scouthost import TaskError
from scouthost_frames.pandas_frames import load_pandas, save_pandas

DAYS = pd.to_datetime(["2024-01-31 10:30", None, "2024-07-01 00:00"])
COLUMNS = pd.DataFrame(
    {
        "int": np.array([1, 2, 2**62 + 1]),
        "small": np.array([1, 2, 255], "uint8"),
        "float": [0.1, np.nan, np.inf],
        "single": np.array([0.5, np.nan, 2], "float32"),
        "bool": [True, False, True],
        "nullable": pd.array([2**62 + 1, None, 3], "Int64"),
        "maybe": pd.array([True, None, False], "boolean"),
        "measure": pd.array([0.5, None, 2], "Float64"),
        "text": ["007", None, ""],
        "string": pd.array(["a", None, "é"], "string"),
        "nothing": [None, None, None],
        "time": DAYS,
        "seconds": DAYS.as_unit("s"),
        "nanoseconds": DAYS.as_unit("ns") + pd.Timedelta(1, "ns"),
        "zoned": DAYS.tz_localize("Europe/Madrid"),
        "offset": DAYS.tz_localize("+05:45"),
        "duration": DAYS - DAYS[0],
        "month": DAYS.to_period("M"),
        "week": DAYS.to_period("W"),
        "size": pd.Categorical(["low", None, "high"], ["low", "mid", "high"], ordered=True),
        "grade": pd.Categorical([3, None, 1]),
        "bin": pd.cut([1, np.nan, 15], [0, 10, 20]),
        "date": [datetime.date(2024, 1, 31), None, datetime.date(1, 1, 1)],
        "money": [decimal.Decimal("1.10"), None, decimal.Decimal("2.25")],
        "list": [[1, 2], [], None],
        "dict": [{"a": 1}, {"a": 2}, None],
        "bytes": [b"\0", None, b""],
    }
)
BIRDS = pd.DataFrame({"kind": ["a", "b", "a"], "year": [2007, 2008, 2008], "mass": [1.5, 2.0, 4.0]})
FRAMES = {
    "every type": COLUMNS,
    "no rows": COLUMNS.iloc[:0],
    "no columns": BIRDS[[]],
    "empty": pd.DataFrame(),
    "filtered": BIRDS[BIRDS.year > 2007],
    "grouped": BIRDS.groupby(["kind", "year"]).agg({"mass": ["mean", "max"]}),
    "binned": BIRDS.groupby(pd.cut(BIRDS.mass, 2))[["year"]].count(),
    "pivoted": BIRDS.pivot_table("mass", "kind", "year"),
    "dummies": pd.get_dummies(BIRDS.kind.astype("category")),
    "described": BIRDS.describe(),
    "index that is a column too": BIRDS.set_index("kind", drop=False),
    "repeated names": pd.concat([BIRDS, BIRDS], axis=1),
    "numbered": pd.DataFrame(np.eye(2)),
    "daily": pd.DataFrame({"n": [1, 2]}, pd.date_range("2024-01-01", periods=2, tz="UTC")),
}


@pytest.mark.parametrize("name", FRAMES)
def test_a_frame_comes_back_as_it_was(tmp_path, name):
    save_pandas(FRAMES[name], tmp_path / "f.parquet")
    loaded = load_pandas(tmp_path / "f.parquet")
    check_column_type = "equiv" if loaded.shape[1] else False
    pd.testing.assert_frame_equal(loaded, FRAMES[name], check_exact=True, check_column_type=check_column_type)


def test_other_readers_get_plain_columns_with_nulls(tmp_path):
    save_pandas(FRAMES["grouped"].replace(2.0, np.nan), tmp_path / "f.parquet")
    assert pl.read_parquet(tmp_path / "f.parquet").to_dict(as_series=False) == {
        "kind": ["a", "a", "b"],
        "year": [2007, 2008, 2008],
        "mass_mean": [1.5, 4.0, None],
        "mass_max": [1.5, 4.0, None],
    }


@pytest.mark.parametrize("values", [[1, "a"], [(1, 2), (3, 4)], [{"a": 1}, {"b": 2}], [1j, 2j], [object(), None]])
def test_a_column_that_would_change_is_refused(tmp_path, values):
    with pytest.raises(TaskError, match=r"column 'odd' holds values .*astype\(str\)"):
        save_pandas(pd.DataFrame({"odd": values}), tmp_path / "f.parquet")


def test_a_csv_file_keeps_its_codes_and_large_integers_and_can_be_changed(tmp_path):
    (tmp_path / "t.csv").write_text("ring,id,day,n,x\n007,9007199254740993,2024-01-31,1,0.5\n008,NA,,2,\n")
    frame = load_pandas(tmp_path / "t.csv")
    assert frame.iloc[0].tolist() == ["007", 9007199254740993, pd.Timestamp("2024-01-31"), 1, 0.5]
    assert frame.isna().sum().tolist() == [0, 1, 1, 0, 1]
    frame.iloc[1] = frame.iloc[0]
    assert frame.duplicated().tolist() == [False, True]
