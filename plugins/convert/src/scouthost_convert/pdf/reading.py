"""Reading pages and bookmarks with PDFium."""

import ctypes
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pypdfium2 as pdfium  # type: ignore[import-untyped]
from pypdfium2 import raw

from scouthost_convert.pdf.fields import read_fields, with_fields
from scouthost_convert.pdf.layout import Bookmark, Line, Page, Rule, Ruling, Word
from scouthost_convert.pdf.overprint import without_overprint
from scouthost_convert.pdf.ruling import RulingReader
from scouthost_convert.pdf.text_layer import TextLayer

_MOST_PAGES = 20_000
_GET_IT_AGAIN = "Get the file again, or try to repair it with qpdf."


class Unreadable(Exception):
    """Why a PDF gives no text, as the rest of a sentence that starts with its name."""


class Document:
    def __init__(self, path: Path) -> None:
        try:
            self._pdf = pdfium.PdfDocument(path)
        except pdfium.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise Unreadable(
                    "is encrypted. Save a copy without its password, as with `qpdf --decrypt`, and convert that."
                ) from None
            raise Unreadable(f"is damaged or cut short, and cannot be opened. {_GET_IT_AGAIN}") from None
        self._path = path
        self.is_dynamic_form = self._pdf.get_formtype() == raw.FORMTYPE_XFA_FULL
        self.page_count = len(self._pdf)
        self.was_repaired = not raw.FPDF_DocumentHasValidCrossReferenceTable(self._pdf)
        if self.page_count > _MOST_PAGES:
            raise Unreadable(f"has over {_MOST_PAGES:,} pages. Split it, as with `qpdf --split-pages`.")

    def pages(self) -> Iterator[Page]:
        rulings = RulingReader(self._path, self._pdf)
        if self._pdf.get_formtype() != raw.FORMTYPE_NONE:
            self._pdf.init_forms()
        for index in range(self.page_count):
            try:
                with closing(self._pdf[index]) as page:
                    yield _read_page(index + 1, page, self._pdf.formenv, rulings)
            except pdfium.PdfiumError:
                raise Unreadable(f"is damaged: page {index + 1} cannot be read. {_GET_IT_AGAIN}") from None

    def outline(self) -> list[Bookmark]:
        bookmarks = []
        for entry in self._pdf.get_toc():
            if (target := entry.get_dest()) and (index := target.get_index()) is not None:
                bookmarks.append(Bookmark(entry.get_title(), entry.level + 1, index + 1))
        return bookmarks


def _read_page(number: int, page: Any, form: Any, rulings: RulingReader) -> Page:
    text = TextLayer(page)
    if text.turns * 90 != page.get_rotation():
        # PDFium orders the text as the page is displayed, which reverses the lines of one that lies on its side.
        page.set_rotation(text.turns * 90)
        text = TextLayer(page)
    lines = without_overprint(text.lines(number))

    drawn = [raw.FPDFPage_GetObject(page.raw, index) for index in range(raw.FPDFPage_CountObjects(page.raw))]
    kinds = [raw.FPDFPageObj_GetType(drawing) for drawing in drawn]
    rules = _short_rules(drawing for drawing, kind in zip(drawn, kinds, strict=True) if kind == raw.FPDF_PAGEOBJ_PATH)
    for line in lines:
        if not line.is_monospaced:
            _restore_underscores(line, rules)
    lines = with_fields(lines, list(read_fields(page, form, text.place)), number)

    # PDF's "form object" is a group of drawings, and has nothing to do with a form's fields.
    has_groups = raw.FPDF_PAGEOBJ_FORM in kinds
    images = kinds.count(raw.FPDF_PAGEOBJ_IMAGE)
    if has_groups:
        images = len(list(page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE])))
    corners = page.get_bbox()
    bottom, top = sorted([text.place(*corners[:2])[1], text.place(*corners[2:])[1]])
    has_graphics = bool(images) or has_groups or len(kinds) > 100
    ruling = Ruling([], [])
    if lines and (has_groups or raw.FPDF_PAGEOBJ_PATH in kinds):
        height = corners[3] - corners[1]
        ruling = rulings.read(number - 1, lambda x, y: text.place(x, height - y))
    return Page(number, lines, bottom, top, images, has_graphics, ruling)


def _short_rules(paths: Iterable[Any]) -> list[Rule]:
    """Return the drawn lines that have the size of an underscore, lowest first."""
    rules = []
    left, bottom, right, top = (ctypes.c_float() for _ in range(4))
    for path in paths:
        is_flat = raw.FPDFPageObj_GetBounds(path, left, bottom, right, top) and top.value - bottom.value < 1.5
        if is_flat and 2 < right.value - left.value < 10:
            rules.append(Rule(top.value, left.value, right.value))
    return sorted(rules)


def _restore_underscores(line: Line, rules: list[Rule]) -> None:
    """TeX draws an underscore as a short rule, so the text layer reads `max_size` as two words."""
    on_baseline = rules[bisect_left(rules, (line.baseline - 1,)) : bisect_right(rules, (line.baseline + 1.5,))]
    words, near = line.words, line.size / 6
    for rule in sorted(on_baseline, key=lambda rule: rule.left):
        at = bisect_right(words, rule.left, key=lambda word: word.left)
        before = words[at - 1 : at] if at and abs(rule.left - words[at - 1].right) < near else []
        after = words[at : at + 1] if at < len(words) and abs(words[at].left - rule.right) < near else []
        if before or after:
            parts = [*before, Word("_", rule.left, rule.right, line.baseline), *after]
            joined = Word("".join(part.text for part in parts), parts[0].left, parts[-1].right, parts[0].baseline)
            words[at - len(before) : at + len(after)] = [joined]
