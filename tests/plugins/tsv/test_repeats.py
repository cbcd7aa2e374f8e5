"""Where a key or a match repeats, no row is lost, values stay in their rows, and the result stays in proportion."""

import pytest

from scouthost import ParameterError

BY_DRUG = {"source": "s.tsv", "other": "o.tsv", "match_key": "Drug", "other_key": "Drug"}
TO_FAMILY = {"file": "t.tsv", "identifiers": "ids.tsv", "field": "Gene", "target_format": "Family"}
FAMILIES = "#Gene\tFamily\nKRAS\tmapk\nBRAF\tmapk\n"


@pytest.mark.parametrize(
    ("rows", "merged"),
    [
        ("k,a,1\nk,b,\nk,c,3\n", "k\ta|b|c\t1||3"),
        ("k,,1\nk,b,\n", "k\t|b\t1|"),
        ("k,a|b,\nk,c,3\n", "k\ta|b|c\t||3"),
        ("k,é|b,é\nk,c,3\n", "k\té|b|c\té||3"),
    ],
)
def test_empty_cells_keep_their_places(tsv, rows, merged):
    outcome = tsv("read", "Key,Name,N\n" + rows, sep=",", sep2="|")
    assert (outcome.lines[1:], outcome.warnings) == ([merged], [])


def test_missing_numbers_keep_their_places_under_a_new_key(tsv):
    outcome = tsv("read", "Name,Key,N\na,k,1\nb,k,NA\nc,k,3\n", sep=",", key_field="Key", cast="to_i")
    assert outcome.result == {"k": [["a", "b", "c"], [1, None, 3]]}


def test_zip_keeps_places(tsv):
    files = {"l.tsv": "#k\ta\tb\nx\tp|q\t\ny\tr\t1\n", "r.tsv": "#k\ta\tb\nx\ts\t2\ny\t\t3\n"}
    outcome = tsv("merge", files, left="l.tsv", right="r.tsv", strategy="zip")
    assert outcome.lines[1:] == ["x\tp|q|s\t||2", "y\tr|\t1|3"]


def test_attach_gives_each_matched_value_its_place(tsv):
    files = {
        "s.tsv": "#Gene\tDrug\nKRAS\ta|b\nBRAF\tnone|c||a\nALK\tnone\n",
        "o.tsv": "#Drug\tMaker\tPhase\na\tAcme\t4\nb\tAcme\t\nc\tDune\t2\n",
    }
    assert tsv("attach", files, **BY_DRUG).lines[1:] == [
        "KRAS\ta|b\tAcme|Acme\t4|",
        "BRAF\tnone|c||a\t|Dune||Acme\t|2||4",
        "ALK\tnone\t\t",
    ]


def test_attached_fields_stay_in_step_where_a_match_has_several_values(tsv):
    files = {"s.tsv": "#Gene\tDrug\nKRAS\ta|b\n", "o.tsv": "#Drug\tMaker\tPhase\na\tP|Q\t\nb\tR\t2\n"}
    outcome = tsv("attach", files, **BY_DRUG)
    assert outcome.lines[1:] == ["KRAS\ta|b\tP|Q|R\t||2"]
    assert outcome.warned("more places: 1 ('KRAS')")


def test_keys_that_translate_alike_keep_places_or_are_refused(tsv):
    table = "#Gene\tDrug\tN\nKRAS\ta\t\nBRAF\tb\t2\n"
    assert tsv("translate", {"t.tsv": table, "ids.tsv": FAMILIES}, **TO_FAMILY).lines[1:] == ["mapk\ta|b\t|2"]
    with pytest.raises(ParameterError, match=r"keys repeat: 1 \('mapk'\).*type=\"double\""):
        tsv("translate", type="list", **TO_FAMILY)


@pytest.mark.parametrize(("type", "last"), [("list", ["spelt"]), ("single", "spelt")])
def test_list_refuses_a_repeated_key_unless_the_last_is_asked_for(tsv, type, last):
    sales = "Stall,Item\nbread,rye\nfish,cod\nbread,spelt\n"
    with pytest.raises(ParameterError, match=r"keys repeat: 1 \('bread'\).*merge=false"):
        tsv("read", sales, sep=",", type=type)
    assert tsv("read", sales, sep=",", type=type, merge=False).result["bread"] == last
    with pytest.raises(ParameterError, match="keys repeat"):
        tsv("sort", f"#: :type=:{type}\n#" + sales.replace(",", "\t"))


def test_exact_copy_of_a_row_is_kept_once(tsv):
    outcome = tsv("read", "#k\tv\nx\t1\nx\t1\n", type="list")
    assert outcome.result == {"x": ["1"]}
    assert outcome.warned("repeat an earlier row exactly")


MANY = range(3000)


def test_join_that_would_explode_is_refused(tsv):
    files = {
        "s.tsv": "#Id\tDrug\n" + "".join(f"s{number}\tsame\n" for number in MANY),
        "o.tsv": "#Drug\tNote\n" + "".join(f"same\tnote {number}\n" for number in MANY),
    }
    with pytest.raises(ParameterError, match=r"would take 8\d MB.*'same'.*100 times.*merge=false"):
        tsv("attach", files, **BY_DRUG)
    files["s.tsv"] = "#: :type=:list\n" + files["s.tsv"]
    assert tsv("attach", files, **BY_DRUG).result["s7"] == ["same", "note 0"]


def test_rekeying_that_would_explode_is_refused(tsv):
    values = "|".join(f"v{number}" for number in MANY)
    text = f"#k\ta\tb\nx\t{values}\t{values}\n"
    with pytest.raises(ParameterError, match=r"each value of a gets a copy.*one2one=true"):
        tsv("read", text, key_field="a")
    assert tsv("read", text, key_field="a", one2one=True).result["v7"] == [["x"], ["v7"]]
    assert tsv("query", text, key_field="a", keys=["v7"]).result["missing_keys"] == []
    with pytest.raises(ParameterError, match="would take"):
        tsv("read", f"#k\ta\tb\nx\t{values}\t{'long' * 5000}\n", key_field="a", one2one=True)


def test_translation_that_would_explode_is_refused(tsv):
    files = {"t.tsv": "#k\tGene\nx\t" + "g|" * 3000 + "\n", "ids.tsv": f"#Gene\tFamily\ng\t{'long' * 5000}\n"}
    with pytest.raises(ParameterError, match="would take"):
        tsv("translate", files, **TO_FAMILY)
