"""Listings that a highlighter has given line numbers."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from scouthost_convert.web.rewriting.nodes import children, is_inside

_NUMBERS_WITHIN = "pre :is(span.linenos, span.lineno, span.ln, span.line-number, span.linenumber, .line-numbers-rows)"
_GUTTER = re.compile(r"gutter|line-?n[ou]|blob-num|hljs-ln|\blntd\b", re.IGNORECASE)


def remove_line_numbers(page: LexborHTMLParser) -> None:
    for number in reversed(page.css(_NUMBERS_WITHIN)):
        if re.fullmatch(r"[\d\s]*", number.text()):
            number.decompose()


def listing_in(page: LexborHTMLParser, table: LexborNode, rows: list[list[LexborNode]]) -> LexborNode | None:
    """Return a table's code as a `pre`, if all that the table does is to put line numbers beside it."""
    if any(len(row) != 2 for row in rows):
        return None
    numbers = [number for gutter, _ in rows for number in gutter.text(separator=" ").split()]
    if not all(number.isdecimal() for number in numbers):
        return None
    gutter, code = rows[0]
    is_named = bool(_GUTTER.search(gutter.attributes.get("class") or "")) or is_inside(table, ("pre",))
    if len(rows) == 1 and (is_named or numbers) and len(listings := code.css("pre")) == 1:
        return listings[0]
    if not is_named:
        return None
    listing = page.create_node("pre")
    listing.insert_child("\n".join(line for _, cell in rows for line in _lines_of(cell)).replace("\xa0", " "))
    return listing


def _lines_of(cell: LexborNode) -> list[str]:
    lines = [line for line in cell.css("div") if not children(line, "div")]
    return [line.text().strip("\n") for line in lines or [cell]]
