import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from scouthost import AccessDenied, Host, ParameterError
from scouthost_entities.kb.registry import Database, KnowledgeBase
from support.entities import call, run
from support.files import tree, write_files

TABLE = "#TF\tTarget (Gene)\tEvidence\nTP53\tMDM2\tchip\n"
CONFIG = "var/knowledge_base/default/config"
FROM_RUBY = """\
---
# kept by hand
tf_targets:
- tf.tsv
- :source: TF=~Gene
  :target: Target (Gene)
  :fields:
  - Evidence
  :description: TF targets
"""


@pytest.fixture
def register(host, root):
    write_files(root, {"tf.tsv": TABLE})
    defaults = {"name": "tf_targets", "source_file": "tf.tsv", "source": "TF", "target": "Gene"}
    return lambda host=host, **inputs: call(host, "kb_register", **defaults | inputs)


def test_the_registry_is_in_scouts_format(register, root):
    result = register(source="TF=~Gene", target="Target (Gene)", fields=["Evidence"], description="TF targets")
    assert (root / CONFIG / "registry").read_text() == FROM_RUBY.replace("# kept by hand\n", "")
    others = [YAML().load(root / CONFIG / name) for name in ("entity_options", "identifier_files", "namespace")]
    assert others == [{}, [], None]
    assert (result["knowledge_base"], result["databases"]) == ("var/knowledge_base/default", ["tf_targets"])
    assert (result["source"], result["target"], result["pairs"]) == ("Gene", "Target (Gene)", 1)
    assert tree(root) == {"tf.tsv": TABLE.encode()}


@pytest.mark.parametrize("written", [FROM_RUBY, "\ufeff" + FROM_RUBY.replace("\n", "\r\n")])
def test_a_registry_from_ruby_opens(register, host, root, written):
    write_files(root, {f"{CONFIG}/registry": written, f"{CONFIG}/namespace": "--- Hsa\n"})
    assert call(host, "kb_query", database="tf_targets", entities=["TP53"])["matches"][0]["target"] == "MDM2"
    assert call(host, "kb_list")["namespace"] == "Hsa"


def test_an_option_from_ruby_that_is_not_applied_is_named(register, host, root):
    write_files(root, {f"{CONFIG}/registry": FROM_RUBY + "  :persist: true\n  :grep: chip\n"})
    assert "options that are not applied: grep." in run(host, "kb_query", database="tf_targets")[1]


def test_other_entries_stay_as_they_are_written(register, host, root):
    before = FROM_RUBY + ":old:\n- !ruby/string:Path tf.tsv\n- :persist: true\n"
    write_files(root, {f"{CONFIG}/registry": before})
    assert register(name="new")["databases"] == ["new", "old", "tf_targets"]
    assert before.partition("hand\n")[2] in (root / CONFIG / "registry").read_text()
    assert [each["pairs"] for each in call(host, "kb_list")["databases"]] == [1, 1, 1]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return KnowledgeBase.find(Host(tmp_path_factory.mktemp("yaml")), "current")


@given(text=st.text(min_size=1) | st.sampled_from(["no", "On", "1:30", ":x", "a: b", "a #b", "007", "~", "a ", "y"]))
def test_any_text_stays_text_under_rubys_yaml(base, text):
    class Files(dict):
        write = dict.__setitem__

    base.save(files := Files(), "no", Database("no", "t.tsv", {"description": text}))
    as_ruby = "%YAML 1.1\n" + files[base.directory / "config/registry"]
    assert YAML(typ="safe", pure=True).load(as_ruby) == {"no": ["t.tsv", {":description": text}]}


def test_replacing_and_removing_return_what_was_there(register, host):
    register(description="first")
    assert register(description="second")["replaced"]["options"]["description"] == "first"
    assert call(host, "kb_remove", name="tf_targets")["options"]["description"] == "second"
    assert call(host, "kb_list")["databases"] == []


@pytest.mark.parametrize(
    ("where", "folder"),
    [
        (":default", "var/knowledge_base/default"),
        ("", "var/knowledge_base/default"),
        (":drugs", "var/knowledge_base/drugs"),
        ("project", "var/knowledge_base/project"),
        ("ComputerUse", "var/knowledge_base/ComputerUse"),
        ("Shelf", "workflows/Shelf/var/knowledge_base/Shelf"),
        ("kb", "kb"),
        ("data/kb", "data/kb"),
    ],
)
def test_where_a_knowledge_base_lies(register, host, root, where, folder):
    write_files(root, {"workflows/Shelf/workflow.py": "import scouthost\nraise SystemExit"})
    assert register(knowledge_base=where, namespace="Hsa")["knowledge_base"] == folder
    assert (root / folder / "config/namespace").read_text().split()[:2] == ["---", "Hsa"]
    moved = Host(root.rename(root.with_name("moved")))
    assert call(moved, "kb_query", database="tf_targets", knowledge_base=folder)["total"] == 1
    assert [each.files for each in moved.plugins.call("scouthost_citations", host=moved) for each in each] == [
        ("tf.tsv",)
    ]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"name": "a/b"}, "not a database name"),
        ({"name": ".."}, "not a database name"),
        ({"source": " "}, "source is empty"),
        ({"source": "Nope"}, "no field Nope"),
        ({"source": "Gene"}, "both the column"),
        ({"fields": ["Evidense"]}, "Did you mean Evidence"),
        ({"target": "Gene=>Entrez"}, "identifiers input"),
        ({"source_file": "gone.tsv"}, "does not exist"),
        ({"knowledge_base": "../outside"}, "--allow-"),
        ({"knowledge_base": "var/jobs/kb"}, "read-only"),
        ({"knowledge_base": "./tf.tsv"}, "is a file"),
    ],
)
def test_a_refused_registration_writes_nothing(register, root, inputs, message):
    with pytest.raises(ParameterError, match=message):
        register(**inputs)
    assert list(root.parent.rglob("registry")) == []


@pytest.mark.parametrize("damaged", ["a: [", "- a list", "a: text"])
def test_a_damaged_registry_is_never_overwritten(register, root, damaged):
    write_files(root, {f"{CONFIG}/registry": damaged})
    with pytest.raises(ParameterError, match="config/registry cannot be read"):
        register()
    assert (root / CONFIG / "registry").read_text() == damaged


def test_a_registry_gives_no_way_round_the_access_policy(host, root):
    write_files(root, {"../tf.tsv": TABLE, f"{CONFIG}/registry": FROM_RUBY.replace("tf.tsv", "../tf.tsv")})
    assert call(Host(root, allow_read=[root.parent]), "kb_query", database="tf_targets")["total"] == 1
    with pytest.raises(AccessDenied):
        call(host, "kb_query", database="tf_targets")


def test_a_missing_file_spoils_only_its_own_entry(register, host, root):
    write_files(root, {"other.tsv": TABLE})
    register()
    register(name="other", source_file="other.tsv")
    (root / "other.tsv").unlink()
    listing, warnings = run(host, "kb_list")
    assert [each.get("pairs") for each in listing["databases"]] == [None, 1]
    assert "other.tsv, which does not exist" in warnings


def test_a_database_cites_the_job_that_made_its_file(register, host):
    job = host.job("ComputerUse", "tsv_read", file="tf.tsv")
    job.run()
    register(source_file=job.path)
    (citation,) = host.plugins.collect("scouthost_citations", host=host)
    assert (citation.source, citation.jobs) == ("kb:tf_targets", (job.id,))
