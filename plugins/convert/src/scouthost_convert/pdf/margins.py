"""Dropping running headers, footers and page numbers.

A line in doubt stays: a stray header costs less than a lost row or footnote.
"""

import re
from collections import Counter, defaultdict
from itertools import pairwise
from typing import NamedTuple

from scouthost_convert.pdf.layout import Line, Page
from scouthost_convert.pdf.lines import cells

_ROMAN = [
    tens + units
    for tens in ("", "x", "xx", "xxx")
    for units in ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"]
]
_NUMBER = re.compile(r"\b(?:\d{1,5}|[ivx]+)\b")
# As in "Page 3", "3 of 90", "3/90" and "Handbook | 3".
_NAMED_NUMBER = re.compile(
    r"(?:\b[Pp]age|\bPAGE|\b[Pp]g?\.|[|•·–—] ) ?(\d{1,5}|[ivx]+)\b|\b(\d{1,5})(?: ?/ ?\d| of \d| [|•·–—])"
)
_TOP, _BOTTOM = 1, -1
_SAME_HEIGHT = 3
_MARGIN_SHARE = 0.25


class _Edge(NamedTuple):
    """A page's outermost row of text.

    Attributes:
        numberings: How far each number that may be the page's is from the page's place in the file.
        is_apart: Whether it is small, near the paper's edge and set off from the rest, as a running line is.
        runs_on: Whether the next row looks like more of the same, as in a table.
    """

    lines: list[Line]
    text: str
    numberings: set[tuple[str, int]]
    is_apart: bool
    runs_on: bool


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
        by_height[round(edge.lines[0].baseline / _SAME_HEIGHT)].append(edge)
    running = []
    for peers in by_height.values():
        if sum(edge.runs_on for edge in peers) > len(peers) / 2:
            continue
        repeating = [edge for edge in _repeating(peers) if edge.is_apart]
        if len(repeating) >= max(len(peers) * 0.6, len(edges) / 4):
            running += repeating
        elif len(repeating) > len(peers) / 2:
            # Such as the number at the foot of a chapter's first page, in a book that has it at the head elsewhere.
            running += [edge for edge in repeating if _NUMBER.fullmatch(edge.text)]
    return running


def _repeating(peers: list[_Edge]) -> list[_Edge]:
    """Those whose text another has too, or whose number counts on from a neighbour's; far ones agree by chance."""
    texts = Counter(edge.text for edge in peers)
    in_step = set()
    for (index, edge), (next_index, next_edge) in pairwise(enumerate(peers)):
        if edge.numberings & next_edge.numberings:
            in_step |= {index, next_index}
    return [edge for index, edge in enumerate(peers) if texts[edge.text] > 1 or index in in_step]


def _edge(page: Page, side: int, body_size: float) -> _Edge:
    row, rest = _outermost(page.lines, side)
    second, rest = _outermost(rest, side)
    third, _ = _outermost(rest, side)
    gap = _distance(row, second)
    row_cells = _cells(row)

    is_small = all(line.size <= body_size * (1.02 if line.is_bold else 1.15) for line in row)
    paper_edge = page.top if side == _TOP else page.bottom
    is_in_margin = abs(paper_edge - row[0].baseline) < (page.top - page.bottom) * _MARGIN_SHARE
    is_evenly_spaced = gap < body_size * 3 and abs(gap - _distance(second, third)) < 0.5
    is_in_table = gap < body_size * 4 and len(row_cells) > 1 and len(_cells(second)) >= len(row_cells)
    return _Edge(
        row,
        " ".join(row_cells),
        _numberings(row_cells, page.number),
        is_apart=is_small and is_in_margin and gap > body_size * 1.6,
        runs_on=is_evenly_spaced or is_in_table,
    )


def _outermost(lines: list[Line], side: int) -> tuple[list[Line], list[Line]]:
    """The row of lines that is nearest to a side, and the other lines."""
    limit = max((side * line.baseline for line in lines), default=0) - _SAME_HEIGHT
    row = [line for line in lines if side * line.baseline > limit]
    return row, [line for line in lines if side * line.baseline <= limit]


def _distance(row: list[Line], other: list[Line]) -> float:
    return abs(row[0].baseline - other[0].baseline) if other else float("inf")


def _cells(row: list[Line]) -> list[str]:
    return [cell for line in row for cell in cells(line)]


def _numberings(row_cells: list[str], place: int) -> set[tuple[str, int]]:
    """Each goes with the words that the next page must have around its number too; none if it is plainly a page's.

    Footnotes and invoices count up page by page as well, but among other words each time, or from a high number.
    """
    found = set()
    for cell in row_cells:
        named = {before or after for before, after in _NAMED_NUMBER.findall(cell)}
        wording = _NUMBER.sub("#", cell)
        is_alone = not any(map(str.isalpha, wording))
        for number in _NUMBER.findall(cell):
            if not (number.isdecimal() or number in _ROMAN):
                continue
            offset = (int(number) if number.isdecimal() else _ROMAN.index(number)) - place
            if is_alone or number in named:
                found.add(("", offset))
            elif offset <= 0:
                found.add((wording, offset))
    return found
