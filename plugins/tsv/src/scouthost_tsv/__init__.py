"""Scout TSV tables. These names are the public interface; polars loads only when a table's cells are needed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scouthost_tsv.files import identifier_map, read_header, read_rows, scan_frame
    from scouthost_tsv.growth import check_growth
    from scouthost_tsv.header import Header, match_field
    from scouthost_tsv.table import Table

_LAZY = {
    "Header": "header",
    "Table": "table",
    "check_growth": "growth",
    "identifier_map": "files",
    "match_field": "header",
    "read_header": "files",
    "read_rows": "files",
    "scan_frame": "files",
}

__all__ = ["Header", "Table", "check_growth", "identifier_map", "match_field", "read_header", "read_rows", "scan_frame"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module 'scouthost_tsv' has no attribute {name!r}")
        return getattr(import_module(f"scouthost_tsv.{_LAZY[name]}"), name)
