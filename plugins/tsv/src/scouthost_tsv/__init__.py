"""Scout TSV tables. These names are the public interface; polars loads only when a table's cells are needed."""

from scouthost_tsv.files import identifier_map, read_header, read_rows
from scouthost_tsv.header import Header, match_field
from scouthost_tsv.table import Table

__all__ = ["Header", "Table", "identifier_map", "match_field", "read_header", "read_rows"]
