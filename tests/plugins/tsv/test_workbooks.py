"""Which sheet is read, and the cells that do not hold what the sheet shows."""

import io
import re
import zipfile

import pytest
import xlsxwriter

from scouthost import ParameterError

ROWS = [["Item", "Store", "Count"], ["rope", "North", 12], ["twine", "South", 40]]
LINES = ["#Item\tStore\tCount", "rope\tNorth\t12", "twine\tSouth\t40"]


def workbook(fill, *replacement):
    """Return the bytes of a workbook that `fill` writes, with one pattern of its XML replaced."""
    written, changed = io.BytesIO(), io.BytesIO()
    with xlsxwriter.Workbook(written) as book:
        fill(book)
    with zipfile.ZipFile(written) as parts, zipfile.ZipFile(changed, "w") as archive:
        for name in parts.namelist():
            archive.writestr(name, re.sub(*replacement, parts.read(name)) if replacement else parts.read(name))
    return changed.getvalue()


def add_sheet(book, name, rows, first_row=0):
    sheet = book.add_worksheet(name)
    for at, row in enumerate(rows, first_row):
        sheet.write_row(at, 0, row)
    return sheet


def test_first_visible_sheet_with_cells_is_read(tsv):
    def fill(book):
        hidden = add_sheet(book, "Lookup", [["k", "v"], ["x", 1]])
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=Stock!$C$2:$C$3"})
        book.add_chartsheet("Chart").set_chart(chart)
        book.add_worksheet("Empty")
        add_sheet(book, "Stock", ROWS).activate()
        hidden.hide()

    outcome = tsv("read", workbook(fill))
    assert outcome.lines == LINES
    assert outcome.warned("Only the sheet 'Stock'")
    assert list(tsv("read", file="t.tsv", sheet="Lookup").result) == ["x"]


def test_hidden_sheet_is_read_only_by_name(tsv):
    def fill(book):
        book.add_worksheet("Empty")
        add_sheet(book, "Stock", ROWS).hide()

    with pytest.raises(ParameterError, match=r"only in hidden sheets: 1 \('Stock'\)"):
        tsv("read", workbook(fill))


def formulas(book):
    sheet = add_sheet(book, "Sums", [["k", "a", "b", "c"], ["x", "=1+1", None, 0], ["y"], ["z"]])
    sheet.write_formula("C2", "=2+3", None, 5)
    sheet.write_array_formula("B3:B4", "{=D2:D3+1}")


@pytest.mark.parametrize(
    "replacement",
    [(), (rb"</f><v>0</v>", b"</f><v />"), (rb"</f><v>0</v>", b"</f>"), (rb"<(/?)(c|v|f)\b(?!:)", rb"<\1x:\2")],
    ids=["zero", "empty value", "no value", "prefixes"],
)
def test_formula_that_was_never_calculated_is_not_zero(tsv, replacement):
    outcome = tsv("read", workbook(formulas, *replacement))
    assert outcome.lines[1:] == ["x\t\t5\t0", "y\t\t\t", "z\t\t\t"]
    assert outcome.warned("never calculated", "2 ('B2', 'B3:B4')")


def test_calculated_zero_is_zero(tsv):
    outcome = tsv("read", workbook(formulas, b' fullCalcOnLoad="1"', b""))
    assert (outcome.lines[1], outcome.warnings) == ("x\t0\t5\t0", [])


def test_text_stays_as_typed(tsv):
    texts = ["2024-01-31 00:00:00", "1899-12-31 09:30:00", "2024-01-31T00:00:00", "1/2/24", "NULL", "1e5", "0.10"]
    data = workbook(lambda book: add_sheet(book, "Texts", [["k", "v"], *enumerate(texts)]))
    assert list(tsv("read", data, type="single").result.values()) == texts


@pytest.mark.parametrize("total", [52, "=SUM(C2:C3)"])
def test_closing_total_is_left_out(tsv, total):
    outcome = tsv("read", workbook(lambda book: add_sheet(book, "Stock", [*ROWS, [], ["Total", None, total]])))
    assert outcome.lines == LINES
    assert outcome.warned("left out", "'Total")


def test_merged_cell_fills_its_places_but_a_title_is_no_header(tsv):
    def fill(book):
        sheet = add_sheet(book, "Stock", [ROWS[0], ["rope", None, 12], ["twine", None, 40], ["sacks"]], first_row=1)
        sheet.merge_range("A1:C1", "Stock in May")
        sheet.merge_range("B3:B4", "North")
        sheet.merge_range("B5:C5", "sold out")

    assert tsv("read", workbook(fill)).lines == [*LINES[:2], "twine\tNorth\t40", "sacks\tsold out\tsold out"]
