"""Identifier files: tables whose column names are formats, any of which translates to any other."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, product
from pathlib import Path
from typing import NamedTuple

import polars as pl

from scouthost import ParameterError, suggest
from scouthost_tsv.frames import to_frame
from scouthost_tsv.header import match_field
from scouthost_tsv.opening import open_rows
from scouthost_tsv.options import Dialect, Warn
from scouthost_tsv.reading.separators import AUTO
from scouthost_tsv.reading.source import read_top

_ANY_SEPARATOR = Dialect(sep=AUTO)


class _File:
    """An identifier file. Its rows are read once, and only if a translation goes through it."""

    def __init__(self, table: Path | pl.DataFrame, warn: Warn) -> None:
        self.formats: Sequence[str] = (read_top(table, _ANY_SEPARATOR) if isinstance(table, Path) else table).columns
        self._table = table
        self._warn = warn
        self._maps: dict[tuple[str, str], pl.DataFrame] = {}

    def has(self, format: str) -> bool:
        return match_field(format, self.formats) is not None

    def map(self, source: str, target: str) -> pl.DataFrame:
        if isinstance(self._table, Path):
            self._table = to_frame(open_rows(self._table, _ANY_SEPARATOR, "double", self._warn))
        if (source, target) not in self._maps:
            self._maps[source, target] = _first_targets(self._table, source, target)
        return self._maps[source, target]


class _Step(NamedTuple):
    """One file's part in a translation."""

    file: _File
    source: str
    target: str


def build_map(tables: Sequence[Path | pl.DataFrame], source: str | None, target: str, warn: Warn) -> pl.DataFrame:
    files = [_File(table, warn) for table in tables]
    sources = _all_formats(files, target) if source is None else [source]
    maps = [_follow(steps) for source in sources if (steps := _shortest_route(files, source, target))]
    if not maps:
        raise _no_route(files, source, target)
    if len(maps) == 1:
        return maps[0]
    choices = pl.max_horizontal(pl.max("choices"), pl.n_unique("target"))
    return pl.concat(maps).group_by("source", maintain_order=True).agg(pl.first("target"), choices=choices)


def _all_formats(files: Sequence[_File], target: str) -> list[str]:
    """Return the formats of all the files.

    Those of the first file that has the target come first, and so win an identifier that several formats hold.
    """
    nearest = [file for file in files if file.has(target)][:1]
    return list(dict.fromkeys(format for file in (*nearest, *files) for format in file.formats))


def _shortest_route(files: Sequence[_File], source: str, target: str) -> list[_Step] | None:
    firsts = [file for file in files if file.has(source)]
    lasts = [file for file in files if file.has(target)]
    candidates = chain(product(firsts), product(firsts, lasts), product(firsts, files, lasts))
    chains = (candidate for candidate in candidates if len(set(candidate)) == len(candidate))
    return next((steps for chain in chains for steps in _routes(chain, source, target)), None)


def _routes(files: Sequence[_File], source: str, target: str) -> Iterator[list[_Step]]:
    """Yield the ways from one format to another through just these files, by the columns that they share."""
    file, *rest = files
    if (start := match_field(source, file.formats)) is None:
        return
    if not rest:
        if end := match_field(target, file.formats):
            yield [_Step(file, start, end)]
        return
    for shared in file.formats:
        if shared in rest[0].formats:
            yield from ([_Step(file, start, shared), *steps] for steps in _routes(rest, shared, target))


def _follow(steps: Sequence[_Step]) -> pl.DataFrame:
    mapping, *others = (step.file.map(step.source, step.target) for step in steps)
    for other in others:
        joined = mapping.join(other, left_on="target", right_on="source", maintain_order="left")
        mapping = joined.select("source", target="target_right", choices=pl.max_horizontal("choices", "choices_right"))
    return mapping


def _no_route(files: Sequence[_File], source: str | None, target: str) -> ParameterError:
    known = [name for file in files for name in file.formats]
    if files and not known:
        return ParameterError("The identifier file has no header to name its formats. Start its first line with #.")
    for name in (source, target):
        if name is not None and match_field(name, known) is None:
            return ParameterError(f"No identifier file has the format {name!r}. {suggest(name, known)}")
    return ParameterError(
        f"No chain of up to 3 identifier files leads from {source} to {target}. "
        "Add one that shares a column with each side."
    )


def _first_targets(rows: pl.DataFrame, source: str, target: str) -> pl.DataFrame:
    pairs = pl.DataFrame({"source": rows[source], "target": rows[target]})
    for side in ("source", "target"):
        pairs = pairs.explode(side) if pairs.schema[side] == pl.List else pairs
    if source == target:  # an identifier that has the format already stays itself, whatever shares its cell
        pairs = pairs.with_columns(target="source")
    pairs = pairs.filter(pl.col("source") != "", pl.col("target") != "")
    return pairs.group_by("source", maintain_order=True).agg(pl.first("target"), choices=pl.n_unique("target"))
