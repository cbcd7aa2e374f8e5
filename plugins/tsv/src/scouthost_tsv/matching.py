"""Finding equal keys by sorting their hashes.

A hash table of millions of keys outgrows the processor's caches, and then slows down several times over. So the top
bits of a key's hash and its row's number make one integer, and sorting those brings equal keys together. The few keys
that only share those bits are then told apart by their text.
"""

from __future__ import annotations

from typing import NamedTuple

import polars as pl

from scouthost_tsv.grid import KEY, ROW

_GROUP = "group"
_FEWEST_ROW_BITS = 20


class Repeats(NamedTuple):
    """The rows of the keys that repeat.

    Attributes:
        rows: Their numbers. Each key's rows stand together, in their own order.
        is_first: Whether each is its key's first.
    """

    rows: pl.Series
    is_first: pl.Series

    @property
    def groups(self) -> pl.Series:
        """A number for each row's key. They are marked as sorted, which lets polars group by them without hashing."""
        return self.is_first.cum_sum().alias(_GROUP).set_sorted()

    def pick(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Return these rows. Filtering comes first, since picking from a frame of several chunks is slow."""
        is_picked = pl.repeat(False, len(frame), eager=True).scatter(self.rows, True)
        return frame.filter(is_picked).rechunk()[is_picked.cum_sum().gather(self.rows) - 1]

    def replace(self, frame: pl.DataFrame, merged: pl.DataFrame) -> pl.DataFrame:
        """Put each key's merged row in the place of its first row, and drop its other rows."""
        places = pl.int_range(len(frame) + len(merged), dtype=pl.UInt32, eager=True)
        own_places, merged_places = places[: len(frame)], places[len(frame) :]
        chosen = own_places.scatter(self.rows, None).scatter(self.rows.filter(self.is_first), merged_places)
        chosen = chosen.drop_nulls()
        # A column at a time, so that each can use the memory that the one before has freed.
        return pl.DataFrame([pl.concat([column, merged[column.name]], rechunk=True).gather(chosen) for column in frame])


def find_repeats(keys: pl.Series) -> Repeats:
    hashes, rows = _sorted_hashes(keys, len(keys))
    is_first = hashes.ne_missing(hashes.shift(1))
    shared = _without_singles(Repeats(rows, is_first))
    texts = keys.rechunk().gather(shared.rows)
    is_collision = ~shared.is_first & texts.ne_missing(texts.shift(1))
    if not is_collision.any():
        return shared
    is_mixed = shared.groups.is_in(shared.groups.filter(is_collision).implode())
    mixed = pl.DataFrame({KEY: texts, ROW: shared.rows}).filter(is_mixed).sort(KEY, ROW)
    rows = pl.concat([shared.rows.filter(~is_mixed), mixed[ROW]], rechunk=True)
    is_first = pl.concat([shared.is_first.filter(~is_mixed), mixed[KEY].is_first_distinct()], rechunk=True)
    return _without_singles(Repeats(rows, is_first))


def find_rows(wanted: pl.Series, held: pl.Series) -> pl.Series:
    """Return the row of each wanted key among those held, which do not repeat, or null."""
    found = pl.repeat(None, len(wanted), dtype=pl.UInt32, eager=True)
    if held.is_empty():
        return found
    most_rows = max(len(wanted), len(held))
    wanted_hashes, wanted_rows = _sorted_hashes(wanted, most_rows)
    held_hashes, held_rows = _sorted_hashes(held, most_rows)
    places = held_hashes.search_sorted(wanted_hashes, side="left").clip(upper_bound=len(held) - 1)
    is_held = held_hashes.gather(places) == wanted_hashes
    found = found.scatter(wanted_rows.filter(is_held), held_rows.gather(places.filter(is_held)))
    is_collision = found.is_not_null() & held.rechunk().gather(found).ne_missing(wanted)
    if not is_collision.any():
        return found
    missed = wanted.filter(is_collision)
    rivals = held.to_frame(KEY).with_row_index(ROW).filter(pl.col(KEY).is_in(missed.implode()))
    by_text = missed.to_frame(KEY).join(rivals, on=KEY, how="left", maintain_order="left")
    return found.scatter(is_collision.arg_true(), by_text[ROW])


def _sorted_hashes(keys: pl.Series, most_rows: int) -> tuple[pl.Series, pl.Series]:
    """Return the keys' shortened hashes in order, and the row of each."""
    row_limit = 1 << max(most_rows.bit_length(), _FEWEST_ROW_BITS)
    rows = pl.int_range(len(keys), dtype=pl.UInt64, eager=True)
    packed = (keys.hash().rechunk() // row_limit * row_limit + rows).sort()
    return packed // row_limit, (packed % row_limit).cast(pl.UInt32)


def _without_singles(runs: Repeats) -> Repeats:
    is_single = runs.is_first & runs.is_first.shift(-1, fill_value=True)
    return Repeats(runs.rows.filter(~is_single), runs.is_first.filter(~is_single))
