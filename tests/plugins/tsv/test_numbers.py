"""Numbers as spreadsheets write them are read rightly, or refused with the line and the cast that does."""

import random
import re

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


@pytest.mark.parametrize(("cast", "numbers"), [("decimal_point", POINT), ("decimal_comma", COMMA)])
def test_notation_gives_plain_numbers_that_ruby_reads(tsv, cast, numbers):
    outcome = tsv("read", column(numbers), cast=cast, type="single")
    assert (list(outcome.result.values()), outcome.warnings) == (list(numbers.values()), [])
    assert str(outcome.result).startswith("#: :cast=:to_f#")


@pytest.mark.parametrize(
    ("cast", "texts"),
    [
        ("decimal_point", ["1,5", "0,200", "1.200,5", "5 MIO", "A1", "1-2", "--1", "(1", "1e999", "$"]),
        ("decimal_comma", ["1.5", "0.200", "1,200.5", "18.06.1815", "1.2000", "37:30", "1,2,3"]),
    ],
)
def test_notation_makes_no_number_of_other_text(tsv, cast, texts):
    for text in texts:
        with pytest.raises(ParameterError, match=re.escape(f"t.tsv, line 4: {text!r} in v is not a number")):
            tsv("read", column(["1", text]), cast=cast, type="single")


def test_missing_value_keeps_its_place_in_a_cell(tsv):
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
        ("to_f", "$4,197.30", "Pass cast=decimal_point (for $1,200.5) to tsv_read"),
        ("to_f", "15.678,15 €", "Pass cast=decimal_comma ("),
        ("to_i", "2,48%", "Pass cast=decimal_comma ("),
        ("to_f", "1,200", "Pass cast=decimal_point (for $1,200.5) or cast=decimal_comma ("),
        ("to_i", "2.5", "Pass cast=to_f to tsv_read"),
        ("decimal_point", "1,5", "Pass cast=decimal_comma ("),
    ],
)
def test_refusal_names_the_cast_that_reads_the_value(tsv, cast, value, cure):
    with pytest.raises(ParameterError, match=f"{re.escape(repr(value))}.*{re.escape(cure)}"):
        tsv("read", column([value]), cast=cast)


@pytest.mark.parametrize("cast", ["to_f", "to_i"])
def test_doubtful_point_is_refused_with_both_casts(tsv, cast):
    prepared = str(tsv("read", TRIPS, sep=";", header_hash="").result)
    for task, text, inputs in [
        ("read", "Who;Km\nCy;12.000\n", {"sep": ";", "header_hash": ""}),
        ("read", "#Who\tKm\nCy\t12.000\n", {}),
        ("query", prepared, {"keys": ["Cy"], "field": "Km"}),
        ("query", prepared, {"keys": ["Cy"], "column": "Km"}),
        ("sort", "#Who\tKm\tSum\nCy\t12.000\t1.200,50 €\n", {"column": "Km"}),
        ("sort", "#Who\tKm\nBo\t950\nCy\t12.000\n", {"column": "Km"}),
    ]:
        with pytest.raises(ParameterError, match=r"line \d: '12.000' in Km.*cast=decimal_comma.*cast=decimal_point"):
            tsv(task, text, cast=cast, **inputs)


def test_doubt_is_judged_by_the_whole_column(tsv):
    with pytest.raises(ParameterError, match="thousands"):
        tsv("query", column(["1.234", "950"]), keys=["k0"], cast="to_f")
    assert tsv("query", column(["1.200", "0.5"]), keys=["k0"], cast="to_f").result["queries"][0]["value"] == 1.2


def test_decimal_comma_settles_the_doubt(tsv):
    prepared = str(tsv("read", TRIPS, sep=";", header_hash="").result)
    for inputs, value in (({"field": "Km"}, 1200), ({"column": "Km"}, [1200])):
        answer = tsv("query", prepared, keys=["Ana"], cast="decimal_comma", **inputs)
        assert (answer.result["queries"][0]["value"], answer.warnings) == (value, [])
    for text in (prepared, prepared.replace("#: ", "#: :cast=:to_f#")):
        assert tsv("sort", text, column="Km", cast="decimal_comma", just_keys=True).result["keys"] == [
            "Bo",
            "Ana",
            "Cy",
        ]


@pytest.mark.parametrize("values", [["1.200", "950.125"], ["1.234", "0.950"], ["1.200", "0.5", "950"]])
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


@pytest.mark.parametrize("cast", ["to_i", "to_f", "decimal_point", "decimal_comma"])
def test_missing_values_are_null(tsv, cast):
    missing = ["", " ", "NA", "n/a", "NaN", "NULL", "None", "#N/A", "-", ".", "?", "\\N"]
    outcome = tsv("read", column(["7", *missing]), cast=cast, type="single")
    assert (list(outcome.result.values()), outcome.warnings) == ([7, *[None] * len(missing)], [])


def test_numbers_as_people_type_them(tsv):
    typed = {" 42": 42, "+5": 5, "007": 7, "1e3": 1000, "12.0": 12, "1_000": 1000, "\u22123": -3, "\uff11\uff12": 12}
    for cast in ("to_i", "to_f"):
        assert list(tsv("read", column(typed), cast=cast, type="single").result.values()) == list(typed.values())


@pytest.mark.parametrize("text", ["12abc", "abc", "0x1A", "1__0", "1_2", "3.5e-2x", "<5", "inf", "1e999"])
@pytest.mark.parametrize("cast", ["to_i", "to_f"])
def test_text_among_numbers_is_refused_with_its_line(tsv, cast, text):
    with pytest.raises(ParameterError, match=re.escape(f"t.tsv, line 6: {text!r} in b is not a number")):
        tsv("read", f"#k\ta\tb\nx\t1\t2\n\n# note\ny\t3\t4\nz\t5\t6|{text}\n", cast=cast)


def test_refusal_counts_the_lines_of_quoted_cells(tsv):
    with pytest.raises(ParameterError, match="line 6: 'many' in N"):
        tsv("read", 'Report\nk,Note,N\nx,"two\nlines",1\n\ny,a,many\n', sep=",", key_field="Note", cast="to_i")


def test_declared_cast_is_as_strict_but_its_file_can_be_inspected(tsv):
    text = "#: :type=:single#:cast=:to_i\n#Gene\tLength\nTP53\t393aa\nMYC\t088\n"
    with pytest.raises(ParameterError, match=r"line 3: '393aa'.*first line"):
        tsv("query", text, keys=["TP53"])
    assert tsv("info", text).result["unique_keys"] == 2


def test_column_of_text_stays_text(tsv):
    text = "#k\tCountry\tN\tDay\nx\tNA\tNA\t2024-01-31\ny\tDE\t2\t2024-02-01\n"
    outcome = tsv("read", text, cast="to_i", type="list")
    assert (outcome.result, outcome.warnings) == ({"x": ["NA", None, "2024-01-31"], "y": ["DE", 2, "2024-02-01"]}, [])
    for file in (text, str(outcome.result)):
        answer = tsv("query", file, keys=["x"], cast="to_i", type="list").result["queries"][0]
        assert answer["value"] == ["NA", None, "2024-01-31"]


def test_cast_says_when_it_leaves_quantities_as_text(tsv):
    outcome = tsv("read", "#k\tMass\tN\nx\t5 kg\t1\n", cast="to_f", type="list")
    assert outcome.result == {"x": ["5 kg", 1.0]}
    assert outcome.warned("only text", "1 ('Mass')")
