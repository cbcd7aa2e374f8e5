"""Dropping running headers, footers and page numbers, where that loses nothing.

The look of a line cannot tell a running head from "Patient 2" or a warning on every record. So a row in the margin goes
only if each of its parts is the page's number, repeats a heading, or repeats one fixed line over text that runs on from
page to page. The first copy of such a fixed line stays. A row in any doubt stays whole.
"""

import re
from collections import Counter, defaultdict
from itertools import pairwise
from typing import NamedTuple

from scouthost_convert.pdf.layout import Line, Page
from scouthost_convert.pdf.lines import cells, ends_sentence
from scouthost_convert.pdf.page_numbers import Numbering, split_page_number

# As in "Chapter 4: Functions", "4.2 Functions" and "Appendix A. Functions".
_SECTION_LABEL = re.compile(r"^(?:(?:chapter|appendix|section|part) \w{1,4}|\d{1,3}(?:\.\d+)*)[.:]? ")
_LABELLED_VALUE = re.compile(r"\w: ")
_TOP, _BOTTOM = 1, -1
_SAME_HEIGHT = 3
_MARGIN_SHARE = 0.25
_FEWEST_WORDS_OF_PROSE = 6


class _Edge(NamedTuple):
    """A page's outermost row of text.

    Attributes:
        words: The row's text without what may be the page's number.
        numbering: That number, if there is one.
        is_apart: Whether it is small, near the paper's edge and set off from the rest, as a running line is.
        runs_on: Whether the next row looks like more of the same, as in a table.
    """

    page: int
    lines: list[Line]
    words: str
    numbering: Numbering | None
    is_apart: bool
    runs_on: bool


class _Body(NamedTuple):
    """What the text between the margins shows.

    Attributes:
        headings: The page on which each heading first stands.
        is_continuous: Whether sentences run on from page to page, as they do not in a stack of records.
    """

    headings: dict[str, int]
    is_continuous: bool


def without_running_lines(pages: list[Page], body_size: float) -> list[Page]:
    """Return the pages without the rows that are beyond doubt running heads or page numbers."""
    if all(len(page.lines) <= 1 and not page.has_graphics for page in pages):
        return pages  # Labels or slides: with no body, there are no margins.
    rows = _margin_rows(pages, body_size)
    recurring = {line for peers in rows for edge in _recurring(peers) for line in edge.lines}
    body = _Body(_headings(pages, body_size), _is_continuous([_without(page, recurring) for page in pages]))
    dropped = {line for peers in rows for edge in _running(peers, body, len(pages)) for line in edge.lines}
    return [_without(page, dropped) for page in pages]


def _without(page: Page, lines: set[Line]) -> Page:
    return page._replace(lines=[line for line in page.lines if line not in lines])


def _margin_rows(pages: list[Page], body_size: float) -> list[list[_Edge]]:
    """Return the rows that stand in a margin, grouped by their height on the page."""
    rows = []
    # Twice each, for margins of two rows.
    for side in (_TOP, _BOTTOM, _TOP, _BOTTOM):
        by_height: defaultdict[int, list[_Edge]] = defaultdict(list)
        for page in pages:
            if page.lines:
                edge = _edge(page, side, body_size, len(pages))
                by_height[round(edge.lines[0].baseline / _SAME_HEIGHT)].append(edge)
        found = [peers for peers in by_height.values() if _is_margin(peers)]
        apart = {line for peers in found for edge in peers if edge.is_apart for line in edge.lines}
        pages = [_without(page, apart) for page in pages]
        rows += found
    return rows


def _recurring(peers: list[_Edge]) -> list[_Edge]:
    """Return the rows that have a number or words in common with others, and so are no part of a sentence."""
    repeats = Counter(edge.words for edge in peers)
    return [edge for edge in peers if edge.is_apart and (edge.numbering or repeats[edge.words] > 1)]


def _is_margin(peers: list[_Edge]) -> bool:
    """Tell whether rows at one height stand in a margin, and are not the first or last ones of the body."""
    half = len(peers) / 2
    stands_apart = sum(edge.is_apart for edge in peers) > half
    return len(peers) > 1 and stands_apart and sum(edge.runs_on for edge in peers) <= half


def _running(peers: list[_Edge], body: _Body, page_count: int) -> list[_Edge]:
    """Choose, of the rows at one height, those that say nothing of their own."""
    counting = _pages_counted(peers, body)
    fixed = _fixed_lines(peers, page_count) if body.is_continuous else set()
    repeats = Counter(edge.words for edge in peers)
    running, seen = [], set()
    for edge in peers:
        if not edge.is_apart or (edge.numbering and edge.page not in counting):
            continue
        heading_page = body.headings.get(_as_title(edge.words))
        repeats_heading = heading_page is not None and heading_page <= edge.page
        is_head = repeats_heading and (edge.numbering is not None or repeats[edge.words] > 1)
        if not edge.words or is_head or (edge.words in fixed and edge.words in seen):
            running.append(edge)
        seen.add(edge.words)
    return running


def _pages_counted(peers: list[_Edge], body: _Body) -> set[int]:
    """Return the pages whose number counts on from a neighbour's; far ones agree by chance."""
    counted = set()
    for edge, following in pairwise(peers):
        first, second = edge.numbering, following.numbering
        if not first or not second or first.offset != second.offset:
            continue
        # Tickets and invoices count up too, but from a high number, and no sentence runs from one to the next.
        if first.is_named or first.offset <= 0 or body.is_continuous:
            counted |= {edge.page, following.page}
    return counted if len(counted) > len(peers) / 2 else set()


def _fixed_lines(peers: list[_Edge], page_count: int) -> set[str]:
    """Return the words that all odd or all even pages have here. A line that ever changes is about its page."""
    if len(peers) <= page_count / 2:
        return set()
    fixed = set()
    for parity in (0, 1):
        texts = {edge.words for edge in peers if edge.page % 2 == parity and edge.is_apart and edge.words}
        if len(texts) == 1:
            fixed |= texts
    return {text for text in fixed if not _LABELLED_VALUE.search(text)}


def _headings(pages: list[Page], body_size: float) -> dict[str, int]:
    """Map the titles that are set in large type to their first page."""
    headings: dict[str, int] = {}
    for page in pages:
        for line in page.lines:
            if not _is_small(line, body_size) and (title := _as_title(line.text)):
                headings.setdefault(title, page.number)
    return headings


def _as_title(text: str) -> str:
    return " ".join(re.findall(r"\w+", _SECTION_LABEL.sub("", text.casefold())))


def _is_continuous(pages: list[Page]) -> bool:
    crossings = 0
    for page, following in pairwise(pages):
        if page.lines and following.lines:
            last, first = page.lines[-1], following.lines[0]
            is_unfinished = len(last.words) >= _FEWEST_WORDS_OF_PROSE and not ends_sentence(last.words[-1])
            crossings += is_unfinished and first.text[0].islower()
    # Most pages of a manual end with a paragraph or a listing, so a few crossings must do.
    return crossings >= max(len(pages) / 20, 1)


def _is_small(line: Line, body_size: float) -> bool:
    return line.size <= body_size * (1.02 if line.is_bold else 1.15)


def _edge(page: Page, side: int, body_size: float, page_count: int) -> _Edge:
    row, rest = _outermost(page.lines, side)
    second, rest = _outermost(rest, side)
    third, _ = _outermost(rest, side)
    gap = _distance(row, second)
    row_cells = _cells(row)

    is_small = all(_is_small(line, body_size) for line in row)
    paper_edge = page.top if side == _TOP else page.bottom
    is_in_margin = abs(paper_edge - row[0].baseline) < (page.top - page.bottom) * _MARGIN_SHARE
    is_evenly_spaced = gap < body_size * 3 and abs(gap - _distance(second, third)) < 0.5
    is_in_table = gap < body_size * 4 and len(row_cells) > 1 and len(_cells(second)) >= len(row_cells)
    words, numbering = split_page_number(row_cells, page.number, page_count)
    return _Edge(
        page.number,
        row,
        words,
        numbering,
        is_apart=is_small and is_in_margin and gap > body_size * 1.6,
        runs_on=is_evenly_spaced or is_in_table,
    )


def _outermost(lines: list[Line], side: int) -> tuple[list[Line], list[Line]]:
    """Return the row of lines that is nearest to a side, and the other lines."""
    limit = max((side * line.baseline for line in lines), default=0) - _SAME_HEIGHT
    row = [line for line in lines if side * line.baseline > limit]
    return row, [line for line in lines if side * line.baseline <= limit]


def _distance(row: list[Line], other: list[Line]) -> float:
    return abs(row[0].baseline - other[0].baseline) if other else float("inf")


def _cells(row: list[Line]) -> list[str]:
    return [cell for line in row for cell in cells(line)]
