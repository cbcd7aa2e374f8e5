"""tsv_info."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import attrs

from scouthost import Context, ParameterError
from scouthost_tsv.casting import Origin, number_columns
from scouthost_tsv.choices import Cast, TableType
from scouthost_tsv.formulas import marked_texts
from scouthost_tsv.grid import Grid
from scouthost_tsv.header import Header, Labels, relabel
from scouthost_tsv.losses import report, shorten
from scouthost_tsv.opening import open_as_written
from scouthost_tsv.options import Dialect, Opening
from scouthost_tsv.preamble import NO_COMMENTS, TEXT_MARKS, foreign_items, format_preamble
from scouthost_tsv.reading.content import read_content
from scouthost_tsv.reading.source import Source, read_source
from scouthost_tsv.reshaping import convert
from scouthost_tsv.tasks.rewriting import MAKE_A_COPY, Draft, rewriting
from scouthost_tsv.writing import scout_dump

_UNDO = "scouthost undo brings back the file as it was."


class Update(NamedTuple):
    """What is to change in the file."""

    labels: Labels
    type: TableType | None
    cast: Cast | None

    def apply(self, grid: Grid, source: Source) -> Grid:
        grid = grid.with_header(relabel(grid.header, len(grid.cells), self.labels))
        grid = convert(grid, self.type or grid.header.type, source.warn)
        if self.cast:
            # The cells stay as they are written, but a cast that the next reader would refuse is not declared.
            undeclared = attrs.evolve(source, header=source.header._replace(cast=None))
            number_columns(grid, grid.cells, self.cast, source.warn, Origin(undeclared))
        return grid.with_header(grid.header._replace(cast=self.cast or grid.header.cast))


def info(context: Context, file: Path, dialect: Dialect, opening: Opening, update: Update) -> dict[str, Any]:
    formats = sorted(
        {str(name) for name in context.host.plugins.collect("scouthost_entity_formats", host=context.host)}
    )
    if any((*update.labels, update.type, update.cast)):
        with rewriting(context, file, dialect) as draft:
            source = draft.source
            grid = _update(draft, opening, update)
    else:
        source = read_source(read_content(file), dialect, context.warn)
        grid = open_as_written(source, opening)
    header = grid.header
    return {
        "key_field": header.key_field,
        "fields": header.fields,
        "type": header.type,
        "cast": header.cast,
        "namespace": header.namespace,
        "identifiers": header.identifiers,
        "data_lines": len(source.lines),
        "source_rows": len(grid.frame),
        "unique_keys": len(grid.frame),
        "entity_field_candidates": [name for name in header.columns if _names_format(name, formats)],
        "registered_entity_formats": formats,
    }


def _update(draft: Draft, opening: Opening, update: Update) -> Grid:
    source = draft.source
    if source.preamble.get("sep2", "|") not in ("|", source.sep2):
        raise ParameterError(
            f'{source.name} declares sep2="{source.preamble["sep2"]}". Leave out sep2, or its values fuse.'
        )
    # Below a preamble these would be read as rows.
    if len(titles := source.remarks.filter(~source.remarks.str.starts_with("#"))):
        raise ParameterError(
            f"{source.name} has a title or a total, {shorten(titles[0])!r}, which Scout TSV cannot hold. {MAKE_A_COPY}"
        )
    opened = open_as_written(source, opening)
    grid = update.apply(opened, source)
    keeps_type = grid.header.type == opened.header.type == source.header.type
    picks_rows = opening.key_field or opening.fields or opening.keeps_last
    if keeps_type and not picks_rows and len(grid.header.fields) >= len(source.header.fields):
        _write_top(draft, grid.header)
    else:
        _write_all(draft, grid)
        lost = [name for name in source.header.columns if name not in opened.header.columns]
        report(source.warn, lost, "Columns that the rewritten file no longer has", _UNDO)
    return grid


def _write_top(draft: Draft, header: Header) -> None:
    """Change only the header and the preamble, so that rows and comments stay as they are."""
    source = draft.source
    if header.columns != source.header.columns:
        key_field, *fields = header.columns
        if any(source.sep in name for name in header.columns):
            raise ParameterError(f"A name holds {source.sep!r}, which is the separator in {source.name}. Leave it out.")
        line = source.sep.join([f"#{key_field}", *(marked_texts(fields) if TEXT_MARKS in source.preamble else fields)])
        if source.header_number is not None:
            draft.replace(source.header_number, line)
        else:
            draft.insert(source.line_numbers[0] if len(source.lines) else 1 + bool(source.preamble), line)
    preamble = format_preamble(header, {**source.preamble, "sep2": source.sep2})
    if source.preamble:
        draft.replace(1, preamble)
    else:
        draft.insert(1, preamble)
    if draft.read_again(Dialect()).header.columns != header.columns:
        raise ParameterError(f"The comments of {source.name} would be taken for its header. {MAKE_A_COPY}")


def _write_all(draft: Draft, grid: Grid) -> None:
    """Save a reshaped table. Its comments no longer have their rows, so they move above the header."""
    source = draft.source
    items = foreign_items(source.preamble)
    dump = scout_dump(grid, escape_formulas=TEXT_MARKS in source.preamble, other_items=items)
    preamble, *header = dump.top
    # A comment is told from a header by the space after its #, and by having no tabs.
    comments = ["# " + line[1:].strip().replace("\t", " ") for line in source.remarks]
    if NO_COMMENTS in preamble:
        report(source.warn, comments, "Comments that the file no longer has, since some keys start with #", _UNDO)
        comments = []
    draft.replace_all(attrs.evolve(dump, top=[preamble, *comments, *header]).to_bytes())


def _names_format(column: str, formats: list[str]) -> bool:
    return any(column == format or f"({format})" in column for format in formats)
