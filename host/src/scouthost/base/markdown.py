"""The sections of a Markdown text."""

from __future__ import annotations

import re
from typing import NamedTuple


class Section(NamedTuple):
    """A heading and all below it, up to the next heading of its level or a higher one. Positions count characters.

    Attributes:
        level: 1 for `#`.
        title: The heading's text.
        start: Where the heading starts.
        body: Where the text below it starts.
        end: Where the section ends.
    """

    level: int
    title: str
    start: int
    body: int
    end: int


def markdown_sections(text: str) -> list[Section]:
    """Return the sections in order, as CommonMark reads them: a `#` in a code fence or a quote opens none."""
    from markdown_it import MarkdownIt

    starts = [0, *(match.end() for match in re.finditer(r"\r\n?|\n", text)), len(text)]
    tokens = MarkdownIt().disable("inline").parse(text.removeprefix("\ufeff"))
    sections: list[Section] = []
    still_open: list[int] = []
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            level, start = int(token.tag[1]), starts[token.map[0]]
            while still_open and sections[last := still_open[-1]].level >= level:
                sections[still_open.pop()] = sections[last]._replace(end=start)
            still_open.append(len(sections))
            sections.append(Section(level, tokens[index + 1].content, start, starts[token.map[1]], len(text)))
    return sections
