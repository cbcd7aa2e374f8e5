"""A page's text as lines of placed words. It uses PDFium's raw calls, since several are made for every word."""

import ctypes
import math
import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from pypdfium2 import raw  # type: ignore[import-untyped]

from scouthost_convert.pdf.layout import SOFT_HYPHEN, Line, Word

# PDFium puts one of two marks in place of a hyphen that ends a line, and leaves out the line break.
_LINE = re.compile("[^\r\n\x02\ufffe]+[\x02\ufffe]?")
_WORD = re.compile(r"[\S\x1c-\x1f]+")  # Python counts these four codes as white space; fonts use them for glyphs.
_CLEAN = {
    **dict.fromkeys([*range(32), *range(0x7F, 0xA0)], "\ufffd"),
    **dict.fromkeys([0x02, 0xFFFE], SOFT_HYPHEN),
    **{ligature: unicodedata.normalize("NFKC", chr(ligature)) for ligature in range(0xFB00, 0xFB07)},
}
# TeX's bitmap fonts have no name and map nothing to Unicode. These are the codes of its T1 encoding that ASCII lacks.
_TEX_CODES = str.maketrans(
    {"\x10": "“", "\x11": "”", "\x15": "–", "\x16": "—", "\x88": "•"}
    | {"\x1b": "ff", "\x1c": "fi", "\x1d": "fl", "\x1e": "ffi", "\x1f": "ffl"}
)
_NUMBER = re.compile("[-+−]?[0-9]+")
_SUPERSCRIPTS = dict(zip("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻", strict=True))
_FIXED_PITCH_FLAG = 1
_MONOSPACED = re.compile(
    r"mono(?!type)|courier|consol|menlo|monaco|typewriter|nimbusmon|(cm|cmsl|cmi|sf|ec|tx)tt", re.IGNORECASE
)
_BOLD = re.compile(r"bold|black|heavy|demi|-medi$|cmbx|cmb\d|sfbx", re.IGNORECASE)


class _Font(NamedTuple):
    size: float
    is_bold: bool
    is_monospaced: bool


class TextLayer:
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
        self._text = self._with_superscripts()

    def place(self, x: float, y: float) -> tuple[float, float]:
        """Return where a point of the page lies, once the page is turned."""
        return ((x, y), (y, -x), (-x, -y), (-y, x))[self.turns]

    def lines(self, page: int) -> list[Line]:
        lines: list[Line] = []
        for start, end in self._line_spans():
            if not (words := list(_WORD.finditer(self._text, start, end))):
                continue
            line = self._line(page, words)
            # PDFium also breaks a line at a superscript.
            if lines and _is_rest_of(lines[-1], line):
                _append(lines[-1], line)
            else:
                lines.append(line)
        for line in lines:
            _put_in_order(line)
        return lines

    def _line_spans(self) -> Iterator[tuple[int, int]]:
        """Yield where each line starts and ends. PDFium runs a lone character into the word drawn above it."""
        for found in _LINE.finditer(self._text):
            start = found.start()
            for word in _WORD.finditer(self._text, *found.span()):
                for cut in self._drops_within(word):
                    yield start, cut
                    start = cut
            yield start, found.end()

    def _drops_within(self, word: re.Match[str]) -> list[int]:
        """Return the indexes of a word's characters that stand a line away from the one before them."""
        first, end = word.span()
        if end - first == 1 or abs(self._baseline(first) - self._baseline(end - 1)) < 3:
            return []
        # A turned label runs up or down the page by right, and so may East Asian text.
        if self._quarter_turns(first) != self.turns or max(word[0]) >= "\u2e80":
            return []
        size = self._font(first).size
        return [at for at in range(first + 1, end) if abs(self._baseline(at) - self._baseline(at - 1)) > size * 0.9]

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
        placed: list[Word] = []
        for word in words:
            left, right = self._extent(word.start())[0], self._extent(word.end() - 1)[1]
            # After a wide gap may come a table's next cell, at a height of its own.
            follows_closely = placed and abs(left - placed[-1].right) < font.size * 0.45
            baseline = placed[-1].baseline if follows_closely else self._baseline(word.start())
            placed.append(Word(self._spelled(word), left, right, baseline))
        is_bold = all(sample.is_bold for sample, _ in samples)
        return Line(page, placed, self._baseline(typical), font.size, is_bold, is_monospaced)

    def _with_superscripts(self) -> str:
        """Return the text with its raised numbers spelled as such: ten to the sixth must not read as 106."""
        characters = list(self._text)
        for number in _NUMBER.finditer(self._text):
            for baseline, run in groupby(range(*number.span()), self._baseline):
                indexes = list(run)
                if self._is_raised(indexes[0], baseline):
                    for index in indexes:
                        characters[index] = _SUPERSCRIPTS[self._text[index]]
        return "".join(characters)

    def _is_raised(self, index: int, baseline: float) -> bool:
        """Return whether a character is smaller than the one before it, and stands right at its shoulder."""
        base = index - 1
        while base >= 0 and self._text[base].isspace():
            base -= 1
        if base < 0 or (rise := baseline - self._baseline(base)) < 1:
            return False
        size = self._font(base).size
        is_near = abs(self._extent(index)[0] - self._extent(base)[1]) < size / 2
        return is_near and size * 0.15 < rise < size * 0.7 and self._font(index).size < size * 0.9

    def _baseline(self, index: int) -> float:
        raw.FPDFText_GetCharOrigin(self._handle, index, self._x, self._y)
        return round(self.place(self._x.value, self._y.value)[1], 2)

    def _spelled(self, word: re.Match[str]) -> str:
        text = word[0]
        if text.isascii() and text.isprintable():
            return text
        if not self._font_name(word.start()):
            text = text.translate(_TEX_CODES)
        return text.translate(_CLEAN).encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def _extent(self, index: int) -> tuple[float, float]:
        box = self._box
        raw.FPDFText_GetLooseCharBox(self._handle, index, box)
        low, high = (box.bottom, box.top) if self.turns % 2 else (box.left, box.right)
        return (low, high) if self.turns < 2 else (-high, -low)

    def _quarter_turns(self, index: int) -> int:
        raw.FPDFText_GetMatrix(self._handle, index, self._matrix)
        return round(math.atan2(self._matrix.b, self._matrix.a) / (math.pi / 2)) % 4

    def _font_name(self, index: int) -> bytes:
        """It also sets `_flags`."""
        self._name.value = b""
        raw.FPDFText_GetFontInfo(self._handle, index, self._name, len(self._name), self._flags)
        return self._name.value

    def _font(self, index: int) -> _Font:
        if (name := self._font_name(index)) not in self._fonts:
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


def _put_in_order(line: Line) -> None:
    """Sort the words of a line that was not drawn from left to right, and join the parts of a word that this parted."""
    jumps_back = any(word.left < before.left - line.size * 3 for before, word in pairwise(line.words))
    is_level = jumps_back and all(abs(word.baseline - line.baseline) < line.size / 3 for word in line.words)
    if not is_level or any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in line.text):
        return
    words: list[Word] = []
    for word in sorted(line.words, key=lambda word: word.left):
        if words and abs(word.left - words[-1].right) < line.size / 8:
            words[-1] = words[-1]._replace(text=words[-1].text + word.text, right=word.right)
        else:
            words.append(word)
    line.words = words


def _append(line: Line, piece: Line) -> None:
    """Add a piece's words to the end of a line.

    A raised number is part of the word that it touches. Raised letters have no spelling, so they stay apart.
    """
    last, first = line.words[-1], piece.words[0]
    meets_superscript = not {last.text[-1], first.text[0]}.isdisjoint(_SUPERSCRIPTS.values())
    if meets_superscript and first.left - last.right < line.size / 10:
        line.words[-1:] = [last._replace(text=last.text + first.text, right=first.right), *piece.words[1:]]
    else:
        line.words += piece.words
    line.is_monospaced &= piece.is_monospaced
