"""Numbers sort as numbers, dates and times by time, and empty cells last."""

import datetime
import random

import pytest

from scouthost import ParameterError

IN_ORDER = {
    "whole numbers": ["-12", "-1", "9", "80", "200"],
    "long numbers": ["99999999999999999998", "99999999999999999999", "100000000000000000000"],
    "decimals": ["1e-9", "0.09", "0.4", "12"],
    "three decimals": ["9.125", "10.500"],
    "money": ["($5.00)", "$9.00", "$1,000.00"],
    "decimal commas": ["9,5", "10", "1.200,5"],
    "a unit": ["9 kg", "80 kg", "200.5 kg"],
    "ISO dates": ["2023-12-01", "2024-01-31"],
    "offsets": ["2024-01-01T10:00:00+02:00", "2024-01-01T09:00:00Z", "2024-01-01T05:00:00-05:00"],
    "day first": ["20/12/2023", "1/2/2024", "13/2/2024 9:00", "13/2/2024 10:00"],
    "month first": ["12/20/99", "2/1/24", "2/13/24 11:00 AM", "2/13/24 1:00 PM"],
    "dots": ["02.01.2024", "01.02.2024"],
    "either way": ["01/01/2023", "02/02/2023", "01/01/2024"],
    "month names": ["20 Dec 2023", "12-Jan-24", "February 1st, 2024", "Sun, 3 Mar 2024", "Apr 2024"],
    "months": ["January", "February", "April"],
    "times": ["12 am", "9:05 am", "12:30 PM", "1 pm"],
    "durations": ["-01:15:00", "8:30", "37:30:00", "100:00:00"],
    "text": ["BRAF", "KRAS", "NA", "ZEB1", "alk"],
    "a few numbers in text": ["2", "10", "MT", "X", "Y"],
}


def ordered(tsv, values, **inputs):
    text = "#k\tv\n" + "".join(f"{at}\t{value}\n" for at, value in enumerate(values))
    return [values[int(key)] for key in tsv("sort", text, column="v", just_keys=True, **inputs).result["keys"]]


@pytest.mark.parametrize("values", IN_ORDER.values(), ids=IN_ORDER)
def test_order_in_both_directions_with_empty_cells_last(tsv, values):
    shuffled = [values[-1], "", *values[:-1]]
    assert ordered(tsv, shuffled) == [*values, ""]
    assert ordered(tsv, shuffled, direction="descending") == [*reversed(values), ""]


@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%d %B %Y %H:%M", "%Y/%m/%d %H:%M"])
def test_random_moments_sort_by_time(tsv, form):
    minutes = sorted(random.Random(3).sample(range(30_000_000), 60))
    moments = [(datetime.datetime(1975, 1, 1) + datetime.timedelta(minutes=count)).strftime(form) for count in minutes]
    assert ordered(tsv, sorted(moments)) == moments


@pytest.mark.parametrize("cast", ["", "to_i", "to_f"])
def test_missing_numbers_are_last_rather_than_zero(tsv, cast):
    assert ordered(tsv, ["NA", "5", "-2"], cast=cast) == ["-2", "5", "NA"]
    assert ordered(tsv, ["NA", "5", "-2"], cast=cast, direction="descending") == ["5", "-2", "NA"]


def test_stray_text_follows_the_numbers_unless_a_cast_insists(tsv):
    values = ["", "12abc", "9", "80"]
    assert ordered(tsv, values, direction="descending") == ["80", "9", "12abc", ""]
    assert tsv("sort", file="t.tsv", column="v").warned("put after them: 1 ('12abc')")
    with pytest.raises(ParameterError, match="line 3: '12abc'"):
        ordered(tsv, values, cast="to_f")


@pytest.mark.parametrize(
    ("values", "name", "as_given", "reversing"),
    [
        (["02/01/2024", "01/02/2024"], "date_order", "day_first", "month_first"),
        (["950", "1.200"], "cast", "decimal_comma", "decimal_point"),
        (["950", "1,200"], "cast", "decimal_point", "decimal_comma"),
    ],
)
def test_two_possible_orders_are_refused_until_one_is_chosen(tsv, values, name, as_given, reversing):
    with pytest.raises(ParameterError, match=f"two ways.*{name}={as_given}"):
        ordered(tsv, values)
    assert ordered(tsv, values, **{name: as_given}) == values
    assert ordered(tsv, values, **{name: reversing}) == values[::-1]


@pytest.mark.parametrize("cast", ["", "to_i"])
def test_keys_sort_as_numbers_and_stay_as_written(tsv, cast):
    assert tsv("sort", "#k\tv\n10\ta\n009\tb\n", cast=cast, just_keys=True).result["keys"] == ["009", "10"]
