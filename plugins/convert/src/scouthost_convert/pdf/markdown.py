"""Writing blocks as Markdown."""

import re
import statistics
from collections import deque
from itertools import pairwise
from urllib.parse import quote

from scouthost_convert.pdf.blocks import Block
from scouthost_convert.pdf.hyphens import Joiner
from scouthost_convert.pdf.layout import DOT_LEADER, SOFT_HYPHEN, Line, Page, Table
from scouthost_convert.pdf.lines import BULLETS, cells

# At the start of a line, these would turn the PDF's text into a heading, a quote, a fence, an image or a rule.
_MARKUP = re.compile(r"#{1,6}(?!\S)|>|```|~~~|!\[|[-=*_ ]+$")
_TAG_START = re.compile(r"<(?=[A-Za-z/!?])")
_WIDEST_GAP = 200


def render(blocks: list[Block | Table], pages: list[Page], source: str) -> str:
    """Return the blocks as Markdown.

    A page's marker stands before the first block that starts on it, so no paragraph is cut by one.
    """
    joiner = Joiner(line.text for page in pages for line in page.lines)
    unmarked = deque(pages)
    parts: list[str] = []
    items: list[Line] = []
    for block in blocks:
        while unmarked and unmarked[0].number <= block.page:
            parts.append(_page_start(unmarked.popleft(), source))
        if isinstance(block, Table) or block.kind != "item":
            items = []
            parts.append(f"\n\n{_block(block, joiner)}")
            continue
        first = block.lines[0]
        is_in_list = bool(items) and not parts[-1].startswith("\n\n<!--")
        # The items that this one is nested in are those that start further left.
        items = [*(item for item in items if is_in_list and item.left < first.left - first.size / 2), first]
        indent = "".join(" " * len(_bullet(item)) for item in items[:-1])
        parts.append(("\n" if is_in_list else "\n\n") + indent + _item(block, joiner))
    parts += [_page_start(page, source) for page in unmarked]
    return "".join(parts).lstrip("\n") + "\n"


def _page_start(page: Page, source: str) -> str:
    link = quote(source, errors="replace")
    return f"\n\n<!-- page {page.number} -->" + f"\n\n![Image]({link}#page={page.number})" * page.images


def _block(block: Block | Table, joiner: Joiner) -> str:
    if isinstance(block, Table):
        return _table(block, joiner)
    if block.kind == "heading":
        return f"{'#' * block.level} {_without_tags(joiner.join([line.text for line in block.lines]))}"
    if block.kind == "code":
        return _code(block.lines)
    rows: list[list[str]] = []
    for line in block.lines:
        if line in block.breaks or not rows:
            rows.append([])
        rows[-1].append(_text(line))
    return "\n".join(_escaped(joiner.join(row).strip()) for row in rows)


def _table(table: Table, joiner: Joiner) -> str:
    def written(cell: list[str]) -> str:
        return joiner.join(cell).replace("|", "\\|") if cell else ""

    rows = [list(map(written, row)) for row in table.rows]
    width = len(rows[0])
    # Markdown has no table without a header, so an empty one keeps a row of data from being taken for it.
    header = rows.pop(0) if table.has_header else [""] * width
    return "\n".join(f"| {' | '.join(map(_without_tags, row))} |" for row in [header, ["---"] * width, *rows])


def _without_tags(text: str) -> str:
    """Escape what a viewer would hide as an HTML tag, such as `<name>`."""
    return _TAG_START.sub(r"\\<", text)


def _text(line: Line) -> str:
    return DOT_LEADER.sub(" … ", line.text) if DOT_LEADER.search(line.text) else " | ".join(cells(line))


def _bullet(line: Line) -> str:
    marker = line.words[0].text
    return f"{marker} " if marker[0].isdigit() else "- "


def _item(block: Block, joiner: Joiner) -> str:
    first = block.lines[0]
    marker = first.words[0].text
    is_numbered = marker[0].isdigit()
    # What looks like a numbered item may be a table's row. After a bullet, wide gaps come from justifying.
    texts = [_text(line) if is_numbered else DOT_LEADER.sub(" … ", line.text) for line in block.lines]
    # Markdown has no lettered lists, so a letter stays in the text.
    if is_numbered or marker in BULLETS:
        texts[0] = texts[0].partition(" ")[2]
    return _bullet(first) + _escaped(joiner.join(texts))


def _escaped(text: str) -> str:
    return _without_tags(f"\\{text}" if _MARKUP.match(text) else text)


def _code(lines: list[Line]) -> str:
    """Return the lines with the indentation, spacing and blank lines that their positions show."""
    margin = min(line.left for line in lines)
    width = max(
        statistics.median((word.right - word.left) / len(word.text) for line in lines for word in line.words), 1
    )
    rows = []
    for above, line in pairwise([lines[0], *lines]):
        row = "\n" if above.baseline - line.baseline > line.size * 1.8 else ""
        position = margin
        for index, word in enumerate(line.words):
            spaces = min(round((word.left - position) / width), _WIDEST_GAP)
            row += " " * max(spaces, 1 if index else 0) + word.text
            position = word.right
        rows.append(row.replace(SOFT_HYPHEN, "-"))
    code = "\n".join(rows)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}\n{code}\n{fence}"
