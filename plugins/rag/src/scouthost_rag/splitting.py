"""Splitting Markdown into excerpts. Every word lands in at least one, and none spans two sections."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from scouthost import ParameterError, markdown_sections

UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
"""The ranges of Chinese and Japanese, which have no spaces; each of their characters counts as a word."""

_WORD = re.compile(rf"[{UNSPACED}][。！？、，]?|[^\s{UNSPACED}]{{1,500}}")
_PAGE_MARKER = re.compile(r"^<!-- page (\d{1,9}) -->$\n*", re.MULTILINE)
_SENTENCE_END = re.compile(r"[.!?。！？][\"'”’)\]*_]*$")
_FENCE = ("```", "~~~")
_SHORTEST_PARAGRAPH = 40
_LONGEST_TITLE = 200
_MOST_WORDS = 10_000_000
MOST_EXCERPTS = 200_000


class Excerpt(NamedTuple):
    """A piece of the text, as it is written there.

    Attributes:
        heading: The headings above it, outermost first, joined by ` > `.
        page: Where its first paragraph starts, if the text has page markers.
    """

    text: str
    heading: str | None
    page: int | None


@dataclass(frozen=True)
class Sizes:
    words: int
    overlap: int

    def __post_init__(self) -> None:
        if self.words < 1 or self.overlap < 0:
            raise ParameterError("chunk_words must be 1 or more, and overlap 0 or more.")
        if self.overlap >= self.words:
            raise ParameterError(
                f"overlap ({self.overlap}) must be less than chunk_words ({self.words}), or a window could never "
                "advance. Lower overlap."
            )


class _Word(NamedTuple):
    """`gap` is the white space before it."""

    text: str
    start: int
    end: int
    gap: str


def split(markdown: str, strategy: str, sizes: Sizes) -> list[Excerpt]:
    text, page_starts, page_numbers = _without_markers(re.sub(r"\r\n?", "\n", markdown))
    cut = {"paragraph": _by_paragraphs, "sentences": _by_sentences, "sliding": _windows}[strategy]
    found: dict[tuple[str, str | None], Excerpt] = {}
    total = 0
    for heading, start, end in _sections(text):
        for words in cut(_words(text, start, end), sizes):
            piece = text[words[0].start : words[-1].end]
            page = page_numbers[bisect_right(page_starts, words[0].start) - 1]
            found.setdefault((piece, heading), Excerpt(piece, heading, page))
            total += len(words)
            if total > _MOST_WORDS or len(found) > MOST_EXCERPTS:
                raise ParameterError(
                    f"This makes over {MOST_EXCERPTS:,} excerpts, or {_MOST_WORDS:,} words in all. "
                    "Raise chunk_words, lower overlap, or split the text."
                )
    return list(found.values())


def _without_markers(markdown: str) -> tuple[str, list[int], list[int | None]]:
    """Return the text, and where in it each page starts, with its number."""
    parts = _PAGE_MARKER.split(markdown)
    starts = [0]
    for part in parts[:-1:2]:
        starts.append(starts[-1] + len(part))
    return "".join(parts[::2]), starts, [None, *map(int, parts[1::2])]


def _sections(text: str) -> Iterator[tuple[str | None, int, int]]:
    """Yield each stretch of text with its headings. A heading with nothing under it stays with the next."""
    sections = markdown_sections(text)
    ends = [*(section.start for section in sections), len(text)]
    yield None, 0, ends[0]
    start = ends[0]
    titles: dict[int, str] = {}
    for section, end in zip(sections, ends[1:], strict=True):
        titles = {level: title for level, title in titles.items() if level < section.level}
        titles[section.level] = section.title[:_LONGEST_TITLE]
        if text[section.body : end].strip() or end == len(text):
            yield " > ".join(titles.values()), start, end
            start = end


def _words(text: str, start: int, end: int) -> list[_Word]:
    words = []
    for match in _WORD.finditer(text, start, end):
        words.append(_Word(match[0], match.start(), match.end(), text[start : match.start()]))
        start = match.end()
    return words


def _windows(words: list[_Word], sizes: Sizes) -> Iterator[list[_Word]]:
    if words:
        for start in range(0, max(len(words) - sizes.overlap, 1), sizes.words - sizes.overlap):
            yield words[start : start + sizes.words]


def _by_paragraphs(words: list[_Word], sizes: Sizes) -> Iterator[list[_Word]]:
    """Pieces that say little alone are joined: a short one to its neighbour, and a listing to what introduces it."""
    pieces: list[list[_Word]] = []
    for paragraph in _paragraphs(words):
        if pieces and (_is_lead_in(pieces[-1]) or paragraph[0].text.startswith(_FENCE)):
            pieces[-1] += paragraph
        else:
            pieces.append(paragraph)
    if len(pieces) > 1 and _is_short(pieces[-1]):
        last = pieces.pop()
        pieces[-1] += last
    for piece in pieces:
        yield from _windows(piece, sizes)


def _paragraphs(words: list[_Word]) -> Iterator[list[_Word]]:
    """Yield the runs of words between blank lines. A blank line inside a code fence ends none."""
    start, fence = 0, ""
    for index, word in enumerate(words):
        if index and not fence and word.gap.count("\n") > 1:
            yield words[start:index]
            start = index
        if word.text.startswith(fence or _FENCE) and (not index or "\n" in word.gap):
            marks = word.text[: len(word.text) - len(word.text.lstrip(word.text[0]))]
            fence = "" if fence else marks
    if words:
        yield words[start:]


def _is_short(piece: list[_Word]) -> bool:
    return piece[-1].end - piece[0].start < _SHORTEST_PARAGRAPH


def _is_lead_in(piece: list[_Word]) -> bool:
    last_line = next((word for word in reversed(piece) if "\n" in word.gap), piece[0])
    ends_in_heading = not last_line.text.strip("#")
    return _is_short(piece) or ends_in_heading or piece[-1].text.endswith(":")


def _by_sentences(words: list[_Word], sizes: Sizes) -> Iterator[list[_Word]]:
    """Yield runs of as many whole sentences as fit. One that is too long by itself is windowed."""
    starts = [index for index, pair in enumerate(pairwise(words), 1) if _is_sentence_break(*pair)]
    packed: list[_Word] = []
    for start, end in pairwise([0, *starts, len(words)]):
        if len(packed) + end - start > sizes.words:
            yield from _windows(packed, sizes)
            packed = []
        packed += words[start:end]
    yield from _windows(packed, sizes)


def _is_sentence_break(word: _Word, following: _Word) -> bool:
    starts_item = "\n" in following.gap and following.text in ("-", "*", "+", "|")
    ends_sentence = _SENTENCE_END.search(word.text) and not following.text[0].islower()
    return bool(following.gap.count("\n") > 1 or starts_item or ends_sentence)
