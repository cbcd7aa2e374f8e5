import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scouthost import Host, ParameterError, TaskError
from scouthost_entities import entity_type
from scouthost_entities.stored_values import ValueCodec
from support.entities import call, write_gene, write_property
from support.files import write_files

pytestmark = pytest.mark.slow

SCORE = """
    from helpers.factor import FACTOR
    BONUS = Gene.data_file("bonus.txt")

    @Gene.property("multiple", persist=True)
    def score(genes, extra=0):
        print("computing", *genes)
        return [len(gene) * FACTOR + int(BONUS.read_text()) + extra for gene in genes]
"""


@pytest.fixture
def host(root):
    """Not the shared one, which would carry what a helper memoized from one test to the next."""
    return Host(root)


@pytest.fixture
def ask(host, root, capfd):
    """Calls a property, and gives the result with what it printed. With `at`, a new host loads that project."""
    write_gene(root, score=SCORE)
    write_files(root, {"share/helpers/factor.py": "FACTOR = 10\n", "bonus.txt": "1"})

    def ask(identifiers, name="score", at=None, **inputs):
        through = Host(at) if at else host
        result = call(through, "entity_property", entity_type="Gene", property=name, entities=identifiers, **inputs)
        return result, capfd.readouterr().out.strip()

    return ask


def test_multiple_computes_only_missing_members(ask, root):
    assert ask(["a", "bb", "a"]) == ([11, 21, 11], "computing a bb")
    assert ask(["ccc", "bb", "a"], at=root) == ([31, 21, 11], "computing ccc")
    assert ask(["bb"], arguments={"extra": 0}) == ([21], "")


def test_arguments_and_annotations_are_part_of_the_key(ask):
    ask(["a"])
    assert ask(["a"], arguments={"extra": 5}) == ([16], "computing a")
    assert ask(["a"], annotations={"organism": "Mmu"}) == ([11], "computing a")
    assert ask(["a"]) == ([11], "")


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("bonus.txt", "1", "2", ([12], "computing a")),
        ("share/helpers/factor.py", "10", "20", ([21], "computing a")),
        ("share/entity_properties/Gene/score.py", "+ extra", "+ extra + 3", ([14], "computing a")),
        ("share/entity/Gene.identifiers.tsv", "7157", "7158", ([11], "computing a")),
        ("share/entity_properties/Gene/score.py", "extra=0):", "extra=0):  # a comment", ([11], "")),
        ("share/helpers/factor.py", "10", "10\nUNUSED = 1", ([11], "")),
    ],
)
def test_what_an_edit_recomputes(ask, root, file, old, new, expected):
    ask(["a"])
    (root / file).write_text((root / file).read_text().replace(old, new))
    assert ask(["a"], at=root) == expected


def test_an_edit_to_a_property_that_it_calls_recomputes(ask, root):
    write_property(root, "outer", '@Gene.property("single", persist=True)\ndef outer(gene): return gene.inner()')
    for value in (1, 2):
        write_property(root, "inner", f'@Gene.property("single")\ndef inner(gene): return {value}')
        assert ask(["a"], "outer")[0] == [value]


def test_an_old_class_never_stores_new_data_under_the_old_key(ask, root, host):
    gene = entity_type(host, "Gene")
    assert gene("a").score() == 11
    write_files(root, {"bonus.txt": "2"})
    assert gene.list(["a", "b"]).score() == [12, 12]
    write_files(root, {"bonus.txt": "1"})
    assert ask(["b"], at=root)[0] == [11]


def test_a_path_argument_counts_by_its_content_and_passes_the_access_policy(ask, root):
    source = """
        from pathlib import Path
        @Gene.property("single", persist=True)
        def note(gene, file: Path):
            print("computing")
            return file.read_text()
    """
    write_property(root, "note", source)
    for text, printed in (("x", "computing"), ("x", ""), ("y", "computing")):
        write_files(root, {"note.txt": text})
        assert ask(["a"], "note", arguments={"file": "note.txt"}) == ([text], printed)
    with pytest.raises(ParameterError, match="--allow-read"):
        ask(["a"], "note", arguments={"file": "../outside.txt"})


def test_a_file_that_it_reads_by_any_means_counts(ask, root):
    source = """
        import subprocess
        @Gene.property("single", persist=True)
        def note(gene):
            print("computing")
            return subprocess.check_output(["cat", "n.txt"], text=True)
    """
    write_property(root, "note", source)
    for text, printed in (("x", "computing"), ("x", ""), ("y", "computing")):
        write_files(root, {"n.txt": text})
        assert ask(["a"], "note") == ([text], printed)


MEMOIZED = """
    import functools
    from pathlib import Path
    read = functools.cache(Path.read_text)
    @Gene.property("single", persist=True)
    def note(gene, file: Path | None = None): return read(file or Path(__file__).parents[3] / "n.txt")
"""


def test_a_memoized_read_counts_for_every_member_and_is_never_reused_for_new_content(ask, root, host):
    write_property(root, "note", MEMOIZED)
    genes = entity_type(host, "Gene").list(["a", "b"])
    for text in "xy":
        write_files(root, {"n.txt": text})
        assert [gene.note() for gene in genes] == [text, text]


def test_a_python_caller_gets_the_exception_itself(ask, root, host):
    write_property(root, "find", '@Gene.property("single", persist=True)\ndef find(gene): return {}[gene]')
    with pytest.raises(KeyError, match="TP53"):
        entity_type(host, "Gene")("TP53").find()


def test_a_reused_result_does_not_hide_its_file_from_the_calling_property(ask, root):
    outer = '@Gene.property("single", persist=True)\ndef outer(g): return g.note(Path(__file__).parents[3] / "n.txt")'
    write_property(root, "note", MEMOIZED)
    write_property(root, "outer", f"from pathlib import Path\n{outer}")
    for text in "xy":
        write_files(root, {"n.txt": text})
        ask(["a"], "note", at=root, arguments={"file": "n.txt"})
        assert ask(["a"], "outer", at=root)[0] == [text]


def test_a_stored_entity_is_reused_by_another_load(ask, root):
    write_property(root, "same", '@Gene.property("single", persist=True)\ndef same(g): print("computing"); return g')
    assert [ask(["a"], "same", at=root) for _ in range(2)] == [(["a"], "computing"), (["a"], "")]


def test_a_property_that_calls_a_task_rests_on_what_that_task_reads(ask, root, host):
    source = """
        from pathlib import Path
        @Gene.task
        def text(gene, file: Path = Path("n.txt")) -> str: return file.read_text()
        @Gene.property("single", persist=True)
        def note(gene): print("computing"); return gene.text()
    """
    write_property(root, "note", source)
    for text, printed in (("x", "computing"), ("x", ""), ("y", "computing")):
        write_files(root, {"n.txt": text})
        assert ask(["a"], "note") == ([text], printed)


def test_a_plain_task_that_uses_a_property_follows_its_code_and_files(ask, root, host):
    source = "from scouthost import task\nfrom entities.Gene import Gene\n@task\ndef total(): return Gene('a').score()"
    write_files(root, {"share/tasks/total.py": source})
    job = host.job("project", "total")
    assert (job.run(), job.warnings) == (11, [])
    write_files(root, {"bonus.txt": "2"})
    assert job.run() == 12
    write_property(root, "score", SCORE.replace("+ extra", "+ 100"))
    assert job.run() == 112


def test_members_computed_before_a_failure_are_kept(ask, root):
    write_property(root, "part", '@Gene.property("single", persist=True)\ndef part(g): print(g); return 6 // int(g)')
    with pytest.raises(TaskError, match=r"Gene/part.py:3: ZeroDivisionError"):
        ask(["1", "0", "2"], "part")
    assert ask(["1", "2"], "part") == ([6, 3], "1\n0\n0\n2")


def test_whole_lists_and_single_entities_do_not_share_results(ask, root, host):
    write_property(root, "size", '@Gene.property("both", persist=True)\ndef size(given): return len(given)')
    gene = entity_type(host, "Gene")
    for _ in range(2):
        assert [gene.list(["abc"]).size(), gene("abc").size(), gene("['abc']").size()] == [1, 3, 7]


def test_entities_come_back_as_entities(ask, root):
    source = '@Gene.property("single", persist=True)\ndef ids(g): return {1: (g.to("Entrez"), g.make_array())}'
    write_property(root, "ids", source)
    for _ in range(2):
        gene = entity_type(Host(root), "Gene")
        one, several = gene("TP53", organism="Mmu").ids()[1]
        assert (type(one), one, one.format, several.organism) == (gene, "7157", "Entrez", "Mmu")


def test_what_is_not_plain_data_is_refused(ask, root, host):
    write_property(root, "odd", '@Gene.property("single", persist=True)\ndef odd(gene, x=None): return object()')
    with pytest.raises(TaskError, match="cannot be persisted"):
        ask(["a"], "odd")
    with pytest.raises(ParameterError, match="plain data"):
        entity_type(host, "Gene")("a").odd(print)


def test_a_damaged_store_is_rebuilt_and_a_moved_one_still_holds(ask, root):
    ask(["a"])
    (store,) = (root / "var/cache/entities").rglob("*.sqlite")
    store.write_bytes(b"not a database" * 100)
    assert ask(["a"]) == ([11], "computing a")
    assert ask(["a"], at=shutil.copytree(root, root.with_name("moved"))) == ([11], "")


scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
values = st.recursive(
    scalars | st.sets(st.integers()) | st.sampled_from([Path("/p/in"), Path("/out"), Path("near")]),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(scalars, inner),
    max_leaves=8,
)


@given(values)
def test_values_round_trip(value):
    text = ValueCodec(None, Path("/p")).encode(value)
    restored = ValueCodec(None, Path("/p")).decode(text)
    assert (restored, type(restored)) == (value, type(value))
