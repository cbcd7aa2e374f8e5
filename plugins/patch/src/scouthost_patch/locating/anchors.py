"""The lines that text after `@@` names, and the blocks that they open."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from scouthost_patch.locating.index import LineIndex, indent_of, loosest

_WORD = re.compile(r"\w+")
_SECTION = re.compile(r"\[.+\]\s*$")
# What git and `diff -p` take for a heading, and the length from which they may have cut it short.
_HEADING = re.compile(r"[A-Za-z_$]")
_SHORTEST_CUT = 36
# Lines that carry on what stands above them at the same depth: the end of a signature, a brace, a comment.
_CONTINUATION = (")", "{", "#", "//")


class Anchors:
    def __init__(self, index: LineIndex) -> None:
        self._index = index
        self._named: dict[str, Sequence[int]] = {}
        self._block_ends: dict[int, int] = {}

    def resolve(self, anchors: Sequence[str]) -> Sequence[int]:
        """Return the lines that the last anchor may name. Each anchor after the first means its first line below."""
        lines = self._lines_named(anchors[0])
        for anchor in anchors[1:]:
            inner = self._lines_named(anchor)
            following = ((line, bisect_right(inner, line)) for line in lines)
            lines = sorted({inner[at] for line, at in following if at < len(inner) and inner[at] < self.end_of(line)})
        return lines

    def exist(self, anchors: Sequence[str]) -> bool:
        return all(map(self._lines_named, anchors))

    def is_left_by(self, line: int, run: Sequence[str]) -> bool:
        """Tell whether a run of lines shows that it is not all inside the block that a line opens."""
        opener = self._index.lines[line]
        if _SECTION.match(opener):
            return any(map(_SECTION.match, run))
        return any(text.strip() and len(indent_of(text)) <= len(indent_of(opener)) for text in run)

    def is_heading_of(self, anchors: Sequence[str], start: int) -> bool:
        """Tell whether diff could have written the anchors as the heading of a hunk that starts at a line."""
        named = self._lines_named(anchors[-1])
        # Diff names a line above the hunk. A person may also name its first line.
        above = bisect_right(named, start)
        if not above:
            return False
        has_nearer_heading = bisect_left(self._headings, start) > bisect_right(self._headings, named[above - 1])
        return not has_nearer_heading

    @cached_property
    def _headings(self) -> list[int]:
        return [at for at, line in enumerate(self._index.lines) if _HEADING.match(line)]

    def end_of(self, line: int) -> int:
        """Return where the indented block or `[section]` that a line opens ends; the file's end if it opens none."""
        if line not in self._block_ends:
            self._block_ends[line] = self._find_end(line)
        return self._block_ends[line]

    def _find_end(self, opener: int) -> int:
        lines = self._index.lines
        below = range(opener + 1, len(lines))
        if _SECTION.match(lines[opener]):
            return next((at for at in below if _SECTION.match(lines[at])), len(lines))
        depth, has_body = len(indent_of(lines[opener])), False
        for at in below:
            if not (text := lines[at].strip()):
                continue
            if len(indent_of(lines[at])) > depth:
                has_body = True
            elif not text.startswith(_CONTINUATION):
                if not has_body:
                    break
                return at + 1 if text.startswith("}") else at
        return len(lines)

    def _lines_named(self, anchor: str) -> Sequence[int]:
        if anchor not in self._named:
            self._named[anchor] = (
                self._index.find([anchor]) or self._lines_holding(loosest(anchor)) or self._lines_cut_to(anchor)
            )
        return self._named[anchor]

    def _lines_cut_to(self, heading: str) -> list[int]:
        """Find the lines that start with a heading which diff cut short, perhaps in the middle of a word."""
        if len(heading.encode(errors="surrogateescape")) < _SHORTEST_CUT:
            return []
        start = loosest(heading).rstrip("\ufffd")
        whole_words = start[: max((word.start() for word in _WORD.finditer(start)), default=0)].rstrip()
        return [at for at in self._lines_holding(whole_words) if loosest(self._index.lines[at]).startswith(start)]

    def _lines_holding(self, part: str) -> list[int]:
        """Lines that start with these whole words, or else hold them: `def cool` is not in `def cooldown`."""
        if not (words := _WORD.findall(part)):
            return []
        rarest = min((self._by_word.get(word, []) for word in words), key=len)
        pattern = re.compile(r"\b" * (part.startswith(words[0])) + re.escape(part) + r"\b" * part.endswith(words[-1]))
        found = {at: match.start() for at in rarest if (match := pattern.search(loosest(self._index.lines[at])))}
        return [at for at, column in found.items() if column == 0] or list(found)

    @cached_property
    def _by_word(self) -> dict[str, list[int]]:
        lines = defaultdict(list)
        for at, line in enumerate(self._index.lines):
            for word in set(_WORD.findall(line)):
                lines[word].append(at)
        return lines
