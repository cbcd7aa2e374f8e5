"""tsv_export to CSV, and of frames."""

import csv
import datetime
import io
import json

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scouthost import ParameterError


def parquet(frame):
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


def test_a_table_becomes_csv_with_quotes_and_no_formula(tsv, root):
    done = tsv("export", '#Gene\tNote\tScore\n007\ta, "b"\t-5|2\nKRAS\t=1+1\t\n', target="a.csv")
    assert (root / "a.csv").read_text() == 'Gene,Note,Score\n007,"a, ""b""",-5|2\nKRAS,\'=1+1,\n'
    assert done.result == {"path": "a.csv", "format": "csv", "rows": 2}
    assert done.warned("formula", "'KRAS'")


def test_a_frame_keeps_its_repeated_rows_and_its_types(tsv, root):
    frame = pl.DataFrame(
        {
            "site": ["a", "a"],
            "mass": [-1.5, None],
            "at": [datetime.datetime(2024, 1, 31, 9, 30), None],
            "tags": [["x", "y"], None],
            "more": [{"n": 1}, None],
        }
    )
    tsv("export", parquet(frame), file="f.parquet", target="a.csv")
    assert (root / "a.csv").read_text() == (
        'site,mass,at,tags,more\na,-1.5,2024-01-31 09:30:00,x|y,"{""n"": 1}"\na,,,,\n'
    )
    tsv("export", file="f.parquet", target="b.parquet")
    assert pl.read_parquet(root / "b.parquet").equals(frame)


def test_json_objects_keep_their_rows_in_csv(tsv, root):
    tsv("export", json.dumps([{"k": "a", "v": 1}, {"k": "a", "v": 2}]), file="t.json", target="a.csv")
    assert (root / "a.csv").read_text() == "k,v\na,1\na,2\n"


def test_bytes_are_refused_as_text(tsv):
    with pytest.raises(ParameterError, match="Export it as Parquet"):
        tsv("export", parquet(pl.DataFrame({"a": [b"\xff"]})), file="f.parquet", target="a.csv")


@settings(max_examples=15)
@given(
    st.integers(1, 2).flatmap(
        lambda n: st.lists(st.lists(st.text('a,;"\t\n\r |é'), min_size=n, max_size=n), min_size=1)
    )
)
def test_pythons_csv_reader_gets_back_every_cell(tsv, root, rows):
    frame = pl.DataFrame(rows, orient="row")
    tsv("export", parquet(frame), file="f.parquet", target="a.csv", overwrite=True)
    with open(root / "a.csv", newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [frame.columns, *rows]
