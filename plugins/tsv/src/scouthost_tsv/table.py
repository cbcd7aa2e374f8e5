"""The public table. A stored one is parsed only when its cells are needed, so a replay never imports polars."""

from __future__ import annotations

from collections.abc import Callable, ItemsView, Iterator, Mapping, Sequence, ValuesView
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

if TYPE_CHECKING:
    import polars as pl

    from scouthost_tsv.choices import AnyCast, Cast, Merge, TableType
    from scouthost_tsv.grid import Grid
    from scouthost_tsv.header import Header
    from scouthost_tsv.options import DialectOptions, Warn
    from scouthost_tsv.writing import Dump


class Table(Mapping[str, Any]):
    """A read-only, ordered map from keys to rows, which a task may take and return. `str(table)` is its Scout TSV.

    Make one with `Table.open` or `Table.from_polars`. Each takes `warn`, a function that is told what was dropped or
    misaligned.
    """

    def __init__(self, *, _build: Callable[[], Grid], _text: bytes | None = None) -> None:
        self._build = _build
        self._text = _text

    @staticmethod
    def open(
        path: str | PathLike[str],
        *,
        key_field: str | None = None,
        fields: Sequence[str] | None = None,
        field: str | None = None,
        type: TableType | None = None,
        cast: AnyCast | None = None,
        merge: Merge = True,
        one2one: bool = False,
        select: str | None = None,
        grep: str | None = None,
        keys: Sequence[str] | None = None,
        warn: Warn | None = None,
        **dialect: Unpack[DialectOptions],
    ) -> Table:
        """Read a file. The options are the inputs of `tsv_read`, but the table keeps the type that it declares."""
        from scouthost_tsv.opening import open_file
        from scouthost_tsv.options import Dialect, Opening, warn_by_default

        warn = warn or warn_by_default
        opening = Opening(key_field, fields, field, type, cast, merge, one2one, select, grep, keys)
        grid = open_file(Path(path), warn, opening, Dialect(**dialect))
        return Table(_build=lambda: grid)

    @staticmethod
    def from_polars(
        frame: pl.DataFrame,
        *,
        key_field: str | None = None,
        type: TableType | None = None,
        cast: AnyCast | None = None,
        merge: bool = True,
        namespace: str | None = None,
        identifiers: str | None = None,
        warn: Warn | None = None,
    ) -> Table:
        """Make a table of a frame, keyed on `key_field` or else on its first column.

        By default the type is `double` if a column holds lists, and otherwise `list`. A `list` refuses a repeated
        key, unless `merge=False` asks for its last row. Numbers stay numbers, but a table has only one cast, so
        integers beside floats become floats. Where a cast would change a value, all is text, with a warning.
        """
        from scouthost_tsv.casting import Origin, cast_grid
        from scouthost_tsv.frames import from_frame, keep_numbers
        from scouthost_tsv.header import Labels, relabel
        from scouthost_tsv.opening import check_choices
        from scouthost_tsv.options import warn_by_default
        from scouthost_tsv.repeats import merge_repeats
        from scouthost_tsv.reshaping import convert

        check_choices(type, cast)
        warn = warn or warn_by_default
        grid = from_frame(frame, key_field, warn)
        if not (cast or grid.header.cast):
            grid = keep_numbers(grid, frame.drop(frame.columns[0] if key_field is None else key_field), warn)
        grid = convert(grid, type or grid.header.type, warn)
        if cast:
            grid = cast_grid(grid, cast, warn, Origin())
        cure = 'Pass type="double" to keep all the rows, another key_field, or merge=False to keep only the last.'
        grid = merge_repeats(grid, warn, keep_last=not merge, cure=cure)
        header = relabel(grid.header, len(grid.cells), Labels(namespace=namespace, identifiers=identifiers))
        return table_of(grid.with_header(header))

    def to_polars(self) -> pl.DataFrame:
        """Return the key column, then the fields: lists in a `double` or `flat` table, and numbers under a cast."""
        from scouthost_tsv.frames import to_frame

        return to_frame(self._grid)

    def save(self, path: str | PathLike[str]) -> None:
        """Write it as Scout TSV. A task that writes into the project should use `context.change` instead."""
        if self._text is not None:
            Path(path).write_bytes(self._text)
            return
        dump = self._dump
        with open(path, "wb") as file:
            dump.write(file)

    @property
    def header(self) -> Header:
        return self._grid.header

    @property
    def key_field(self) -> str | None:
        return self.header.key_field

    @property
    def fields(self) -> tuple[str, ...]:
        return self.header.fields

    @property
    def type(self) -> TableType:
        return self.header.type

    @property
    def cast(self) -> Cast | None:
        return self.header.cast

    @property
    def namespace(self) -> str | None:
        return self.header.namespace

    @property
    def identifiers(self) -> str | None:
        return self.header.identifiers

    def __str__(self) -> str:
        return (self._dump.to_bytes() if self._text is None else self._text).decode()

    def __repr__(self) -> str:
        return f"<Table {self.type}, {len(self):,} keys: {', '.join(self.header.columns)}>"

    def __len__(self) -> int:
        return len(self._grid.frame)

    def __iter__(self) -> Iterator[str]:
        return iter(self._grid.keys)

    def __getitem__(self, key: str) -> Any:
        return self._rows[key]

    def items(self) -> ItemsView[str, Any]:
        return self._rows.items()

    def values(self) -> ValuesView[Any]:
        return self._rows.values()

    @cached_property
    def _grid(self) -> Grid:
        return self._build()

    @cached_property
    def _rows(self) -> dict[str, Any]:
        from scouthost_tsv.frames import to_items

        return dict(to_items(self._grid))

    @cached_property
    def _dump(self) -> Dump:
        from scouthost_tsv.writing import scout_dump

        return scout_dump(self._grid)


def table_of(grid: Grid) -> Table:
    """Return a task's result. A table that its text could not hold is refused now, as bad input."""
    table = Table(_build=lambda: grid)
    _ = table._dump
    return table


def load_table(path: Path) -> Table:
    """Return a job's result or a task's input. The bytes are read at once, so the table outlives the file."""
    from scouthost_tsv.options import warn_by_default
    from scouthost_tsv.reading.content import read_content

    content = read_content(path)

    def build() -> Grid:
        from scouthost_tsv.opening import PREPARED, open_source
        from scouthost_tsv.reading.source import read_source

        return open_source(read_source(content, PREPARED, warn_by_default))

    first_line = content.data[: content.data.find(b"\n") + 1]
    is_our_dump = first_line.startswith(b"#: ") and b":sep2=" in first_line and b"\r" not in first_line
    return Table(_build=build, _text=content.data if is_our_dump else None)
