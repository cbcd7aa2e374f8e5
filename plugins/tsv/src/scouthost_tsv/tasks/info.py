"""tsv_info."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from scouthost import Context
from scouthost_tsv.casting import foretell_cast
from scouthost_tsv.choices import Cast, TableType
from scouthost_tsv.grid import Grid
from scouthost_tsv.header import Labels, relabel
from scouthost_tsv.opening import open_file
from scouthost_tsv.options import Dialect, Opening, Warn
from scouthost_tsv.reshaping import convert
from scouthost_tsv.tasks.rewriting import rewrite


class Update(NamedTuple):
    """What is to change in the file."""

    labels: Labels
    type: TableType | None
    cast: Cast | None

    def apply(self, grid: Grid, warn: Warn) -> Grid:
        grid = grid.with_header(relabel(grid.header, len(grid.cells), self.labels))
        grid = convert(grid, self.type or grid.header.type, warn)
        if self.cast:
            foretell_cast(grid, self.cast, warn)
        return grid.with_header(grid.header._replace(cast=self.cast or grid.header.cast))


def info(context: Context, file: Path, dialect: Dialect, opening: Opening, update: Update) -> dict[str, Any]:
    formats = sorted(
        {str(name) for name in context.host.plugins.collect("scouthost_entity_formats", host=context.host)}
    )
    if any((*update.labels, update.type, update.cast)):
        grid = rewrite(context, file, dialect, opening, lambda grid: update.apply(grid, context.warn))
    else:
        grid = open_file(file, context.warn, opening, dialect)
    header = grid.header
    return {
        "key_field": header.key_field,
        "fields": header.fields,
        "type": header.type,
        "cast": header.cast,
        "namespace": header.namespace,
        "identifiers": header.identifiers,
        "source_rows": len(grid.frame),
        "unique_keys": len(grid.frame),
        "entity_field_candidates": [name for name in header.columns if _names_format(name, formats)],
        "registered_entity_formats": formats,
    }


def _names_format(column: str, formats: list[str]) -> bool:
    return any(column == format or f"({format})" in column for format in formats)
