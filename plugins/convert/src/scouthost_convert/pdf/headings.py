"""Telling which lines are headings: those that the outline names, and those whose font stands out."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from scouthost_convert.pdf.layout import DOT_LEADER, Bookmark, Line, Page

_MOST_LINES = 3
_MOST_CHARACTERS = 200
_NUMBER = re.compile(r"(?:(?:Chapter|Appendix|Part|Section) )?(?:\d+|[A-Z]|[IVX]+)(?:\.\d+)*[.:]? ")
_SECTION_NUMBER = re.compile(r"\d+(\.\d+)+\.? \w")
_LABEL = re.compile(r"(Chapter|Appendix|Part) \w{1,4}")


class Heading(NamedTuple):
    lines: list[Line]
    level: int


def find_headings(pages: list[Page], outline: list[Bookmark], body_size: float) -> list[Heading]:
    named = _named_by_outline(pages, outline)
    taken = {line for heading in named for line in heading.lines}
    runs = [run for page in pages for run in _standing_out(page, body_size, taken)]
    levels = _levels_by_size(runs, named, has_title_page=len(pages) > 3)
    return _with_labels_joined(pages, named + [Heading(run, levels[run[0].size]) for run in runs])


def _named_by_outline(pages: list[Page], outline: list[Bookmark]) -> list[Heading]:
    headings = []
    taken: set[Line] = set()
    candidates: dict[int, dict[str, list[list[Line]]]] = {}
    for bookmark in outline:
        if bookmark.page > len(pages):
            continue
        if bookmark.page not in candidates:
            candidates[bookmark.page] = _possible_titles(pages[bookmark.page - 1])
        runs = [run for run in candidates[bookmark.page].get(_letters(bookmark.title), ()) if taken.isdisjoint(run)]
        if runs:
            run = max(runs, key=lambda run: (run[0].size, run[0].is_bold))
            taken.update(run)
            headings.append(Heading(run, min(bookmark.level, 6)))
    return headings


def _possible_titles(page: Page) -> dict[str, list[list[Line]]]:
    """Return each run of a few lines, by its letters with and without a leading number.

    Outlines often leave that number out.
    """
    titles = defaultdict(list)
    letters = [_letters(line.text) for line in page.lines]
    for start, first in enumerate(page.lines):
        number = _NUMBER.match(first.text)
        for end in range(start + 1, min(start + _MOST_LINES, len(page.lines)) + 1):
            if page.lines[end - 1].size != first.size or not letters[end - 1]:
                break
            title = "".join(letters[start:end])
            titles[title].append(page.lines[start:end])
            if number:
                titles[title.removeprefix(_letters(number[0]))].append(page.lines[start:end])
    return titles


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text)).casefold()


def _standing_out(page: Page, body_size: float, taken: set[Line]) -> Iterator[list[Line]]:
    runs: list[list[Line]] = []
    for index, line in enumerate(page.lines):
        if line in taken:
            continue
        if runs and runs[-1][-1] is page.lines[index - 1] and _wraps_into(runs[-1][-1], line):
            runs[-1].append(line)
        elif line.size >= body_size * (1.05 if line.is_bold else 1.15) or (
            line.is_bold and line.size >= body_size and _SECTION_NUMBER.match(line.text)
        ):
            runs.append([line])
    for run in runs:
        text = " ".join(line.text for line in run)
        is_title = re.search(r"[^\W\d_]{2}", text) and not DOT_LEADER.search(text)
        if is_title and len(run) <= _MOST_LINES and len(text) <= _MOST_CHARACTERS:
            yield run


def _wraps_into(above: Line, line: Line) -> bool:
    is_alike = (line.size, line.is_bold) == (above.size, above.is_bold)
    return is_alike and 0 < above.baseline - line.baseline < line.size * 1.5 and not _SECTION_NUMBER.match(line.text)


def _levels_by_size(runs: list[list[Line]], named: list[Heading], *, has_title_page: bool) -> dict[float, int]:
    """Return the level of heading for each font size.

    A size has the level that the outline gives it; any other lies one below the next larger size.
    """
    known: defaultdict[float, Counter[int]] = defaultdict(Counter)
    for heading in named:
        known[heading.lines[0].size][heading.level] += 1
    in_body = {run[0].size for run in runs if run[0].page > 1 or not has_title_page}
    levels, level = {}, 0
    for size in sorted({run[0].size for run in runs} | known.keys(), reverse=True):
        if size in known:
            level = known[size].most_common(1)[0][0]
        elif size in in_body:
            level += 1
        levels[size] = min(max(level, 1), 6)
    return levels


def _with_labels_joined(pages: list[Page], headings: list[Heading]) -> list[Heading]:
    """Make one heading of "Chapter 9" and the title below it."""
    by_first_line = {heading.lines[0]: heading for heading in headings}
    for page in pages:
        for label, title in pairwise(page.lines):
            are_headings = label in by_first_line and title in by_first_line
            if are_headings and title.size >= label.size and _LABEL.fullmatch(label.text):
                heading = by_first_line.pop(title)
                by_first_line[label] = Heading([label, *heading.lines], heading.level)
    return list(by_first_line.values())
