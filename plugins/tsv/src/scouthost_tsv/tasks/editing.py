"""tsv_edit, which changes one line of a file and leaves every other byte."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import attrs

from scouthost import Context, ParameterError, suggest
from scouthost_tsv.casting import Origin, number_columns
from scouthost_tsv.choices import Cast, TableType
from scouthost_tsv.formulas import marked_texts
from scouthost_tsv.grid import PIPE, Grid
from scouthost_tsv.header import find_column
from scouthost_tsv.opening import open_as_written, origin_of
from scouthost_tsv.options import Dialect, Opening
from scouthost_tsv.preamble import TEXT_MARKS
from scouthost_tsv.reading.source import Source
from scouthost_tsv.repeats import RepeatedKeys
from scouthost_tsv.table import Table, table_of
from scouthost_tsv.tasks.rewriting import rewriting

_KEYS_TO_SUGGEST = 2000
_LINES_TO_NAME = 5
# A row of totals is a line like any other to edit.
_EVERY_ROW = Dialect(total_row=False)
_SHAPES = {
    "single": 'one value, such as "a"',
    "list": 'an array with a value for each field, such as ["a", 1]',
    "flat": 'an array of values, such as ["a", "b"]',
    "double": 'an array with an array of values for each field, such as [["a", "b"], [1]]',
}


def edit(
    context: Context,
    file: Path,
    key: str,
    field: str | None,
    value: str | None,
    row: str | None,
    type: TableType | None,
) -> Table:
    edits_cell = field is not None and value is not None and row is None
    edits_row = field is None and value is None and row is not None
    if not (edits_cell or edits_row):
        raise ParameterError("Give either field and value, or row.")

    with rewriting(context, file, _EVERY_ROW) as draft:
        source = draft.source
        type = type or source.header.type
        written_type = source.header.type if "type" in source.preamble else type
        if type != written_type and "flat" in (type, written_type):
            raise ParameterError(
                f"{source.name} is a {written_type} table, which cannot be edited as {type}. Leave out type."
            )
        number = _line_of(source, key)
        cells = draft.line(number).split(source.sep)
        if row is None:
            first = _position_of(source, str(field), type)
            new_values = [str(value).split(PIPE) if written_type == "double" == type else [str(value)]]
        else:
            first, new_values = 1, _row_values(source, row, type)
            if type != "single":  # a single row is only the first cell of its line
                del cells[1:]
        new_cells = _cell_texts(source, new_values, written_type)
        cells += [""] * (first - len(cells))
        cells[first : first + len(new_cells)] = new_cells
        draft.replace(number, source.sep.join(cells))
        edited = draft.read_again(_EVERY_ROW)
        if len(edited.lines) != len(source.lines):
            raise ParameterError("That would leave a blank line, which is no row. Give it a value.")
        if cast := source.header.cast:
            _check_cast(source, edited, key, range(first - 1, first - 1 + len(new_values)), cast)
        grid = _as_a_table(attrs.evolve(edited, warn=source.warn), type)
    return table_of(grid)


def _line_of(source: Source, key: str) -> int:
    keys = source.lines.str.split_exact("\t", 0).struct[0]
    numbers = source.line_numbers.filter(keys == key)
    if numbers.is_empty():
        raise ParameterError(f"The table has no key {key!r}. {suggest(key, keys.head(_KEYS_TO_SUGGEST))}")
    if len(numbers) > 1:
        raise ParameterError(
            f"The key {key!r} is on {len(numbers):,} lines of {source.name}, such as "
            f"{', '.join(map(str, numbers.head(_LINES_TO_NAME)))}, so it does not say which to change. Edit that line "
            "as text, or first merge the rows with tsv_read and tsv_export."
        )
    return int(numbers[0])


def _position_of(source: Source, field: str, type: TableType) -> int:
    """Return the place of a field's cell in a line, where the key's is 0."""
    header = source.header
    # A loose match is good enough to read by, but not to write by.
    if header.key_field is not None and field not in header.fields:
        raise ParameterError(f"The table has no value field {field!r}. {suggest(field, header.fields)}")
    position = header.fields.index(field) + 1 if header.fields else find_column(header, field, source.width)
    if type == "flat" or position == 0:
        raise ParameterError(f"{field!r} is a key or part of a flat row, and cannot be edited alone. Give row instead.")
    return position


def _row_values(source: Source, row: str, type: TableType) -> list[list[str]]:
    """Return the values of each cell of a row that is given as JSON."""
    misfit = ParameterError(f"In a {type} table, row must be JSON for {_SHAPES[type]}.")
    try:
        # Numbers keep the digits that they were written with.
        parsed = json.loads(row, parse_int=str, parse_float=str, parse_constant=str)
    except (ValueError, RecursionError):
        raise misfit from None

    def items(value: Any) -> list[Any]:
        if not isinstance(value, list):
            raise misfit
        return value

    def text(value: Any) -> str:
        if isinstance(value, list | dict):
            raise misfit
        return json.dumps(value) if isinstance(value, bool) else value or ""

    cells = [parsed] if type in ("single", "flat") else items(parsed)
    if type in ("list", "double") and len(cells) != source.width:
        raise ParameterError(f"row has {len(cells)} items, but the table has {source.width} fields. Give one for each.")
    if type in ("single", "list"):
        return [[text(cell)] for cell in cells]
    return [[text(value) for value in items(cell)] for cell in cells]


def _cell_texts(source: Source, cells: list[list[str]], type: TableType) -> list[str]:
    """Write cells with the file's own separators. Refuse a value that the file would not give back."""
    is_multivalued = type in ("double", "flat")
    for values in cells:
        if len(values) > 1 and not is_multivalued:
            raise ParameterError(f"A cell of a {type} table holds one value, not {len(values)}. Give one.")
        for value in values:
            if not set(value).isdisjoint("\t\r\n"):
                raise ParameterError(
                    f"{value!r} holds a tab or a line break, which a value cannot. Use a space instead."
                )
            for separator in (source.sep, source.sep2) if is_multivalued else (source.sep,):
                if separator in value:
                    raise ParameterError(
                        f"{value!r} holds {separator!r}, which is a separator in {source.name}. Leave it out."
                    )
    texts = cells[0] if type == "flat" else [source.sep2.join(values) for values in cells]
    return marked_texts(texts) if TEXT_MARKS in source.preamble else texts


def _check_cast(before: Source, after: Source, key: str, positions: range, cast: Cast) -> None:
    """Refuse new values that the table's cast would refuse. Faults on other lines do not stand in the way of a mend."""

    def check(source: Source, opening: Opening, origin: Origin) -> None:
        grid = open_as_written(source, opening)
        cells = [str(position) for position in positions if str(position) in grid.cells]
        number_columns(grid, cells, cast, lambda _: None, origin)

    whole = Opening(type="double")
    one_row = whole._replace(keys=[key])
    check(after, one_row, origin_of(after, one_row))
    try:
        check(attrs.evolve(before, warn=lambda _: None), whole, Origin(before))
    except ParameterError:
        return
    check(after, whole, Origin(after))  # one number in a column of text would spoil all the others


def _as_a_table(source: Source, type: TableType) -> Grid:
    try:
        return open_as_written(source, Opening(type=type))
    except RepeatedKeys:
        source.warn(
            "Other keys repeat in the file, so the table that is returned is a double one, which holds them all."
        )
        return open_as_written(source, Opening(type="double"))
