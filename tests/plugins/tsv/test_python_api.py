import polars as pl
import pytest

from scouthost import ParameterError
from scouthost_tsv import Header, Table, identifier_map, match_field, read_header, read_rows
from support.files import write_files


def test_table_is_a_mapping_with_metadata(root):
    write_files(root, {"t.tsv": "#: :namespace=Hsa#:cast=:to_i\n#Gene\tN\nB\t1|2\nA\t\n"})
    table = Table.open(root / "t.tsv")
    assert table.header == Header("Gene", ("N",), "double", "to_i", "Hsa")
    assert (list(table), len(table), "A" in table, table.get("C")) == (["B", "A"], 2, True, None)
    assert table == {"B": [[1, 2]], "A": [[]]}
    assert table.to_polars().schema == {"Gene": pl.String, "N": pl.List(pl.Int64)}


def test_open_misreads_no_input_that_is_given_as_text(root):
    write_files(root, {"t.tsv": "#Gene\tDrug\tN\nKRAS\ta\t1\nKRAS\tb\t2\nK\tc\t3\n"})
    assert Table.open(root / "t.tsv", keys="KRAS", fields="Drug", merge="false", warn=len) == {"KRAS": [["b"]]}


@pytest.mark.parametrize(
    "columns",
    [
        {"k": ["007", "1e5"], "a": ["x|y", ""]},
        {"k": ["x", "y"], "a": [["p", "q|r"], []], "b": [["", "s"], ["t"]]},
        {"k": ["x", "y"], "a": [1, None]},
        {"k": ["x", "y"], "a": [[0.1, None, 1e-9], []]},
        {"k": ["x"]},
    ],
)
def test_frame_round_trip(columns):
    frame = pl.DataFrame(columns)
    assert Table.from_polars(frame, warn=lambda _: None).to_polars().equals(frame)


def test_from_polars_warns_outside_a_job():
    frame = pl.DataFrame({"n": [1, 2], "k": ["x", "x"], "s": ["a\nb", None]})
    with pytest.warns(UserWarning, match="line break|overwritten") as caught:
        assert Table.from_polars(frame, key_field="k", merge=False) == {"x": [2, None]}
    assert len(caught) == 2
    assert Table.from_polars(frame, key_field="k", type="double", warn=len) == {"x": [[1, 2], ["a b", ""]]}


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (pl.DataFrame(), {}),
        (pl.DataFrame({"k": ["x", "x"], "a": [1, 2]}), {}),
        (pl.DataFrame({"k": [["x"]]}), {}),
        (pl.DataFrame({"k": ["x"], "a": [{"b": 1}]}), {}),
        (pl.DataFrame({"k": ["x"], "a\tb": [1]}), {}),
        (pl.DataFrame({"k": ["x"]}), {"key_field": "j"}),
        (pl.DataFrame({"k": ["x"]}), {"type": "matrix"}),
    ],
)
def test_from_polars_refuses(frame, options):
    with pytest.raises(ParameterError):
        Table.from_polars(frame, **options)


def test_repeated_names_become_distinct_columns(root):
    write_files(root, {"t.tsv": "#a\ta\ta_2\ta\nw\tx\ty\tz\n"})
    assert Table.open(root / "t.tsv", warn=len).to_polars().columns == ["a", "a_3", "a_2", "a_4"]


def test_read_header_stops_at_the_top(root):
    (root / "t.csv").write_bytes(b"k,v\n" + b'x,"two\nlines"\n' * 100_000 + b"\xff")
    assert read_header(root / "t.csv", sep=",").columns == ("k", "v")


def test_read_header_tells_the_value_separator(root):
    write_files(root, {"t.tsv": "#: :sep2=;\n#k\tv\n"})
    assert (read_header(root / "t.tsv").sep2, Table.open(root / "t.tsv").header.sep2) == (";", "|")


def test_read_rows_merges_nothing(root):
    write_files(root, {"t.tsv": "#k\tv\nx\t1|2\nx\t\n"})
    assert read_rows(root / "t.tsv").rows() == [("x", ["1", "2"]), ("x", [])]


def test_match_field():
    names = ["Target (Gene)", "Gene Name", "Score"]
    assert [match_field(name, names) for name in ("Gene", "Mean (Score)", "Target", "Gen")] == [
        "Target (Gene)",
        "Score",
        "Target (Gene)",
        None,
    ]
    assert match_field("Gene", [*names, "Gene"]) == "Gene"


def test_identifier_files_chain(root):
    write_files(root, {"ab.tsv": "#A\tB\na1\tb1|b2\na2\tb9\n", "bc.tsv": "#C\tB\nc1\tb1\n", "de.tsv": "#D\tE\n"})
    files = [root / "bc.tsv", root / "ab.tsv", pl.DataFrame({"C": ["c1"], "D": [["d1"]]}), root / "de.tsv"]
    assert identifier_map(files, "A", "D").rows() == [("a1", "d1", 2)]
    assert dict(identifier_map(files[1:2], None, "B").select("source", "target").rows()) == {
        "a1": "b1",
        "a2": "b9",
        **{name: name for name in ("b1", "b2", "b9")},
    }
    with pytest.raises(ParameterError, match="No chain of up to 3"):
        identifier_map(files, "A", "E")


def test_an_identifier_of_any_format_maps_through_any_file():
    files = [
        pl.DataFrame({"Symbol": ["TP53", "P"], "Alias": ["P", ""], "Entrez": ["7157", "1"]}),
        pl.DataFrame({"Entrez": ["7157", "1"], "Ensembl": ["E53", "E1"]}),
        pl.DataFrame({"INN": ["aspirin"], "ATC": ["N02"]}),
    ]
    found = {source: rest for source, *rest in identifier_map(files, None, "Ensembl").rows()}
    assert [found.get(each) for each in ("7157", "TP53", "P", "aspirin")] == [["E53", 1], ["E53", 1], ["E1", 2], None]


@pytest.mark.parametrize(
    ("fields", "row", "is_warned"),
    [
        ({"count": [3], "mean": [1.234]}, [3.0, 1.234], False),
        ({"name": ["oak"], "count": [3], "note": [None]}, ["oak", 3, None], False),
        ({"counts": [[3, 4]], "means": [[0.5]], "name": ["oak"]}, [[3.0, 4.0], [0.5], ["oak"]], False),
        ({"code": ["007"], "count": [3]}, ["007", "3"], True),
        ({"country": ["NA"], "count": [3]}, ["NA", "3"], True),
        ({"id": [2**53 + 1], "mean": [0.5]}, ["9007199254740993", "0.5"], True),
    ],
)
def test_numbers_beside_other_types_stay_numbers_unless_that_changes_a_value(tmp_path, fields, row, is_warned):
    warnings = []
    table = Table.from_polars(pl.DataFrame({"plot": ["east"], **fields}), warn=warnings.append)
    table.save(tmp_path / "t.tsv")
    assert repr(table["east"]) == repr(Table.open(tmp_path / "t.tsv")["east"]) == repr(row)
    assert any("stored as text" in warning for warning in warnings) == is_warned
