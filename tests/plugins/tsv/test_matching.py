"""Finding equal keys by their hashes, against dictionaries."""

import random
from collections import defaultdict

import polars as pl
import pytest

from scouthost_tsv import matching


@pytest.fixture(params=[20, 58], ids=["as it is", "with hashes of 6 bits, which collide"], autouse=True)
def _row_bits(request, monkeypatch):
    monkeypatch.setattr(matching, "_FEWEST_ROW_BITS", request.param)


@pytest.mark.parametrize("count", [0, 1, 40, 300])
def test_repeats_and_rows(count):
    chance = random.Random(count)
    keys = [chance.choice(["", *map(str, range(count))]) for _ in range(count)]
    rows_by_key = defaultdict(list)
    for row, key in enumerate(keys):
        rows_by_key[key].append(row)

    repeats, found = matching.find_repeats(pl.Series(keys, dtype=pl.String)), defaultdict(list)
    for group, row in zip(repeats.groups, repeats.rows, strict=True):
        found[group].append(row)
    assert sorted(found.values()) == sorted(rows for rows in rows_by_key.values() if len(rows) > 1)

    held = list(rows_by_key)[::2]
    wanted = [*keys, None, "absent"]
    rows = matching.find_rows(pl.Series(wanted), pl.Series(held, dtype=pl.String))
    assert rows.to_list() == [held.index(key) if key in held else None for key in wanted]
