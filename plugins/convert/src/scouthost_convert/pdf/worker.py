"""The child process that opens a PDF: `python -m ...worker check|convert PDF SHOWN_NAME OUTPUT`.

It writes its answer to OUTPUT as JSON. On stdout it prints the number of pages, then a byte for each page read.
"""

import json
import os
import re
import sys
from pathlib import Path
from typing import Any

from scouthost_convert.pdf.blocks import group
from scouthost_convert.pdf.headings import find_headings
from scouthost_convert.pdf.layout import Line, Page, Table, body_size
from scouthost_convert.pdf.margins import without_running_lines
from scouthost_convert.pdf.markdown import render
from scouthost_convert.pdf.reading import Document, Unreadable
from scouthost_convert.pdf.tables.finding import TableFinder

_USE_OCR = "Convert it with docling, which has OCR: put it on PATH, and leave backend at auto."
_UNMAPPED = re.compile("[\ue000-\uf8ff\ufffd]")


def convert(document: Document, shown: str) -> dict[str, Any]:
    os.write(1, f"{document.page_count}\n".encode())
    pages = []
    for page in document.pages():
        pages.append(page)
        os.write(1, b".")
    size = body_size(pages)
    pages = without_running_lines(pages, size)
    lines = [line for page in pages for line in page.lines]
    if not lines and any(page.has_graphics for page in pages):
        raise Unreadable(f"is image-only: it has no text layer, as with a scan. {_USE_OCR}")
    if not lines:
        raise Unreadable("has no text: its pages are blank, or their content is damaged. Check it in a PDF viewer.")
    content: list[Line | Table] = []
    without_tables = []
    finder = TableFinder()
    for page in pages:
        parts = finder.with_tables(page)
        content += parts
        without_tables.append(page._replace(lines=[part for part in parts if isinstance(part, Line)]))
    blocks = group(content, find_headings(without_tables, document.outline(), size))
    markdown = render(blocks, pages, shown)
    return {"markdown": markdown, "warnings": [f"{shown} {doubt}" for doubt in _doubts(document, pages, markdown)]}


def _doubts(document: Document, pages: list[Page], markdown: str) -> list[str]:
    doubts = []
    if document.was_repaired:
        doubts.append("is damaged, and was read as far as it could be repaired. Text may be missing; get it again.")
    if scans := _listed([page for page in pages if page.has_graphics and not page.lines]):
        doubts.append(f"has images but no text on page {scans}. If that is a scan, backend=docling can read it.")
    if document.is_dynamic_form:
        doubts.append("is an XFA form, whose pages only Adobe Reader builds. Print it to a new PDF from there.")
    if len(_UNMAPPED.findall(markdown)) > len(markdown) / 100:
        doubts.append(f"has fonts that do not say which letters they draw, so text is garbled. {_USE_OCR}")
    return doubts


def _listed(pages: list[Page]) -> str:
    from scouthost import name_some  # most conversions have no doubts, and start sooner without the host

    return name_some((page.number for page in pages), 10)


def main(action: str, pdf: str, shown: str, output: str) -> None:
    try:
        document = Document(Path(pdf))
        answer = convert(document, shown) if action == "convert" else {"markdown": "", "warnings": []}
    except Unreadable as error:
        answer = {"refusal": f"{shown} {error}"}
    Path(output).write_text(json.dumps(answer), encoding="ascii")


if __name__ == "__main__":
    main(*sys.argv[1:])
