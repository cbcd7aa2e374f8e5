"""From an association table to its pairs: one row for each piece of evidence."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from scouthost import ParameterError, suggest
from scouthost_entities.identifiers import FILE_OPTIONS, Identifiers, Warn, counted, examples
from scouthost_tsv import check_growth, match_field, read_header, read_rows

_APPLIED_OPTIONS = ("source", "target", "fields", "undirected", "identifiers", "type", *FILE_OPTIONS)
# A registry from Ruby Scout may have these too. They change no pair.
_IDLE_OPTIONS = ("description", "namespace", "entity_options", "merge", "persist", "persist_dir", "unnamed", "monitor")


class Pairs(NamedTuple):
    """A database's pairs.

    Attributes:
        frame: `source`, `target`, and the fields under the names that `field_column` gives; sorted by pair.
        source: The name of that side.
        formats: What `source` and `target` hold.
        separator: What stands between several values of one field.
    """

    frame: pl.DataFrame
    source: str
    target: str
    fields: list[str]
    undirected: bool
    formats: dict[str, str]
    separator: str


class _Side(NamedTuple):
    """`Field=~Format=>Format2`, resolved against a table's columns."""

    column: str
    holds: str
    wanted: str | None

    @property
    def name(self) -> str:
        if self.wanted:
            role = re.fullmatch(r"(.+) \(.+\)", self.column)
            return f"{role[1]} ({self.wanted})" if role else self.wanted
        return self.column if self.holds in self.column else self.holds


def field_column(position: int) -> str:
    """Fields go by position inside the index, where one called `source` could not be told from the side."""
    return f"field_{position}"


def find_field(name: str, fields: Sequence[str], where: str) -> str:
    if (found := match_field(name, fields)) is None:
        raise ParameterError(f"{where} has no field {name[:200]}. {suggest(name, fields)}")
    others = [field for field in fields if field != found]
    if name != found and (rival := match_field(name, others)):
        raise ParameterError(f"In {where}, {name} could be {found} or {rival}. Give the whole name.")
    return found


def file_options(options: dict[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in FILE_OPTIONS if options.get(name) is not None}


def read_pairs(file: Path, options: dict[str, Any], identifiers: Identifiers, warn: Warn) -> Pairs:
    if ignored := [name for name in options if name not in (*_APPLIED_OPTIONS, *_IDLE_OPTIONS)]:
        warn(
            f"The registry has options that are not applied: {', '.join(ignored)}. If they filter or translate, do "
            "that with tsv_read or tsv_translate, and register the result."
        )
    declared_type: Any = str(options["type"]).removeprefix(":") if options.get("type") else None
    header = read_header(file, **file_options(options))
    rows = read_rows(file, type=declared_type, warn=warn, **file_options(options))
    if rows.is_empty() and not header.columns:
        raise ParameterError(f"{file.name} is empty. Give a table with a header and a line for each pair.")
    try:
        source, target = _sides(file, rows.columns, options)
    except ParameterError as error:
        hint = "" if header.columns else ' No line is marked as its header: if the first is one, give header_hash="".'
        raise ParameterError(f"{error}{hint}") from None
    fields = _chosen_columns(options.get("fields"), rows.columns, file)
    fields = [name for name in fields if name not in (source.column, target.column)]
    separator = header.sep2

    frame = _spread(rows, source.column, target.column, fields, separator, warn)
    for role, side in (("source", source), ("target", target)):
        frame = _translate(frame, role, side, identifiers, warn)
    undirected = source.name == target.name if options.get("undirected") is None else bool(options["undirected"])
    if undirected:
        frame = _with_reversed(frame)
    frame = frame.sort("source", "target", maintain_order=True)
    formats = {"source": source.wanted or source.holds, "target": target.wanted or target.holds}
    return Pairs(frame, source.name, target.name, fields, undirected, formats, separator)


def _chosen_columns(asked: Any, columns: list[str], file: Path) -> list[str]:
    if asked is None:
        return columns
    names = asked if isinstance(asked, list) else [asked]
    return list(dict.fromkeys(find_field(str(name), columns, file.name) for name in names))


def _sides(file: Path, columns: list[str], options: dict[str, Any]) -> tuple[_Side, _Side]:
    if len(columns) < 2:
        raise ParameterError(f"{file.name} has one column, and pairs need two. If tabs do not separate them, give sep.")
    source, target = (_written_side(str(options.get(role) or ""), columns, file) for role in ("source", "target"))
    if source.column and source.column == target.column:
        raise ParameterError(
            f"source and target are both the column {source.column}. Choose from: {', '.join(columns)}."
        )
    # A side that names no column takes the first that is free.
    free = (name for name in columns if name not in (source.column, target.column))

    def completed(side: _Side) -> _Side:
        column = side.column or next(free)
        return _Side(column, side.holds or column, side.wanted)

    return completed(source), completed(target)


def _written_side(text: str, columns: list[str], file: Path) -> _Side:
    rest, _, wanted = text.partition("=>")
    field, _, holds = rest.partition("=~")
    column = _column(field.strip(), columns, file) if field.strip() else ""
    return _Side(column, holds.strip(), wanted.strip() or None)


def _column(field: str, columns: list[str], file: Path) -> str:
    if field not in columns and field.isdecimal() and int(field) < len(columns):
        return columns[int(field)]
    return columns[0] if field == ":key" else find_field(field, columns, file.name)


def _spread(
    rows: pl.DataFrame, source: str, target: str, fields: list[str], separator: str, warn: Warn
) -> pl.DataFrame:
    """Return a row for each source and target of a line, with the fields' values that belong to that pair."""
    key, has_lists = rows.columns[0], any(kind != pl.String for kind in rows.dtypes)
    # Fields run parallel to the targets, unless the target is the key, which stands once for its whole line.
    lead, other = ("source", "target") if target == key else ("target", "source")

    def values(column: str) -> pl.Expr:
        if rows.schema[column] != pl.String:
            return pl.col(column)
        # `read_rows` never splits the key, though in a table of lists it may hold several values too.
        return pl.col(column).str.split(separator) if column == key and has_lists else pl.concat_list(column)

    names = {field_column(position): name for position, name in enumerate(fields)}
    frame = rows.select(
        pl.col(key).alias("line"),
        values(source).alias("source"),
        values(target).alias("target"),
        *(pl.col(name).alias(column) for column, name in names.items()),
    ).with_columns(count=pl.col(lead).list.len())
    split = [column for column in names if frame.schema[column] != pl.String]
    is_single = pl.col("count") <= 1

    def fits(column: str) -> pl.Expr:
        return pl.col(column).list.len() == pl.col("count")

    for column in split:
        uneven = frame.filter(~is_single & ~fits(column) & (pl.col(column).list.len() > 1))["line"]
        if len(uneven):
            warn(
                f"In {len(uneven):,} of the lines, {names[column]} does not have one value for each {lead}, so each "
                f"pair there keeps all its values: {examples(uneven)}."
            )
    _check_size(frame, lead, other, list(names), separator)
    # Lists are indexed rather than carried along, which would copy each one once for each of its values.
    places = frame.select(row=pl.int_range(pl.len()), position=pl.int_ranges(pl.col("count").clip(1)))
    row, position = places.explode("position")
    pairs = frame.select("line", *(column for column in names if column not in split))[row]
    pairs = pairs.with_columns(_value_at(frame[lead], row, position), row)
    for column in split:
        is_shared_out, whole = frame.select(fits(column).alias("fits"), pl.col(column).list.join(separator))[row]
        pairs = pairs.with_columns(_value_at(frame[column], row, position).zip_with(is_shared_out, whole))
    # An empty list becomes null, so that its line stays to be counted below.
    others = frame.select(pl.when(pl.col(other).list.len() > 0).then(pl.col(other)), row=pl.int_range(pl.len()))
    frame = pairs.join(others.explode(other), on="row", maintain_order="left_right")
    is_pair = (pl.col("source").fill_null("") != "") & (pl.col("target").fill_null("") != "")
    if len(lacking := frame.filter(~is_pair)["line"]):
        warn(f"{len(lacking):,} of the pairs lack a source or a target, and were left out: {examples(lacking)}.")
    return frame.filter(is_pair).select("source", "target", *(pl.col(name).fill_null("") for name in names))


def _value_at(lists: pl.Series, rows: pl.Series, positions: pl.Series) -> pl.Series:
    """Return the value at each row and position, or null where the row's list is too short."""
    lengths = lists.list.len().cast(pl.Int64)
    places = (lengths.cum_sum() - lengths).gather(rows) + positions
    values = lists.filter(lengths > 0).explode()
    return values.gather(places.set(positions >= lengths.gather(rows), None))


def _check_size(lines: pl.DataFrame, lead: str, other: str, fields: list[str], separator: str) -> None:
    """Refuse lines whose pairs would be too large, before any is made."""
    columns = [lead, other, *fields]
    lists = [column for column in columns if lines.schema[column] != pl.String]
    texts = lines.select(columns).with_columns(pl.col(lists).list.join(separator))
    leads, others = (lines[side].list.len().clip(1).cast(pl.Float64) for side in (lead, other))
    sizes = pl.zeros(len(lines), eager=True)
    for column in columns:
        # A cell whose values are shared out among the leads is written once for all of them.
        is_shared_out = lines[column].list.len() == leads if column in lists else pl.Series([False] * len(lines))
        copies = leads if column == other else others.zip_with(is_shared_out, others * leads)
        sizes += (texts[column].str.len_bytes().fill_null(0) + 1) * copies
    if (largest := sizes.arg_max()) is not None:
        cause = (
            f"each source of a line, such as that of {lines['line'][largest][:60]}, is paired with each of its targets"
        )
        check_growth(sizes.sum(), [texts], cause, "Keep fewer fields, or give the table a line for each true pair.")


def _translate(frame: pl.DataFrame, role: str, side: _Side, identifiers: Identifiers, warn: Warn) -> pl.DataFrame:
    if side.wanted is None or side.wanted == side.holds:
        return frame
    target = identifiers.resolve(side.wanted)
    found = lookup(frame[role], identifiers.mapping(identifiers.find(side.holds), target, warn), target, warn)
    if len(unmapped := frame[role].filter(found.is_null()).unique(maintain_order=True)):
        lost = found.null_count()
        warn(f"{counted(unmapped)} no {target}, so {lost:,} of the pairs were left out: {examples(unmapped)}.")
    return frame.with_columns(found.alias(role)).drop_nulls(role)


def lookup(identifiers: pl.Series, mapping: pl.DataFrame, format: str, warn: Warn) -> pl.Series:
    """Return each identifier's translation, or null."""
    joined = identifiers.to_frame("source").join(mapping, on="source", how="left", maintain_order="left")
    if len(ambiguous := joined.filter(pl.col("choices") > 1)["source"].unique(maintain_order=True)):
        warn(f"{counted(ambiguous)} more than one {format}; the first was taken: {examples(ambiguous)}.")
    return joined["target"]


def _with_reversed(frame: pl.DataFrame) -> pl.DataFrame:
    """Add each pair in reverse, unless the table itself gives the reverse with the same evidence."""
    mirrored = frame.with_columns(source=pl.col("target"), target=pl.col("source"))
    return pl.concat([frame, mirrored.join(frame, on=frame.columns, how="anti", maintain_order="left")])
