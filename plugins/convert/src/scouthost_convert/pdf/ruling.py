"""The lines that a page draws around and between cells, as the library tablers finds them."""

from collections.abc import Callable
from pathlib import Path

import tablers

from scouthost_convert.pdf.layout import Box, Rule, Ruling

Place = Callable[[float, float], tuple[float, float]]
"""Turns a point of tablers, whose y grows downward, into one on the scale of the page's words."""

_SHORTEST_RULE = 30
# Only a map or a chart has more, and the search for cells takes quadratic time.
_MOST_EDGES = 1500


class RulingReader:
    def __init__(self, path: Path) -> None:
        self._document = tablers.Document(path)

    def read(self, index: int, place: Place) -> Ruling:
        page = self._document.get_page(index)
        edges = tablers.get_edges(page)
        boxes = [_box((edge.x1, edge.y1, edge.x2, edge.y2), place) for edge in (*edges["h"], *edges["v"])]
        rules = [Rule(box.top, box.left, box.right) for box in boxes if box.right - box.left > _SHORTEST_RULE]
        if not edges["h"] or not edges["v"] or len(boxes) > _MOST_EDGES:
            return Ruling(rules, [])
        tables = tablers.find_tables(page, extract_text=False)
        return Ruling(rules, [[_box(cell.bbox, place) for cell in table.cells] for table in tables])


def _box(corners: tuple[float, float, float, float], place: Place) -> Box:
    (x1, y1), (x2, y2) = place(*corners[:2]), place(*corners[2:])
    return Box(round(min(x1, x2), 1), round(min(y1, y2), 1), round(max(x1, x2), 1), round(max(y1, y2), 1))
