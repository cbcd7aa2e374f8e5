"""Questions about a node's place in the page."""

import re
from collections.abc import Container

from selectolax.lexbor import LexborNode

_NUMBER = re.compile(r"\s*[-+]?[0-9]{1,9}")


def children(node: LexborNode, *tags: str) -> list[LexborNode]:
    """Return the elements right below a node, or only those with one of the tags."""
    return [child for child in node.iter() if child.is_element_node and (not tags or child.tag in tags)]


def is_inside(node: LexborNode, tags: Container[str | None]) -> bool:
    parent = node.parent
    while parent is not None and parent.tag not in tags:
        parent = parent.parent
    return parent is not None


def move_content(source: LexborNode, target: LexborNode) -> None:
    for child in list(source.iter(include_text=True)):
        target.insert_child(child, move=True)


def whole_number(node: LexborNode, attribute: str) -> int | None:
    """Read a number as browsers do, which ignore whatever follows its digits."""
    digits = _NUMBER.match(node.attributes.get(attribute) or "")
    return int(digits[0]) if digits else None
