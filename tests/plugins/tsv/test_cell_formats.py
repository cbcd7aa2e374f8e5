"""A cell of an xlsx sheet is the value that the sheet shows, or is named in a warning."""

import io
import re
import zipfile

import pytest
import xlsxwriter

CELLS = [
    ("[h]:mm", 37.5 / 24, "37:30:00"),
    ("[h]:mm", -1.25 / 24, "-01:15:00"),
    ("[HH]:MM;[Red]-[HH]:MM", 7.25 / 24, "07:15:00"),
    (46, 100.5, "2412:00:00"),
    ("[mm]:ss", 1.5 / 24, "01:30:00"),
    ("[$-407]hh:mm", 0.354166666666667, "08:30:00"),
    ("h:mm AM/PM", 0, "00:00:00"),
    ("mm:ss.000", 1.234 / 86400, "00:00:01.234"),
    ("000", 4, "004"),
    ("[$-409]000", 0, "000"),
    ("#000", 12345, "12345"),
    ("000", 4.6, "4.6"),
    ("000", "x", "x"),
    ("000", True, "true"),
    ('"ID-"00\\-00;0', 7, "ID-00-07"),
    ("00000-0000", 21341234, "02134-1234"),
    ("0.00%", 0.006631, "0.006631"),
    ('0" days"', 3, "3"),
    ("0.0\\ \\h", 2.5, "2.5"),
    ("0.00E+00", 1234, "1234"),
    ("#,##0.00\\ [$€-407];[Red]\\-#,##0.00", -4197.3, "-4197.3"),
]
DATES = [
    (14, 45322, "2024-01-31", "2028-02-01"),
    (31, 45322, "2024-01-31", "2028-02-01"),
    ("mmm", 61, "1900-03-01", "1904-03-02"),
    ("dd/mm/yyyy", 45351.5729166667, "2024-02-29 13:45:00", "2028-03-01 13:45:00"),
    ("h:mm", 45351.5, "2024-02-29 12:00:00", "2028-03-01 12:00:00"),
    (14, -30876, "1815-06-18", "1819-06-19"),
    (14, 0, "00:00:00", "1904-01-01"),
]


def sheet(cells, **options):
    """A table that starts at Z3, whose values are in AA4 and below."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, options) as book:
        page = book.add_worksheet()
        page.write_row("Z3", ["k", "v"])
        for row, (code, value, *_) in enumerate(cells, 4):
            page.write(f"Z{row}", f"r{row}")
            page.write(f"AA{row}", value, book.add_format({"num_format": code}))
    return buffer.getvalue()


def rewritten(data, pattern, replacement):
    """The workbook as another program would write its XML."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as parts, zipfile.ZipFile(buffer, "w") as archive:
        for name in parts.namelist():
            archive.writestr(name, re.sub(pattern, replacement, parts.read(name)))
    return buffer.getvalue()


def read(tsv, data):
    outcome = tsv("read", data, type="single")
    return list(outcome.result.values()), outcome.warnings


@pytest.mark.parametrize("date_1904", [False, True])
def test_cells_are_what_the_sheet_shows(tsv, date_1904):
    expected = [text for *_, text in CELLS] + [each[3 if date_1904 else 2] for each in DATES]
    assert read(tsv, sheet(CELLS + DATES, date_1904=date_1904)) == (expected, [])


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (rb'<c (r="\w+") (s="\d+")>', rb'<c \2 t="n" \1><f aca="false">1/3</f>'),
        (rb"<(/?)(c|v)\b", rb"<\1x:\2"),
    ],
    ids=["formulas and another order", "prefixes"],
)
def test_xml_of_other_writers(tsv, pattern, replacement):
    calculated = rewritten(sheet(CELLS), b' fullCalcOnLoad="1"', b"")
    assert read(tsv, rewritten(calculated, pattern, replacement)) == ([text for *_, text in CELLS], [])


def test_libreoffice_counts_no_29_february_1900(tsv):
    data = rewritten(sheet([(14, 16), (14, 60)]), b'appName="xl"', b'appName="Calc"')
    assert read(tsv, data) == (["1900-01-15", "1900-02-28"], [])


@pytest.mark.parametrize(
    ("code", "value", "text", "cure"),
    [
        ("h:mm", 37.5 / 24, "37:30:00", "[h]:mm"),
        ("h:mm", -1.25 / 24, "-01:15:00", "[h]:mm"),
        (14, 16, "1900-01-16", "as text"),
        (14, 4006381333931, "4006381333931", "number format"),
        ("[<=99999]00000;00000-0000", 501, "501", "as text"),
        ("###-000", 1234, "1234", "as text"),
    ],
)
def test_doubtful_cell_is_named_with_a_cure(tsv, code, value, text, cure):
    values, (warning,) = read(tsv, sheet([(code, value)]))
    assert values == [text]
    assert "1 ('AA4')" in warning
    assert cure in warning


def test_formats_that_cannot_be_placed_are_not_silently_lost(tsv):
    values, (warning,) = read(tsv, rewritten(sheet([("000", 4)]), rb'<c r="AA4"', b"<c"))
    assert values == ["4"]
    assert "004 may have become 4" in warning
