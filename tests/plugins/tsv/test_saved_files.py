"""Files as people save them give the clean file's table, or a message with the cause and the cure."""

import datetime
import gzip
import io
from importlib.resources import files

import pytest
import xlsxwriter

from scouthost import ParameterError
from scouthost_tsv import Table
from scouthost_tsv.reading import content

CLEAN = "#Gene\tNote\tScore\n007\té, x\t1e5\nKRAS\t\t9\n"
PLAIN = CLEAN[1:]
CSV = 'Gene,Note,Score\n007,"é, x",1e5\nKRAS,,9\n'
LINES = CLEAN.split("\n")[:-1]
NO_MARKER = {"header_hash": ""}
COMMAS = {"sep": ","}


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
            if name == "Errors":
                sheet.write_formula("B2", "=1/0", None, "#DIV/0!")
    return buffer.getvalue()


ROWS = [["Gene", "Note", "Score"], ["007", "é, x", "1e5"], ["KRAS", None, 9]]
SAME = {
    "bom": ("\ufeff" + CLEAN, {}),
    "bom before a preamble": ("\ufeff#: :type=:double\n" + CLEAN, {}),
    "crlf": (CLEAN.replace("\n", "\r\n"), {}),
    "cr": (CLEAN.replace("\n", "\r"), {}),
    "gzip": (gzip.compress(CLEAN.encode(), mtime=0), {}),
    "blank rows": ("\n" + CLEAN.replace("\n", "\n\n  \n\t\t\n"), {}),
    "comments": ("# a, b\n#\n" + CLEAN.replace("\n", "\n# note\n"), {}),
    "many comments": ("## note\n" * 2000 + CLEAN, {}),
    "trailing separators": (CLEAN.replace("\n", "\t\n"), {}),
    "plain header": (PLAIN, NO_MARKER),
    "plain header and comments": ("# a\n" + PLAIN + "# b\n", NO_MARKER),
    "latin-1": (CLEAN.encode("latin-1"), {"encoding": "latin-1"}),
    "utf-16": (PLAIN.encode("utf-16"), {"encoding": "utf-16", **NO_MARKER}),
    "csv": (CSV, COMMAS),
    "csv with a marker": ("#" + CSV, COMMAS),
    "csv from a spreadsheet": ("\ufeff" + (CSV + ",,\n").replace("\n", "\r\n"), COMMAS),
    "csv that starts in column C": (",,,,\n,," + CSV.replace("\n", "\n,,"), COMMAS),
    "csv with spaces": ('Gene, Note, Score\n007, "é, x", 1e5\nKRAS, , 9\n', COMMAS),
    "all quoted": ('"Gene"\t"Note"\t"Score"\n"007"\t"é, x"\t"1e5"\n"KRAS"\t""\t"9"\n', NO_MARKER),
    "some quoted": (CSV.replace(",", "\t").replace("\t x", ", x"), {"quoted": True, **NO_MARKER}),
    "semicolons": ('Gene;Note;Score\n007;"é, x";1e5\nKRAS;;9\n', {"sep": ";", **NO_MARKER}),
    "a line that names the separator": ("sep=;\n" + PLAIN.replace("\t", ";"), {}),
    "a declared sep2": ("#: :sep2=;\n" + CLEAN, {}),
    "a remark with a tab below the header": (CLEAN.replace("\n", "\n# Unit:\tmm\n", 1), {}),
    "a tab typed in a shell": (CLEAN, {"sep": r"\t"}),
    "skip": ("a\tb\tc\n" + PLAIN, {"skip": 1, **NO_MARKER}),
    "xlsx": (workbook(Genes=ROWS), {}),
    "xlsx skip counts empty rows": (workbook(Genes=[[], [], ["Report"], *ROWS]), {"skip": 3}),
    "xlsx sheet by name": (workbook(About=[["x"]], Genes=ROWS), {"sheet": "Genes"}),
    "xlsx sheet by number": (workbook(About=[["x"]], Genes=ROWS), {"sheet": 2}),
}


@pytest.mark.parametrize(("data", "inputs"), SAME.values(), ids=SAME)
def test_gives_the_clean_table_without_a_warning(tsv, data, inputs):
    outcome = tsv("read", data, **inputs)
    assert (outcome.lines, outcome.warnings) == (LINES, [])


TITLED = {
    "above a marker": ("Report\n\n" + CLEAN, {}),
    "above a plain header": ("Report\n" + PLAIN, NO_MARKER),
    "padded": ("Report,,\n,,\n" + CSV, COMMAS),
    "with a comma": ("Report, 2024\n\n" + CSV, COMMAS),
    "with details": ("Report\nExported:,today\n\n" + CSV, COMMAS),
    "in a Markdown fence": ("```csv\nReport\n" + CSV + "```\n", COMMAS),
    "in a sheet": (workbook(Genes=[["Report"], [], *ROWS]), {}),
}


@pytest.mark.parametrize(("data", "inputs"), TITLED.values(), ids=TITLED)
def test_title_is_skipped_and_named(tsv, data, inputs):
    outcome = tsv("read", data, **inputs)
    assert outcome.lines == LINES
    assert outcome.warned("title", "Report", "skip")


REFUSED = {
    "commas": (CSV, {}, 'sep=","'),
    "semicolons": (PLAIN.replace("\t", ";"), {}, 'sep=";" and header_hash=""'),
    "decimal commas": ("Gene;Score\nA;1,5\nB;2,5\n", COMMAS, 'sep=";"'),
    "tabs": (PLAIN, COMMAS, "separated by tabs"),
    "latin-1": (CLEAN.encode("latin-1"), {}, "not utf-8 text at line 2.*encoding"),
    "utf-16": (CLEAN.encode("utf-16"), {}, 'starts as UTF-16 does: open it with encoding="utf-16"'),
    "utf-16 without a mark": ("#a\tb\n".encode("utf-16-le"), {}, 'encoding="utf-16"'),
    "aligned": ("NAME   STATE\nnorth  running\n", NO_MARKER, 'aligned with spaces.*sep="spaces"'),
    "aligned, with a gap": ("A  B  C\nx     1\n", {"sep": "spaces"}, "line 2: spaces do not divide"),
    "unknown encoding": (CLEAN, {"encoding": "rot13"}, "not an encoding"),
    "cut gzip": (gzip.compress(CLEAN.encode(), mtime=0)[:-9], {}, "damaged gzip"),
    "cut workbook": (workbook(Genes=ROWS)[:200], {}, "cannot be read as a workbook"),
    "unknown sheet": (workbook(Genes=ROWS), {"sheet": "Gene"}, "Did you mean Genes"),
    "sheet of a text": (CLEAN, {"sheet": "Genes"}, "not a workbook"),
    "open quote": ('a,b\n1,"x\n2,y\n', COMMAS, "never closed.*quoted=false"),
    "unmarked header": (PLAIN, {"key_field": "Note"}, 'header_hash=""'),
    "unknown type": ("#: :type=:matrix\n" + CLEAN, {}, "declares the type 'matrix'"),
    "bad pattern": (CLEAN, {"grep": "(a"}, "unclosed group"),
    "one huge row": (CLEAN + "x\t1\t2\n" * 500 + "y" + "\t1" * 5000, {}, "too uneven.*type=flat"),
}


@pytest.mark.parametrize(("data", "inputs", "message"), REFUSED.values(), ids=REFUSED)
def test_refusal_names_cause_and_cure(tsv, data, inputs, message):
    with pytest.raises(ParameterError, match=message):
        tsv("read", data, **inputs)


DOUBTFUL = {
    "unmarked header": (PLAIN, {}, 'header_hash=""'),
    "comment above an unmarked header": ("# made by hand\n" + PLAIN, {}, 'header_hash=""'),
    "row that starts with the marker": (CLEAN + "#7\ta\tb\n", {}, "skipped as comments: 1 ('#7"),
    "two possible headers": ("#a\tb\tc\n" + CLEAN, {}, "as many cells"),
    "quotes in a tab file": (CLEAN + 'x\t"a, b"\t1\n', {}, "quoted=true"),
    "header in two rows": ("Names,,Values\n" + CSV, COMMAS, "skip"),
    "comment with commas": ("# by A,B,C\n" + CSV, COMMAS, "skipped as comments: 1"),
    "title of two cells": ("Report,2024\n" + CSV, COMMAS, "If a title was taken for the header"),
    "joined files": (CSV + CSV, COMMAS, "Copies of the header"),
    "semicolons, and a comma in a name": ("Gene;Price, EUR\nA;1,5\n", COMMAS, 'sep=";"'),
    "semicolons, and a title with a comma": ('A, B;;\nk;a;b\nx;1,5;"p;q"\ny;2,5;\nz;3;\n', COMMAS, 'sep=";"'),
    "utf-8 as another encoding": (CLEAN, {"encoding": "cp1252"}, "seems to be UTF-8"),
    "pipe in a csv cell": ("k,a\nx,p | q\n", COMMAS, "kept as text: 1 ('x'). If it separates values"),
    "pipe in a sheet's cell": (workbook(S=[["k", "a"], ["x", "p | q"]]), {}, 'sep2="|"'),
    "pipe below a plain header": ("k\ta\nx\tp | q\n", NO_MARKER, 'sep2="|"'),
    "pipes": (PLAIN.replace("\t", "|"), NO_MARKER, 'sep="|"'),
    "spaces around a key": (CLEAN + " x\ta\t1\n", {}, "Keys with spaces around them, which were kept: 1"),
    "spaces around a name": ("#a\tb \n", {}, "names with spaces"),
    "empty key": (CLEAN + "\ta\t1\n", {}, "empty key"),
    "declared sep2": ("#: :sep2=;\n" + CLEAN, {"sep2": "|"}, 'Pass sep2=";"'),
    "more sheets": (workbook(Genes=ROWS, More=ROWS), {}, "Other sheets: 1 ('More')"),
    "error cell": (workbook(Errors=ROWS), {}, "read as empty: 1 ('B2')"),
    "empty file": ("", {}, "no header and no rows"),
}


@pytest.mark.parametrize(("data", "inputs", "message"), DOUBTFUL.values(), ids=DOUBTFUL)
def test_doubt_is_never_silent(tsv, data, inputs, message):
    assert tsv("read", data, **inputs).warned("t.tsv: ", message)


@pytest.mark.parametrize(
    ("text", "inputs", "lines"),
    [
        ("a\tb\nx\t1\t2\ny\t3\t4\n", NO_MARKER, ["#\ta\tb", "x\t1\t2", "y\t3\t4"]),
        ('"a","b"\n"1",5,6\n"2",7,8\n', COMMAS, ["#\ta\tb", "1\t5\t6", "2\t7\t8"]),
        ("#site,orchard\n#unit,mm\nday,rain\nmon,4\n", COMMAS, ["#day\train", "mon\t4"]),
        ("#site,orchard\nday,sky,wind\nmon,grey,west\n", COMMAS, ["#day\tsky\twind", "mon\tgrey\twest"]),
        ("#day,rain\nsun,NA\nmon,4\n", COMMAS, ["#day\train", "sun\tNA", "mon\t4"]),
        ("A   Full name\nx   Ana Bo\n", {"sep": "spaces", **NO_MARKER}, ["#A\tFull name", "x\tAna Bo"]),
        ("  PID CMD\n    7 sh\n", {"sep": "spaces", **NO_MARKER}, ["#PID\tCMD", "7\tsh"]),
        ("k,v\nx,1\nk,v\ny,2\n", COMMAS, ["#k\tv", "x\t1", "y\t2"]),
        ("k,Id\nx,p|q\n", {"key_field": "Id", "sep2": "|", **COMMAS}, ["#Id\tk", "p\tx", "q\tx"]),
    ],
    ids=["R", "R csv", "# lines", "narrow # line", "# header", "aligned", "ps", "joined files", "pipes as meant"],
)
def test_names_stand_above_their_own_columns(tsv, text, inputs, lines):
    assert tsv("read", text, **inputs).lines == lines


def test_declared_sep2_is_followed(tsv):
    assert tsv("read", "#: :sep2=;\n#k\tv\nx\t1;2\n").result == {"x": [["1", "2"]]}


SALES = "Firm,Land,Sales\nShell,NL,10.5\nEni,IT,4.25\n"


@pytest.mark.parametrize(
    "closing",
    [
        "Total,all,14.75",
        "TOTAL:,all,99",
        ",Summe,14.8",
        "Grand total,all,1",
        "Total,,",
        "Total sales,,$14.75\nSource: us",
    ],
)
def test_closing_total_is_left_out_and_named(tsv, closing):
    outcome = tsv("read", f"{SALES}{closing}\n", sep=",")
    assert list(outcome.result) == ["Shell", "Eni"]
    assert outcome.warned("totals", "left out", "total_row=false")
    assert tsv("read", file="t.tsv", sep=",", total_row=False).lines[3] == closing.splitlines()[0].replace(",", "\t")


def test_subtotals_go_with_their_total(tsv):
    outcome = tsv("read", SALES + "Subtotal,,14.75\nBP,UK,1\nSubtotal,,1\nTotal,,15.75\n", sep=",")
    assert list(outcome.result) == ["Shell", "Eni", "BP"]


def test_row_that_is_only_called_total_is_data(tsv):
    outcome = tsv("read", SALES + "Total,FR,7\n", sep=",")
    assert outcome.result["Total"] == [["FR"], ["7"]]
    assert outcome.warned("kept as data", "total_row=true")
    assert "Total" not in tsv("read", file="t.tsv", sep=",", total_row=True).result
    prepared = tsv("read", "#: :type=:double\n#k\tv\nx\t1\ny\t2\nTotal\t3\n")
    assert ("Total" in prepared.result, prepared.warnings) == (True, [])


def test_breaks_in_csv_cells_become_spaces(tsv):
    outcome = tsv("read", 'a,b\n1,"x\r\n\r\ny"\n2,"p\tq"\n3,"say ""hi"""\n', sep=",")
    assert outcome.lines == ["#a\tb", "1\tx  y", "2\tp q", '3\tsay "hi"']
    assert outcome.warned("line break", ": 2 (")


def test_quotes_in_a_tab_file_count_where_only_they_make_rows_even(tsv):
    outcome = tsv("read", '#k\ta\tb\nx\t"two\nlines"\t1\ny\t"p\tq"\t2\n')
    assert outcome.lines[1:] == ["x\ttwo lines\t1", "y\tp q\t2"]
    assert tsv("read", '#k\ta\tb\nx\t"\t1\ny\t"\t2\n').lines[1:] == ['x\t"\t1', 'y\t"\t2']


def test_quote_inside_a_bare_csv_cell_is_text(tsv):
    assert tsv("read", 'a,b\n1,5" disk\n2,3" disk\n', sep=",").lines == ["#a\tb", '1\t5" disk', '2\t3" disk']


def test_csv_opens_as_a_list(tsv):
    assert tsv("read", CSV, sep=",", type="list").lines == LINES


def test_list_keeps_a_pipe_as_text(tsv):
    table = tsv("read", "k,a\nx,p | q\n", sep=",", type="list")
    answer = tsv("query", str(table.result), keys=["x"], field="a")
    assert (answer.result["queries"][0]["value"], table.warnings + answer.warnings) == ("p | q", [])


def test_empty_corner_cell_is_no_margin(tsv):
    assert tsv("read", ",2023\nAna,1\n", sep=",").lines == ["#\t2023", "Ana\t1"]


def test_one_empty_key_is_reported_once(tsv):
    table = tsv("read", CSV + ",Other,9\n", sep=",")
    assert table.warned("empty key")
    assert tsv("info", str(table.result)).warnings == []
    assert tsv("info", f"{table.result}\tMean\t4\n").warned("empty key", ": 2 (")


def test_keys_that_start_with_a_hash_survive_the_next_task(tsv):
    table = tsv("read", "Colour,Name\n#f00,red\n#0f0,green\n", sep=",").result
    answer = tsv("query", str(table), keys=["#f00", "#0f0"], column="Name")
    assert [each["value"] for each in answer.result["queries"]] == [["red"], ["green"]]
    assert answer.warnings == []


def test_text_that_looks_like_a_zlib_stream_is_text(tsv):
    assert tsv("read", "x^2\ty\n1\t1\n", header_hash="").lines == ["#x^2\ty", "1\t1"]


def test_workbook_numbers_and_dates_are_exact(tsv):
    row = ["a", 1e-12, 1.23456789012345, 12, datetime.date(2024, 1, 2), datetime.time(9, 30), True, "0.10"]
    outcome = tsv("read", workbook(S=[list("kabcdefg"), row]))
    assert outcome.lines[1] == "a\t1e-12\t1.23456789012345\t12\t2024-01-02\t09:30:00\ttrue\t0.10"


def test_python_takes_a_sheet_by_number(root):
    (root / "t.xlsx").write_bytes(workbook(About=[["x"]], Genes=ROWS))
    assert list(Table.open(root / "t.xlsx", sheet=2)) == ["007", "KRAS"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_file_past_the_limit_is_refused(tsv, monkeypatch, pack):
    monkeypatch.setattr(content, "MOST_BYTES", 1000)
    with pytest.raises(ParameterError, match="more than the"):
        tsv("read", pack(CLEAN.encode() * 100))


@pytest.mark.filterwarnings("ignore:.*Ragged rows")
def test_tzdata_opens_as_it_is(tsv):
    folder = files("tzdata") / "zoneinfo"
    countries = tsv("read", (folder / "iso3166.tab").read_bytes(), type="single")
    assert (countries.result["AD"], countries.warnings) == ("Andorra", [])
    zones = tsv("read", (folder / "zone1970.tab").read_bytes(), sep2=",", key_field="TZ").result
    assert zones.fields == ("codes", "coordinates", "comments")
    assert zones["Europe/Zurich"][0] == ["CH", "DE", "LI"]
    assert all(key[0].isupper() for key in zones)
