"""PDFs for tests: drawn line by line, or real manuals from Debian's packages."""

import os
import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from reportlab.pdfgen.canvas import Canvas

MANUALS = {
    "libtasn1": ("libtasn1-doc", Path("/usr/share/doc/libtasn1-doc/libtasn1.pdf")),
    "debian-reference": ("debian-reference-en", Path("/usr/share/debian-reference/debian-reference.en.pdf")),
}


def manual(name):
    """Its path. Without it a test is skipped on a user's machine, and fails in CI."""
    package, path = MANUALS[name]
    if not path.is_file():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Debian's {package} is not installed")
    return path


def letters(text):
    return re.sub(r"[\W_]+", "", text).casefold()


def markdown_tables(markdown):
    """Each table as rows of cells, as a Markdown viewer reads it. A header that is all empty is left out."""
    tables, is_in_cell = [], False
    for token in MarkdownIt().enable("table").parse(markdown):
        if token.type == "table_open":
            tables.append([])
        elif token.type == "tr_open":
            tables[-1].append([])
        elif is_in_cell:
            tables[-1][-1].append("".join(child.content for child in token.children))
        is_in_cell = token.type in ("th_open", "td_open")
    return [table if any(table[0]) else table[1:] for table in tables]


def converted(path):
    """What the PDFium backend makes of a file, without the cost of its process."""
    from scouthost_convert.pdf.reading import Document
    from scouthost_convert.pdf.worker import convert

    return convert(Document(path), path.name)["markdown"]


class Pdf:
    """Writes lines down a page. Use it in a `with` block, which saves it."""

    def __init__(self, path, **options):
        self.path = path
        self.canvas = Canvas(str(path), **options)
        self.y = 760

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.canvas.save()

    def markdown(self):
        self.canvas.save()
        return converted(self.path)

    def lines(self, *lines, font="Times-Roman", size=10, x=72, space=10):
        self.canvas.setFont(font, size)
        for line in lines:
            self.y -= size * 1.2
            self.canvas.drawString(x, self.y, line)
        self.y -= space

    def heading(self, title, size=16):
        self.lines(title, font="Helvetica-Bold", size=size)

    def margin(self, text, y):
        self.canvas.setFont("Times-Roman", 9)
        self.canvas.drawString(72, y, text)

    def bookmark(self, title, level=0):
        self.canvas.bookmarkPage(title)
        self.canvas.addOutlineEntry(title, title, level)

    def picture(self):
        from PIL import Image
        from reportlab.lib.utils import ImageReader

        self.canvas.drawImage(ImageReader(Image.new("RGB", (8, 8), "gray")), 72, 100, 300, 300)

    def turn_page(self):
        self.canvas.showPage()
        self.y = 760


def write_pdf(path, sections, **options):
    """A page for each `{heading: sentence}`."""
    with Pdf(path, **options) as pdf:
        for heading, sentence in sections.items():
            pdf.heading(heading)
            pdf.lines(sentence)
            pdf.turn_page()
