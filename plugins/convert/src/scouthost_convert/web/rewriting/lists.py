"""Keeping the numbers that a browser shows. Markdown can only count up by one, in digits."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from scouthost_convert.web.rewriting.nodes import children, move_content, whole_number
from scouthost_convert.web.rewriting.verbatim import Verbatim

_TYPE_OF_STYLE = {"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A"}
_TYPE_OF_STYLE |= {"lower-roman": "i", "upper-roman": "I", "decimal": "1"}
_STYLE = re.compile(rf"list-style(?:-type)?\s*:[^;]*?({'|'.join(_TYPE_OF_STYLE)})")
_ROMAN = {1000: "m", 900: "cm", 500: "d", 400: "cd", 100: "c", 90: "xc", 50: "l", 40: "xl"}
_ROMAN |= {10: "x", 9: "ix", 5: "v", 4: "iv", 1: "i"}


def rewrite_lists(page: LexborHTMLParser, verbatim: Verbatim) -> None:
    """Make each list that counts in another way a list of bullets, whose items start with their labels."""
    for numbered in reversed(page.css("ol")):
        items = children(numbered, "li")
        labels = _labels(numbered, items)
        start = whole_number(numbered, "start")
        start = 1 if start is None else start
        if start >= 0 and labels == [str(number) for number in range(start, start + len(items))]:
            continue
        for item, label in zip(items, labels, strict=True):
            # The backslash keeps a number from starting a list within the item.
            _start_with(item, verbatim.word_for(f"{label}\\." if label.isdigit() else f"{label}.") + " ")
        bullets = page.create_node("ul")
        move_content(numbered, bullets)
        numbered.replace_with(bullets, move=True)


def _labels(numbered: LexborNode, items: list[LexborNode]) -> list[str]:
    step = -1 if "reversed" in numbered.attributes else 1
    number = whole_number(numbered, "start")
    if number is None:
        number = len(items) if step < 0 else 1
    labels = []
    for item in items:
        if (own := whole_number(item, "value")) is not None:
            number = own
        labels.append(_spelled(number, _type_of(item) or _type_of(numbered)))
        number += step
    return labels


def _type_of(node: LexborNode) -> str | None:
    style = _STYLE.search(node.attributes.get("style") or "")
    return _TYPE_OF_STYLE[style[1]] if style else node.attributes.get("type")


def _spelled(number: int, kind: str | None) -> str:
    if kind not in ("a", "A", "i", "I") or not 0 < number < 4000:
        return str(number)
    label = ""
    if kind in "aA":
        while number:
            number, letter = divmod(number - 1, 26)
            label = chr(ord("a") + letter) + label
    else:
        for value, numeral in _ROMAN.items():
            count, number = divmod(number, value)
            label += numeral * count
    return label.upper() if kind.isupper() else label


def _start_with(item: LexborNode, text: str) -> None:
    first = next((node for node in item.iter(include_text=True) if not node.is_empty_text_node), None)
    if first is None:
        item.insert_child(text)
    elif first.tag in ("p", "div"):
        _start_with(first, text)
    else:
        first.insert_before(text)
