"""The choices that are made when a table is opened."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypedDict

from scouthost_tsv.choices import AnyCast, Merge, TableType

Warn = Callable[[str], None]
# Ends a cure that names an input for a file's dialect, which most tasks do not have.
VIA_TSV_READ = "(in tsv_read, whose result the other tasks take)"


class Dialect(NamedTuple):
    """How a file is written. `tsv_read` documents each field; None leaves the choice to the file.

    With `keeps_breaks`, a tab or a line break inside a cell gets a stand-in, for a reader whose result can hold it.
    """

    sep: str = "\t"
    sep2: str | None = None
    header_hash: str = "#"
    encoding: str = "utf-8"
    sheet: str | int | None = None
    skip: int | None = None
    quoted: bool | None = None
    total_row: bool | None = None
    keeps_breaks: bool = False


class DialectOptions(TypedDict, total=False):
    """A `Dialect`, as keywords."""

    sep: str
    sep2: str | None
    header_hash: str
    encoding: str
    sheet: str | int | None
    skip: int | None
    quoted: bool | None
    total_row: bool | None


class Opening(NamedTuple):
    """Which table is made from a file's rows. `tsv_read` documents each field."""

    key_field: str | None = None
    fields: Sequence[str] | None = None
    field: str | None = None
    type: TableType | None = None
    cast: AnyCast | None = None
    merge: Merge = True
    one2one: bool = False
    select: str | None = None
    grep: str | None = None
    keys: Sequence[str] | None = None

    @property
    def keeps_last(self) -> bool:
        """Whether only the last row of a repeated key was asked for."""
        return self.merge in (False, "false")


def warn_by_default(message: str) -> None:
    """Warn the running job or, outside one, through Python's warnings."""
    import warnings

    from scouthost import Context

    if context := Context.current():
        context.warn(message)
    else:
        warnings.warn(message, stacklevel=2)
