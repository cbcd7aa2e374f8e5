"""Reading pages and bookmarks with PDFium. Its raw calls are used where they are made for every word."""

import ctypes
import math
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import pypdfium2 as pdfium  # type: ignore[import-untyped]
from pypdfium2 import raw

from scouthost_convert.pdf.layout import SOFT_HYPHEN, Bookmark, Line, Page, Word

_MOST_PAGES = 20_000
_GET_IT_AGAIN = "Get the file again, or try to repair it with qpdf."

# PDFium puts one of two marks in place of a hyphen that ends a line, and leaves out the line break.
_LINE = re.compile("[^\r\n\x02\ufffe]+[\x02\ufffe]?")
_WORD = re.compile(r"\S+")
_CLEAN = {
    **dict.fromkeys([*range(32), *range(0x7F, 0xA0)], "\ufffd"),
    **dict.fromkeys([0x02, 0xFFFE], SOFT_HYPHEN),
    **{ligature: unicodedata.normalize("NFKC", chr(ligature)) for ligature in range(0xFB00, 0xFB07)},
}
_FIXED_PITCH_FLAG = 1
_MONOSPACED = re.compile(
    r"mono(?!type)|courier|consol|menlo|monaco|typewriter|nimbusmon|(cm|cmsl|cmi|sf|ec|tx)tt", re.IGNORECASE
)
_BOLD = re.compile(r"bold|black|heavy|demi|-medi$|cmbx|cmb\d|sfbx", re.IGNORECASE)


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
        self.page_count = len(self._pdf)
        self.was_repaired = not raw.FPDF_DocumentHasValidCrossReferenceTable(self._pdf)
        if self.page_count > _MOST_PAGES:
            raise Unreadable(f"has over {_MOST_PAGES:,} pages. Split it, as with `qpdf --split-pages`.")

    def pages(self) -> Iterator[Page]:
        for index in range(self.page_count):
            try:
                with closing(self._pdf[index]) as page:
                    yield _read_page(index + 1, page)
            except pdfium.PdfiumError:
                raise Unreadable(f"is damaged: page {index + 1} cannot be read. {_GET_IT_AGAIN}") from None

    def outline(self) -> list[Bookmark]:
        bookmarks = []
        for entry in self._pdf.get_toc():
            if (target := entry.get_dest()) and (index := target.get_index()) is not None:
                bookmarks.append(Bookmark(entry.get_title(), entry.level + 1, index + 1))
        return bookmarks


class _Rule(NamedTuple):
    y: float
    left: float
    right: float


class _Font(NamedTuple):
    size: float
    is_bold: bool
    is_monospaced: bool


def _read_page(number: int, page: Any) -> Page:
    kinds, rules = [], []
    left, bottom, right, top = (ctypes.c_float() for _ in range(4))
    for index in range(raw.FPDFPage_CountObjects(page.raw)):
        drawn = raw.FPDFPage_GetObject(page.raw, index)
        kinds.append(raw.FPDFPageObj_GetType(drawn))
        if kinds[-1] == raw.FPDF_PAGEOBJ_PATH and raw.FPDFPageObj_GetBounds(drawn, left, bottom, right, top):
            is_like_underscore = top.value - bottom.value < 1.5 and 2 < right.value - left.value < 10
            rules += [_Rule(top.value, left.value, right.value)] if is_like_underscore else []
    rules.sort()
    text = _TextLayer(page)
    if text.turns * 90 != page.get_rotation():
        # PDFium orders the text as the page is displayed, which reverses the lines of one that lies on its side.
        page.set_rotation(text.turns * 90)
        text = _TextLayer(page)
    lines = text.lines(number)
    for line in lines:
        if not line.is_monospaced:
            _restore_underscores(line, rules)
    has_graphics = raw.FPDF_PAGEOBJ_IMAGE in kinds or raw.FPDF_PAGEOBJ_FORM in kinds or len(kinds) > 100
    return Page(number, lines, kinds.count(raw.FPDF_PAGEOBJ_IMAGE), has_graphics)


def _restore_underscores(line: Line, rules: list[_Rule]) -> None:
    """TeX draws an underscore as a short rule, so the text layer reads `max_size` as two words."""
    on_baseline = rules[bisect_left(rules, (line.baseline - 1,)) : bisect_right(rules, (line.baseline + 1.5,))]
    words, near = line.words, line.size / 6
    for rule in sorted(on_baseline, key=lambda rule: rule.left):
        at = bisect_right(words, rule.left, key=lambda word: word.left)
        before = words[at - 1 : at] if at and abs(rule.left - words[at - 1].right) < near else []
        after = words[at : at + 1] if at < len(words) and abs(words[at].left - rule.right) < near else []
        if before or after:
            parts = [*before, Word("_", rule.left, rule.right), *after]
            joined = Word("".join(part.text for part in parts), parts[0].left, parts[-1].right)
            words[at - len(before) : at + len(after)] = [joined]


class _TextLayer:
    """A page's characters, by their index. Positions are turned so that most of the text runs to the right."""

    def __init__(self, page: Any) -> None:
        # It is closed with its page, or when this reference goes.
        text = self._text_page = page.get_textpage()
        self._handle = text.raw
        self._text: str = text.get_text_range()
        if len(self._text) != (count := text.count_chars()):
            # Indexes into the quick form drift after control characters and surrogate pairs.
            self._text = "".join(chr(raw.FPDFText_GetUnicode(self._handle, index)) for index in range(count))
        self._fonts: dict[bytes, tuple[bool, bool]] = {}
        self._name, self._flags = ctypes.create_string_buffer(256), ctypes.c_int()
        self._matrix, self._box = raw.FS_MATRIX(), raw.FS_RECTF()
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        starts = [word.start() for word in _WORD.finditer(self._text)]
        turns = [self._quarter_turns(index) for index in starts[:: len(starts) // 9 + 1]]
        self.turns = max(turns, key=turns.count, default=0)

    def lines(self, page: int) -> list[Line]:
        lines: list[Line] = []
        for found in _LINE.finditer(self._text):
            if not (words := list(_WORD.finditer(self._text, *found.span()))):
                continue
            line = self._line(page, words)
            # PDFium also breaks a line at a superscript.
            if lines and _is_rest_of(lines[-1], line):
                lines[-1].words += line.words
                lines[-1].is_monospaced &= line.is_monospaced
            else:
                lines.append(line)
        return lines

    def _line(self, page: int, words: list[re.Match[str]]) -> Line:
        middles = [(word.start() + word.end() - 1) // 2 for word in words]
        samples = [(self._font(index), index) for index in (middles[0], middles[len(words) // 2], middles[-1])]
        # Code within prose is often set smaller, so the prose gives the line its size.
        prose = [(font, index) for font, index in samples if not font.is_monospaced]
        font, typical = sorted(prose or samples)[len(prose or samples) // 2]
        # A sign that a monospaced font lacks is drawn in another.
        is_monospaced = len(prose) < len(samples) and all(
            self._font(index).is_monospaced or not (self._text[index].isascii() or self._text[index].isalpha())
            for index in middles
        )
        placed = [
            Word(_clean(word[0]), self._extent(word.start())[0], self._extent(word.end() - 1)[1]) for word in words
        ]
        raw.FPDFText_GetCharOrigin(self._handle, typical, self._x, self._y)
        baseline = (self._y.value, -self._x.value, -self._y.value, self._x.value)[self.turns]
        return Line(page, placed, baseline, font.size, all(each.is_bold for each, _ in samples), is_monospaced)

    def _extent(self, index: int) -> tuple[float, float]:
        box = self._box
        raw.FPDFText_GetLooseCharBox(self._handle, index, box)
        low, high = (box.bottom, box.top) if self.turns % 2 else (box.left, box.right)
        return (low, high) if self.turns < 2 else (-high, -low)

    def _quarter_turns(self, index: int) -> int:
        raw.FPDFText_GetMatrix(self._handle, index, self._matrix)
        return round(math.atan2(self._matrix.b, self._matrix.a) / (math.pi / 2)) % 4

    def _font(self, index: int) -> _Font:
        self._name.value = b""
        raw.FPDFText_GetFontInfo(self._handle, index, self._name, len(self._name), self._flags)
        if (name := self._name.value) not in self._fonts:
            family = name.decode("latin-1").rpartition("+")[2]
            is_fixed = bool(self._flags.value & _FIXED_PITCH_FLAG or _MONOSPACED.search(family))
            self._fonts[name] = bool(_BOLD.search(family)), is_fixed
        is_bold, is_fixed = self._fonts[name]
        # Some writers set every font at size 1, and scale it.
        raw.FPDFText_GetMatrix(self._handle, index, self._matrix)
        size = abs(raw.FPDFText_GetFontSize(self._handle, index)) * math.hypot(self._matrix.c, self._matrix.d)
        # East Asian prose is of fixed pitch too.
        return _Font(max(round(size, 1), 1), is_bold, is_fixed and self._text[index] < "\u2e80")


def _is_rest_of(line: Line, piece: Line) -> bool:
    return abs(line.baseline - piece.baseline) < line.size / 2 and piece.left > line.right - line.size / 2


def _clean(word: str) -> str:
    if word.isascii() and word.isprintable():
        return word
    return word.translate(_CLEAN).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
