"""The tasks that change or add files in the project."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from scouthost import AccessDenied, Host, ParameterError
from scouthost_tsv import read_header
from support.files import tree
from support.tables import run_tsv

GENES = "#: :namespace=Hsa#:sep2=|#:type=:double\n#Gene\tDrug\tScore\nKRAS\ta|b\t9\n007\t\t1e5\n"
EDIT = {"key": "KRAS", "field": "Score", "value": "1"}


@pytest.mark.parametrize(
    ("task", "inputs", "message"),
    [
        ("edit", EDIT | {"value": "a\tb"}, "tab or a line break"),
        ("edit", EDIT | {"key": "KRAZ"}, "Did you mean KRAS"),
        ("edit", EDIT | {"field": "Gene"}, "no value field"),
        ("edit", {"key": "KRAS", "field": "Score"}, "either field and value"),
        ("edit", {"key": "KRAS", "row": '[["a\\nb"], []]'}, "tab or a line break"),
        ("edit", {"key": "KRAS", "row": "[[{}], []]"}, "must be JSON"),
        ("edit", {"key": "KRAS", "row": "not json"}, "must be JSON"),
        ("info", {"new_key_field": "a\nb"}, "tab or a line break"),
        ("info", {"namespace": "a#:type=:flat"}, "holds a #"),
    ],
)
def test_refused_change_leaves_the_file(tsv, root, task, inputs, message):
    with pytest.raises(ParameterError, match=message):
        tsv(task, GENES, **inputs)
    assert tree(root) == {"t.tsv": GENES.encode()}


def test_edit_takes_json_as_models_send_it(tsv):
    assert tsv("edit", GENES, key="007", row=[["x", None, True], [2]]).lines[2] == "007\tx||true\t2"
    assert tsv("edit", GENES, key="007", field="Score", value=3).lines[2] == "007\t\t3"
    assert tsv("edit", GENES, key="007", field="Score", value="1.50").lines[2] == "007\t\t1.50"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_edit_changes_only_its_line_and_can_be_undone(tsv, host, root, ending):
    text = "\ufeff# from the lab\n#Gene\tScore\nEGFR\t1\n\nKRAS\t9\t\n# why\nEGFR\t2\nTotal\t12".replace("\n", ending)
    outcome = tsv("edit", text, **EDIT)
    assert (root / "t.tsv").read_bytes() == text.replace("KRAS\t9", "KRAS\t1").encode()
    assert (outcome.result["KRAS"], outcome.warnings) == ([["1"]], [])
    host.undo()
    assert (root / "t.tsv").read_bytes() == text.encode()


def test_edit_refuses_a_key_that_is_on_several_lines(tsv, root):
    text = "#: :type=:list\n#Gene\tScore\nKRAS\t7\nEGFR\t3\nKRAS\t8\n"
    with pytest.raises(ParameterError, match=r"on 2 lines of t\.tsv, such as 3, 5"):
        tsv("edit", text, **EDIT)
    assert tsv("edit", file="t.tsv", **EDIT | {"key": "EGFR"}).result == {"KRAS": [["7", "8"]], "EGFR": [["1"]]}
    assert (root / "t.tsv").read_text() == text.replace("3", "1")


def test_edit_writes_the_files_own_separators(tsv, root):
    text = "#: :sep=;#:sep2=,\n#Gene;Score\nKRAS;7,8\n"
    tsv("edit", text, **EDIT | {"value": "1|2"})
    assert (root / "t.tsv").read_text() == text.replace("7,8", "1,2")
    with pytest.raises(ParameterError, match="is a separator"):
        tsv("edit", file="t.tsv", **EDIT | {"value": "a;b"})


@pytest.mark.parametrize(("task", "inputs"), [("edit", {"key": "x", "field": "a", "value": "5"}), ("info", {})])
def test_rewrite_leaves_cells_as_written_under_a_cast(tsv, root, task, inputs):
    text = "#: :cast=:to_i#:namespace=Hsa#:sep2=|#:type=:double\n#k\ta\tb\nx\t5\tNA\ny\t007|1.5\t\n"
    outcome = tsv(task, text.replace("x\t5", "x\t4") if inputs else text, **(inputs or {"namespace": "Hsa"}))
    assert ((root / "t.tsv").read_text(), outcome.warnings) == (text, [])


def test_edit_refuses_what_the_cast_would_and_can_mend_it(tsv):
    text = "#: :cast=:to_i\n#k\tName\tN\nx\tAna\t1\ny\tBo\t2\n"
    for field, value, message in (("N", "2.5", "not a whole number"), ("Name", "7", "'Bo' in Name")):
        with pytest.raises(ParameterError, match=message):
            tsv("edit", text, key="x", field=field, value=value)
    tsv("edit", text + "v\tCy\t3a\nw\tDi\t4a\n", key="v", field="N", value="3")
    assert tsv("edit", file="t.tsv", key="w", field="N", value="NA").result["w"] == [["Di"], []]


def test_a_new_cast_reads_the_digits_that_the_old_one_hid(tsv):
    tsv("info", "#: :cast=:to_i\n#k\tv\nx\t1.5\n", cast="to_f")
    assert tsv("read", file="t.tsv").result["x"] == [[1.5]]


def test_info_changes_only_the_top_for_new_names(tsv, root):
    rows = "x\t1\r\n# below\r\nx\t2"
    tsv("info", "#: :source=lab\r\n# above\r\n#k\tv\r\n" + rows, namespace="Hsa", rename_fields=["w"])
    top = "#: :namespace=Hsa#:sep2=|#:source=lab#:type=:double\r\n# above\r\n#k\tw\r\n"
    assert (root / "t.tsv").read_bytes() == (top + rows).encode()
    tsv("info", "x\t1\n", new_key_field="k")
    assert (root / "t.tsv").read_text() == "#: :sep2=|#:type=:double\n#k\tfield_1\nx\t1\n"


def test_info_keeps_comments_when_it_reshapes_and_names_lost_columns(tsv, root):
    outcome = tsv("info", "#: :source=lab\n#k\tv\tw\nx\t1\t2\n# below\n", fields=["w"], new_type="flat")
    assert (root / "t.tsv").read_text() == "#: :sep2=|#:source=lab#:type=:flat\n# below\n#k\tw\nx\t2\n"
    assert outcome.warned("no longer has: 1 ('v')", "undo")


@pytest.mark.parametrize(
    ("data", "inputs", "message"),
    [
        (b"k,v\nx,1\n", {"sep": ","}, "is a CSV file"),
        (b"sep=,\nk,v\nx,1\n", {}, "is a CSV file"),
        (b"k\nx\n", {"file": "t.csv"}, "is a CSV file"),
        (b"#k;v\nx;1\n", {"sep": ";"}, "separated by ';'"),
        (b"k\tv\nx\t1\n", {"header_hash": ""}, "header without #"),
        (b"#k\tv\nx\t\xe9\n", {"encoding": "cp1252"}, "is cp1252 text"),
        (b"a\tb\n#k\tv\nx\t1\n", {"skip": 1}, "title or a total"),
        (b"#k\tv\nx\t1\ny\t2\nTotal\t3\n", {}, "title or a total"),
    ],
)
def test_info_turns_no_other_file_into_scout_tsv(tsv, root, data, inputs, message):
    with pytest.raises(ParameterError, match=f"{message}.*tsv_export"):
        tsv("info", data, namespace="Hsa", **inputs)
    assert list(tree(root).values()) == [data]


def test_gzipped_file_stays_gzipped(tsv, root):
    table = tsv("edit", gzip.compress(GENES.encode()), **EDIT).result
    assert gzip.decompress((root / "t.tsv").read_bytes()).decode() == str(table) == GENES.replace("9", "1")


def test_links_and_other_formats_are_not_rewritten(tsv, root):
    tsv("export", GENES, target="t.parquet")
    (root / "link.tsv").symlink_to("t.tsv")
    for file, message in (("link.tsv", "symbolic link"), ("t.parquet", "not a text file"), ("no.tsv", "No such file")):
        with pytest.raises(ParameterError, match=message):
            tsv("edit", file=file, **EDIT)
    with pytest.raises(ParameterError, match="symbolic link"):
        tsv("info", file="link.tsv", namespace="Mmu")


def test_edits_at_once_are_all_kept(root):
    (root / "t.tsv").write_text("#k\tv\n" + "".join(f"{key}\told\n" for key in "abcd"))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda key: run_tsv(Host(root), "edit", file="t.tsv", key=key, field="v", value="new"), "abcd"))
    assert (root / "t.tsv").read_text().count("new") == 4


def test_info_rewrites_only_when_asked(tsv, root):
    assert tsv("info", "#k\tv\nx\t1\n", cast="", namespace="", rename_fields=[]).result["cast"] is None
    assert (root / "t.tsv").read_text() == "#k\tv\nx\t1\n"
    with pytest.raises(ParameterError, match="line 3: 'many'"):
        tsv("info", "#k\tv\nx\t1\ny\tmany\n", cast="to_i")
    assert (root / "t.tsv").read_text().startswith("#k")


def test_info_does_not_fuse_values_under_another_sep2(tsv, root):
    with pytest.raises(ParameterError, match='sep2=";"'):
        tsv("info", "#: :sep2=;\n#k\tv\nx\t1;2\n", namespace="Hsa", sep2="|")
    tsv("info", file="t.tsv", namespace="Hsa")
    assert tsv("read", file="t.tsv").result == {"x": [["1", "2"]]}


def test_export_formats(tsv, root):
    assert tsv("export", GENES, target="out/a.tsv").result == {"path": "out/a.tsv", "format": "scout", "rows": 2}
    assert (root / "out/a.tsv").read_text() == GENES
    tsv("export", file="t.tsv", target="b.tsv.gz", format="tsv")
    assert gzip.decompress((root / "b.tsv.gz").read_bytes()) == b"Gene\tDrug\tScore\nKRAS\ta|b\t9\n007\t\t1e5\n"
    tsv("export", file="t.tsv", target="c.parquet")
    assert pl.read_parquet(root / "c.parquet").rows() == [("KRAS", ["a", "b"], ["9"]), ("007", [], ["1e5"])]


@pytest.mark.parametrize("type", ["single", "list", "flat", "double"])
@pytest.mark.parametrize("cast", ["", "to_f"])
def test_parquet_reads_back_as_the_same_table(tsv, root, type, cast):
    text = str(tsv("read", GENES, type=type, cast=cast, field="Score" if type == "flat" else None).result)
    tsv("export", text, target="t.parquet")
    tsv("export", file="t.parquet", target="back.tsv")
    assert (root / "back.tsv").read_text() == text


def test_export_takes_a_job_or_its_id(tsv, host, root):
    (root / "t.tsv").write_text(GENES)
    tsv("export", file=host.job("ComputerUse", "tsv_read", file="t.tsv"), target="a.tsv")
    assert (root / "a.tsv").read_text() == GENES
    page = host.job("ComputerUse", "tsv_sort", file="t.tsv", page_size=1)
    text = page.run()["tsv"]
    tsv("export", job=page.id, target="b.tsv")
    assert (root / "b.tsv").read_text() == text


def test_export_of_json_objects_keeps_repeated_keys(tsv, root):
    tsv("export", '[{"k": "x", "a": 1}, {"k": "x", "a": 2, "b": "y"}]', file="t.json", target="a.tsv")
    assert (root / "a.tsv").read_text().endswith("#k\ta\tb\nx\t1|2\t|y\n")


@pytest.mark.parametrize(
    ("first", "second", "cast", "cells"),
    [
        (1, None, "to_i", ["1", ""]),
        ([1], [2.5, None], "to_f", ["1.0", "2.5|"]),
        (True, 2, None, ["true", "2"]),
        (2**53 + 1, 0.5, None, ["9007199254740993", "0.5"]),
        (10**50, 1, None, [str(10**50), "1"]),
        ("a", ["b", 1], None, ["a", "b|1"]),
    ],
)
def test_export_of_json_objects_keeps_each_value(tsv, root, first, second, cast, cells):
    tsv("export", json.dumps([{"k": 1, "v": first}, {"k": 2.5, "v": second}]), file="t.json", target="a.tsv")
    assert (root / "a.tsv").read_text().splitlines()[2:] == [f"1\t{cells[0]}", f"2.5\t{cells[1]}"]
    assert read_header(root / "a.tsv").cast == cast


@pytest.mark.parametrize(
    ("text", "message"),
    [("[1]", "holds no table"), ("[{}]", "holds no table"), ("[{", "not valid JSON"), ('[{"k": 1, "k": 2}]', "twice")],
)
def test_export_refuses_json_that_is_no_table(tsv, text, message):
    with pytest.raises(ParameterError, match=message):
        tsv("export", text, file="t.json", target="a.tsv")


def test_export_guards_its_target(tsv, root):
    (root / "mine.tsv").write_text("mine")
    with pytest.raises(ParameterError, match="overwrite"):
        tsv("export", GENES, target="mine.tsv")
    with pytest.raises(ParameterError, match=r"cannot be saved as \.xlsx"):
        tsv("export", GENES, target="a.xlsx")
    with pytest.raises(AccessDenied):
        tsv("export", GENES, target="../outside.tsv")
    assert (root / "mine.tsv").read_text() == "mine"
    tsv("export", GENES, target="mine.tsv", overwrite=True)
    assert (root / "mine.tsv").read_text() == GENES


@pytest.mark.parametrize(
    "text",
    ["", "# Notes\n\nSome words.\n", "#!/bin/sh\nls\n", "all:\n\tcc a.c\n\tls\n", "#Notes\nSome words.\n", '{"a": 1}'],
)
def test_export_refuses_a_file_that_is_no_table(tsv, root, text):
    with pytest.raises(ParameterError, match="not a table"):
        tsv("export", text, target="a.tsv")
    assert not (root / "a.tsv").exists()


@pytest.mark.parametrize("text", ["#Gene\nKRAS\n", "#k\tv\n", "x\t1\ny\t2\t3\n"])
def test_export_takes_the_barest_tables(tsv, text):
    assert tsv("export", text, target="a.tsv").result["path"] == "a.tsv"


FORMULAS = ["=1+1", "@SUM(A1)", "+A1", "-1+1", " =A1", '"=1+1"']
HARMLESS = ["-5", "+1.5e-3", "-5|-3", "-", "-01:15:00", "a=b"]


@pytest.mark.parametrize("type", ["list", "flat", "double"])
def test_export_keeps_formulas_as_text_and_reads_back_the_same(tsv, root, type):
    cells = [*FORMULAS, "'tis", *HARMLESS]
    table = tsv("read", "#k\t=B1\n" + "".join(f"{cell}\t{cell}\n" for cell in cells), type=type, quoted=False).result
    tsv("export", str(table), target="a.tsv")
    _, header, *lines = (root / "a.tsv").read_text().splitlines()
    assert header == "#k\t'=B1"
    assert lines[:8] == [*(f"'{cell}\t'{cell}" for cell in [*FORMULAS, "'tis"]), "-5\t-5"]
    assert "'" not in "".join(lines[7:])
    assert str(tsv("read", file="a.tsv", type=type).result) == str(table)


def test_edit_keeps_an_exported_file_safe(tsv, root):
    tsv("export", "#k\tv\n=x\t1\n", target="a.tsv")
    assert tsv("edit", file="a.tsv", key="=x", field="v", value="=2").result == {"=x": [["=2"]]}
    assert (root / "a.tsv").read_text().endswith("'=x\t'=2\n")


def test_plain_export_marks_formulas_unless_told_not_to(tsv, root):
    text = 'k\t=B1\nx\t=A1\ny\t-5\nz\t"so"\n'
    outcome = tsv("export", "#" + text, target="a.tsv", format="tsv")
    assert (root / "a.tsv").read_text() == 'k\t\'=B1\nx\t\'=A1\ny\t-5\nz\t"""so"""\n'
    assert outcome.warned("Rows", "apostrophe in front: 1 ('x')", "escape_formulas=false")
    tsv("export", file="t.tsv", target="b.tsv", format="tsv", escape_formulas=False)
    assert (root / "b.tsv").read_text() == text


def test_persist_keeps_a_columnar_copy(host, root):
    (root / "t.tsv").write_text(GENES)
    job = host.job("ComputerUse", "tsv_read", file="t.tsv", persist=True)
    assert job.run().to_polars().equals(pl.read_parquet(f"{job.path}.files/table.parquet"))
