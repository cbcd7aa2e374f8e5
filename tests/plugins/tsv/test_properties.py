"""The columnar code against plain row-by-row statements of the same rules."""

import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from scouthost_tsv import Table, read_rows

words = st.sampled_from(["a", "b", "007", "é", "x y"])
cells = st.lists(words, max_size=3)
rows = st.lists(st.tuples(words, cells, cells), max_size=8)


def opened(path, text, **options):
    path.write_bytes(text.encode())
    return Table.open(path, warn=len, **options)


def as_text(rows):
    return "#k\tA\tB\n" + "".join(f"{key}\t{'|'.join(a)}\t{'|'.join(b)}\n" for key, a, b in rows)


@given(rows, st.booleans(), st.booleans(), st.booleans())
def test_rekeying_and_merging(tmp_path, rows, rekey, merge, one2one):
    entries = [(key, [a, b]) for key, a, b in rows]
    if rekey:
        entries = [
            (new, [[key], (b[at : at + 1] or b[:1]) if one2one else b])
            for key, a, b in rows
            for at, new in enumerate(a)
        ]
    expected = {}
    for key in dict.fromkeys(key for key, _ in entries):
        own = [row for each, row in entries if each == key]
        merged = [[], []]
        for row in own:
            places = max(1, *map(len, row))
            for column, cell in zip(merged, row, strict=True):
                stays_whole = cell and rekey and not one2one
                column += cell if stays_whole else cell + [""] * (places - len(cell))
        expected[key] = merged if merge and len(own) > 1 else own[-1]
    table = opened(tmp_path / "t.tsv", as_text(rows), key_field="A" if rekey else None, merge=merge, one2one=one2one)
    assert list(table.items()) == list(expected.items())


@given(rows, st.sampled_from(["single", "list", "flat", "double"]))
def test_dump_reads_back(tmp_path, rows, type):
    table = opened(tmp_path / "t.tsv", as_text(rows), type=type, merge=type in ("flat", "double"))
    again = opened(tmp_path / "t.tsv", str(table))
    assert (again.header, list(again.items())) == (table.header, list(table.items()))


@given(st.lists(st.tuples(*[st.text(',"; a\né', max_size=5)] * 2), max_size=5), st.sampled_from([0, csv.QUOTE_ALL]))
def test_csv_agrees_with_the_standard_library(tmp_path, pairs, quoting):
    written = [("x", a, b) for a, b in pairs]
    text = io.StringIO()
    csv.writer(text, quoting=quoting).writerows([("k", "a", "b"), *written])
    (tmp_path / "t.csv").write_bytes(text.getvalue().encode())
    expected = [tuple(cell.replace("\n", " ") for cell in row) for row in written]
    assert read_rows(tmp_path / "t.csv", sep=",", type="list", warn=len).rows() == expected


@given(st.lists(st.integers(-(10**45), 10**45), min_size=1, max_size=6), st.sampled_from(["{}", " {:+} ", "{:_}"]))
def test_to_i_loses_no_digit(tmp_path, numbers, form):
    table = opened(tmp_path / "t.tsv", f"#k\tv\nx\t{'|'.join(map(form.format, numbers))}\n", cast="to_i")
    assert str(table).split("\t")[-1] == "|".join(map(str, numbers)) + "\n"


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=6))
def test_to_f_loses_no_digit(tmp_path, numbers):
    table = opened(tmp_path / "t.tsv", f"#k\tv\nx\t{'|'.join(map(repr, numbers))}|0.5\n", cast="to_f")
    assert opened(tmp_path / "t.tsv", str(table))["x"] == [[*numbers, 0.5]]
