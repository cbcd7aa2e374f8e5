"""The lines that a page draws around and between cells, as the library tablers finds them."""

import io
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import pypdfium2 as pdfium  # type: ignore[import-untyped]
import tablers

from scouthost_convert.pdf.layout import Box, Rule, Ruling

Place = Callable[[float, float], tuple[float, float]]
"""Turns a point of tablers, whose y grows downward, into one on the scale of the page's words."""

_SHORTEST_RULE = 30
# Only a map or a chart has more, and the search for cells takes quadratic time.
_MOST_EDGES = 1500


class RulingReader:
    """Reads the file at `path`, which PDFium has open as `pdf`."""

    def __init__(self, path: Path, pdf: Any) -> None:
        self._path = path
        self._pdf = pdf
        self._document: Any = None

    def read(self, index: int, place: Place) -> Ruling:
        try:
            if self._document is None:
                self._document = tablers.Document(self._path)
            return _ruling_of(self._document.get_page(index), place)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException:  # Rust's panics are no `Exception`.
            # tablers takes neither a rotation such as -90, nor a file name that is not UTF-8.
            copy = tablers.Document(bytes=self._upright_copy(index))
            return _ruling_of(copy.get_page(0), place)

    def _upright_copy(self, index: int) -> bytes:
        content = io.BytesIO()
        with closing(pdfium.PdfDocument.new()) as copy:
            copy.import_pages(self._pdf, [index])
            copy[0].set_rotation(0)
            copy.save(content)
        return content.getvalue()


def _ruling_of(page: Any, place: Place) -> Ruling:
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
