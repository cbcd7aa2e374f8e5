"""Grouping lines into headings, paragraphs, list items and code."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from scouthost_convert.pdf.headings import Heading
from scouthost_convert.pdf.layout import DOT_LEADER, SOFT_HYPHEN, Line, Table
from scouthost_convert.pdf.lines import BULLETS, ends_sentence, is_item, is_row


@dataclass
class Block:
    """A part of the Markdown.

    Attributes:
        level: Of a heading.
        breaks: The lines that start a line of the Markdown too. The others were merely wrapped.
    """

    kind: Literal["heading", "paragraph", "item", "code"]
    lines: list[Line]
    level: int = 0
    breaks: set[Line] = field(default_factory=set)

    @property
    def page(self) -> int:
        return self.lines[0].page


def group(content: list[Line | Table], headings: list[Heading]) -> list[Block | Table]:
    heading_of = {line: heading for heading in headings for line in heading.lines}
    flow = _Flow([line for line in content if isinstance(line, Line)])
    blocks: list[Block | Table] = []
    for part in content:
        if isinstance(part, Table):
            blocks.append(part)
        elif heading := heading_of.get(part):
            if part is heading.lines[0]:
                blocks.append(Block("heading", heading.lines, heading.level))
        elif not (blocks and isinstance(blocks[-1], Block) and _extend(blocks[-1], part, flow)):
            blocks.append(_started_by(part))
    return blocks


def _started_by(line: Line) -> Block:
    if line.is_monospaced:
        return Block("code", [line])
    return Block("item" if is_item(line) else "paragraph", [line])


class _Flow:
    """How the document's text runs: its usual leading, and where each column ends."""

    def __init__(self, lines: list[Line]) -> None:
        self._leading = _usual_leading(lines)
        runs = [lines[:1]] if lines else []
        for above, line in pairwise(lines):
            if not self.is_next_below(above, line):
                runs.append([])
            runs[-1].append(line)
        self._margins: dict[Line, float] = {}
        for run in runs:
            rights = sorted(line.right for line in run)
            # Among many lines, the longest may be one that sticks out.
            self._margins |= dict.fromkeys(run, rights[-2 if len(run) > 3 else -1])

    def is_next_below(self, above: Line, line: Line) -> bool:
        drop = above.baseline - line.baseline
        return above.page == line.page and 0 < drop < max(above.size, line.size) * (self._leading + 0.17)

    def is_wrapped(self, above: Line, line: Line) -> bool:
        """Return whether the first word of a line went there for want of room above."""
        if above.words[-1].text.endswith(SOFT_HYPHEN):
            return True
        if above.right - above.left < above.size * 12 or is_row(above) or is_row(line):
            return False
        needed = line.words[0].right - line.left + above.size * 2
        return above.right + needed > self._margins[above] and not DOT_LEADER.search(above.text)


def _usual_leading(lines: list[Line]) -> float:
    """Return the distance between the lines of a paragraph, in font sizes. It is measured where a sentence wraps."""
    leadings: Counter[float] = Counter()
    for above, line in pairwise(lines):
        leading = (above.baseline - line.baseline) / line.size
        is_amid_sentence = len(above.words) > 4 and not ends_sentence(above.words[-1])
        if above.page == line.page and is_amid_sentence and 0.9 < leading < 2.6:
            leadings[round(leading, 1)] += 1
    return max(leadings, key=leadings.__getitem__, default=1.2)


def _extend(block: Block, line: Line, flow: _Flow) -> bool:
    """Add a line to the block before it, if it belongs there."""
    if block.kind == "heading":
        return False
    if block.kind == "code":
        belongs = _continues_code(block, line)
    elif _continues_prose(block, line, flow):
        belongs = True
    elif belongs := _is_next_row(block, line, flow):
        block.breaks.add(line)
    if belongs:
        block.lines.append(line)
    return belongs


def _continues_code(block: Block, line: Line) -> bool:
    above = block.lines[-1]
    return line.is_monospaced and above.page == line.page and 0 < above.baseline - line.baseline < line.size * 4


def _continues_prose(block: Block, line: Line, flow: _Flow) -> bool:
    above = block.lines[-1]
    last_word = above.words[-1].text
    after_sentence = ends_sentence(above.words[-1])
    tolerance = 0.2 if above.is_monospaced or line.is_monospaced else 0.07
    if abs(above.size - line.size) > above.size * tolerance or not flow.is_wrapped(above, line):
        return False
    if is_item(line) and _opens_item(block, line, after_sentence):
        return False
    if above.page != line.page or line.baseline > above.baseline:
        # On a new page or in a new column, only the words can tell.
        goes_on = line.words[0].text[0].islower() or last_word.endswith((SOFT_HYPHEN, ","))
        is_long = len(block.lines) > 1 and last_word[-1].islower() and not line.is_bold
        return (goes_on or is_long) and not after_sentence and not line.is_monospaced
    is_indented = line.left > above.left + line.size * 0.7 and not (block.kind == "item" and len(block.lines) == 1)
    is_outdented = block.kind == "item" and line.left < above.left - line.size * 0.7
    starts_anew = is_outdented or (after_sentence and (is_indented or line.is_monospaced))
    return flow.is_next_below(above, line) and not starts_anew


def _opens_item(block: Block, line: Line, after_sentence: bool) -> bool:
    """Return whether a line with a marker starts a list's item.

    A dash or a number may also be the word at which a sentence wraps.
    """
    is_unmistakable = line.words[0].text in BULLETS and line.words[0].text not in "–−-*"
    return is_unmistakable or block.kind == "item" or after_sentence or line.left > block.lines[-1].left + 2


def _is_next_row(block: Block, line: Line, flow: _Flow) -> bool:
    """Return whether a line stands by itself within a block, as in a table, an index or an address."""
    above = block.lines[-1]
    if block.kind != "paragraph" or is_item(line):
        return False
    if is_row(above) and is_row(line):
        return above.page == line.page and abs(above.baseline - line.baseline) < line.size * 3
    if line.is_monospaced and not is_row(block.lines[0]):
        return False
    return flow.is_next_below(above, line) and not ends_sentence(above.words[-1])
