"""Choosing each column's type from all of its values, which may come a piece at a time."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import polars as pl

from scouthost import ParameterError
from scouthost_tsv.choices import DateOrder, Notation
from scouthost_tsv.grid import PIPE, ROW, to_text
from scouthost_tsv.losses import open_with, shorten
from scouthost_tsv.numerals import is_missing
from scouthost_tsv.options import Warn
from scouthost_tsv.tidy.readings import READINGS, Reading

_SAMPLE = 50
_MAY_BE_TYPED = re.compile(r"\d|true|false|inf", re.IGNORECASE)
_RIVALS: dict[str | None, str] = {
    "decimal_point": "decimal_comma",
    "decimal_comma": "decimal_point",
    "day_first": "month_first",
    "month_first": "day_first",
}
_QUANTITY = r"^\s*[+-]?[0-9][0-9.,]*\s?[\p{L}°%/]{1,6}[²³]?\s*$"
# What programs write for a missing value. In a column of text they stay, since NA is also Namibia and sodium.
_MISSING_WORDS = ["NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "\\N"]
_UNIT = r"\p{Sc}|%|[A-Za-zł]{2,3}"


class Typing(NamedTuple):
    """What the user says about a file's values. `frame_read` documents each field."""

    cast: Notation | None = None
    date_order: DateOrder | None = None
    text: Sequence[str] = ()


class Column:
    """What is known of one column, from the pieces that it has been shown."""

    def __init__(self, name: str, typing: Typing, *, is_multivalued: bool) -> None:
        self.name = name
        self._is_multivalued = is_multivalued
        self._has_lists = False
        self._has_values = False
        ruled_out = {_RIVALS.get(typing.cast), _RIVALS.get(typing.date_order)} - {None}
        self._readings = [reading for reading in READINGS.values() if reading.choice not in ruled_out]
        self._is_meant_as_text = name in typing.text
        if self._is_meant_as_text:
            self._readings = []
        # A value that two readings take differently, and a value that is no number among many that are
        # or that has a unit.
        self._disputed: str | None = None
        self._stray: str | None = None
        self._missing_word: str | None = None
        self._padded: str | None = None
        # The signs that a point marks thousands, as `casting.py` weighs them.
        self._has_short_integers = False
        self._are_pointed_round = True
        self._units: set[str] = set()
        self._has_bare_numbers = False

    @property
    def form(self) -> tuple[str | None, bool]:
        """Return how the column is read so far. A piece that was converted in another form must be read again."""
        reading = self._reading
        return (reading.name if reading else None), self._has_lists

    @property
    def _reading(self) -> Reading | None:
        return self._readings[0] if self._readings and self._has_values else None

    def take(self, cells: pl.Series) -> pl.Series:
        """Learn from one more piece, and return it converted as far as is now known."""
        if self._is_multivalued and not self._has_lists:
            self._has_lists = cells.str.contains(PIPE, literal=True).any()
        if not self._readings:
            self._find_odd_texts(cells)
            return self.convert(cells)
        texts = cells.str.split(PIPE).explode() if self._has_lists else cells
        converted = self._narrow(texts)
        if self._reading and not self._has_lists and self._reading.name in converted:
            values = converted[self._reading.name].alias(self.name)
        else:
            values = self.convert(cells)
        # A later piece may show the column to be text after all.
        if values.null_count() > cells.null_count() or not self._reading:
            self._find_odd_texts(cells)
        return values

    def convert(self, cells: pl.Series) -> pl.Series:
        """Return a piece as values of the column's type."""
        if not self._has_lists:
            return self._values(cells).alias(self.name)
        values = cells.str.split(PIPE).to_frame("value").with_row_index(ROW).explode("value")
        values = values.with_columns(value=self._values(values["value"].replace("", None)))
        lists = values.group_by(ROW, maintain_order=True).agg("value")["value"]
        return pl.select(pl.when(cells.is_not_null()).then(lists).alias(self.name)).to_series()

    def conclude(
        self, file: str, warn: Warn, *, may_have_decimal_commas: Callable[[], bool], declares_cast: bool
    ) -> None:
        """Refuse a column that can be read in two ways, and say what is unusual about any other."""
        if (reading := self._reading) is None:
            if self._stray is not None:
                warn(f"{self.name} sorts and compares as text, since {shorten(self._stray)!r} is not a plain number.")
            if word := self._missing_word:
                warn(
                    f"{self.name} is text, so its {word} was kept. If that means missing, make it null, as "
                    f"nullif(\"{self.name}\", '{word}') does in SQL."
                )
            if self._padded is not None:
                warn(
                    f"{self.name} has values with spaces around them, such as {shorten(self._padded)!r}, which equal "
                    f'no value without them. To drop the spaces in SQL, use trim("{self.name}").'
                )
            return
        has_rival = any(other.choice == _RIVALS.get(reading.choice, "") for other in self._readings)
        is_doubtful = has_rival and self._disputed is not None
        if is_doubtful and reading.name == "float":
            suggests_thousands = self._has_short_integers or self._are_pointed_round or may_have_decimal_commas()
            is_doubtful = suggests_thousands and not declares_cast
        if is_doubtful:
            option = "cast" if "decimal" in str(reading.choice) else "date_order"
            choices = f"{option}={reading.choice} or {option}={_RIVALS[reading.choice]}"
            raise ParameterError(
                f"{file}: {shorten(self._disputed or '')!r} in {self.name} can be read in two ways. To say which, "
                f"{open_with(choices)}."
            )
        if self._units:
            (unit,) = self._units
            how = "as fractions, so 2.5% is 0.025" if unit == "%" else f"without the {unit}"
            warn(f"The values of {self.name} were read as numbers, {how}.")

    def _values(self, texts: pl.Series) -> pl.Series:
        if self._reading:
            return self._reading.convert(texts)
        return pl.select(to_text(pl.lit(texts))).to_series() if self._is_multivalued else texts

    def _narrow(self, texts: pl.Series) -> dict[str, pl.Series]:
        """Keep the readings that read all these values too. Return what those that were tried made of them."""
        sample = _first_values(texts)
        if sample.is_empty():
            return {}
        self._has_values = True
        converted: dict[str, pl.Series] = {}
        implied: set[str] = set()
        for reading in self._readings if all(map(_MAY_BE_TYPED.search, sample)) else ():
            if reading.name in implied or reading.convert(sample).has_nulls():
                continue
            values = reading.convert(texts)
            if _unread(texts, values).is_empty():
                converted[reading.name] = values
                implied.update(reading.implies)
        kept = {*converted, *implied} if self._has_one_unit(texts, converted) else set()
        self._readings = [reading for reading in self._readings if reading.name in kept]
        if self._readings:
            self._weigh(texts, converted)
        else:
            self._find_stray(texts, sample)
        return converted

    def _has_one_unit(self, texts: pl.Series, converted: dict[str, pl.Series]) -> bool:
        """Note the signs beside these numbers. Dollars and euros are not one measure, and nor are 5% and 5."""
        if "integer" in converted or "float" in converted:
            self._has_bare_numbers = True
        elif any("decimal" in name for name in converted):
            units = texts.filter(texts.str.contains("[1-9]")).str.extract(_UNIT, 0)
            self._has_bare_numbers |= units.has_nulls()
            self._units.update(units.drop_nulls().unique())
        return len(self._units) < 2 and not ("%" in self._units and self._has_bare_numbers)

    def _weigh(self, texts: pl.Series, converted: dict[str, pl.Series]) -> None:
        """Note where rival readings disagree, and what speaks for either."""
        if not any(reading.choice in ("decimal_comma", "month_first") for reading in self._readings):
            return
        if "integer" in converted and not self._has_short_integers:
            self._has_short_integers = converted["integer"].abs().is_between(1, 999).any()
        by_choice = {READINGS[name].choice: values for name, values in reversed(converted.items())}
        for choice in ("decimal_point", "day_first"):
            if choice not in by_choice or _RIVALS[choice] not in by_choice:
                continue
            first, second = by_choice[choice], by_choice[_RIVALS[choice]]  # type: ignore[index]
            if len(disputed := texts.filter(first != second)):
                self._disputed = self._disputed or disputed[0]
                self._are_pointed_round &= disputed.str.ends_with("0").all()
                self._has_short_integers |= texts.str.contains("^[+-]?[1-9][0-9]{0,2}$").any()

    def _find_odd_texts(self, cells: pl.Series) -> None:
        """Note a word for a missing value, and a value with spaces around it. As text, both would mislead."""
        if self._is_meant_as_text:
            return
        if self._missing_word is None:
            found = cells.filter(cells.is_in(_MISSING_WORDS))
            self._missing_word = found[0] if len(found) else None
        if self._padded is None:
            found = cells.filter(cells.str.starts_with(" ") | cells.str.ends_with(" "))
            self._padded = found[0] if len(found) else None

    def _find_stray(self, texts: pl.Series, sample: pl.Series) -> None:
        if sample.str.contains(_QUANTITY).all():
            self._stray = sample[0]
        if not sample.cast(pl.Float64, strict=False).count():
            return
        numbers = texts.str.strip_chars().cast(pl.Float64, strict=False)
        if 0 < len(strays := _unread(texts, numbers)) <= numbers.count():
            self._stray = strays[0]


def _first_values(texts: pl.Series) -> pl.Series:
    """Return a few values that are not missing, on which most readings fail at once."""
    for part in (texts.head(_SAMPLE), texts):
        if len(values := part.filter(~is_missing(part))):
            break
    return values.head(_SAMPLE)


def _unread(texts: pl.Series, values: pl.Series) -> pl.Series:
    """Return the texts that got no value, though they do not stand for a missing one."""
    if values.null_count() == texts.null_count():
        return texts.clear()
    unread = texts.filter(values.is_null() & texts.is_not_null())
    return unread.filter(~is_missing(unread))
