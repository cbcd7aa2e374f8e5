"""Numbers as spreadsheets write them are read rightly, or with a warning that names the cast that does."""

import random

import pytest

from scouthost import ParameterError

TRIPS = "Who;Km;Sum\nAna;1.200;1\nBo;950;0,3\nCy;12.000;2\n"
POINT = {
    "$4,197.30": 4197.3,
    "-$5": -5,
    "$-5": -5,
    "($1,200.00)": -1200,
    " $ (12.00) ": -12,
    "12-": -12,
    "\u22127": -7,
    "0.07%": 0.0007,
    "1.200": 1.2,
    "1,200": 1200,
    "12,34,567.5": 1234567.5,
    "CHF 1'200.50": 1200.5,
    "US$ 3": 3,
    "1.2E-007": 1.2e-7,
    ".5": 0.5,
    "": None,
}
COMMA = {
    "15.678,15 €": 15678.15,
    "-1.200.000\xa0€": -1200000,
    "2,48%": 0.0248,
    "2,48\u202f%": 0.0248,
    "1.200": 1200,
    "1,200": 1.2,
    "1\u202f200,5": 1200.5,
    "12,50 kr.": 12.5,
    "12 EUR": 12,
    "R$ 1.234,56": 1234.56,
    "-1,2E+03": -1200,
}


def column(values):
    return "#: :type=:single\n#k\tv\n" + "".join(f"k{at}\t{value}\n" for at, value in enumerate(values))


def ordered(tsv, text, **inputs):
    outcome = tsv("sort", text, just_keys=True, **inputs)
    return outcome.result["keys"], outcome.warnings


@pytest.mark.parametrize(("cast", "numbers"), [("decimal_point", POINT), ("decimal_comma", COMMA)])
def test_notation_gives_plain_numbers_that_ruby_reads(tsv, cast, numbers):
    outcome = tsv("read", column(numbers), cast=cast, type="single")
    assert (list(outcome.result.values()), outcome.warnings) == (list(numbers.values()), [])
    assert str(outcome.result).startswith("#: :cast=:to_f#")


@pytest.mark.parametrize(
    ("cast", "texts"),
    [
        ("decimal_point", ["1,5", "0,200", "1.200,5", "5 MIO", "A1", "1-2", "--1", "(1", "1e999", "nan", "$"]),
        ("decimal_comma", ["1.5", "0.200", "1,200.5", "18.06.1815", "1.2000", "37:30", "1,2,3"]),
    ],
)
def test_notation_makes_no_number_of_other_text(tsv, cast, texts):
    outcome = tsv("read", column(texts), cast=cast, type="single")
    assert set(outcome.result.values()) == {None}
    assert outcome.warned(f"made empty: {len(texts)} (")


def test_unread_value_keeps_its_place_in_a_cell(tsv):
    assert tsv("read", "#k\tv\nx\t1,5|n/a|2\ny\t\n", cast="decimal_comma").result == {"x": [[1.5, None, 2]], "y": [[]]}


def test_formatted_amounts_come_back(tsv):
    generator = random.Random(4)
    amounts = [generator.randint(-(10**digits), 10**digits) / 100 for digits in range(1, 14) for _ in range(20)]
    english = [f"${amount:,.2f}" for amount in amounts]
    german = [text.translate(str.maketrans(",.", ".,", "$")) + " €" for text in english]
    for cast, texts in (("decimal_point", english), ("decimal_comma", german)):
        assert list(tsv("read", column(texts), cast=cast, type="single").result.values()) == amounts


@pytest.mark.parametrize(
    ("cast", "value", "cure"),
    [
        ("to_f", "$4,197.30", "pass cast=decimal_point (for $1,200.5) to tsv_read"),
        ("to_f", "15.678,15 €", "pass cast=decimal_comma ("),
        ("to_i", "2,48%", "pass cast=decimal_comma ("),
        ("to_f", "1,200", "pass cast=decimal_point (for $1,200.5) or cast=decimal_comma ("),
        ("to_i", "2.5", "pass cast=to_f to tsv_read"),
        ("decimal_point", "1,5", "pass cast=decimal_comma ("),
    ],
)
def test_warning_names_the_cast_that_reads_the_value(tsv, cast, value, cure):
    assert tsv("read", column([value]), cast=cast).warned(repr(value), cure)


@pytest.mark.parametrize("cast", ["to_f", "to_i"])
def test_thousands_point_is_not_silently_decimal(tsv, cast):
    doubt = ("Values of Km", "mark thousands", "'12.000'", "cast=decimal_comma")
    assert tsv("read", "Who;Km\nCy;12.000\n", sep=";", header_hash="", cast=cast).warned(*doubt)
    prepared = str(tsv("read", TRIPS, sep=";", header_hash="").result)
    assert tsv("query", prepared, keys=["Cy"], field="Km", cast=cast).warned(*doubt)
    assert tsv("query", prepared, keys=["Cy"], column="Km", cast=cast).warned(*doubt)
    assert tsv("sort", "#Who\tKm\tSum\nCy\t12.000\t1.200,50 €\n", column="Km", cast=cast).warned(*doubt)
    assert tsv("sort", "#Who\tKm\nBo\t950\nCy\t12.000\n", column="Km", cast=cast).warned(*doubt)


def test_decimal_comma_settles_the_doubt(tsv):
    prepared = str(tsv("read", TRIPS, sep=";", header_hash="").result)
    for inputs, value in (({"field": "Km"}, 1200), ({"column": "Km"}, [1200])):
        answer = tsv("query", prepared, keys=["Ana"], cast="decimal_comma", **inputs)
        assert (answer.result["queries"][0]["value"], answer.warnings) == (value, [])
    for text in (prepared, prepared.replace("#: ", "#: :cast=:to_f#")):
        assert ordered(tsv, text, column="Km", cast="decimal_comma") == (["Bo", "Ana", "Cy"], [])


@pytest.mark.parametrize("values", [["1.200", "950.000"], ["1.234", "950"], ["1.200", "0.5", "950"]])
def test_plain_decimals_raise_no_doubt(tsv, values):
    text = "#k\tv\tnote\n" + "".join(f"k{value}\t{value}\ta, b for 1,200\n" for value in values)
    assert tsv("read", text, field="v", cast="to_f").warnings == []


def test_attached_thousands_do_not_fall_under_the_cast(tsv):
    files = {"s.tsv": "#: :cast=:to_f\n#Who\tN\nAna\t1\nBo\t2\n", "o.tsv": "#Who\tKm\nAna\t1.200\nBo\t950\n"}
    outcome = tsv("attach", files, source="s.tsv", other="o.tsv", match_key="Who", other_key="Who")
    assert outcome.result["Ana"][1] == ["1.200"]
    assert outcome.warned("has no cast")


def test_file_declares_only_rubys_casts(tsv):
    with pytest.raises(ParameterError, match="to_i"):
        tsv("info", column(["1,5"]), cast="decimal_comma")


@pytest.mark.parametrize(
    ("values", "advice"),
    [
        (["9", "10", "NA", ""], "Pass cast=to_f to sort"),
        (["-1", "-2"], "Pass cast=to_f to sort"),
        (["$9.00", "$1,000.00"], "Pass cast=decimal_point (for $1,200.5) to sort"),
        (["9,5", "10", "11"], "Pass cast=decimal_comma ("),
        (["950", "1.200"], "cast=decimal_comma"),
        (["04/08/2005", "10/12/2004"], "Write them as 2024-01-31"),
        (["37:30:00", "100:00:00"], "holds times"),
    ],
)
def test_text_sort_of_numbers_says_how_to_sort_them(tsv, values, advice):
    assert tsv("sort", column(values), column="v").warned("v was sorted as text", advice)


@pytest.mark.parametrize("values", [["004", "100"], ["TP53", "7"], ["2024-01-31", "2023-12-01"], ["08:30", "17:00"]])
def test_text_sort_that_is_right_is_silent(tsv, values):
    assert ordered(tsv, column(values), column="v")[1] == []


def test_sort_says_that_keys_are_never_cast(tsv):
    keys, (warning,) = ordered(tsv, "#k\tv\n9\ta\n10\tb\n", cast="to_i")
    assert keys == ["10", "9"]
    assert "key_field" in warning
