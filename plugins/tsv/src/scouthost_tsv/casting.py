"""Values as numbers. Ruby's `to_i` and `to_f` take the longest decimal prefix of a text, or else 0."""

from __future__ import annotations

from typing import TYPE_CHECKING

import polars as pl

from scouthost_tsv import notations
from scouthost_tsv.choices import AnyCast, Cast, Notation
from scouthost_tsv.grid import PIPE, Grid, map_values
from scouthost_tsv.losses import report
from scouthost_tsv.options import Warn

if TYPE_CHECKING:
    from scouthost_tsv.reading.source import Source

_DIGITS = "[0-9]+(?:_[0-9]+)*"
_PREFIX = {
    "to_i": rf"^(?-u:\s)*([+-]?{_DIGITS})",
    "to_f": rf"^(?-u:\s)*([+-]?(?:{_DIGITS}(?:\.{_DIGITS})?|\.{_DIGITS})(?:[eE][+-]?{_DIGITS})?)",
}
_WHOLE = {cast: rf"{prefix}(?:\.0*)?\s*$" for cast, prefix in _PREFIX.items()}
# Identifiers that would pass for numbers, but not come back from one: 007, 1_2, and more digits than a float holds.
_CODES = {"to_i": "^0[0-9]|_", "to_f": "^0[0-9]|_|^[0-9]{16,}$"}
_EXAMPLES = {"decimal_point": "$1,200.5", "decimal_comma": "1.200,5 €"}
# A warning may also come from tsv_info or tsv_edit, or from a cast that the file declares.
_WHERE = "to tsv_read, tsv_query or tsv_sort"
_SAMPLE = 1000


def cast_grid(grid: Grid, cast: AnyCast, warn: Warn, source: Source | None = None) -> Grid:
    """Rewrite each value as the number that it stands for. Its `source` may show that to be a misreading."""

    def cast_cells(cells: pl.Series, name: str) -> pl.Series:
        def rewrite(values: pl.Series) -> pl.Series:
            return number_texts(prepare(values, cast, name, warn, source), ruby_cast(cast))

        return map_values(cells, rewrite) if grid.is_multivalued else rewrite(cells)

    return Grid(grid.header._replace(cast=ruby_cast(cast)), grid.frame.with_columns(grid.map_cells(cast_cells)), False)


def foretell_cast(grid: Grid, cast: Cast, warn: Warn) -> None:
    """For cells that are saved as they are written: warn of what the cast will make of them."""
    cast_grid(grid, cast, lambda loss: warn(f"From now on, when it is read: {loss}"))


def ruby_cast(cast: AnyCast) -> Cast:
    """The cast that reads what `prepare` gives."""
    return "to_i" if cast == "to_i" else "to_f"


def prepare(values: pl.Series, cast: AnyCast, column: str, warn: Warn, source: Source | None) -> pl.Series:
    """The values as Ruby's cast must get them, with a warning of each kind that it will not read as it was meant."""
    if cast == "decimal_point" or cast == "decimal_comma":
        return _from_notation(values, cast, column, warn)
    if len(texts := _non_numbers(values, cast)):
        kind = "whole numbers" if cast == "to_i" else "numbers"
        what = f"Values of {column} that are not {kind}, which {cast} cut to their first digits or made 0"
        report(warn, texts, what, _cure(texts))
    what = f"Values of {column} whose point {cast} took for a decimal point, though it seems to mark thousands"
    cure = f"Pass cast=decimal_comma (1.200 is 1200) or cast=decimal_point (it is 1.2) {_WHERE}."
    report(warn, _grouped(values, source), what, cure)
    return values


def _from_notation(values: pl.Series, notation: Notation, column: str, warn: Warn) -> pl.Series:
    plain = notations.plain_numbers(values, notation)
    is_unread = _quickly(plain, "to_f").is_null() & values.is_not_null()
    if len(texts := values.filter(is_unread & (values.str.strip_chars() != ""))):
        what = f"Values of {column} that are not numbers such as {_EXAMPLES[notation]}, which {notation} made empty"
        report(warn, texts, what, _cure(texts))
    return plain.set(is_unread, "")


def _cure(texts: pl.Series) -> str:
    casts = casts_that_read(texts.head(_SAMPLE))
    return f"For those that are numbers, pass {casts} {_WHERE}." if casts else ""


def casts_that_read(texts: pl.Series) -> str:
    """For a message: the cast that makes numbers of the most of these texts, or both that do. Empty if none does."""
    likeliest = notations.likeliest_notations(texts)
    if not likeliest:
        return ""
    are_plain = _quickly(texts, "to_f").count() >= notations.plain_numbers(texts, likeliest[0]).count()
    is_ambiguous = "decimal_comma" in likeliest and len(notations.may_have_thousands_point(texts)) > 0
    if are_plain and not is_ambiguous:
        return "cast=to_f"
    return " or ".join(f"cast={notation} (for {_EXAMPLES[notation]})" for notation in likeliest)


def _grouped(values: pl.Series, source: Source | None) -> pl.Series:
    """The values such as 1.200, if the column or its file gives cause to think that they are 1200."""
    doubtful = notations.may_have_thousands_point(values)
    if doubtful.is_empty() or notations.look_grouped(values, doubtful) or (source and source.may_have_decimal_commas):
        return doubtful
    return doubtful.clear()


def _non_numbers(values: pl.Series, cast: Cast) -> pl.Series:
    doubtful = values.filter(_quickly(values, cast).is_null() & (values != ""))
    is_whole = doubtful.str.contains(_WHOLE[cast])
    return doubtful.filter(~is_whole | _prefixes(doubtful, cast).cast(pl.Float64).is_infinite())


def keep_cast_if_true(grid: Grid, new_cells: list[str], warn: Warn) -> Grid:
    """Take the cast off a table that has gained text, which the next reader would otherwise turn into numbers."""
    if (cast := grid.header.cast) is None:
        return grid
    for cell in new_cells:
        values = grid.frame[cell].str.split(PIPE).explode() if grid.is_multivalued else grid.frame[cell]
        is_code = values.str.contains(_CODES[cast])
        changed = [_non_numbers(values.filter(~is_code), cast), values.filter(is_code), _grouped(values, None)]
        if len(texts := pl.concat(changed)):
            report(warn, texts, f"The result has no cast, since {cast} would change values of {grid.name_of(cell)}")
            return grid.with_header(grid.header._replace(cast=None))
    return grid


def numbers(values: pl.Series, cast: Cast) -> pl.Series:
    """Values as numbers; an empty one is null. Whole numbers get the narrowest of Int64, Int128 and Float64."""
    quick = _quickly(values, cast)
    slow = (quick.is_null() & (values != "")).arg_true()
    if slow.is_empty():
        return quick
    prefixes = _prefixes(values.gather(slow), cast)
    for dtype in (pl.Int64, pl.Int128) if cast == "to_i" else ():
        if not (parsed := prefixes.cast(dtype, strict=False)).has_nulls():
            return quick.cast(dtype).scatter(slow, parsed)
    floats = prefixes.cast(pl.Float64)
    return quick.cast(pl.Float64).scatter(slow, floats.set(floats.is_infinite(), 0.0))


def number_texts(values: pl.Series, cast: Cast) -> pl.Series:
    """Values as Ruby writes their numbers. Null stays null, and an empty value stays empty."""
    parsed = numbers(values, cast)
    if cast == "to_f":
        texts = float_texts(parsed)
    elif parsed.dtype.is_integer():
        texts = parsed.cast(pl.String)
    else:
        texts = _prefixes(values, cast).str.replace(r"^\+?(-?)0*([0-9])", "${1}${2}").replace("-0", "0")
    return texts.zip_with(parsed.is_not_null(), values).alias(values.name)


def float_texts(floats: pl.Series) -> pl.Series:
    """polars writes 0.00001 and 1e+16 where Ruby has 1.0e-05 and 1.0e+16."""
    texts = floats.cast(pl.String)
    far = ((floats != 0) & ~floats.abs().is_between(1e-4, 1e16, closed="left")).arg_true()
    if far.is_empty():
        return texts
    scientific = texts.gather(far).str.replace(r"^(-?)0\.0000([1-9])([0-9]*)$", "${1}${2}.${3}e-5")
    scientific = scientific.str.replace(r"^(-?[0-9])\.?e", "${1}.0e").str.replace("e-([0-9])$", "e-0${1}")
    return texts.scatter(far, scientific)


def _quickly(values: pl.Series, cast: Cast) -> pl.Series:
    """The values that are plainly numbers, which nearly all are; null for the others."""
    if cast == "to_i":
        return values.cast(pl.Int64, strict=False)
    floats = values.cast(pl.Float64, strict=False)
    return floats.set(~floats.is_finite().fill_null(True), None)


def _prefixes(values: pl.Series, cast: Cast) -> pl.Series:
    return values.str.extract(_PREFIX[cast]).str.replace_all("_", "", literal=True).fill_null("0")
