"""What a table says about itself, and how its columns are found by name."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from scouthost import ParameterError, suggest
from scouthost_tsv.choices import Cast, TableType
from scouthost_tsv.options import VIA_TSV_READ


class Header(NamedTuple):
    """A table's column names and metadata.

    Attributes:
        key_field: The name of the key column; None if the table has no header.
        fields: The names of the other columns.
        type: The shape of a row: a value (`single`), a value a field (`list`), any number of values (`flat`), or any
            number of values a field (`double`).
        cast: Whether values are whole numbers (`to_i`) or floats (`to_f`) rather than text.
        namespace: What the identifiers belong to, such as an organism.
        identifiers: The path of an identifier file, as written.
        entity_options: Ruby Scout's annotation of that name, as written.
        serializer: Likewise.
        sep2: From `read_header`, what separates the values in the file's cells: a line break, which none holds, if
            each is one value. An opened table's is always `|`.
    """

    key_field: str | None = None
    fields: tuple[str, ...] = ()
    type: TableType = "double"
    cast: Cast | None = None
    namespace: str | None = None
    identifiers: str | None = None
    entity_options: str | None = None
    serializer: str | None = None
    sep2: str = "|"

    @property
    def columns(self) -> tuple[str, ...]:
        """The key field and the fields; none if the table has no header."""
        return () if self.key_field is None else (self.key_field, *self.fields)


class Labels(NamedTuple):
    """New names and metadata for a table. An empty one leaves the old."""

    key_field: str | None = None
    fields: Sequence[str] | None = None
    namespace: str | None = None
    identifiers: str | None = None


def match_field(name: str, names: Iterable[str]) -> str | None:
    """Return the one of `names` that is `name`, or else the first that is loosely so: `Gene` finds `Target (Gene)`."""
    return next(iter(_matches(name, list(names))), None)


def _matches(name: str, names: Sequence[str]) -> list[str]:
    if name in names:
        return [name]
    by_format = [candidate for candidate in names if f"({name})" in candidate or f"({candidate})" in name]
    return by_format or [
        candidate for candidate in names if candidate.strip() == name or candidate.startswith(f"{name} ")
    ]


def find_column(header: Header, name: str, cells: int) -> int:
    """Return the position of a column, 0 being the key's. Without a header, a column's name is its position."""
    if header.key_field is None:
        if name.isdecimal() and int(name) <= cells:
            return int(name)
        raise ParameterError(
            f"There is no column {name!r}, since the table has no header. If its first row names the columns, open "
            f'it with header_hash="" {VIA_TSV_READ}. Otherwise give a position, from 0 to {cells}.'
        )
    if (found := match_field(name, header.columns)) is None:
        raise ParameterError(f"There is no column {name!r}. {suggest(name, header.columns)}")
    return header.columns.index(found)


def rival_columns(header: Header, name: str) -> list[str]:
    """Return the columns that a name fits as well as the one that `find_column` takes."""
    return _matches(name, header.columns)[1:]


def relabel(header: Header, cells: int, labels: Labels) -> Header:
    """Return the header of a table with that many cells, under new names and metadata."""
    key_field, fields, namespace, identifiers = labels
    for text in (key_field, *(fields or ()), namespace, identifiers):
        if text and not set(text).isdisjoint("\t\r\n"):
            raise ParameterError(f"{text!r} holds a tab or a line break, which a header cannot. Leave it out.")
    for text in (namespace, identifiers):
        if text and "#" in text:
            raise ParameterError(f"{text!r} holds a #, which separates the items of a preamble. Leave it out.")
    count = cells if header.key_field is None else len(header.fields)
    if fields and len(fields) != count:
        raise ParameterError(
            f"rename_fields needs one name for each of the {count} fields, not {len(fields)}. "
            "The key is renamed by new_key_field."
        )
    if header.key_field is None and (key_field or fields):
        header = with_names(header, cells)
    return header._replace(
        key_field=key_field or header.key_field,
        fields=tuple(fields or header.fields),
        namespace=namespace or header.namespace,
        identifiers=identifiers or header.identifiers,
    )


def with_names(header: Header, cells: int) -> Header:
    """Return a header that names the key and that many cells, with `key` and `field_N` where it has no name."""
    invented = (f"field_{position + 1}" for position in range(len(header.fields), cells))
    key_field = "key" if header.key_field is None else header.key_field
    return header._replace(key_field=key_field, fields=(*header.fields, *invented))
