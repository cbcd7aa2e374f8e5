"""The first line of a Scout TSV file, such as `#: :sep2=|#:type=:list`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, get_args

from scouthost import ParameterError
from scouthost_tsv.choices import Cast, TableType
from scouthost_tsv.header import Header

# A preamble item of ours, for a table with keys that start with #: the second line is the header, and all else is rows.
NO_COMMENTS = "no_comments"
# Another of ours: an apostrophe at the start of a cell is no part of it, but keeps a spreadsheet from running it.
TEXT_MARKS = "text_marks"
_METADATA = ("cast", "entity_options", "identifiers", "namespace", "serializer", "type")
_SYMBOLS = {"cast": get_args(Cast), "type": get_args(TableType)}


def parse_preamble(line: str, marker: str) -> dict[str, str] | None:
    """Return the items of a line; None if it is no preamble."""
    start = next((opening for opening in (f"{marker}: ", "#: ") if line.startswith(opening)), None)
    if start is None or "=" not in line:
        return None
    items = {}
    for item in line.removeprefix(start).split("#"):
        name, _, value = item.partition("=")
        name = name.strip().removeprefix(":")
        items[name] = value if len(value) == 1 else _plain(value)  # a separator may be a colon, a space or a tab
    return {name: value for name, value in items.items() if value}


def _plain(value: str) -> str:
    """Return a Ruby symbol or string as text, without the empty cells with which a spreadsheet pads the line."""
    value = value.rstrip("\t ")
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] in "'\"" else value.removeprefix(":")


def declared_header(file: str, items: Mapping[str, str]) -> Header:
    for name, allowed in _SYMBOLS.items():
        if name in items and items[name] not in allowed:
            raise ParameterError(
                f"{file} declares the {name} {items[name]!r} in its first line. Change it to {' or '.join(allowed)}."
            )
    metadata: dict[str, Any] = {name: items[name] for name in _METADATA if name in items}
    return Header(**metadata)


def foreign_items(items: Mapping[str, str]) -> dict[str, str]:
    """Return the items that mean nothing here, which a file keeps when it is changed in place."""
    known = (*_METADATA, "sep", "sep2", NO_COMMENTS, TEXT_MARKS)
    return {name: value for name, value in items.items() if name not in known}


def format_preamble(header: Header, other_items: Mapping[str, str] | None = None) -> str:
    """Write a header's metadata, with any other items that it does not set."""
    items = {name: value for name in _METADATA if (value := getattr(header, name))}
    items |= {name: f":{items[name]}" for name in _SYMBOLS if name in items}
    items = {"sep2": "|", **(other_items or {}), **items}
    return "#: " + "#".join(f":{name}={value}" for name, value in sorted(items.items()))
