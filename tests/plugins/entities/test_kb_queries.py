import gzip
import itertools
import os
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scouthost import Host, ParameterError
from support.entities import IDENTIFIERS, call, run
from support.files import write_files

REGULATES = (
    "#TF\tTarget (Symbol)\tEffect\tPMID\nTP53\tMDM2|BAX\tup|up\t1|2\nMDM2\tTP53\tdown\t3|4\nTP53\tMDM2\tdown\t007\n"
)


@pytest.fixture
def add(host, root):
    def add(name, table, source, target, **inputs):
        write_files(root, {f"{name}.tsv": table, "ids.tsv": IDENTIFIERS})
        return run(host, "kb_register", name=name, source_file=f"{name}.tsv", source=source, target=target, **inputs)

    return add


@pytest.fixture
def regulates(add):
    add("regulates", REGULATES, "TF=~Symbol", "Target (Symbol)", identifiers="ids.tsv")


def pairs(host, database="regulates", **inputs):
    return [
        f"{each['source']}>{each['target']}" for each in call(host, "kb_query", database=database, **inputs)["matches"]
    ]


def test_a_repeated_pair_keeps_all_its_evidence(regulates, host):
    result = call(host, "kb_query", database="regulates", entities=["TP53", "MDM2"])
    assert [(each["entity"], each["target"], each["evidence"]) for each in result["matches"]] == [
        ("TP53", "BAX", [{"Effect": "up", "PMID": "2"}]),
        ("TP53", "MDM2", [{"Effect": "up", "PMID": "1"}, {"Effect": "down", "PMID": "007"}]),
        ("MDM2", "TP53", [{"Effect": "down", "PMID": "3|4"}]),
    ]


def test_directions_conditions_fields_and_pages(regulates, host):
    assert pairs(host, entities=["TP53"], direction="parents") == ["MDM2>TP53"]
    assert pairs(host, entities=["TP53"], direction="neighbours") == ["MDM2>TP53", "TP53>BAX", "TP53>MDM2"]
    assert pairs(host, where={"PMID": "4"}) == ["MDM2>TP53"]
    assert pairs(host, entities=[]) == pairs(host, where={"Effect": "up", "PMID": "007"}) == []
    page = call(host, "kb_query", database="regulates", fields=["PMID"], limit=1, offset=1)
    assert page["matches"] == [{"source": "TP53", "target": "BAX", "evidence": [{"PMID": "2"}]}]
    assert (page["total"], page["next_offset"]) == (3, 2)


def test_identifiers_are_translated_on_the_way_in_and_out(regulates, host):
    result, warnings = run(host, "kb_query", database="regulates", entities=["7157", "BAX"], target_format="Entrez")
    found = [(each["entity"], each["source"], each["target"]) for each in result["matches"]]
    assert found == [("7157", "TP53", "BAX"), ("7157", "TP53", "4193")]
    assert (result["target"], result["not_found"]) == ("Entrez", ["BAX"])
    assert "1 identifier has no Entrez, and stayed untranslated: BAX" in warnings
    assert "1 identifier has no pair as Symbol: BAX" in warnings


def test_a_translated_side_drops_what_does_not_map_and_says_so_on_every_use(add, host, root):
    result, warnings = add("entrez", REGULATES, "TF", "Target (Symbol)=>Entrez", identifiers="ids.tsv")
    assert result["target"] == "Target (Entrez)"
    assert "1 of the pairs were left out: BAX" in warnings
    assert run(host, "kb_query", database="entrez")[1] == warnings
    write_files(root, {"ids.tsv": IDENTIFIERS + "BAX\t581\tbax\n"})
    assert pairs(host, "entrez", entities=["TP53"]) == ["TP53>4193", "TP53>581"]


def test_the_projects_identifier_files_serve_every_database(add, host, root):
    write_files(root, {"share/entity/Gene.identifiers.tsv": IDENTIFIERS})
    add("plain", REGULATES, "TF=~Symbol", "Symbol")
    write_files(root, {"share/entity/Protein.identifiers.tsv": "#UniProt\tEntrez\nQ00987\t4193\n"})
    assert pairs(host, "plain", entities=["4193"]) == pairs(host, "plain", entities=["Q00987"]) == ["MDM2>TP53"]


def test_an_index_is_reused_until_its_source_changes(regulates, host, root):
    (index,) = (root / "var/cache").rglob("*.arrow")
    built, source = index.stat(), (root / "regulates.tsv").stat()
    assert len(pairs(Host(root))) == 3
    assert index.stat().st_mtime_ns == built.st_mtime_ns
    write_files(root, {"regulates.tsv": REGULATES.replace("BAX", "BID")})
    os.utime(root / "regulates.tsv", ns=(source.st_atime_ns, source.st_mtime_ns))
    assert "TP53>BID" in pairs(host)
    index.write_bytes(b"x" * index.stat().st_size)
    assert "TP53>BID" in pairs(host)
    index.with_suffix(".json").write_text("{}")
    assert "TP53>BID" in pairs(host)


def test_a_cache_that_cannot_be_written_only_costs_time(regulates, host, root):
    shutil.rmtree(root / "var/cache/entities")
    (root / "var/cache/entities").touch()
    assert len(pairs(host)) == 3


@pytest.mark.parametrize(
    ("source", "target", "given", "undirected"),
    [("A=~P", "B=~P", None, True), ("A=~P", "B=~P", False, False), ("A", "B", True, True), ("A", "B", None, False)],
)
def test_undirected(add, host, source, target, given, undirected):
    result, warnings = add("ppi", "#A\tB\nx\ty\n", source, target, undirected=given)
    assert result["undirected"] is undirected
    assert ("undirected=false" in warnings) is (undirected and given is None)
    assert pairs(host, "ppi", entities=["y"]) == (["y>x"] if undirected else [])
    assert len(pairs(host, "ppi", entities=["y"], direction="neighbours")) == len(pairs(host, "ppi")) == 1


def test_undirected_evidence_is_neither_lost_nor_doubled(add, host):
    add("ppi", "#A\tB\tsource\nx\ty\t1\ny\tx\t1\ny\tx\t2\nx\tx\t3\n", "A", "B", undirected=True)
    found = call(host, "kb_query", database="ppi", entities=["x"])["matches"]
    assert [[piece["source"] for piece in each["evidence"]] for each in found] == [["3"], ["1", "2"]]


def test_fields_follow_the_sources_when_the_target_is_the_key(add, host):
    add("reversed", REGULATES, "Target (Symbol)", "TF", fields=["PMID"])
    assert call(host, "kb_query", database="reversed", entities=["BAX"])["matches"][0]["evidence"] == [{"PMID": "2"}]


def test_uneven_lines_warn(add, host):
    _, warnings = add("odd", "#A\tB\tE\nx\ta|b|c\t1|2\ny\t\t3\nz\ta|b\tboth\n", "A", "B")
    assert "E does not have one value for each target, so each pair there keeps all its values: x." in warnings
    assert "1 of the pairs lack a source or a target, and were left out: y." in warnings
    found = call(host, "kb_query", database="odd", entities=["b"], direction="parents")["matches"]
    assert [each["evidence"] for each in found] == [[{"E": "1|2"}], [{"E": "both"}]]


@pytest.mark.parametrize(
    ("table", "inputs", "expected"),
    [
        ("#: :type=:flat\n#A\tB\nx\t1e5\t007\n", {}, ["x>007", "x>1e5"]),
        ("#: :type=:list\n#A\tB\nx|y\ta|b\n", {}, ["x|y>a|b"]),
        ("#: :sep2=;\n#A\tB\nx;y\ta|b\n", {}, ["x>a|b", "y>a|b"]),
        ("#: :type=:single#:cast=:to_i\n#A\tB\nx\t007\n", {}, ["x>007"]),
        ("\ufeffA\tB\r\nx~1\ty\r\n\r\n", {"header_hash": ""}, ["x~1>y"]),
        ('A,B\n"x, y",z\n', {"sep": ","}, ["x, y>z"]),
        (gzip.compress("#A\tB\nx,y\té\n".encode("latin-1")), {"sep2": ",", "encoding": "latin-1"}, ["x>é", "y>é"]),
        ("#A\tB\n", {}, []),
    ],
)
def test_tables_as_they_are_saved(add, host, table, inputs, expected):
    add("t", table, "A", "B", **inputs)
    assert pairs(host, "t") == expected


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"database": "regulate"}, "Did you mean regulates"),
        ({"fields": ["PMIDs"]}, "Did you mean PMID"),
        ({"target_format": "Entres"}, "Did you mean Entrez"),
        ({"offset": -1}, "offset"),
    ],
)
def test_bad_queries(regulates, host, inputs, message):
    with pytest.raises(ParameterError, match=message):
        call(host, "kb_query", **{"database": "regulates"} | inputs)


class TestTraverse:
    @pytest.fixture
    def traverse(self, add, regulates, host):
        add("pathways", "#Entrez\tPathway\n4193\tcell cycle|p53's\n7157\tapoptosis\n", "Entrez", "Pathway")
        return lambda *rules, **inputs: call(host, "kb_traverse", rules=list(rules), **inputs)

    def test_paths_cross_databases_of_different_formats(self, traverse):
        result = traverse("TP53 regulates ?gene - Effect=down", "?gene pathways ?pathway", limit=1)
        assert (result["assignments"], result["counts"]) == (
            {"?gene": ["MDM2"], "?pathway": ["cell cycle"]},
            {"?gene": 1, "?pathway": 2},
        )
        assert (result["total"], result["next_offset"]) == (2, 1)
        assert result["paths"] == [
            [
                {
                    "database": "regulates",
                    "source": "TP53",
                    "target": "MDM2",
                    "evidence": [{"Effect": "down", "PMID": "007"}],
                },
                {"database": "pathways", "source": "4193", "target": "cell cycle", "evidence": []},
            ]
        ]

    def test_quoted_identifiers_limits_and_cycles(self, traverse):
        assert traverse("?tf regulates ?g", '?g pathways "cell cycle"')["assignments"]["?tf"] == ["TP53"]
        assert traverse("?g pathways p53's")["total"] == 1
        assert traverse("?tf = 4193, nope", "?tf regulates ?g")["assignments"] == {"?tf": ["MDM2"], "?g": ["TP53"]}
        assert traverse("?a regulates ?b", "?b regulates ?a")["assignments"]["?a"] == ["MDM2", "TP53"]
        assert traverse("nope regulates ?g", "?g pathways ?p")["paths"] == []
        assert traverse("TP53 regulates BAX")["total"] == 1

    @pytest.mark.parametrize(
        ("rules", "message"),
        [
            ([], "No rule names a database"),
            (["?g pathways cell cycle"], "double quotes"),
            (['?g pathways "cell'], "not closed"),
            (["?x = a", "?g pathways ?p"], "no other rule uses it"),
            (["?g pathway ?p"], "Did you mean pathways"),
            (["?a regulates ?b - Efect=up"], "Did you mean Effect"),
        ],
    )
    def test_bad_rules(self, traverse, rules, message):
        with pytest.raises(ParameterError, match=message):
            traverse(*rules)

    def test_an_explosion_is_refused_before_it_is_built(self, add, traverse):
        add("hub", "#A\tB\n" + "".join(f"n{n}\thub\n" for n in range(5000)), "A", "B")
        with pytest.raises(ParameterError, match="makes 25,000,000 paths"):
            traverse("?a hub ?h", "?b hub ?h")
        assert traverse("?a hub ?h", "?b hub ?h", "?a hub hub", "?b = n1")["total"] == 5000


NODES, VARIABLES = ["a", "b", "c"], ["?x", "?y", "?z"]
terms = st.sampled_from(NODES + VARIABLES * 2)


@pytest.fixture
def graph(add, root):
    """The file of the database `g`, whose index follows each edit."""
    add("g", "#A\tB\n", "A", "B")
    return root / "g.tsv"


@settings(max_examples=30)
@given(
    edges=st.lists(st.tuples(st.sampled_from(NODES), st.sampled_from(NODES)), min_size=1, max_size=7),
    steps=st.lists(st.tuples(terms, terms), min_size=1, max_size=3),
)
def test_traversal_agrees_with_brute_force(graph, host, edges, steps):
    graph.write_text("#A\tB\n" + "".join(f"{a}\t{b}\n" for a, b in edges))
    bindings = (dict(zip(VARIABLES, each, strict=True)) for each in itertools.product(NODES, repeat=3))
    candidates = {tuple((each.get(a, a), each.get(b, b)) for a, b in steps) for each in bindings}
    paths = call(host, "kb_traverse", rules=[f"{a} g {b}" for a, b in steps])["paths"]
    found = [tuple((each["source"], each["target"]) for each in path) for path in paths]
    assert found == sorted(path for path in candidates if set(path) <= set(edges))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("A\tB\nx\ty\n", 'header_hash=""'),
        ("A,B\nx,y\n", "sep"),
        ("", "is empty"),
        ("#One (A)\tTwo (A)\tB\n", "Give the whole name"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(add, table, message):
    with pytest.raises(ParameterError, match=message):
        add("t", table, "A", "B")


SCORES = "#Insect\tFlower\tScore\tAge\nbee\tclover|rose\t0.95|10\t>90|5\nbee\tthistle\t0.4\t95\nbee\tfern\tNA\t1\n"


@pytest.mark.parametrize(
    ("where", "flowers"),
    [
        ({"Score": ">0.9"}, ["clover", "rose"]),
        ({"Score": "<= 0.4"}, ["thistle"]),
        ({"Score": "!=10"}, ["clover", "fern", "thistle"]),
        ({"Age": ">90"}, ["clover"]),
    ],
)
def test_where_compares_numbers_unless_the_text_is_a_value(add, host, where, flowers):
    add("visits", SCORES, "Insect", "Flower")
    assert pairs(host, "visits", where=where) == [f"bee>{flower}" for flower in flowers]


def test_rules_compare_too_and_what_cannot_be_compared_is_refused(add, host):
    add("visits", SCORES, "Insect", "Flower")
    assert call(host, "kb_traverse", rules=["bee visits ?f - Score>=10"])["assignments"] == {"?f": ["rose"]}
    with pytest.raises(ParameterError, match="holds '>90', which is not a plain number"):
        pairs(host, "visits", where={"Age": "<50"})
    with pytest.raises(ParameterError, match="only with a number"):
        pairs(host, "visits", where={"Score": ">high"})


def test_a_line_whose_pairs_would_be_too_many_is_refused_but_a_long_one_is_not(add):
    many = "|".join(f"g{number}" for number in range(50_000))
    with pytest.raises(ParameterError, match=r"would take .* MB.*that of x, is paired with each"):
        add("square", f"#Id\tA\tB\nx\t{many}\t{many}\n", "A", "B")
    assert add("long", f"#A\tB\tEvidence\nx\t{many}\t{many}\n", "A", "B")[0]["pairs"] == 50_000


def test_a_pipe_in_a_csv_file_is_text_unless_sep2_says_otherwise(add, host):
    table = "Hit,Accession\ndb|1,db|Q001\n"
    assert "kept as text" in add("hits", table, "Hit", "Accession", sep=",")[1]
    assert pairs(host, "hits") == ["db|1>db|Q001"]
    assert add("hits", table, "Hit", "Accession", sep=",", sep2="|")[0]["pairs"] == 4


def test_a_registered_result_stays_pinned_when_its_registry_is_out_of_sight(host, root, cli):
    write_files(root, {"r.tsv": REGULATES})
    (read := host.job("ComputerUse", "tsv_read", file="r.tsv")).run()
    call(host, "kb_register", name="r", source_file=read.path, source="TF", target="Symbol")
    shutil.rmtree(root / "var/knowledge_base")
    assert "kb:r cites it" in cli("job", "clean", read.id, status=None).stderr
    assert read.path.exists()
