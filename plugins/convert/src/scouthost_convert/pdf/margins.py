"""Dropping running headers, footers and page numbers."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from scouthost_convert.pdf.layout import Line, Page

_ROMAN = [
    tens + units
    for tens in ("", "x", "xx", "xxx")
    for units in ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"]
]
_TOP, _BOTTOM = 1, -1


class _Edge(NamedTuple):
    """A page's outermost row of text.

    Attributes:
        marks: What it would share with other pages if it were a running line: its text, and how far each of its
            numbers is from the page's own.
        is_apart: Whether it is small and set off from the rest, as a running line is.
    """

    lines: list[Line]
    marks: set[str | int]
    is_apart: bool


def without_running_lines(pages: list[Page], body_size: float) -> list[Page]:
    if all(len(page.lines) <= 1 and not page.has_graphics for page in pages):
        return pages  # Labels or slides: with no body, there are no margins.
    # Twice each, for margins of two rows.
    for side in (_TOP, _BOTTOM, _TOP, _BOTTOM):
        edges = [_edge(page, side, body_size) for page in pages if page.lines]
        dropped = {line for edge in _running(edges) for line in edge.lines}
        pages = [page._replace(lines=[line for line in page.lines if line not in dropped]) for page in pages]
    return pages


def _running(edges: list[_Edge]) -> list[_Edge]:
    by_height: defaultdict[int, list[_Edge]] = defaultdict(list)
    for edge in edges:
        by_height[round(edge.lines[0].baseline / 3)].append(edge)
    running = []
    for row in by_height.values():
        counts = Counter(mark for edge in row for mark in edge.marks)
        repeating = [edge for edge in row if edge.is_apart and any(counts[mark] > 1 for mark in edge.marks)]
        if len(repeating) >= max(len(row) * 0.6, len(edges) / 4):
            running += repeating
        else:
            # Such as the number at the foot of a chapter's first page, in a book that has it at the head elsewhere.
            running += [edge for edge in repeating if _is_bare_number(edge) and len(repeating) > len(row) / 2]
    return running


def _edge(page: Page, side: int, body_size: float) -> _Edge:
    outermost = max(side * line.baseline for line in page.lines)
    depths = {line: outermost - side * line.baseline for line in page.lines}
    row = [line for line, depth in depths.items() if depth < 3]
    gap = min((depth for depth in depths.values() if depth >= 3), default=float("inf"))
    text = " ".join(line.text for line in row)
    numbers = [int(digits) for digits in re.findall(r"\b\d{1,5}\b", text)]
    numbers += [_ROMAN.index(word) for word in text.split() if word in _ROMAN]
    marks: set[str | int] = {text, *(number - page.number for number in numbers)}
    is_small = all(line.size <= body_size * (1.02 if line.is_bold else 1.15) for line in row)
    return _Edge(row, marks, is_small and gap > body_size * 1.6)


def _is_bare_number(edge: _Edge) -> bool:
    text = "".join(line.text for line in edge.lines)
    return text.isdecimal() or text in _ROMAN
