import copy
import json

import pytest

from scouthost import ParameterError, TaskError
from scouthost_entities import Entity, EntityList, entity_type
from support.entities import write_gene
from support.files import write_files


@pytest.fixture
def item():
    class Item(Entity):
        organism: str = "Hsa"

    return Item


def test_an_entity_is_its_text_with_annotations(item):
    one = item("007", organism="Mmu")
    assert (one, {"007": 1}[one], json.dumps(one), f"{one}") == ("007", 1, '"007"', "007")
    assert one.annotations == {"format": None, "organism": "Mmu"}
    assert item("a").organism == "Hsa"
    assert copy.deepcopy(one).organism == item(one).organism == "Mmu"


def test_a_list_shares_its_annotations_with_members_and_slices(item):
    several = item.list(["a", "b", "c"], organism="Mmu")
    assert several == ["a", "b", "c"]
    assert isinstance(several[1:], EntityList)
    assert [several.organism, several[0].organism, several[1:].organism, several[:0].organism] == ["Mmu"] * 4
    assert item.list(each for each in several if each != "a").organism == "Mmu"


def test_annotations_are_never_mixed_silently(item):
    item.property("single")(lambda_named("species", lambda one: one.organism))
    several = item.list(["a"], organism="Mmu")
    several.append("b")
    assert several.species() == ["Mmu", "Mmu"]
    several.append(item("c"))
    with pytest.raises(ParameterError, match="differ in their organism"):
        several.species()


def test_an_annotation_set_on_a_list_reaches_its_members(item):
    item.property("single")(lambda_named("species", lambda one: one.organism))
    several = item.list(["a", None])
    other = copy.copy(several)
    several.organism = "Mmu"
    assert (several.species(), several[0].organism, other.species()) == (["Mmu", None], "Mmu", ["Hsa", None])


def test_bad_construction_names_the_cure(item):
    with pytest.raises(ParameterError, match="Did you mean organism"):
        item("a", organsim="x")
    with pytest.raises(ParameterError, match=r"Item\.list"):
        item(["a"])
    with pytest.raises(ParameterError, match=r"Write \['ab'\]"):
        item.list("ab")


def lambda_named(name, function):
    function.__name__ = name
    return function


@pytest.mark.parametrize(
    ("dispatch", "receiver", "received", "result"),
    [
        ("single", "a", ["a"], "A!"),
        ("single", ["a", "b", "a"], ["a", "b", "a"], ["A!", "B!", "A!"]),
        ("single2array", ["a", "b"], ["a", "b"], ["A!", "B!"]),
        ("array", ["a", "b"], [["a", "b"]], ["A!", "B!"]),
        ("array", "a", [["a"]], "A!"),
        ("array2single", "a", [["a"]], "A!"),
        ("multiple", ["a", "b", "a"], [["a", "b", "a"]], ["A!", "B!", "A!"]),
        ("multiple", "a", [["a"]], "A!"),
        ("multiple", [], [], []),
        ("both", "a", ["a"], "A!"),
        ("both", ["a", "b"], [["a", "b"]], ["A!", "B!"]),
    ],
)
def test_receiver_matrix(item, dispatch, receiver, received, result):
    seen = []

    @item.property(dispatch)
    def shout(given, mark, *, times=1):
        seen.append(given)
        assert given.organism == "Mmu"
        return given.upper() + mark * times if isinstance(given, str) else [each.upper() + mark for each in given]

    made = (item if isinstance(receiver, str) else item.list)(receiver, organism="Mmu")
    assert made.shout("!", times=1) == result
    assert seen == received


def test_results_by_identifier(item):
    for dispatch in ("array", "multiple"):
        item.property(dispatch)(lambda_named(dispatch, lambda _: {"b": 2, "a": 1}))
    assert item.list(["a", "b", "z"]).array() == {"b": 2, "a": 1}
    assert item.list(["a", "b", "z"]).multiple() == [1, 2, None]
    assert (item("b").array(), item("b").multiple(), item("z").array()) == (2, 2, None)
    assert item("b").make_array().array() == {"b": 2, "a": 1}


def test_results_that_cannot_be_matched_to_members_are_errors(item):
    item.property("multiple")(lambda_named("short", lambda _: [1]))
    item.property("array")(lambda_named("joined", lambda several: "+".join(several)))
    with pytest.raises(TaskError, match="1 results for 2 entities"):
        item.list(["a", "b"]).short()
    with pytest.raises(TaskError, match="make_array"):
        item("abc").joined()


def test_a_bare_property_is_both_and_may_take_a_builtin_name(item):
    @item.property
    def count(given):
        return type(given).__name__

    assert (item("a").count(), item.list(["a"]).count()) == ("Item", "ItemList")


def test_subtypes_inherit_and_override_without_touching_their_parent(item):
    class Special(item):
        organism = "Mmu"

    item.property("single")(lambda_named("kind", lambda _: "item"))
    assert Special.list(["a"]).kind() == ["item"]
    Special.property("single")(lambda_named("kind", lambda one: one.organism))
    assert (Special.list(["a"]).kind(), item("a").kind()) == (["Mmu"], "item")


@pytest.mark.parametrize(
    ("dispatch", "name", "function", "message"),
    [
        ("singel", "x", lambda one: 1, "Did you mean single"),
        ("single", "Bad", lambda one: 1, "snake_case"),
        ("single", "organism", lambda one: 1, "already uses"),
        ("single", "x", lambda: 1, "first parameter"),
    ],
)
def test_bad_declarations(item, dispatch, name, function, message):
    with pytest.raises(ParameterError, match=message):
        item.property(dispatch)(lambda_named(name, function))


class TestTranslation:
    @pytest.fixture
    def gene(self, host, root):
        write_gene(root)
        return entity_type(host, "Gene")

    def test_any_format_to_any_other(self, gene):
        entrez = gene("TP53", organism="Mmu").to("Entrez")
        assert (entrez, entrez.format, entrez.organism) == ("7157", "Entrez", "Mmu")
        assert (entrez.to("name"), entrez.to("default"), entrez.to("Entrez")) == ("tumor protein", "TP53", "7157")
        assert gene.list(["4193", "TP53"]).to("Symbol") == ["MDM2", "TP53"]

    def test_losses_keep_their_place_and_warn(self, gene):
        with pytest.warns(UserWarning, match="Entrez") as caught:
            found = gene.list(["nope", "TWIN", "BARE", "TP53"], format="Symbol").to("Entrez")
        assert found == [None, "1", None, "7157"]
        assert [str(each.message) for each in caught] == [
            "2 identifiers have no Entrez, and became None: nope, BARE.",
            "1 identifier has more than one Entrez; the first was taken: TWIN.",
        ]
        assert found.to("Symbol") == [None, "TWIN", None, "TP53"]

    def test_an_edit_is_seen_even_through_an_old_class(self, gene, root):
        assert gene("TP53").to("Entrez") == "7157"
        write_files(root, {"share/entity/Gene.identifiers.tsv": "#Symbol\tEntrez\tName\nTP53\t1\tx\n"})
        assert gene("TP53").to("Entrez") == "1"

    def test_files_chain_and_take_options(self, gene, host, root):
        write_files(root, {"more.csv": "#a;b\r\n7157;prot\xe9ine\r\n".encode("latin-1")})
        with open(root / "share/entities/Gene.py", "a") as file:
            file.write('Gene.add_identifiers("more.csv", formats=["Entrez", "Nom"], sep=";", encoding="latin-1")\n')
        gene = entity_type(host, "Nom")
        assert gene("TP53", format="Symbol").to("Nom") == gene("TP53").to("Nom") == "protéine"
        assert gene("protéine").to("Symbol") == "TP53"

    def test_unknown_formats(self, gene, item):
        with pytest.raises(ParameterError, match="Did you mean Entrez"):
            gene("TP53").to("Entres")
        with pytest.raises(ParameterError, match="add_identifiers"):
            item("a").to("Name")


@pytest.mark.parametrize("rows", ["1,one\n2,two|deux\n", "1\tone\n2\ttwo|deux\n"])
def test_an_identifier_header_may_have_commas(host, root, rows):
    write_gene(root)
    write_files(root, {"share/entity/Gene.identifiers.tsv": f"#ID,Name\n{rows}", "t.tsv": "#ID\tScore\n1\t5\n"})
    assert entity_type(host, "Gene").list(["one", "deux"]).to("ID") == ["1", "2"]
    assert "Name" in host.job("ComputerUse", "tsv_info", file="t.tsv").run()["registered_entity_formats"]
    inputs = {"field": "ID", "target_format": "Name", "identifiers": "share/entity/Gene.identifiers.tsv"}
    assert list(host.job("ComputerUse", "tsv_translate", file="t.tsv", **inputs).run()) == ["one"]
