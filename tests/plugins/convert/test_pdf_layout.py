"""What the PDFium backend makes of a page. The first test and the real manual go through the task and its process."""

import re
from collections import Counter

import pypdfium2
import pytest
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont

from scouthost import Host, markdown_sections
from support.documents import converted, letters, manual

PROSE = [
    "The keeper climbs the tower at dusk and trims each wick before he",
    "lights the lamp, which then turns without rest until the sun is up",
    "again.",
]


def test_headings_paragraphs_lists_and_code(pdf, run):
    pdf.heading("Lighthouses", 20)
    pdf.lines(*PROSE)
    pdf.heading("Duties", 14)
    pdf.lines("• Polish the lens with a soft cloth, and never with anything that has", space=0)
    pdf.lines("touched the oil.", x=80, space=0)
    pdf.lines("– Twice in winter.", x=90, space=0)
    pdf.lines("• Wind the clockwork.")
    pdf.lines("Then, in order:")
    pdf.lines("1. Log the weather.", "2. Sleep.")
    pdf.lines("if dark:", "    light(lamp)  # ```", "", "rest()", font="Courier")
    pdf.canvas.save()
    assert run("pdf2md", pdf="a.pdf") == (
        f"<!-- page 1 -->\n\n# Lighthouses\n\n{' '.join(PROSE)}\n\n## Duties\n\n"
        "- Polish the lens with a soft cloth, and never with anything that has touched the oil.\n"
        "  - Twice in winter.\n- Wind the clockwork.\n\nThen, in order:\n\n1. Log the weather.\n2. Sleep.\n\n"
        "````\nif dark:\n    light(lamp)  # ```\n\nrest()\n````\n"
    )


def test_the_outline_names_headings_that_no_font_shows(pdf):
    for level, (title, printed) in enumerate([("Tides", "1 Tides"), ("Neap tides", "1.1 Neap tides")]):
        pdf.bookmark(title, level)
        pdf.lines(printed)
        pdf.lines(*PROSE)
    assert re.findall("(?m)^#.*", pdf.markdown()) == ["# 1 Tides", "## 1.1 Neap tides"]


def test_broken_words_are_spelled_as_the_document_spells_them(pdf):
    pdf.lines(
        "A well-lit coast is the mark of a nation that takes the manage-",
        "ment of its shipping seriously, and a harbour that is also well-",
        "lit draws trade from every port along the shores of the Anglo-",
        "Saxon world.",
    )
    assert re.search("the management of .* also well-lit draws .* Anglo-Saxon world", pdf.markdown())


def test_running_lines_go_and_a_paragraph_crosses_the_page(pdf):
    for number, name in enumerate(["Oil", "Wicks", "Glass", "Brass"], 1):
        pdf.margin("Handbook of the Service", 810)
        pdf.margin(f"Page {number + 10} of 90", 30)
        if number > 1:
            pdf.lines(f"lights the {name.lower()} lamp.")
        pdf.heading(f"Lesson {number}")
        pdf.lines(PROSE[0])
        pdf.turn_page()
    text = pdf.markdown()
    assert text.count("Handbook of the Service") == 1
    assert "of 90" not in text
    assert f"# Lesson 1\n\n{PROSE[0]} lights the wicks lamp.\n\n<!-- page 2 -->\n\n# Lesson 2" in text


def test_rows_of_figures_at_the_edge_of_each_page_stay(pdf):
    rows = [f"Reading {number} of 12" for number in range(1, 13)]
    for page in range(4):
        pdf.lines(*rows[page::4])
        pdf.turn_page()
    assert sorted(re.findall("Reading.*", pdf.markdown())) == sorted(rows)


@pytest.mark.parametrize(
    ("y", "texts"),
    [
        (60, ["1 Smith, Lamps, chapter 9.", "2 The board disputed this.", "3 Not in winter."]),
        (790, ["Invoice 1001", "Invoice 1002", "Invoice 1003"]),
        (790, ["1001", "1002", "1003"]),
        (790, ["Patient 1", "Patient 2", "Patient 3"]),
        (790, ["Question 1 of 3", "Question 2 of 3", "Question 3 of 3"]),
        (790, ["Bed | 1", "Bed | 2", "Bed | 3"]),
        (790, ["1/2024", "2/2024", "3/2024"]),
        (790, ["North ward, page 1", "South ward, page 2", "East ward, page 3"]),
        (790, ["Allergic to penicillin"] * 3),
        (60, ["Allergies: penicillin"] * 3),
        (600, ["Total due: 40 EUR", "Total due: 75 EUR", "Total due: 40 EUR"]),
    ],
)
def test_lines_that_only_resemble_running_ones_stay(pdf, y, texts):
    for number, text in enumerate(texts, 1):
        pdf.lines(*PROSE)
        pdf.margin(text, y)
        pdf.margin(str(number), 30)
        pdf.turn_page()
    assert [
        line for line in pdf.markdown().splitlines() if line and not line.startswith(("<!--", "The keeper"))
    ] == texts


@pytest.mark.parametrize(
    "texts",
    [
        ["Patient 1", "Patient 2", "Patient 3", "Patient 4"],
        ["Allergies: penicillin"] * 4,
        ["Allergic to nuts", "Allergic to nuts", "No allergies", "No allergies"],
    ],
)
def test_a_line_about_its_page_stays_over_running_text(pdf, texts):
    for text in texts:
        pdf.margin(text, 810)
        pdf.lines(PROSE[1], PROSE[0])
        pdf.turn_page()
    assert re.findall("|".join(texts), pdf.markdown()) == texts


def test_records_keep_their_heads_and_lose_their_page_numbers(pdf, run):
    for number in (1, 2, 3):
        pdf.margin(f"Patient {number}", 815)
        pdf.margin("Allergic to penicillin", 790)
        pdf.lines(*PROSE)
        pdf.margin(f"Page {number} of 3", 30)
        pdf.turn_page()
    pdf.canvas.save()
    assert run("pdf2md", pdf="a.pdf") == "\n".join(
        f"<!-- page {number} -->\n\nPatient {number}\n\nAllergic to penicillin\n\n{' '.join(PROSE)}\n"
        for number in (1, 2, 3)
    )


def test_a_head_that_repeats_a_heading_goes(pdf):
    for number, title in enumerate(["Oil", "Oil", "Wicks", "Wicks"], 1):
        pdf.margin(f"{title} | {number}", 810)
        if number % 2:
            pdf.heading(title)
        pdf.lines(*PROSE)
        pdf.turn_page()
    assert re.findall(".*(?:Oil|Wicks).*", pdf.markdown()) == ["# Oil", "# Wicks"]


@pytest.mark.parametrize("form", ["{}", "- {} -", "Seite {} von 3", "{}/3", "Page 10{}"])
def test_page_numbers_go_however_they_are_written(pdf, form):
    for number in (1, 2, 3):
        pdf.lines(*PROSE)
        pdf.margin(form.format(number), 30)
        pdf.turn_page()
    assert pdf.markdown() == "\n".join(f"<!-- page {number} -->\n\n{' '.join(PROSE)}\n" for number in (1, 2, 3))


def test_raised_numbers_do_not_run_into_their_base(pdf):
    text = pdf.canvas.beginText(72, 700)
    for base, raised in [("It burns 10", "6"), (" drops, or 10", "-3"), (" m", "3"), (", as in 1862", "14"), (".", "")]:
        for piece, size, rise in [(base, 10, 0), (raised, 7, 4)]:
            text.setFont("Times-Roman", size)
            text.setRise(rise)
            text.textOut(piece)
    pdf.canvas.drawText(text)
    assert pdf.markdown().endswith("\nIt burns 10⁶ drops, or 10⁻³ m³, as in 1862¹⁴.\n")


def test_a_wide_space_after_a_sentence_makes_no_table(pdf):
    first = "The keeper climbs the tower at dusk."
    pdf.lines(first, space=-12)
    pdf.lines("He trims each wick, and then", x=72 + pdfmetrics.stringWidth(first, "Times-Roman", 10) + 16, space=0)
    pdf.lines("lights the lamp.")
    assert pdf.markdown().endswith(f"\n{first} He trims each wick, and then lights the lamp.\n")


def test_a_numbered_row_keeps_its_cells(pdf):
    for x, cell in [(72, "1."), (120, "north pier"), (250, "12"), (300, "500")]:
        pdf.lines(cell, x=x, space=-12)
    assert pdf.markdown().endswith("\n1. north pier | 12 | 500\n")


def test_columns_are_read_in_turn(pdf):
    pdf.lines("The keeper climbs the tower at dusk and", "trims each of the wicks before he lights")
    pdf.y = 760
    pdf.lines("the lamp, which turns without any rest", "until dawn.", x=320)
    assert "wicks before he lights the lamp, which turns without any rest until dawn.\n" in pdf.markdown()


def test_indents_part_paragraphs_in_double_spaced_text(pdf):
    for _ in range(2):
        pdf.lines(PROSE[0], x=90, space=12)
        pdf.lines(PROSE[1], space=12)
        pdf.lines("again over the water, and the boats come home to the harbour wall.", space=12)
    assert re.fullmatch(r"<!-- page 1 -->\n(\nThe keeper [^\n]* wall\.\n){2}", pdf.markdown())


@pytest.mark.parametrize(("page_angle", "text_angle"), [(90, 0), (90, 90), (0, 180), (0, 270)])
def test_a_turned_page(pdf, page_angle, text_angle):
    pdf.canvas.setPageSize((800, 800))
    pdf.canvas.setPageRotation(page_angle)
    pdf.canvas.translate(400, 400)
    pdf.canvas.rotate(text_angle)
    pdf.canvas.translate(-400, -400)
    pdf.heading("Lighthouses")
    pdf.lines(*PROSE)
    assert pdf.markdown().endswith(f"# Lighthouses\n\n{' '.join(PROSE)}\n")


def test_japanese_lines_join_without_a_space(pdf):
    pdfmetrics.registerFont(UnicodeCIDFont("HeiseiMin-W3"))
    lines = ["灯台守は夕暮れに塔へ登り毎晩かならず芯を", "整えてから火をともす。"]
    pdf.lines(*lines, font="HeiseiMin-W3")
    assert pdf.markdown().endswith(f"\n\n{''.join(lines)}\n")


def test_the_ligatures_of_a_tex_bitmap_font(root):
    glyphs = {code: f"/a{code}" for code in b"\x1cdenition"}
    (root / "a.pdf").write_text(
        "%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj\n"
        "3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R"
        "/Resources<</Font<</F 5 0 R>>>>>> endobj\n"
        "4 0 obj <<>> stream\nBT /F 10 Tf 72 700 Td (de\\034nition) Tj ET\nendstream endobj\n"
        "5 0 obj <</Type/Font/Subtype/Type3/FontMatrix[.01 0 0 .01 0 0]/FontBBox[0 0 50 70]/FirstChar 0/LastChar 127"
        f"/Widths[{'50 ' * 128}]/CharProcs<<{' 6 0 R'.join(glyphs.values())} 6 0 R>>"
        f"/Encoding<</Differences[{' '.join(f'{code}{name}' for code, name in glyphs.items())}]>>>> endobj\n"
        "6 0 obj <<>> stream\n50 0 0 0 50 70 d1 0 0 50 70 re f\nendstream endobj\ntrailer <</Root 1 0 R>>\n"
    )
    assert converted(root / "a.pdf").endswith("\n\ndefinition\n")


def test_text_that_looks_like_markup_stays_text(pdf):
    lines = ["# of ships", "```", "<!-- page 9 -->", "![Image] of a ship", "> 5 knots"]
    for line in lines:
        pdf.lines(line)
    assert pdf.markdown().split("\n\n")[1:] == [f"\\{line}" for line in lines[:-1]] + ["\\> 5 knots\n"]


@pytest.mark.slow
def test_a_real_manual(root):
    path = manual("libtasn1")
    text = Host(root, allow_read=[path.parent]).job("ComputerUse", "pdf2md", pdf=path).run()
    headings = {section.title: section.level for section in markdown_sections(text)}
    assert [headings[each] for each in ("4 Function reference", "4.3 DER functions", "asn1_der_coding")] == [1, 2, 3]
    assert re.findall(r"<!-- page (\d+) -->", text) == [str(number) for number in range(1, 37)]
    assert "parsing and structures management, and" in text
    assert "\nGroup ::= SEQUENCE {\n   id   OBJECT IDENTIFIER,\n" in text
    assert "Chapter 4: Function reference" not in text

    # Nothing is lost but the running headers.
    pages = [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path)]
    headers = r"\A(?:(?:Chapter \d|Appendix A): .* |.* Index )?\d+\r\n"
    expected = Counter(letters("".join(re.sub(headers, "", page) for page in pages)))
    assert Counter(letters(re.sub("<!-- page .*", "", text))) == expected
