"""scan_frame: files as typed rows, whether they are read at once or in pieces."""

import gzip
import io
from datetime import UTC, date, datetime

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from scouthost import ParameterError
from scouthost_tsv import scan_frame
from scouthost_tsv.tidy import cells, pieces, scanning

CSV = 'id,note,mass\n007,"é, x",1.5\n008,b,NA\n008,c,20.25\n'
ROWS = {"id": ["007", "008", "008"], "note": ["é, x", "b", "c"], "mass": [1.5, None, 20.25]}
TSV = "id\tnote\tmass\n007\té, x\t1.5\n008\tb\tNA\n008\tc\t20.25\n"


@pytest.fixture
def read(root):
    def read(data, name="t.csv", **options):
        (root / name).write_bytes(data.encode() if isinstance(data, str) else data)
        read.warnings = []
        return scan_frame(root / name, warn=read.warnings.append, **options).collect().to_dict(as_series=False)

    return read


def column_of(*values):
    return "k,v\n" + "".join(f'x,"{value}"\n' for value in values)


def workbook():
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([list(ROWS), *zip(*ROWS.values(), strict=True)]):
            sheet.write_row(at, 0, row)
    return buffer.getvalue()


SAVED = {
    "plain.csv": CSV,
    "windows.csv": "\ufeff" + CSV.replace("\n", "\r\n"),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "titled.csv": "Field season,,\n,,\n" + CSV + ",,\nTotal,,21.75\n",
    "german.csv": TSV.replace("\t", ";").replace(".", ","),
    "tabs.csv": TSV,
    "commas.txt": CSV,
    "plain.tsv": TSV,
    "marked.tsv": "#" + TSV,
    "scout.tsv": "#: :type=:list\n#" + TSV,
    "sheet.xlsx": workbook(),
    "array.json": '[{"id":"007","note":"é, x","mass":1.5},{"id":"008","note":"b"},'
    '{"id":"008","note":"c","mass":20.25}]',
}
SAVED["service.json"] = f'{{"count": 3, "results": {SAVED["array.json"]}}}'
SAVED["lines.jsonl"] = SAVED["array.json"][1:-1].replace("},", "}\n")


@pytest.mark.parametrize("name", SAVED)
def test_each_way_of_saving_gives_the_same_rows(read, name):
    assert read(SAVED[name], name) == ROWS


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["1", " -2 ", "NA", ""], [1, -2, None, None]),
        (["0", "0.5", "1e3", "NaN"], [0.0, 0.5, 1000.0, None]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["1.234", "2.567"], [1.234, 2.567]),
        (["$1,200.50", "(3.00)"], [1200.5, -3.0]),
        (["1,200,000", "950"], [1200000, 950]),
        (["1.200,5", "3"], [1200.5, 3.0]),
        (["2.5%"], [0.025]),
        (["TRUE", "false"], [True, False]),
        (["2024-01-31", "NA"], [date(2024, 1, 31), None]),
        (["31.01.2024", "1.2.2024"], [date(2024, 1, 31), date(2024, 2, 1)]),
        (["1/31/24", "2/1/24"], [date(2024, 1, 31), date(2024, 2, 1)]),
        (["2024-01-31", "2024-01-31 09:30:00"], [datetime(2024, 1, 31), datetime(2024, 1, 31, 9, 30)]),
        (["2024-01-31T09:30:00+01:00"], [datetime(2024, 1, 31, 8, 30, tzinfo=UTC)]),
    ],
)
def test_a_column_takes_the_type_of_all_its_values(read, texts, values):
    found = read(column_of(*texts))["v"]
    assert (found, list(map(type, found))) == (values, list(map(type, values)))


@pytest.mark.parametrize(
    "texts",
    [
        [*map(str, range(200)), "007"],
        ["+34600123456"],
        ["12345678901234567890123", "1"],
        ["9007199254740993", "0.5"],
        ["NA", "ZA"],
        ["$5", "€5"],
        ["5%", "5"],
        ["1.2.10", "1.3.11"],
        ["March", "MARCH1"],
        ["2024-02-30"],
        ["2024-01-31 09:30:00Z", "2024-01-31 09:30:00"],
        ["a|b", "two\nlines", "a\ttab"],
    ],
)
def test_what_a_type_would_change_stays_text(read, texts):
    assert read(column_of(*texts))["v"] == texts


def test_text_among_numbers_is_named(read):
    assert read(column_of(1, 2, "<0.5"))["v"] == ["1", "2", "<0.5"]
    assert "v sorts and compares as text, since '<0.5'" in read.warnings[0]
    assert read(column_of("5 kg", "12 kg"))["v"] == ["5 kg", "12 kg"]
    assert "as text, since '5 kg'" in read.warnings[0]


def test_a_word_for_a_missing_value_among_texts_is_kept_and_named(read):
    assert read(column_of("male", "NA", "female"))["v"] == ["male", "NA", "female"]
    assert "v is text, so its NA was kept" in read.warnings[0]


@pytest.mark.parametrize(("skip", "message"), [(10**19, "every line of t.csv"), (-(10**19), "0 or more")])
def test_a_skip_beyond_any_file_is_refused(read, skip, message):
    with pytest.raises(ParameterError, match=message):
        read(column_of("1"), skip=skip)


def test_dashes_below_the_header_are_no_row(read):
    assert read("k,v\n,-\na,1\n") == read("k,v\n---,---\na,1\n") == {"k": ["a"], "v": [1]}
    assert "only dashes" in read.warnings[0]


def test_texts_in_json_are_typed_as_cells_are(read):
    data = '[{"day": "2024-01-31", "n": 1.5, "id": "007"}, {"day": null, "n": "n/a", "id": "8"}]'
    assert read(data, "t.json") == {"day": [date(2024, 1, 31), None], "n": [1.5, None], "id": ["007", "8"]}


@pytest.mark.parametrize(
    ("texts", "options", "values"),
    [
        (["1.200", "950"], {"cast": "decimal_comma"}, [1200, 950]),
        (["1.200", "950"], {"cast": "decimal_point"}, [1.2, 950]),
        (["1,200", "950"], {"cast": "decimal_point"}, [1200, 950]),
        (["1,200", "950"], {"text": ["v"]}, ["1,200", "950"]),
        (["01/02/2024"], {"date_order": "day_first"}, [date(2024, 2, 1)]),
    ],
)
def test_two_readings_are_refused_until_one_is_chosen(read, texts, options, values):
    with pytest.raises(ParameterError, match=r"in v can be read in two ways.*frame_read"):
        read(column_of(*texts))
    assert read(column_of(*texts), **options)["v"] == values


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("a,b\n1,é\n".encode("cp1252"), "not utf-8 text at line 2.*frame_read"),
        ('a,b\n1,"x\n2,y\n', "never closed"),
        ("a,b\n1,2\n1,2\n3,Smith, J\n", "line 4.*has 3 cells"),
        ("a   b\n1   2\n", 'aligned.*sep="spaces" \\(in frame_read'),
        ("", "is empty"),
        (b"PAR1\x15 and no more", "damaged Parquet"),
    ],
)
def test_a_file_that_would_be_misread_is_refused(read, data, message):
    with pytest.raises(ParameterError, match=message):
        read(data)


def test_a_scout_tables_cells_with_several_values_are_lists(read):
    assert read("#k\ta\tb\nx\t1||3\tp\ny\t\tq\n", "t.tsv") == {
        "k": ["x", "y"],
        "a": [[1, None, 3], None],
        "b": ["p", "q"],
    }
    assert read("#: :type=:flat\n#k\ta\nx\tp\tq\n", "t.tsv") == {"k": ["x"], "a": [["p", "q"]]}


def test_every_column_gets_a_name_of_its_own(read):
    assert list(read(",a,a, b \n1,2,3,4\n")) == ["column_1", "a", "a_2", "b"]


@pytest.fixture
def in_pieces(read, monkeypatch):
    """Reads a small file as a large one is read."""

    def in_pieces(data, name="t.csv", **options):
        with monkeypatch.context() as patch:
            patch.setattr(cells, "WHOLE_BYTES", 0)
            for module in (pieces, scanning):
                patch.setattr(module, "FIRST_BYTES", 200)
            patch.setattr(pieces, "PIECE_BYTES", 60)
            return read(data, name, **options)

    return in_pieces


TOP = "id,n,note\n" + "".join(f"r{number},{number},x\n" for number in range(40))
ODD_ROWS = [
    "r,007,x",
    "r,1.5,",
    "r,NA,y",
    ",,",
    "",
    "# a remark",
    "id,n,note",
    'r,1,"a,\nb"',
    'r,"2",""',
    "r,3",
    "x^,4,é",
]


@settings(max_examples=12)
@given(st.lists(st.sampled_from([*ODD_ROWS, "r,5,z\n" * 25 + "r,6,z"]), max_size=8), st.booleans(), st.booleans())
def test_pieces_give_what_the_whole_file_does(read, in_pieces, rows, is_kept, is_windows):
    data = TOP + "".join(f"{row}\n" for row in rows) + "r,8,w\n" * 30
    data = data.replace("\n", "\r\n") if is_windows else data
    assert in_pieces(data, kept_bytes=10**6 if is_kept else 0) == read(data)


def test_pieces_are_unpacked_and_decoded(read, in_pieces):
    data = TOP + "é,1,ü\n" * 50
    assert in_pieces(gzip.compress(data.encode("utf-16")), "t.csv.gz", encoding="utf-16") == read(data)


@pytest.mark.parametrize(
    ("rows", "message"),
    [("r,1,a,b\nr,2\n" + "r,3,z\n" * 30, "has 4 cells"), ("Total,780,\n", "total_row=true or total_row=false")],
)
def test_a_fault_far_down_a_large_file_is_refused(in_pieces, rows, message):
    with pytest.raises(ParameterError, match=message):
        in_pieces(TOP + "r,0,z\n" * 30 + rows, columns=lambda _: ["n"])


def test_spaces_that_would_split_a_group_are_named(read):
    assert read("k,v\n1,oak\n 2 , oak \n") == {"k": [1, 2], "v": ["oak", " oak "]}
    [warning] = read.warnings
    assert "v has values with spaces around them, such as ' oak '" in warning
