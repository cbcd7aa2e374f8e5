"""A | separates values only in a file that is Scout's. Elsewhere it is text, and stays so in each result."""

import pytest

from scouthost_tsv import Table

VISITS = "Site\tTitle\tViews\nshop\tBaskets | Willow; Works\t40\nshop\tContact\t7\n"
ROWS = {"shop": [["Baskets | Willow; Works", "Contact"], ["40", "7"]]}


@pytest.mark.parametrize(
    ("data", "inputs", "rows"),
    [
        (VISITS, {"header_hash": ""}, ROWS),
        (VISITS.replace("\t", ","), {"sep": ","}, ROWS),
        ("k,Id\nx,db|Q1\ny,db|Q2\n", {"sep": ",", "key_field": "Id"}, {"db|Q1": [["x"]], "db|Q2": [["y"]]}),
        ("k,Id\na|b,1\n", {"sep": ",", "key_field": "Id"}, {"1": [["a|b"]]}),
        ("k,a,b\nx,p|q,r\n", {"sep": ",", "type": "flat"}, {"x": ["p|q", "r"]}),
        ("#: :type=:list\n#k\ta\nx\tp|q\n", {}, {"x": [["p|q"]]}),
        ("#k\ta\nx\tp|q,r\n", {"sep2": ","}, {"x": [["p|q", "r"]]}),
        ("k,a\nx,p|q\n", {"sep": ",", "sep2": "|"}, {"x": [["p", "q"]]}),
        ("#k,a\nx,p|q\n", {"sep": ","}, {"x": [["p", "q"]]}),
    ],
)
def test_a_pipe_is_read_as_its_writer_meant_it(tsv, data, inputs, rows):
    assert dict(tsv("read", data, **inputs).result) == rows


def test_later_tasks_keep_the_pipe_as_text(tsv, root):
    tsv("export", str(tsv("read", VISITS, header_hash="").result), target="kept.tsv")
    assert dict(Table.open(root / "kept.tsv")) == ROWS
    other = {"other.tsv": "#Site\tTags\nshop\ta|b\n"}
    joined = tsv("attach", other, source="kept.tsv", other="other.tsv", match_key="Site", other_key="Site").result
    assert joined["shop"] == [*ROWS["shop"], ["a", "b"]]
    assert tsv("edit", file="kept.tsv", key="shop", field="Views", value="1|2").result["shop"] == [
        ROWS["shop"][0],
        ["1", "2"],
    ]
    assert tsv("export", file="kept.tsv", target="kept.csv").warned("now looks like the | between values")
