"""Casting columns. Each is all numbers, perhaps with some missing, or all text. Anything else is refused."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import attrs
import polars as pl

from scouthost import ParameterError
from scouthost_tsv import notations
from scouthost_tsv.choices import AnyCast
from scouthost_tsv.grid import KEY, PIPE, ROW, Grid, map_values, to_text
from scouthost_tsv.header import Header
from scouthost_tsv.losses import report, shorten
from scouthost_tsv.numerals import is_missing, number_texts, read_numbers, ruby_cast
from scouthost_tsv.options import Warn

# Identifiers that would pass for numbers, but not come back from one: 007, 1_200, and more digits than a float holds.
_CODES = {"to_i": r"(?:^|\|)0[0-9]|_", "to_f": r"(?:^|\|)(?:0[0-9]|[0-9]{16})|_"}
_EXAMPLES = {"decimal_point": "$1,200.5", "decimal_comma": "1.200,5 €"}
_QUANTITY = r"^\s*[+-]?[0-9][0-9.,]*\s*[^0-9\s:/.,-][^0-9]*$"
# A refusal may also come from tsv_info or tsv_edit, or from a cast that the file declares.
_WHERE = "to tsv_read, tsv_query or tsv_sort"
_SETTLE_THE_POINT = f"Pass cast=decimal_comma (1.200 is 1200) or cast=decimal_point (it is 1.2) {_WHERE}."


class SourceFile(Protocol):
    """What a cast asks of the file that it reads. `reading.source.Source` provides it."""

    @property
    def name(self) -> str: ...
    @property
    def header(self) -> Header: ...
    @property
    def may_have_decimal_commas(self) -> bool: ...
    def line_with(self, key: str, value: str) -> int | None: ...


@attrs.frozen
class Origin:
    """Where a grid came from.

    Attributes:
        source: Its file, which gives a refusal its line.
        all_rows: If the grid has only some of the file's rows, a function that gives them all.
    """

    source: SourceFile | None = None
    all_rows: Callable[[], Grid] | None = None


class _Survey(NamedTuple):
    """What one column holds, as a cast sees it.

    Attributes:
        has_numbers: Some value is a number to this cast, or would be to another.
        has_missing_words: Some value is a word such as NA.
        has_quantities: Some value is digits with a unit, such as 5 kg.
        text: The first value that is neither a number nor missing, in the row `text_row`.
        pointed: The first value such as 1.200, in the row `pointed_row`, unless another shows the point to be decimal.
        has_short_integers: Some value is like 950, as it would be if points marked thousands.
        are_pointed_round: Each value such as 1.200 ends in a zero, which a decimal has no need of.
    """

    has_numbers: bool = False
    has_missing_words: bool = False
    has_quantities: bool = False
    text: str | None = None
    text_row: int = 0
    pointed: str | None = None
    pointed_row: int = 0
    has_short_integers: bool = False
    are_pointed_round: bool = False

    @property
    def is_text(self) -> bool:
        return self.text is not None and not self.has_numbers

    @property
    def speaks_for_all_rows(self) -> bool:
        """Whether these values would be read in the same way whatever the column's other rows hold."""
        return self.pointed is None and (self.has_numbers or not (self.text or self.has_missing_words))


def cast_grid(grid: Grid, cast: AnyCast, warn: Warn, origin: Origin, cells: Sequence[str] | None = None) -> Grid:
    """Rewrite each value as the number that it stands for, in those columns (by default all) that hold numbers."""
    return _rewrite(grid, number_columns(grid, cells or grid.cells, cast, warn, origin), cast)


def number_columns(grid: Grid, columns: Sequence[str], cast: AnyCast, warn: Warn, origin: Origin) -> list[str]:
    """Return those of the columns that hold numbers. Refuse one that also holds text, or that has two readings."""
    surveys = in_full = _survey(grid, columns, cast)
    if origin.all_rows and (unsure := [name for name in columns if not surveys[name].speaks_for_all_rows]):
        all_rows = origin.all_rows()
        in_full = surveys | _survey(all_rows, [name for name in unsure if name in all_rows.cells], cast)
    numeric = [column for column in columns if not in_full[column].is_text]
    for column in numeric:
        survey = surveys[column]
        if survey.text is not None:
            place = _place(grid, column, survey.text_row, survey.text, origin.source)
            raise ParameterError(f"{place} {_why_not_read(survey.text, cast, origin.source)}")
        if survey.pointed is not None and _is_point_doubtful(in_full[column], origin.source):
            place = _place(grid, column, survey.pointed_row, survey.pointed, origin.source)
            raise ParameterError(f"{place} has a point that may mark either thousands or decimals. {_SETTLE_THE_POINT}")
    if not (origin.source and origin.source.header.cast):
        # Names beside numbers are expected to stay text. These are the columns that the cast may have been meant for.
        texts = [name for name in columns if in_full[name].is_text and (in_full[name].has_quantities or not numeric)]
        what = f"Columns that hold only text, which {cast} left as it is"
        report(warn, [grid.name_of(name) for name in texts], what, "If they are numbers with a unit, take it off.")
    return numeric


def columns_that_a_cast_changes(grid: Grid, columns: Sequence[str], cast: AnyCast) -> list[str]:
    """Return those of the columns that a cast would not leave as the text that they are."""
    return [column for column, survey in _survey(grid, columns, cast).items() if not survey.is_text]


def keep_cast_if_true(grid: Grid, new_cells: list[str], warn: Warn) -> Grid:
    """Take the cast off a table that has gained text, which the next reader would refuse or turn into numbers."""
    if (cast := grid.header.cast) is None:
        return grid
    for cell, survey in _survey(grid, new_cells, cast).items():
        codes = grid.frame[cell].filter(grid.frame[cell].str.contains(_CODES[cast]))
        example = survey.text or (codes[0] if len(codes) else None)
        if example is None and _is_point_doubtful(survey, None):
            example = survey.pointed
        if example is None and survey.has_missing_words and not survey.has_numbers:
            example = grid.frame[cell].filter(grid.frame[cell] != "")[0]
        if example is not None:
            name = grid.name_of(cell)
            warn(f"The result has no cast, since {cast} does not suit values of {name} such as {shorten(example)!r}.")
            return grid.with_header(grid.header._replace(cast=None))
    return _rewrite(grid, new_cells, cast)


def _rewrite(grid: Grid, cells: list[str], cast: AnyCast) -> Grid:
    def rewrite_cells(column: pl.Series) -> pl.Series:
        if not grid.is_multivalued:
            return number_texts(column, cast)
        # A cell whose only value is missing is an empty cell, as it will be once the table is saved and read.
        return map_values(column, lambda values: number_texts(values, cast)).replace("", None)

    frame = grid.frame.with_columns(grid.map_cells(rewrite_cells, cells))
    return grid.with_header(grid.header._replace(cast=ruby_cast(cast))).with_frame(frame)


def _survey(grid: Grid, columns: Sequence[str], cast: AnyCast) -> dict[str, _Survey]:
    surveys = dict.fromkeys(columns, _Survey())
    for batch, stack in grid.stacks(columns):
        if len(batch) == 1 and stack.cast(pl.Int64, strict=False).count() == stack.count() > 0:
            surveys[batch[0]] = _Survey(has_numbers=True)  # plain integers, the commonest case, leave nothing to ask
            continue
        values = stack.to_frame("value").with_row_index(ROW)
        if grid.is_multivalued and batch != [KEY] and stack.str.contains(PIPE, literal=True).any():
            values = values.with_columns(pl.col("value").str.split(PIPE)).explode("value")
        # Row numbers run on through the stack, so they also tell the column.
        height = max(len(grid.frame), 1)
        values = values.with_columns(column=pl.col(ROW) // height, row=pl.col(ROW) % height)
        for position, survey in _survey_values(values, cast).items():
            surveys[batch[position]] = survey
    return surveys


def _survey_values(values: pl.DataFrame, cast: AnyCast) -> dict[int, _Survey]:
    """Survey a frame of `column`, `row` and `value`. Columns that hold nothing are left out."""
    value = pl.col("value")
    is_number = read_numbers(values["value"], cast).is_not_null()
    numbers, others = values.filter(is_number), values.filter(~is_number & (values["value"] != ""))
    is_word = is_missing(others["value"])
    findings = [
        numbers.group_by("column").agg(has_numbers=pl.len() > 0),
        others.filter(is_word).group_by("column").agg(has_missing_words=pl.len() > 0),
    ]
    if len(texts := others.filter(~is_word)):
        texts = texts.with_columns(is_foreign=notations.is_in_any_notation(texts["value"]))
        first = {"text": to_text(value.first()), "text_row": pl.first(ROW)}
        findings.append(texts.group_by("column").agg(has_quantities=value.str.contains(_QUANTITY).any(), **first))
        findings.append(texts.filter("is_foreign").group_by("column").agg(has_numbers=pl.len() > 0))
    if cast in ("to_i", "to_f") and numbers["value"].str.contains(".", literal=True).any():
        findings.append(_survey_points(numbers))
    columns: dict[int, _Survey] = {}
    for finding in findings:
        for row in finding.iter_rows(named=True):
            position = row.pop("column")
            columns[position] = columns.get(position, _Survey())._replace(**row)
    return columns


def _survey_points(numbers: pl.DataFrame) -> pl.DataFrame:
    """Describe the columns in which every point stands as it does in 1.200."""
    value = pl.col("value")
    pointed = numbers.filter(value.str.contains(".", literal=True))
    columns = (
        pointed.with_columns(may_group=value.str.contains(notations.MAY_HAVE_THOUSANDS_POINT))
        .group_by("column")
        .agg(
            pl.col("may_group").all(),
            pointed=value.first(),
            pointed_row=pl.first(ROW),
            are_pointed_round=value.str.ends_with("0").all(),
        )
        .filter("may_group")
        .drop("may_group")
    )
    beside = numbers.join(columns, on="column", how="semi").filter(value.str.contains("^[+-]?[1-9][0-9]{0,2}$"))
    return columns.with_columns(has_short_integers=pl.col("column").is_in(beside["column"].unique().implode()))


def _is_point_doubtful(survey: _Survey, source: SourceFile | None) -> bool:
    if survey.pointed is None:
        return False
    if survey.has_short_integers or (source is not None and source.may_have_decimal_commas):
        return True
    # Trailing zeros alone do not outweigh a file's own word that it holds Ruby's numbers.
    return survey.are_pointed_round and not (source and source.header.cast)


def _place(grid: Grid, column: str, row: int, value: str, source: SourceFile | None) -> str:
    key = grid.keys[row]
    line = source.line_with(key, value) if source else None
    where = f"{source.name}, line {line}" if source and line else f"The row {shorten(key)!r}"
    return f"{where}: {shorten(value)!r} in {grid.name_of(column)}"


def _why_not_read(text: str, cast: AnyCast, source: SourceFile | None) -> str:
    texts = pl.Series([text])
    readers = [
        f"cast={name} (for {_EXAMPLES[name]})" for name in notations.NOTATIONS if read_numbers(texts, name).count()
    ]
    if cast == "to_i" and read_numbers(texts, "to_f").count():
        if texts.str.contains(notations.MAY_HAVE_THOUSANDS_POINT).any():
            return f"is not a whole number, unless its point marks thousands. {_SETTLE_THE_POINT}"
        return f"is not a whole number. Pass cast=to_f {_WHERE}."
    if readers:
        return f"is not a number as {cast} reads them. Pass {' or '.join(readers)} {_WHERE}."
    is_declared = source is not None and source.header.cast == cast
    otherwise = "take the cast out of the file's first line" if is_declared else "leave that column out with fields"
    return f"is not a number, though the column holds numbers. Correct it or make it NA, or else {otherwise}."
