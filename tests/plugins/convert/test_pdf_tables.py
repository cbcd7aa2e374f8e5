"""Tables, forms, and text that is not drawn in the order in which it is read."""

import random
import re

import pytest
from reportlab.platypus import SimpleDocTemplate, Table

from support.documents import converted, markdown_tables
from support.pdf_producers import by_reportlab, known_document

LEDGER = [
    ["Item", "In", "Out", "Left"],
    ["Oil", "40", "", "40"],
    ["Wicks", "", "12", "28"],
    ["Glass", "5", "3", ""],
]


def draw_rows(pdf, rows, *, by_column=False, shift=0):
    cells = [(column, row, text) for row, texts in enumerate(rows) for column, text in enumerate(texts) if text]
    pdf.canvas.setFont("Helvetica", 10)
    for column, row, text in sorted(cells) if by_column else cells:
        pdf.canvas.drawString(72 + 110 * column + shift, 700 - 16 * row, text)


@pytest.mark.parametrize("by_column", [False, True])
@pytest.mark.parametrize("has_grid", [False, True])
def test_empty_cells_keep_their_places(pdf, by_column, has_grid):
    draw_rows(pdf, LEDGER, by_column=by_column)
    if has_grid:
        pdf.canvas.grid([68 + 110 * column for column in range(5)], [712 - 16 * row for row in range(5)])
    assert markdown_tables(pdf.markdown()) == [LEDGER]


@pytest.mark.parametrize(("name", "rotation"), [("b.pdf", b"/Rotate-90"), ("caf\udce9.pdf", b"/Rotate 0 ")])
def test_a_grid_is_found_whatever_the_rotation_or_the_files_name(root, pdf, name, rotation):
    # Only the grid shows that the second line belongs to the first row.
    draw_rows(pdf, [["Item", "Use"], ["Oil", "Lamp"], ["Wax", "Floor"]])
    pdf.canvas.grid([68, 178, 288], [712, 696, 664])
    pdf.canvas.save()
    (root / name).write_bytes(pdf.path.read_bytes().replace(b"/Rotate 0 ", rotation))
    assert markdown_tables(converted(root / name)) == [[["Item", "Use"], ["Oil Wax", "Lamp Floor"]]]


def test_labels_meet_their_amounts_and_none_becomes_a_header(pdf):
    rows = [["Subtotal", "120.00"], ["Tax", "24.00"], ["Total due", "144.00"]]
    draw_rows(pdf, rows, by_column=True)
    assert pdf.markdown().endswith(
        "|  |  |\n| --- | --- |\n| Subtotal | 120.00 |\n| Tax | 24.00 |\n| Total due | 144.00 |\n"
    )


def test_a_cell_stays_text(pdf):
    rows = [["Sign", "Meaning"], ["a|b", "either"], ["<name>", "a blank"]]
    draw_rows(pdf, rows)
    assert markdown_tables(pdf.markdown()) == [rows]


@pytest.mark.parametrize("seed", range(3))
def test_tables_among_paragraphs_come_out_as_they_were_set(root, seed):
    document = known_document(seed)
    by_reportlab(document, root / "a.pdf")
    for found, table in zip(markdown_tables(converted(root / "a.pdf")), document.tables, strict=True):
        if table.header_rows == 2:
            # Without a grid, nothing shows which of two columns a title over both belongs to.
            assert sorted(found[0][-2:]) == ["", table.rows[0][-2]]
            found[0][-2:] = table.rows[0][-2:]
        assert found == table.rows


@pytest.mark.parametrize("header_rows", [0, 1])
def test_a_table_of_several_pages_keeps_every_row(root, header_rows):
    draw = random.Random(header_rows)
    header = ["pier", "boats", "nets"]
    # The later pages leave the middle column empty.
    rows = [[f"pier{n}", draw.choice("1234") if n < 20 else "", draw.choice("1234")] for n in range(150)]
    SimpleDocTemplate(str(root / "a.pdf")).build([Table([header, *rows], colWidths=90, repeatRows=header_rows)])
    found = [row for table in markdown_tables(converted(root / "a.pdf")) for row in table]
    assert [row for row in found if row != header] == rows


@pytest.mark.parametrize("shift", [0, 0.4])
def test_what_is_printed_twice_is_read_once(pdf, shift):
    rows = [["Boats", "Nets"], ["11", "11"], ["11", "7"]]
    for offset in (0, shift):
        pdf.y = 760
        pdf.lines("It is very very late.", x=72 + offset)
        draw_rows(pdf, rows, shift=offset)
    text = pdf.markdown()
    assert (re.findall("It is.*", text), markdown_tables(text)) == (["It is very very late."], [rows])


def test_a_form_is_read_with_what_was_typed_into_it(pdf):
    pdf.canvas.setFont("Helvetica", 10)
    form, place = pdf.canvas.acroForm, {"x": 125, "width": 150, "height": 14}
    for y, label in [(700, "Keeper:"), (620, "On duty:"), (540, "Password:")]:
        pdf.canvas.drawString(72, y, label)
    form.textfield(name="keeper", value="North pier", y=696, **place)
    form.checkbox(name="duty", checked=True, x=125, y=616, size=14)
    form.textfield(name="word", value="hush", fieldFlags="password", y=536, **place)
    form.textfield(name="Remark", value="Lamp cracked", y=400, **place)
    assert re.findall(r"\w+|☒", pdf.markdown())[2:] == [
        *("Keeper", "North", "pier", "On", "duty", "☒", "Password", "Remark", "Lamp", "cracked")
    ]
