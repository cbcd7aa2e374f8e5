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


def test_edit_names_the_comments_it_drops_and_can_be_undone(tsv, host, root):
    text = "# from the lab\n#Gene\tScore\nKRAS\t9\n# end\n"
    assert tsv("edit", text, **EDIT).warned("no longer has: 2 ('# from the lab', '# end')", "undo")
    host.undo()
    assert (root / "t.tsv").read_text() == text


@pytest.mark.parametrize(("task", "inputs"), [("edit", {"key": "x", "field": "a", "value": "5"}), ("info", {})])
def test_rewrite_leaves_cells_as_written_under_a_cast(tsv, root, task, inputs):
    text = "#: :cast=:to_i#:namespace=Hsa#:sep2=|#:type=:double\n#k\ta\tb\nx\t5\tNA\ny\t007|1.5\t\n"
    outcome = tsv(task, text.replace("x\t5", "x\t4") if inputs else text, **(inputs or {"namespace": "Hsa"}))
    assert ((root / "t.tsv").read_text(), outcome.warnings) == (text, [])


def test_edit_warns_of_what_a_cast_will_make_of_the_new_value(tsv):
    outcome = tsv("edit", "#: :cast=:to_i\n#k\ta\tb\nx\tNA\t1\n", key="x", field="b", value="2.5")
    assert len(outcome.warnings) == 1
    assert outcome.warned("From now on", "Values of b", "1 ('2.5')")
    with pytest.warns(UserWarning, match="not whole numbers"):
        assert outcome.result["x"] == [[0], [2]]


def test_a_new_cast_reads_the_digits_that_the_old_one_hid(tsv):
    tsv("info", "#: :cast=:to_i\n#k\tv\nx\t1.5\n", cast="to_f")
    assert tsv("read", file="t.tsv").result["x"] == [[1.5]]


@pytest.mark.parametrize(
    ("text", "inputs", "lost"),
    [
        ("#k\tv\n# below\nx\t1\n", {}, "1 ('# below')"),
        ("a\tb\n#k\tv\nx\t1\n", {"skip": 1}, "1 ('a\\tb')"),
        ("#: :type=:list#:source=lab\n#k\tv\nx\t1\n", {}, "1 ('source=lab')"),
        ("#k\tv\tw\nx\t1\t2\n", {"type": "flat"}, "1 ('w')"),
    ],
)
def test_rewrite_names_all_that_it_leaves_out(tsv, text, inputs, lost):
    assert tsv("info", text, namespace="Hsa", **inputs).warned(f"no longer has: {lost}", "undo")


def test_rewrite_says_that_the_encoding_changed(tsv, root):
    assert tsv("info", "#k\tv\nx\té\n".encode("cp1252"), encoding="cp1252", namespace="Hsa").warned("now UTF-8")
    assert (root / "t.tsv").read_bytes().endswith("é\n".encode())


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
    outcome = tsv("info", "#k\tv\nx\tmany\n", cast="to_i")
    assert (root / "t.tsv").read_text().endswith("x\tmany\n")
    assert len(outcome.warnings) == 1
    assert outcome.warned("From now on", "'many'")


def test_info_does_not_fuse_values_under_another_sep2(tsv, root):
    with pytest.raises(ParameterError, match='sep2=";"'):
        tsv("info", "#: :sep2=;\n#k\tv\nx\t1;2\n", namespace="Hsa")
    tsv("info", file="t.tsv", namespace="Hsa", sep2=";")
    assert (root / "t.tsv").read_text().endswith("x\t1|2\n")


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
    text = str(tsv("read", GENES, type=type, cast=cast).result)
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
    [("[1]", "holds no table"), ("[{}]", "holds no table"), ("[{", "not valid JSON"), ('[{"k": {}}]', "'k' holds")],
)
def test_export_refuses_json_that_is_no_table(tsv, text, message):
    with pytest.raises(ParameterError, match=message):
        tsv("export", text, file="t.json", target="a.tsv")


def test_export_guards_its_target(tsv, root):
    (root / "mine.tsv").write_text("mine")
    with pytest.raises(ParameterError, match="overwrite"):
        tsv("export", GENES, target="mine.tsv")
    with pytest.raises(ParameterError, match=r"cannot be saved as \.csv"):
        tsv("export", GENES, target="a.csv")
    with pytest.raises(AccessDenied):
        tsv("export", GENES, target="../outside.tsv")
    assert (root / "mine.tsv").read_text() == "mine"
    tsv("export", GENES, target="mine.tsv", overwrite=True)
    assert (root / "mine.tsv").read_text() == GENES


def test_plain_export_warns_of_formulas(tsv):
    outcome = tsv("export", "#k\t=B1\nx\t=A1\ny\t-5\n", target="a.tsv", format="tsv")
    assert outcome.warned("Rows", "formula: 1 ('x')")
    assert outcome.warned("Column names", "formula: 1 ('=B1')")


def test_plain_export_warns_of_quotes_that_a_spreadsheet_would_take_off(tsv):
    outcome = tsv("export", '#: :type=:list\n#k\ta\nx\t"so"\ny\t5" disk\n', target="a.tsv", format="tsv")
    assert outcome.warned("starts with a quote", ": 1 ('x')")


def test_persist_keeps_a_columnar_copy(host, root):
    (root / "t.tsv").write_text(GENES)
    job = host.job("ComputerUse", "tsv_read", file="t.tsv", persist=True)
    assert job.run().to_polars().equals(pl.read_parquet(f"{job.path}.files/table.parquet"))
