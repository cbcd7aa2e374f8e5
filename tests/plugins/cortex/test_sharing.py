"""A store that several people and agents write, through git and from other systems."""

import subprocess

import pytest

from scouthost import Caller, ParameterError
from support.cortex import Cortex
from support.files import write_files
from support.sandbox import git, make_repository


def test_a_name_in_another_unicode_form_is_the_same_artifact(cortex):
    write_files(cortex.artifacts, {"fore\u0302t/nids.md": "Twelve."})
    assert "v2" in cortex.write(path="for\u00eat/nids.md", content="More.", mode="append")
    cortex.write(path="for\u00eat/new.md", content="")
    assert [path.name for path in cortex.artifacts.iterdir()] == ["fore\u0302t"]


def test_a_name_that_differs_only_in_case_is_refused_but_for_a_rename_of_itself(cortex):
    cortex.write(path="Surveys/ponds.md", content="1")
    cortex.write(path="other.md", content="1")
    for name in ("surveys/ponds.md", "surveys/new.md", "Surveys/Ponds.md"):
        with pytest.raises(ParameterError, match=r"differs from Surveys/.* only in case"):
            cortex.write(path=name, content="2")
    with pytest.raises(ParameterError, match="only in case"):
        cortex.rename(type="artifacts", name="other.md", new_name="Surveys/PONDS.md")
    assert cortex.rename(type="artifacts", name="other.md", new_name="Other.md").startswith("Renamed")


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_histories_that_git_merged_with_a_conflict_are_joined(style, cortex, root, home):
    cortex.write(path="a.md", content="one\n\n\n\ntwo")
    make_repository(root, home)
    for branch, word in (("left", "one"), ("right", "two")):
        git(root, "checkout", "-qb", branch, *(["HEAD~"] if branch == "right" else []))
        cortex.edit(name="a.md", find=word, replace=word.upper(), agent=branch)
        git(root, "add", ".")
        git(root, "commit", "-qm", branch)
    subprocess.run(["git", "-c", f"merge.conflictStyle={style}", "merge", "left"], cwd=root, capture_output=True)
    assert "<<<<<<<" in (cortex.artifacts / "a.md.info").read_text()
    cortex.write(path="a.md", content="three", mode="append")
    assert [version["agent"] for version in cortex.versions("a.md")] == [None, "right", "left", None, None]
    assert cortex.read(name="a.md").split("\n", 1)[1].split() == ["ONE", "TWO", "three"]


def _merge_two_rewrites(cortex, root, home, ours, theirs):
    """Rewrite a claim on two branches. Each writes its name into a file, and cites that."""
    cortex.write(path="a.md", content="base")
    make_repository(root, home)
    for branch, file in (("theirs", theirs), ("ours", ours)):
        git(root, "checkout", "-qb", branch, *(["HEAD~"] if branch == "ours" else []))
        write_files(root, {file: branch})
        cortex.write(path="a.md", content=branch, evidence=[file])
        git(root, "add", ".")
        git(root, "commit", "-qm", branch)
    subprocess.run(["git", "merge", "theirs"], cwd=root, capture_output=True)


@pytest.mark.parametrize("text", ["ours", "theirs", "ours and theirs"])
def test_a_merged_claim_rests_on_the_evidence_of_both_branches(text, cortex, root, home):
    _merge_two_rewrites(cortex, root, home, "ours.csv", "theirs.csv")
    (cortex.artifacts / "a.md").write_text(text)
    assert cortex.flags("a.md") == []
    write_files(root, {"ours.csv": "changed", "theirs.csv": "changed"})
    flags = [f"[stale] evidence changed: file {name}.csv has changed" for name in ("ours", "theirs")]
    assert cortex.flags("a.md") == flags
    cortex.write(path="a.md", content="more", mode="append")
    assert (cortex.flags("a.md"), cortex.text("a.md", version=4)) == (flags, text)


@pytest.mark.parametrize(("text", "state"), [("ours", "stale"), ("theirs", "current")])
def test_a_merged_claim_is_stale_with_the_data_of_the_other_branch(text, state, cortex, root, home):
    _merge_two_rewrites(cortex, root, home, "data.csv", "data.csv")
    write_files(root, {"data.csv": "theirs", "var/cortex/artifacts/a.md": text})
    assert cortex.list(type="artifacts").split()[-1] == state


@pytest.mark.parametrize(
    ("caller", "name"), [(Caller(agent="Analyst", client="editor"), "Analyst"), (Caller(client="editor"), "editor")]
)
def test_a_version_names_whoever_is_calling(caller, name, root):
    cortex = Cortex(root, caller=caller)
    cortex.write(path="a.md", content="1")
    cortex.rename(type="artifacts", name="a.md", new_name="b.md")
    assert [(version["agent"], version["job"][:7]) for version in cortex.versions("b.md")] == [(name, "Cortex/")] * 2


@pytest.mark.parametrize("text", ["a\nb", "a\nb\n"])
def test_a_final_line_end_starts_no_line(text, cortex):
    cortex.write(path="a.md", content=text)
    assert cortex.read(name="a.md") == f"# lines 1-2 of 2 (end)\n{text}"
    assert cortex.read(name="a.md", lines=2).startswith("# lines 1-2 of 2 (end)")
