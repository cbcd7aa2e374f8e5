"""What a person or a model is shown of a frame."""

import datetime

import polars as pl
import pytest

from scouthost_frames.previews import preview


@pytest.fixture
def shown(tmp_path):
    def shown(frame):
        frame.write_parquet(tmp_path / "f[1].parquet")
        *lines, place = preview(tmp_path / "f[1].parquet").split("\n")
        assert place == f"Stored in {tmp_path}/f[1].parquet"
        return lines

    return shown


def test_a_small_frame_is_shown_whole_with_its_shape_and_types(shown):
    frame = pl.DataFrame(
        {
            "ring": ["007", None],
            "*": [0.1 + 0.2, 2.0],
            "seen": [datetime.datetime(2024, 1, 31, 9, 5), None],
            "eggs": [[1, 2], None],
        }
    )
    assert shown(frame) == [
        "2 rows, 4 columns",
        "ring | * | seen | eggs",
        "String | Float64 | Datetime | List(Int64)",
        "007 | 0.30000000000000004 | 2024-01-31 09:05:00 | [1, 2]",
        "null | 2.0 | null | null",
    ]


def test_a_text_cannot_pass_for_null_or_another_cell_or_steer_a_terminal(shown):
    texts = ["null", "", "a | b", "a\nb", "\x1b[2J", "\x9b2J", "é"]
    expected = ['"null"', '""', '"a | b"', r'"a\nb"', r'"\u001b[2J"', r'"\u009b2J"', "é"]
    assert shown(pl.DataFrame({"text": texts}))[3:] == expected
    assert shown(pl.DataFrame({"texts": [["\x9b2J"]]}))[3:] == [r'["\u009b2J"]']


def test_a_large_frame_stays_short_and_says_what_is_left_out(shown):
    lines = shown(pl.DataFrame({f"c{at}": ["x" * 500] * 1200 for at in range(60)}))
    assert lines[0] == "1,200 rows, 60 columns"
    assert lines[-1].startswith("[1,199 more rows and 20 more columns;")
    assert sum(map(len, lines)) < 6000


def test_a_date_past_the_calendar_spoils_only_its_column(shown):
    frame = pl.DataFrame({"n": [1], "day": pl.Series([2**31 - 1]).cast(pl.Date)})
    assert shown(frame)[3] == "1 | [cannot be shown]"


@pytest.mark.parametrize(("frame", "lines"), [(pl.DataFrame(), 1), (pl.DataFrame(schema={"a": pl.Int8}), 3)])
def test_an_empty_frame(shown, frame, lines):
    assert [len(shown(frame)), shown(frame)[0][:6]] == [lines, "0 rows"]
