"""A table in memory: a frame of strings, whose cells are split only where an operation needs their values.

The columns are `key`, then the cells `0`, `1`, ..., then `width` if rows are uneven. In a `double` or `flat` table a
cell holds its values joined by `|`: null is no value, and "" is one empty value. A `|` inside such a value is kept as a
tab, which no value can hold. A `flat` table has one cell.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import attrs
import polars as pl

from scouthost import ParameterError
from scouthost_tsv.header import Header, find_column, rival_columns
from scouthost_tsv.losses import report
from scouthost_tsv.options import Warn

KEY = "key"
WIDTH = "width"
ROW = "row"
PIPE = "|"
INNER_PIPE = "\t"
_NARROW = 30
_STACKED_CELLS = 1_000_000


@attrs.frozen(eq=False)
class Grid:
    """`may_have_inner_pipes` is False where it is known that no value holds a `|`, which saves a search for them."""

    header: Header
    frame: pl.DataFrame
    may_have_inner_pipes: bool = True

    @cached_property
    def cells(self) -> list[str]:
        """The frame's value columns. Rows that are longer than the header give it more cells than fields."""
        return [name for name in self.frame.columns if name.isdecimal()]

    @property
    def keys(self) -> pl.Series:
        return self.frame[KEY]

    @property
    def is_multivalued(self) -> bool:
        return self.header.type in ("double", "flat")

    @property
    def is_uneven(self) -> bool:
        return WIDTH in self.frame.columns

    def with_frame(self, frame: pl.DataFrame) -> Grid:
        """Return a grid of the same values, filtered or rearranged."""
        return attrs.evolve(self, frame=frame)

    def with_header(self, header: Header) -> Grid:
        return attrs.evolve(self, header=header)

    def column(self, name: str, warn: Warn) -> str:
        """Return the frame's column for a name that a user gave."""
        if (position := self._positions.get(name)) is None:
            position = find_column(self.header, name, len(self.cells))
            what = f"{name!r} was taken as the first column that it fits. Others that it fits"
            report(warn, rival_columns(self.header, name), what, "Give the whole name.")
        return str(position - 1) if position else KEY

    @cached_property
    def _positions(self) -> dict[str, int]:
        """Where each name first stands, so that picking thousands of columns is not thousands of searches."""
        return {name: at for at, name in reversed(list(enumerate(self.header.columns)))}

    def field(self, name: str, warn: Warn) -> str:
        """Return a column as `column` does, but take the word `key` for the key, which alone a flat table has."""
        column = KEY if name == "key" else self.column(name, warn)
        if column != KEY and self.header.type == "flat":
            raise ParameterError(
                f"A flat table's values are not divided into fields, so {name!r} cannot be picked out. "
                'Convert it with tsv_read and type="double".'
            )
        return column

    def name_of(self, column: str) -> str:
        if column == KEY:
            return "0" if self.header.key_field is None else self.header.key_field
        fields, at = self.header.fields, int(column)
        return fields[at] if at < len(fields) else str(at + 1)

    def stacks(self, columns: Sequence[str]) -> Iterator[tuple[list[str], pl.Series]]:
        """Yield batches of these columns, each with its columns laid end to end.

        A call to polars costs more than a short column does, so a wide table's columns are best handled many at once.
        """
        size = 1 if len(columns) <= _NARROW else max(_STACKED_CELLS // max(len(self.frame), 1), 1)
        for start in range(0, len(columns), size):
            batch = list(columns[start : start + size])
            yield batch, pl.concat([self.frame[column] for column in batch], rechunk=len(batch) > 1)

    def map_cells(self, change: Callable[[pl.Series], pl.Series], cells: Sequence[str]) -> list[pl.Series]:
        """Return each of these columns after `change`, which must treat each row on its own."""
        height = len(self.frame)
        changed = []
        for batch, stack in self.stacks(cells):
            result = change(stack)
            changed += [result.slice(at * height, height).alias(cell) for at, cell in enumerate(batch)]
        return changed

    def keys_where(self, condition: pl.Expr) -> pl.Series:
        return self.frame.select(pl.col(KEY).filter(condition)).to_series()


def any_of(conditions: list[pl.Expr]) -> pl.Expr:
    """True for a row that meets any condition. There may be none."""
    return pl.any_horizontal(conditions).fill_null(False) if conditions else pl.col(KEY).is_null()


def has_several(cell: pl.Expr) -> pl.Expr:
    return cell.str.contains(PIPE, literal=True)


def value_count(cell: pl.Expr) -> pl.Expr:
    """Count the values of a multivalued cell that is not null."""
    return cell.str.count_matches(PIPE, literal=True).cast(pl.Int64) + 1


def first_value(cell: pl.Expr) -> pl.Expr:
    return cell.str.split_exact(PIPE, 0).struct[0]


def to_cell(text: pl.Expr) -> pl.Expr:
    """Text as one value of a multivalued cell."""
    return text.str.replace_all(PIPE, INNER_PIPE, literal=True)


def to_text(value: pl.Expr) -> pl.Expr:
    """Return one value of a multivalued cell as text."""
    return value.str.replace_all(INNER_PIPE, PIPE, literal=True)


def split_on(text: pl.Expr, sep2: str) -> pl.Expr:
    """Turn a cell as a file has it into a multivalued cell."""
    cell = text
    if sep2 != PIPE:
        cell = to_cell(text).str.replace_all(sep2.replace(PIPE, INNER_PIPE), PIPE, literal=True)
    return pl.when(text != "").then(cell)


def join_values(values: pl.Expr) -> pl.Expr:
    """Return a list of values, none null, as one cell. This is much quicker than joining them within their groups."""
    return pl.when(values.list.len() > 0).then(values.list.join(PIPE))


def map_values(cells: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Change each value of a column of multivalued cells. A value that becomes null leaves its cell."""
    if not cells.str.contains(PIPE, literal=True).any():
        return change(cells).alias(cells.name)
    values = cells.str.split(PIPE).to_frame("value").with_row_index(ROW).explode("value")
    changed = values.with_columns(value=change(values["value"]))
    return join_by_row(changed, "value")["value"].alias(cells.name)


def join_by_row(values: pl.DataFrame, column: str) -> pl.DataFrame:
    """Join values, of which each has a line, into one cell for each number in the column `row`."""
    return (
        values.group_by(ROW, maintain_order=True)
        .agg(pl.col(column).drop_nulls())
        .with_columns(join_values(pl.col(column)))
    )
