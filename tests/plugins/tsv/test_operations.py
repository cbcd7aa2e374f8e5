"""What Scout's recorded cases leave out: warnings, and the faults that are not copied."""

import pytest

from scouthost import ParameterError

GENES = "#Gene\tDrug\tScore\nKRAS\ta|b\t9|7\nEGFR\tc\t12\nBRAF\td|e|f\t3\n"
RAGGED = "#k\ta\tb\nx\t1\t2\nx\t3\nshort\t4\nlong\t5\t6\t7\n"
BY_GENE = {"source": "s.tsv", "other": "o.tsv", "match_key": "Gene", "other_key": "Gene"}
TO_ID = {"file": "t.tsv", "identifiers": "ids.tsv", "field": "Gene", "target_format": "Id"}


def values(outcome):
    return [each["value"] for each in outcome.result["queries"]]


def test_ragged_rows_keep_their_length_and_lose_nothing(tsv):
    outcome = tsv("read", RAGGED)
    assert outcome.lines[1:] == ["x\t1|3\t2|", "short\t4", "long\t5\t6\t7"]
    assert outcome.warned("fewer than 3 cells: 2 ('x', 'short')")
    assert outcome.warned("more than 3 cells: 1 ('long')")
    assert values(tsv("query", RAGGED, keys=["short", "long"])) == [[["4"]], [["5"], ["6"], ["7"]]]
    assert values(tsv("query", RAGGED, keys=["short"], column="b")) == [[]]


def test_ragged_rows_in_other_tasks(tsv):
    files = {"s.tsv": RAGGED, "o.tsv": "#k\tc\nshort\t8\nlong\t9\n", "r.tsv": "#k\ta\tb\nnew\t0\t0\n"}
    attached = tsv("attach", files, source="s.tsv", other="o.tsv", match_key="k", other_key="k")
    assert attached.lines[2:] == ["short\t4\t\t8", "long\t5\t6\t9"]
    assert attached.warned("past the last field were dropped: 1 ('long')")
    assert tsv("merge", left="r.tsv", right="s.tsv").lines[1:] == ["new\t0\t0", *tsv("read", RAGGED).lines[1:]]
    assert tsv("edit", RAGGED, key="short", field="b", value="0").lines[2] == "short\t4\t0"
    assert tsv("read", RAGGED, key_field="b").warned("dropped because they have no b: 2 ('x', 'short')")


@pytest.mark.parametrize(("merge", "row"), [(True, "x\t1|2"), ("concat", "x\t1|2"), (False, "x\t2"), ("false", "x\t2")])
def test_merge_takes_booleans_and_words(tsv, merge, row):
    outcome = tsv("read", "#k\ta\nx\t1\nx\t2\nsame\t\nsame\t\n", merge=merge)
    assert outcome.lines[1] == row
    assert outcome.warned("overwritten by the last: 1 ('x')") == (row == "x\t2")


@pytest.mark.parametrize(
    ("text", "inputs", "warning"),
    [
        ("#: :type=:double\n" + GENES, {"type": "list"}, "keeps the first: 2 ('KRAS', 'BRAF')"),
        (GENES, {"type": "single"}, "Fields that were dropped"),
        (GENES, {"key_field": "Score", "one2one": True}, "surplus one2one dropped: 1 ('3')"),
        ("#k\ta\nx\tp||q\n", {"key_field": "a"}, "cannot be a key: 1 ('p||q')"),
        ("#k\tA (Gene)\tB (Gene)\n", {"field": "Gene"}, "Others that it fits: 1 ('B (Gene)')"),
    ],
)
def test_each_loss_is_counted(tsv, text, inputs, warning):
    assert tsv("read", text, **inputs).warned(warning)


@pytest.mark.parametrize(
    ("cast", "cells", "expected"),
    [
        ("to_f", "1e16|0.00001234|1.5e-7|.5|nan|-0", "1.0e+16|1.234e-05|1.5e-07|0.5||-0.0"),
        ("to_i", f"-0|+007|{'9' * 25}", f"0|7|{'9' * 25}"),
        ("to_i", f"-0|-007|+{'9' * 50}", f"0|-7|{'9' * 50}"),
    ],
)
def test_numbers_are_written_as_ruby_writes_them(tsv, cast, cells, expected):
    assert tsv("read", f"#k\ta\nx\t{cells}\n", cast=cast).lines[1] == f"x\t{expected}"


def test_flat_table_is_inverted(tsv):
    text = "#: :type=:flat\n#Pathway\tTarget (Gene)\np\tA\t\tB\nq\tB|C\n"
    assert tsv("read", text, key_field="Gene", type="flat").lines == [
        "#Target (Gene)\tPathway",
        "A\tp",
        "B\tp\tq",
        "C\tq",
    ]


def test_columns_without_a_header_go_by_position(tsv):
    outcome = tsv("read", "a\tb\tc\n", key_field="2", fields=["0"], new_key_field="K", rename_fields=["V"])
    assert outcome.lines == ["#K\tV", "c\ta"]


def test_select_looks_at_merged_rows(tsv):
    text = "#k\ta\nx\t1\ny\t2\nx\t3\n"
    assert tsv("read", text, select="1").lines[1:] == ["x\t1|3"]
    assert tsv("read", text, select="1", merge=False).lines[1:] == []


def test_query_keeps_a_pipe_inside_a_value(tsv):
    assert values(tsv("query", "#: :type=:list\n#k\ta\nx\tp|q\n", keys=["x"], type="double")) == [[["p|q"]]]
    assert values(tsv("query", "#: :sep2=,\n#k\ta\nx\tp|q,r\n", keys=["x"])) == [[["p|q", "r"]]]


def test_query_by_key_column_and_with_no_keys(tsv):
    assert values(tsv("query", "#k\ta\n007\t1\n", keys=["007", "7"], column="key", cast="to_i")) == ["007", None]
    assert values(tsv("query", GENES, keys=[])) == []


def test_double_cells_sort_by_their_first_value(tsv):
    assert tsv("sort", GENES, column="Drug", just_keys=True).result["keys"] == ["KRAS", "EGFR", "BRAF"]
    by_number = tsv("sort", "#: :cast=:to_i\n#k\ta\nx\t10|1\ny\t9\nz\t\n", column="a", just_keys=True)
    assert by_number.result["keys"] == ["y", "x", "z"]


def test_pages_of_ties_hold_each_key_once(tsv):
    text = "#k\ta\n" + "".join(f"k{number}\tsame\n" for number in range(30))
    pages = [
        tsv("sort", text, column="a", page=page, page_size=10, just_keys=True).result for page in (1, 2, 3, 10**20)
    ]
    assert len({key for page in pages for key in page["keys"]}) == pages[0]["total_keys"] == 30


def test_unmapped_keys_are_dropped_and_counted(tsv):
    outcome = tsv("translate", {"t.tsv": GENES, "ids.tsv": "#Gene\tId\nEGFR\t1\nEGFR\t2\n"}, **TO_ID)
    assert outcome.lines[1:] == ["1\tc\t12"]
    assert outcome.warned("no Id, whose rows were dropped: 2 ('KRAS', 'BRAF')")
    assert outcome.warned("more than one Id", ": 1 ('EGFR')")


def test_unmapped_value_keeps_its_place(tsv):
    files = {"t.tsv": "#k\tTarget (Gene)\nx\tA|B\ny\tA\n", "ids.tsv": "#Gene\tId\nB\t2\n"}
    outcome = tsv("translate", files, **TO_ID)
    assert outcome.lines == ["#k\tId", "x\t|2", "y\t"]
    assert outcome.warned("places are now empty", ": 1 ('A')")


def test_attach_counts_what_did_not_match(tsv):
    outcome = tsv("attach", {"s.tsv": GENES, "o.tsv": "#Gene\tChr\nEGFR\t7\nEGFR\t7\n"}, **BY_GENE)
    assert outcome.lines[2] == "EGFR\tc\t12\t7|7"
    assert outcome.warned("no match", ": 2 ('KRAS', 'BRAF')")


def test_attach_refuses_an_ambiguous_match(tsv):
    with pytest.raises(ParameterError, match=r"ambiguous: 1 \('KRAS'\).*key_field=Gene"):
        tsv("attach", {"s.tsv": GENES, "o.tsv": "#Trial\tGene\tArm\n1\tKRAS\ta\n2\tKRAS\tb\n"}, **BY_GENE)


@pytest.mark.parametrize(
    ("cast", "number", "text"), [("i", "1", "alpha"), ("i", "1", "007"), ("i", "1", "1_2"), ("f", "1.0", "9" * 17)]
)
def test_text_attached_to_numbers_is_not_read_back_as_one(tsv, cast, number, text):
    files = {"s.tsv": f"#: :cast=:to_{cast}#:type=:list\n#Gene\tN\nA\t1\n", "o.tsv": f"#Gene\tName\nA\t{text}\n"}
    outcome = tsv("attach", files, **BY_GENE)
    assert outcome.result["A"] == [number, text]
    assert outcome.warned("has no cast", f"Name such as '{text}'")


def test_numbers_attached_to_numbers_keep_the_cast(tsv):
    files = {"s.tsv": "#: :cast=:to_f#:type=:list\n#Gene\tN\nA\t1\n", "o.tsv": "#Gene\tP\tQ\nA\t0.05\t0\n"}
    assert tsv("attach", files, **BY_GENE).result["A"] == [1.0, 0.05, 0.0]


def test_attach_matches_a_field_that_is_called_key(tsv):
    files = {"s.tsv": "#Gene\tkey\nx\ty\n", "o.tsv": "#Gene\tName\nx\tX\ny\tY\n"}
    assert tsv("attach", files, **BY_GENE | {"match_key": "key", "other_key": "key"}).lines[1] == "x\ty\tY"


@pytest.mark.parametrize("sep2", [" | ", "||"])
def test_sep2_may_hold_a_pipe(tsv, sep2):
    outcome = tsv("read", f"#k\tv\nx\ta{sep2}b\n", sep2=sep2)
    assert (outcome.lines[1], outcome.warnings) == ("x\ta|b", [])


@pytest.mark.parametrize("rows", ["", "A\t\n"])
@pytest.mark.parametrize("type", ["single", "list", "double"])
def test_tables_with_nothing_in_them(tsv, type, rows):
    top = f"#: :type=:{type}#:cast=:to_f\n#Gene\t"
    files = {"s.tsv": f"{top}N\n{rows}", "o.tsv": f"{top}Id\n"}
    count = len(rows.splitlines())
    assert len(tsv("attach", files, **BY_GENE).result) == count
    assert len(tsv("attach", source="s.tsv", other="o.tsv", match_key="N", other_key="Gene").result) == count
    assert len(tsv("merge", left="s.tsv", right="s.tsv").result) == count
    assert len(tsv("translate", file="s.tsv", identifiers="o.tsv", field="Gene", target_format="Id").result) == 0
    assert tsv("sort", file="s.tsv", column="N").result["total_keys"] == count
    assert tsv("read", file="o.tsv", key_field="Id", one2one=True, select="x").result.to_polars().shape == (0, 2)


def test_query_casts_only_its_column(tsv):
    outcome = tsv("query", GENES, keys=["KRAS"], column="Score", cast="to_i")
    assert (values(outcome), outcome.warnings) == ([[9, 7]], [])


def test_lone_column_name_survives_a_dump(tsv):
    table = tsv("read", "#Gene Name\nKRAS\n", type="single").result
    assert tsv("info", str(table)).result["key_field"] == "Gene Name"


def test_wide_table_keeps_each_value_in_its_column(tsv):
    rows = [
        ["#k", *(f"c{at}" for at in range(100))],
        ["x", *(f"{at}|1" for at in range(100))],
        ["y", "NA", *[""] * 99],
    ]
    rows[1][50], rows[2][50] = "few", "many"
    text = "".join("\t".join(row) + "\n" for row in rows)
    first, second = [[at, 1] for at in range(100)], [[]] * 100
    first[49], second[49] = ["few"], ["many"]
    assert values(tsv("query", text, keys=["x", "y"], cast="to_i")) == [first, second]
    with pytest.raises(ParameterError, match="line 2: 'x' in c70"):
        tsv("read", text.replace("70|1", "70|x"), cast="to_i")


def test_select_may_name_its_column(tsv):
    text = "#k\tSoil\tNote\nx\tacid\t\ny\tchalk\tacid\n"
    assert list(tsv("read", text, select="Soil=acid").result) == ["x"]
    assert list(tsv("read", text + "z\tclay\tSoil=acid\n", select="Soil=acid").result) == ["z"]
    with pytest.raises(ParameterError, match="cannot compare with >"):
        tsv("read", text, select="Soil > 5")


def test_info_counts_lines_as_well_as_keys(tsv):
    info = tsv("info", "#k\tv\nx\t1\n# note\nx\t2\ny\t3\n").result
    assert (info["data_lines"], info["unique_keys"]) == (3, 2)


def test_merge_of_text_with_numbers_has_no_cast(tsv):
    top = "#: :cast=:to_i#:type=:single\n#k\tv\n"
    outcome = tsv("merge", {"l.tsv": top + "x\t1\n", "r.tsv": top + "y\tone\n"}, left="l.tsv", right="r.tsv")
    assert outcome.result == {"x": "1", "y": "one"}
