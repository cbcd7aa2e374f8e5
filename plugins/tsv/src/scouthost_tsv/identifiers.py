"""Identifier files: tables whose column names are formats, any of which translates to any other."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import polars as pl

from scouthost import ParameterError, suggest
from scouthost_tsv.frames import to_frame
from scouthost_tsv.header import match_field
from scouthost_tsv.opening import PREPARED, open_rows
from scouthost_tsv.options import Warn
from scouthost_tsv.reading.source import read_top

_LONGEST_CHAIN = 3


class _File(NamedTuple):
    rows: Path | pl.DataFrame
    formats: Sequence[str]


class _Step(NamedTuple):
    """One file's part in a translation. Without a source format, any of its columns is one."""

    file: _File
    source: str | None
    target: str


def build_map(tables: Sequence[Path | pl.DataFrame], source: str | None, target: str, warn: Warn) -> pl.DataFrame:
    files = [_File(each, (read_top(each, PREPARED) if isinstance(each, Path) else each).columns) for each in tables]
    chains = (chain for length in range(1, _LONGEST_CHAIN + 1) for chain in permutations(files, length))
    steps = next((steps for chain in chains for steps in _routes(chain, source, target)), None)
    if steps is None:
        raise _no_route(files, source, target)
    mapping = _step_map(steps[0], warn)
    for step in steps[1:]:
        joined = mapping.join(_step_map(step, warn), left_on="target", right_on="source", maintain_order="left")
        mapping = joined.select("source", target="target_right", choices=pl.max_horizontal("choices", "choices_right"))
    return mapping


def _routes(chain: Sequence[_File], source: str | None, target: str) -> Iterator[list[_Step]]:
    """The ways from one format to another through just these files, which are linked by the columns they share."""
    file, *rest = chain
    start = None if source is None else match_field(source, file.formats)
    if source is not None and start is None:
        return
    if not rest:
        if end := match_field(target, file.formats):
            yield [_Step(file, start, end)]
        return
    for shared in file.formats:
        if shared in rest[0].formats:
            yield from ([_Step(file, start, shared), *steps] for steps in _routes(rest, shared, target))


def _no_route(files: Sequence[_File], source: str | None, target: str) -> ParameterError:
    known = [name for file in files for name in file.formats]
    if files and not known:
        return ParameterError("The identifier file has no header to name its formats. Start its first line with #.")
    for name in (source, target):
        if name is not None and match_field(name, known) is None:
            return ParameterError(f"No identifier file has the format {name!r}. {suggest(name, known)}")
    return ParameterError(
        f"No chain of up to {_LONGEST_CHAIN} identifier files leads from {source} to {target}. "
        "Add one that shares a column with each side."
    )


def _step_map(step: _Step, warn: Warn) -> pl.DataFrame:
    rows = step.file.rows
    if isinstance(rows, Path):
        rows = to_frame(open_rows(rows, PREPARED, "double", warn))
    if step.source is not None:
        return _first_targets(rows, step.source, step.target)
    maps = [_first_targets(rows, format, step.target) for format in dict.fromkeys(step.file.formats)]
    return pl.concat(maps).unique("source", keep="first", maintain_order=True)


def _first_targets(rows: pl.DataFrame, source: str, target: str) -> pl.DataFrame:
    pairs = pl.DataFrame({"source": rows[source], "target": rows[target]})
    for side in ("source", "target"):
        pairs = pairs.explode(side) if pairs.schema[side] == pl.List else pairs
    if source == target:  # an identifier that has the format already stays itself, whatever shares its cell
        pairs = pairs.with_columns(target="source")
    pairs = pairs.filter(pl.col("source") != "", pl.col("target") != "")
    return pairs.group_by("source", maintain_order=True).agg(pl.first("target"), choices=pl.n_unique("target"))
