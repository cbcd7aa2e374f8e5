import pickle

import pytest

from scouthost import AccessDenied, Caller, Grant, Host, ParameterError, TaskError, ToolSpec
from scouthost_entities import entity_type
from support.entities import call, run, write_gene, write_property
from support.files import write_files
from support.plugins import install_plugin

pytestmark = pytest.mark.slow

ENTREZ = """
    @Gene.task
    def entrez(gene, prefix: str = "") -> str:
        "Give the Entrez id."
        return f"{prefix}{gene.organism}:{gene.to('Entrez')}"
"""


def test_a_backed_task_is_one_job_through_both_doors(host, root):
    write_gene(root, entrez=ENTREZ)
    gene = entity_type(host, "Gene")
    assert gene.list(["TP53", "MDM2"], organism="Mmu").entrez(prefix=">") == [">Mmu:7157", ">Mmu:4193"]
    job = host.job("project", "entrez", entity="TP53", organism="Mmu", prefix=">")
    assert (job.run(), job.replayed, job.warnings) == (">Mmu:7157", True, [])
    assert gene("TP53", organism="Mmu").job("entrez", prefix=">").path == job.path
    info = host.task("project", "entrez")
    assert (list(info.inputs), info.summary) == (["entity", "format", "organism", "prefix"], "Give the Entrez id.")


def test_a_job_that_translates_is_recomputed_when_the_identifier_file_changes(host, root):
    write_gene(root, entrez=ENTREZ)
    job = host.job("project", "entrez", entity="TP53")
    assert (job.run(), job.warnings) == ("Hsa:7157", [])
    write_files(root, {"share/entity/Gene.identifiers.tsv": "#Symbol\tEntrez\tName\nTP53\t1\tx\n"})
    assert job.run() == "Hsa:1"


def test_backed_tasks_on_lists(host, root):
    for_one = {"array": 2, "multiple": 2, "both": [1, 1]}
    source = '@Gene.task("{0}", name="gene_{0}")\ndef by_{0}(given): return [*map(len, given)]'
    write_gene(root, **{dispatch: source.format(dispatch) for dispatch in for_one})
    gene = entity_type(host, "Gene")
    one, several = gene("ab"), gene.list(["ab", "c"])
    for dispatch, expected in for_one.items():
        name = f"by_{dispatch}"
        assert (getattr(several, name)(), getattr(one, name)()) == ([2, 1], expected)
        assert several.job(name).id == host.job("project", f"gene_{dispatch}", entities=["ab", "c"]).id
        assert several.job(name).status == "done"


def test_a_backed_tasks_warnings_and_failure_reach_the_caller(host, root):
    refused = (
        'from scouthost import Context\n@Gene.task\ndef refused(gene, context: Context): context.mark_failed("no")'
    )
    write_gene(root, entrez=ENTREZ, refused=refused)
    for _ in range(2):
        _, warnings = run(host, "entity_property", entity_type="Gene", property="entrez", entity="nope")
        assert "no Entrez, and became None: nope" in warnings
    with pytest.raises(TaskError, match="refused failed: no"):
        entity_type(host, "Gene")("TP53").refused()


def test_a_backed_task_stays_within_the_callers_grant(root):
    write_gene(root, entrez=ENTREZ)
    narrow = Host(root, caller=Caller(grant=Grant((ToolSpec.parse("ScoutCoder entity_property"),))))
    with pytest.raises(AccessDenied):
        call(narrow, "entity_property", entity_type="Gene", property="entrez", entity="TP53")


def test_list_entities_gives_true_sources(host, root):
    label = '\n\n@Gene.property("array2single", persist=True)\ndef label(genes, n: int = 1):\n    "A label."'
    write_gene(root, entrez=ENTREZ, elsewhere=label, broken="1 / 0")
    (gene,), warnings = run(host, "list_entities")
    properties = {each["name"]: each for each in gene.pop("properties")}
    assert gene == {
        "name": "Gene",
        "module": "entities.Gene",
        "base": "EntityWorkflow",
        "description": "A gene.",
        "source": "share/entities/Gene.py",
        "line": 3,
        "annotations": ["format", "organism"],
        "formats": ["Gene", "Symbol", "Entrez", "Name"],
        "identifier_files": ["share/entity/Gene.identifiers.tsv"],
    }
    assert properties["label"] == {
        "name": "label",
        "dispatch": "array",
        "persisted": True,
        "task": None,
        "parameters": ["n: int = 1"],
        "description": "A label.",
        "source": "share/entity_properties/Gene/elsewhere.py",
        "line": 4,
    }
    assert (properties["entrez"]["task"], properties["entrez"]["parameters"]) == ("entrez", ["prefix: string"])
    assert "Gene/broken.py:2: ZeroDivisionError" in warnings


def test_a_format_names_the_type_and_says_how_to_read_the_identifier(host, root):
    write_gene(root)
    inputs = {"property": "to", "entities": ["7157", "TP53"], "arguments": {"format": "Symbol"}}
    result, warnings = run(host, "entity_property", entity_type="Entrez", **inputs)
    assert result == ["TP53", None]
    assert "1 identifier has no Symbol" in warnings


BAD_CALLS = [
    ({"entity_type": "Gen"}, "Did you mean Gene"),
    ({"property": "broken"}, "Not loaded: share/entity_properties/Gene/broken.py:2"),
    ({"property": "upper"}, "no property upper"),
    ({"entities": ["b"]}, "either entity"),
    ({"entity": None}, "either entity"),
    ({"arguments": {"fromat": "Name"}}, r"It takes \(format"),
    ({"annotations": {"colour": "red"}}, "no annotation colour"),
]


def test_bad_calls(host, root):
    """Here and below, one test has many cases, since each test starts a worker."""
    write_gene(root, broken="1 / 0")
    for inputs, message in BAD_CALLS:
        with pytest.raises(ParameterError, match=message):
            call(host, "entity_property", **{"entity_type": "Gene", "property": "to", "entity": "a"} | inputs)


def test_edits_and_removals_apply_at_once_and_projects_stay_apart(host, root):
    (other := root.with_name("other")).mkdir()
    for folder, value in ((root, 1), (other, 2), (root, 3)):
        write_gene(folder, n=f"@Gene.property\ndef n(gene): return {value}")
    assert (entity_type(host, "Gene")("a").n(), entity_type(Host(other), "Gene")("a").n()) == (3, 2)
    (root / "share/entity_properties/Gene/n.py").unlink()
    assert not hasattr(entity_type(host, "Gene"), "n")


def test_a_property_defined_twice_names_both_files(host, root):
    write_gene(root, a="@Gene.property\ndef n(gene): ...", b="@Gene.property\ndef n(gene): ...")
    assert (
        "Gene/b.py:2: Gene.n is already defined at share/entity_properties/Gene/a.py:2" in run(host, "list_entities")[1]
    )


def test_a_data_file_outside_the_project_counts_too(host, root):
    write_gene(root, a='X = Gene.data_file("../x.txt")\n@Gene.task\ndef a(gene): return X.read_text()')
    for text in "12":
        write_files(root, {"../x.txt": text})
        assert host.job("project", "a", entity="TP53").run() == text


@pytest.fixture
def with_drug(root, tmp_path, monkeypatch):
    source = """
        from scouthost import hookimpl
        from scouthost_entities import Entity

        class Drug(Entity):
            formats = ["Compound"]

        Drug.add_identifiers("drugs.tsv")

        @Drug.property("single", persist=True)
        def code(drug):
            print("computing")
            return drug.to("ATC")

        @hookimpl(optionalhook=True)
        def scouthost_entity_types():
            return [Drug]
    """
    module = install_plugin(tmp_path, monkeypatch, "drugs", source)
    write_files(module.parent, {"drugs.tsv": "#INN\tATC\naspirin\tN02BA01\n"})
    return Host(root)


def test_installed_types_dispatch_and_persist(with_drug, capfd):
    for _ in range(2):
        assert call(with_drug, "entity_property", entity_type="Drug", property="code", entity="aspirin") == "N02BA01"
    assert capfd.readouterr().out == "computing\n"


def test_a_project_extends_an_installed_type_only_through_a_subclass(with_drug, root):
    drug = entity_type(with_drug, "Drug")
    start, rest = f"from {drug.__module__} import Drug\n", "@Drug.property\ndef mine(drug): return 1\n"
    write_files(root, {"share/entities/Drug.py": start + rest})
    assert "Add mine to a subclass" in run(with_drug, "list_entities")[1]
    write_files(root, {"share/entities/Drug.py": start + "class Drug(Drug): ...\n" + rest})
    assert entity_type(with_drug, "Drug")("aspirin").mine() == 1
    assert not hasattr(drug, "mine")


def test_tsv_info_learns_formats_without_loading_project_code(with_drug, root):
    write_gene(root)
    write_property(root, "canary", f"open({str(root / 'loaded')!r}, 'w')")
    write_files(root, {"t.tsv": "#Symbol\tCompound\tScore\nTP53\taspirin\t1\n", "share/entity/X.identifiers.tsv": ""})
    info = call(with_drug, "tsv_info", file="t.tsv")
    assert info["registered_entity_formats"] == ["ATC", "Compound", "Drug", "Entrez", "INN", "Name", "Symbol"]
    assert info["entity_field_candidates"] == ["Symbol", "Compound"]
    assert not (root / "loaded").exists()


TYPED = """
    from pathlib import Path
    @Gene.property("single")
    def typed(gene, flag: bool = False, other: Gene | None = None, files: "list[Path]" = (), scale: float = 1):
        return [flag, other and other.organism, [file.read_text() for file in files], scale]
    from collections.abc import Sequence
    from typing import Literal
    @Gene.property("single")
    def nested(gene, named: dict[str, Path] = {}, pair: tuple[Gene, int] = (), more: Sequence[Path] = (),
               side: Literal["up", "down"] = "up"):
        return [{key: file.name for key, file in named.items()}, pair[0].organism, more[0].name, side]
    @Gene.task
    def backed(gene) -> str: return gene
"""


def test_arguments_arrive_as_annotated(host, root):
    write_gene(root, typed=TYPED)
    (root / "a.txt").write_text("A")
    arguments = {"flag": True, "other": "MDM2", "files": ["a.txt"], "scale": 2}
    result = call(host, "entity_property", entity_type="Gene", property="typed", entity="a", arguments=arguments)
    assert result == [True, "Hsa", ["A"], 2]
    arguments = {"named": {"x": "a.txt"}, "pair": ["MDM2", 1], "more": ["a.txt"], "side": "down"}
    result = call(host, "entity_property", entity_type="Gene", property="nested", entity="a", arguments=arguments)
    assert result == [{"x": "a.txt"}, "Hsa", "a.txt", "down"]


BAD_ARGUMENTS = [
    ("typed", {"flag": "false"}, 'flag must be true or false, not "false"'),
    ("typed", {"files": "a.txt"}, "files must be a list"),
    ("typed", {"files": ["../a.txt"]}, "--allow-read"),
    ("typed", {"odd": 1}, r"It takes \(flag: bool = False, other: Gene \| None = None, files: list\[Path\] = "),
    ("typed", {"other": 4193}, "other must be an identifier, not 4193"),
    ("nested", {"named": {"x": "../a.txt"}}, "--allow-read"),
    ("nested", {"pair": ["MDM2"]}, "pair must be a list of 2 values"),
    ("nested", {"side": "Up"}, "side must be 'up' or 'down', not \"Up\""),
    ("backed", {"entity": "b"}, "Leave them out"),
]


def test_an_argument_or_annotation_that_would_be_misread_is_refused(host, root):
    write_gene(root, typed=TYPED)
    for name, arguments, complaint in BAD_ARGUMENTS:
        with pytest.raises(ParameterError, match=complaint):
            call(host, "entity_property", entity_type="Gene", property=name, entity="a", arguments=arguments)
    with pytest.raises(ParameterError, match="organism must be text, not 3"):
        call(host, "entity_property", entity_type="Gene", property="typed", entity="a", annotations={"organism": 3})


def test_entities_and_their_lists_can_be_pickled(host, root):
    write_gene(root)
    genes = entity_type(host, "Gene").list(["TP53", None], organism="Mmu")
    copy = pickle.loads(pickle.dumps(genes))
    assert (copy, copy.organism, copy[0].organism, copy.to("Entrez")) == (genes, "Mmu", "Mmu", ["7157", None])


def test_a_property_from_a_half_loaded_file_is_refused(host, root):
    write_gene(root, half='@Gene.property("single")\ndef half(gene): return 1\n1 / 0')
    with pytest.raises(ParameterError, match=r"half\.py:4: ZeroDivisionError"):
        call(host, "entity_property", entity_type="Gene", property="half", entity="a")
